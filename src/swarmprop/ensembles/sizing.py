"""Chooses the number of hidden units, and for a topology search their connections."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.ensembles.regularization import effective_dof, evidence_rule
from swarmprop.ensembles.tasks import Task
from swarmprop.ensembles.topology import search_topology
from swarmprop.ensembles.trainer import Trainer
from swarmprop.statistics.folds import FOLDS, k_fold
from swarmprop.statistics.readings import Sample

SIZES = (4, 8, 16, 24, 32, 48, 64)
ALWAYS_AFFORDABLE = 16
# Past that size: the time grows with the square of the weights, and few rows gain nothing.
MOST_WEIGHTS, ROWS_PER_WEIGHT = 250, 5
CROWDED = 0.4  # of the weights; when the data decides more, more units would be used
CLEAR_GAIN = 0.95
OVERSIZED = 12  # where pruning and topology search start
PRUNING_LOSS = 1.2
NEGLIGIBLE = 1e-12  # of a scaled error; below it, errors are all alike


def choose_size(task_of: Callable[[int], Task], rows: Sample, trainer: Trainer) -> Task:
    settings = trainer.settings
    trainer.show("choosing the size", 0)
    if not isinstance(settings.hidden, str):
        return task_of(settings.hidden)
    if settings.hidden == "auto" or len(rows) < FOLDS:
        return task_of(_grow(task_of, rows, settings.max_hidden, trainer.rng))
    oversized = settings.max_hidden or OVERSIZED
    if settings.hidden == "prune":
        folds = k_fold(len(rows), trainer.rng)
        return task_of(prune(lambda size: _validate(task_of(size), rows, folds), oversized))
    task = task_of(oversized)
    for _ in range(2):  # retrained, the smaller network may have more to spare
        connected = _best_topology(task, rows)
        connected = connected[connected.any(axis=1)] if connected.any() else connected[:1]
        task = replace(task_of(len(connected)), connected=connected)
    return task


def _train_one(task: Task, rows: Sample, effort: float = 1) -> tuple[Floats, Floats]:
    """The weights and decay of a single network, trained well enough to judge its size by."""
    weights = task.explore(rows, decay := task.uniform_decay(task.first_strength))
    for _ in range(2 if task.has_curvature else 0):
        decay = np.multiply(*evidence_rule(task, rows, decay, weights))
        weights = task.refine(rows, decay, weights, effort)
    return weights, decay


def _grow(
    task_of: Callable[[int], Task], rows: Sample, most: int | None, rng: np.random.Generator
) -> int:
    """The first size that leaves the network room to spare. Weight decay makes room harmless."""
    sizes = [size for size in SIZES if size < (most or SIZES[-1])] + [most or SIZES[-1]]
    if not task_of(min(ALWAYS_AFFORDABLE, sizes[-1])).has_curvature:
        return _grow_by_validation(task_of, rows, sizes, rng)
    limit = min(MOST_WEIGHTS, rows.y.size / ROWS_PER_WEIGHT)
    sizes = [s for s in sizes if s <= ALWAYS_AFFORDABLE or task_of(s).network.n_weights <= limit]
    for size in sizes[:-1]:
        task = task_of(size)
        if task.network.n_weights > rows.y.size / 2:
            return size
        weights, decay = _train_one(task, rows, effort=0.5)
        if effective_dof(task, rows, decay, weights).mean() < CROWDED:
            return size
    return sizes[-1]


def _grow_by_validation(
    task_of: Callable[[int], Task], rows: Sample, sizes: list[int], rng: np.random.Generator
) -> int:
    sizes = [size for size in sizes if size in (16, 32) or size == sizes[-1]]
    if len(rows) < 100:  # too few to tell sizes apart
        return sizes[0]
    folds, best, least = k_fold(len(rows), rng)[:1], sizes[0], math.inf
    for size in sizes:
        if (error := _validate(task_of(size), rows, folds)) >= CLEAR_GAIN * least:
            break
        best, least = size, error
    return best


def _validate(task: Task, rows: Sample, folds: list[Flags]) -> float:
    losses = [task.loss(_train_one(task, rows[~held])[0], rows[held]) for held in folds]
    return float(np.mean(losses))


def prune(error_of: Callable[[int], float], most: int) -> int:
    """Take away a unit at a time, until the error is 20% above the largest network's."""
    limit = PRUNING_LOSS * max(error_of(most), NEGLIGIBLE)
    size = most
    while size > 1 and error_of(size - 1) < limit:
        size -= 1
    return size


def _best_topology(whole: Task, rows: Sample) -> Flags:
    """Each topology takes the whole network's weights, retrains briefly, and is judged by BIC."""
    weights, decay = _train_one(whole, rows)
    inputs, units, outputs = whole.network.sizes
    possible = True if whole.connected is None else whole.connected

    def cost(connected: Flags) -> float:
        connected = connected & possible
        task, start = replace(whole, connected=connected), weights.copy()
        whole.network.layers(start)[0][:, :-1][~connected] = 0
        loss = task.loss(task.refine(rows, decay, start, effort=0), rows)
        misfit = (
            rows.y.size * math.log(max(loss, NEGLIGIBLE))
            if task.regresses
            else 2 * len(rows) * loss
        )
        used = connected.sum() + connected.any(axis=1).sum() * (1 + outputs)
        return float(misfit + used * math.log(len(rows)))

    return search_topology(cost, units, inputs, whole.trainer) & possible
