"""One fit of a regressor with summation units, or of any classifier, from top to bottom.

It scales the table, and cross-validates three models of it: averaged networks, kriging and a line.
Their held-out predictions set their shares. ``finish`` then trains them on all sound readings.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.ensembles import kriging, linear
from swarmprop.ensembles.model import Ensemble, Stack, inverse_link, link
from swarmprop.ensembles.regularization import Path, are_sound
from swarmprop.ensembles.sizing import choose_size
from swarmprop.ensembles.stacking import KRIGING, LINEAR, MEAN, NETWORKS, find_shares
from swarmprop.ensembles.tasks import MANY_ROWS, VERY_MANY_ROWS, Task
from swarmprop.ensembles.trainer import Trainer
from swarmprop.problems.network import Network
from swarmprop.statistics.folds import FOLDS, k_fold
from swarmprop.statistics.noise import precisions
from swarmprop.statistics.outliers import HeldOut, measure_remoteness
from swarmprop.statistics.readings import Readings, Sample
from swarmprop.statistics.repeats import Corrections, find_credible, reach_of
from swarmprop.statistics.scaling import normalising, one_to_two, standardising, unscaled, varying

FEW_ROWS = 4000  # of a longer table, a part is enough to choose the size and the decay on
SLIGHT_LEVERAGE = 0.05
SLIGHT_CHANGE = 0.5  # in the squared error, which would hardly move those choices or the shares


class StackFit:
    """Its arrays have a row for each setting of the readings, even one with no weight left.

    ``X`` has the inputs with the flags of their gaps, and ``Z`` and ``y`` are scaled.
    """

    weight: Floats
    order: Indices

    def __init__(self, readings: Readings, gaps: Floats, output: str, trainer: Trainer) -> None:
        self.gaps, self.output, self.trainer, settings = gaps, output, trainer, trainer.settings
        self.X = np.hstack([readings.X, gaps]) if gaps.size else readings.X
        self._scale(readings.sample)
        self._take(readings)
        remoteness = measure_remoteness(self.Z, self.weight > 0)
        # How far the others miss an isolated row says nothing of how well they do elsewhere.
        self.trust = np.where(remoteness > 0, 1e-12, 1.0)

        networks = self._validate_networks()
        self.smooth = self.target_scaling.undo(networks)
        self.weight = self._weights(np.arange(len(networks)), networks)
        self.held_out = HeldOut(
            self.smooth, np.zeros(networks.shape), self.Z, np.ones(len(self.live)), remoteness
        )
        self.shares = None
        if settings.stack and settings.penalty == "auto" and len(self.order) > 1:
            self.shares = self._validate_stack(networks)

    def _scale(self, sample: Sample) -> None:
        used = slice(None) if sample.weight.all() else sample.weight > 0
        X, y, weight = self.X[used], sample.y[used], sample.weight[used]
        product, self.live = self.trainer.settings.unit == "product", varying(X)
        self.input_scaling = one_to_two(X) if product else normalising(X)
        self.target_scaling = (
            standardising(y, weight) if self.output == "linear" else unscaled(y.shape[1])
        )
        self.Z = self.input_scaling.apply_bounded(self.X)
        self.Z[:, ~self.live] = self.input_scaling.apply(X[:1])[:, ~self.live]
        self.mean = weight @ self.target_scaling.apply(y) / weight.sum()

    def _take(self, readings: Readings) -> None:
        """``order`` has the settings with weight, shuffled, so that any start of it is a sample."""
        self.readings, self.weight = readings, readings.sample.weight
        self.y = self.target_scaling.apply(readings.sample.y)
        self.order = self.trainer.rng.permutation(np.flatnonzero(self.weight))

    def _validate_networks(self) -> Floats:
        """Choose the size and the decay, and return the held-out predictions."""
        settings, count = self.trainer.settings, len(self.order)
        some = self.order[: min(max(count // 2, FEW_ROWS), MANY_ROWS)]
        rows = Sample(self.Z[some], self.y[some], self.weight[some])
        self.task = task = choose_size(self._task, rows, self.trainer)
        members = FOLDS if isinstance(settings.members, str) else settings.members
        path = Path(task, rows, k_fold(len(rows), self.trainer.rng), members)
        if isinstance(settings.penalty, str):
            self.members = path.follow(self.trust[some], partial(self._weights, some))
        else:
            self.members = path.stay(settings.penalty, count)
        sound = self.members.weights[self.members.sound]
        mean = Ensemble(task.network, sound, self.input_scaling, unscaled(1))
        predict = partial(mean.predict, self.X, self.trainer.threads)
        return self._for_all(some, path.held_out(self.members), predict)

    def _task(self, hidden: int) -> Task:
        settings, sizes = self.trainer.settings, [len(self.live), hidden, len(self.mean)]
        network = Network(sizes, settings.unit, settings.activation, self.output, "bias")
        # A constant input has nothing to teach, so it gets no weights to act through later.
        connected = None if self.live.all() else np.tile(self.live, (hidden, 1))
        return Task(network, self.trainer, connected, thorough=len(self.order) <= FEW_ROWS)

    def _weights(self, some: Indices, held_out: Floats) -> Floats:
        """The user's weights of these settings, lowered where the noise is large."""
        sample, error = self.readings.sample, self.trainer.settings.error
        if self.output != "linear":
            return sample.weight[some]
        predictions = self.target_scaling.undo(held_out)
        return precisions(predictions, sample.y[some], sample.weight[some], self.gaps[some], error)

    def _for_all(self, some: Indices, held_out: Floats, predict: Callable[[], Floats]) -> Floats:
        """A model's held-out predictions of its own settings, and plain ones of the rest."""
        joined = np.empty(self.y.shape) if len(some) == len(self.X) else predict()
        joined[some] = held_out
        return joined

    def _validate_stack(self, networks: Floats) -> Floats:
        """Return the shares. Kriging and the line have exact errors for a row left out."""
        self.trainer.show("stacking", 0.8)
        parts, weight = np.empty((4, *self.y.shape)), self.weight
        parts[NETWORKS] = link(networks, self.output)

        some, rows = self._centred(self.Z, kriging.most_rows)
        self.tuned = kriging.tune(rows, self.trainer.rng)
        self.kriging, left_out = kriging.solve(rows, self.tuned)
        parts[KRIGING] = self._for_all(
            some, left_out, lambda: self.kriging.predict(self.Z, self.trainer.threads)
        )
        apart = np.abs(networks - self.mean - parts[KRIGING])
        doubt = np.maximum(apart - 3 * np.median(apart, axis=0), 0) * self.target_scaling.scale

        some, rows = self._centred(self.X, linear.most_rows)
        self.line, left_out = linear.solve(rows)
        parts[LINEAR] = self._for_all(some, left_out, partial(self.line.predict, self.X))

        parts[MEAN] = link(self.mean, self.output)
        if self.output == "linear":  # the mean of the other rows
            parts[MEAN] += (self.mean - self.y) * Sample(self.Z, self.y, weight).shares_of_rest()
            parts[KRIGING:MEAN] += self.mean

        self.parts = parts
        self.held_out = self.held_out._replace(doubt=doubt, rates=self.tuned.rates)
        return self._share_out()

    def _share_out(self) -> Floats:
        """Return the shares, and make their blend the held-out predictions."""
        some, weight = self.order[:MANY_ROWS], self.weight * self.trust
        shares = find_shares(self.parts[:, some], self.y[some], weight[some], self.output)
        blend = inverse_link(np.einsum("prk,pk->rk", self.parts, shares), self.output)
        self.held_out = self.held_out._replace(predictions=self.target_scaling.undo(blend))
        return shares

    def _centred(self, inputs: Floats, most: Callable[[int], int]) -> tuple[Indices, Sample]:
        some = self.order[: most(len(self.live))]
        return some, Sample(inputs[some], self.y[some] - self.mean, self.weight[some])

    def must_repeat(self, change: float) -> bool:
        return change > SLIGHT_CHANGE

    def finish(self, readings: Readings) -> Ensemble:
        """Train on all of these readings, which differ from those validated by a few outliers."""
        if changed := not np.array_equal(readings.y, self.readings.y):
            self._take(readings)
            networks = self.target_scaling.apply(self.smooth)
            self.weight = self._weights(np.arange(len(networks)), networks)
        ensemble = self.task.network, self._settle(), self.input_scaling, self.target_scaling
        if (shares := self.shares) is None:
            return Ensemble(*ensemble)
        leverage = self.task.network.n_weights / len(self.order) / len(self.mean)
        if self.output == "linear" and len(self.order) > FEW_ROWS and leverage < SLIGHT_LEVERAGE:
            # The folds saw under half of so long a table, which sells the networks short. With so
            # many rows to a weight, their own residuals need only a small allowance.
            fitted = self.target_scaling.apply(
                Ensemble(*ensemble).predict(self.X, self.trainer.threads)
            )
            self.parts[NETWORKS] = self.y + (fitted - self.y) / (1 - leverage)
            shares = self._share_out()
        if changed:
            self.kriging, _ = kriging.solve(self._centred(self.Z, kriging.most_rows)[1], self.tuned)
            self.line, _ = linear.solve(self._centred(self.X, linear.most_rows)[1])
        of_mean = 1 - shares[NETWORKS] if self.output == "linear" else shares[MEAN]
        line = self.line.times(shares[LINEAR], of_mean * link(self.mean, self.output))
        local = self.kriging.times(shares[KRIGING]) if shares[KRIGING].any() else None
        return self._correct(Stack(*ensemble, shares[NETWORKS], line, local))

    def _settle(self) -> Floats:
        """The members' weights after training on all rows, best first."""
        task, members, wanted = self.task, self.members, self.trainer.settings.members
        rows, settled = Sample(self.Z, self.y, self.weight), list[Floats]()
        for start, shape in zip(members.weights, members.shapes, strict=True):
            self.trainer.show("settling on all rows", 0.8 + 0.2 * len(settled) / len(members.sound))
            decay = members.strength * shape
            if len(self.order) > VERY_MANY_ROWS:
                start = task.refine(rows[self.order[: 3 * MANY_ROWS]], decay, start, effort=4)
            settled.append(task.refine(rows, decay, start, effort=1.5))
        fits = np.array([task.loss(weights, rows) for weights in settled])
        if isinstance(wanted, str):
            wanted = int(are_sound(task, fits, members.least_error).sum())
        return np.array(settled)[np.argsort(fits, kind="stable")[:wanted]]

    def _correct(self, stack: Stack) -> Stack:
        """Move to the means of repeated readings, as far as they are credible."""
        unit, pooled = self.target_scaling.scale, self.output == "softmax"
        at, credibility = find_credible(self.readings, self.held_out.predictions, unit, pooled)
        if not len(at):
            return stack
        misses = self.readings.sample.y[at] - stack.predict(self.X[at], self.trainer.threads)
        reach = reach_of(self.Z[at], self.Z)
        corrections = Corrections(self.Z[at], reach, credibility, credibility * misses / unit)
        return replace(stack, corrections=corrections)
