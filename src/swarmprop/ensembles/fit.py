"""Fits averaged networks to a table: summation regressors, and all classifiers."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from swarmprop.ensembles import sizing
from swarmprop.ensembles.members import for_choosing, train_members
from swarmprop.ensembles.model import Model
from swarmprop.ensembles.tasks import Task
from swarmprop.ensembles.topology import Switches, search_topology
from swarmprop.ensembles.trainer import Trainer
from swarmprop.problems.network import Network
from swarmprop.statistics.samples import FOLDS, Sample
from swarmprop.statistics.scaling import one_to_two, standardising, unscaled, varying

OVERSIZED = 12  # where pruning and topology search start


def fit_networks(sample: Sample, output: str, trainer: Trainer) -> Model:
    settings, (inputs, outputs) = trainer.settings, (sample.X.shape[1], sample.y.shape[1])
    product = settings.unit == "product"
    x_scaling = one_to_two(sample.X) if product else standardising(sample.X, sample.weight)
    y_scaling = standardising(sample.y, sample.weight) if output == "linear" else unscaled(outputs)
    live = varying(sample.X)
    sample = Sample(x_scaling.apply(sample.X), y_scaling.apply(sample.y), sample.weight)

    def task_of(hidden: int) -> Task:
        network = Network(
            [inputs, hidden, outputs], settings.unit, settings.activation, output, "bias"
        )
        # A constant input has nothing to teach, so it gets no weights to act through later.
        return Task(network, trainer, None if live.all() else np.tile(live, (hidden, 1)))

    trainer.show("choosing the size", 0)
    rows, oversized = for_choosing(sample, trainer.rng), settings.max_hidden or OVERSIZED
    if not isinstance(settings.hidden, str):
        task = task_of(settings.hidden)
    elif settings.hidden == "auto" or len(rows) < FOLDS:
        task = task_of(sizing.grow(task_of, rows, settings.max_hidden))
    elif settings.hidden == "prune":
        folds = rows.folds(FOLDS, trainer.rng)
        task = task_of(sizing.prune(lambda size: _validate(task_of(size), rows, folds), oversized))
    else:
        task = task_of(oversized)
        for _ in range(2):  # retrained, the smaller network may have more to spare
            connected = _best_topology(task, rows)
            connected = connected[connected.any(axis=1)] if connected.any() else connected[:1]
            task = replace(task_of(len(connected)), connected=connected)
    return Model(task.network, train_members(task, sample), x_scaling, y_scaling)


def _validate(task: Task, rows: Sample, folds: list[Switches]) -> float:
    return float(
        np.mean([task.loss(sizing.train_one(task, rows[~held])[0], rows[held]) for held in folds])
    )


def _best_topology(whole: Task, rows: Sample) -> Switches:
    """Each topology takes the whole network's weights, retrains briefly, and is judged by BIC."""
    weights, decay = sizing.train_one(whole, rows)
    inputs, units, outputs = whole.network.sizes

    possible = True if whole.connected is None else whole.connected

    def cost(connected: Switches) -> float:
        connected = connected & possible
        task, start = replace(whole, connected=connected), weights.copy()
        whole.network.layers(start)[0][:, :-1][~connected] = 0
        loss = task.loss(task.refine(rows, decay, start, effort=0), rows)
        misfit = (
            rows.y.size * math.log(max(loss, sizing.NEGLIGIBLE))
            if task.regresses
            else 2 * len(rows) * loss
        )
        used = connected.sum() + connected.any(axis=1).sum() * (1 + outputs)
        return float(misfit + used * math.log(len(rows)))

    return search_topology(cost, units, inputs, whole.trainer) & possible
