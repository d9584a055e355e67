"""Weight decay: one strength, chosen on held-out rows along a warm-started path.

MacKay's evidence rule (1992) shares that strength out among the inputs, and proposes the next step
down. Its proposal falls with the training error, so on exact data the decay vanishes. Each member
leaves out one fold, so the members are their own cross-validation.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.ensembles.tasks import MOST_STARTS, Task
from swarmprop.statistics.readings import Sample

STEP, LONGEST_STEP = 3.0, 1000.0
FIRST_PENALTY = 4e-4  # against the mean loss
WEAKEST, STRONGEST = 1e-20, 1e4
#: Of the held-out loss, for the path to go on: where steps are cheap, and on a long table.
CLEAR_GAIN, COSTLY_GAIN, COSTLY_ROWS = 0.995, 0.97, 3000
#: Under this held-out error the data is nearly exact, so descents are slow and local minima matter.
QUIET, PATIENCE, RESTARTS = 1e-3, 3, 2
POOLING = 5.0  # each input's decay leans to the common one, with the weight of this many weights
OUTCLASSED = 2.0  # times the best member's training error marks a poor local minimum


@dataclass(frozen=True, eq=False)
class Members:
    """Networks at one point of the path. Each has a decay of ``strength`` times its ``shapes`` row.

    Attributes:
        proposal: The strength that the evidence rule calls for.
        each: Each member's predictions for the rows of its own fold.
        sound: Which are not stuck in a poor local minimum.
        least_error: The held-out loss of the best member.
    """

    weights: Floats
    strength: float
    shapes: Floats
    proposal: float
    each: list[Floats]
    sound: Flags
    least_error: float


class Path:
    """Trains at least one member for each fold, at one strength after another."""

    def __init__(self, task: Task, rows: Sample, folds: list[Flags], count: int) -> None:
        self.task, self.rows, self.folds = task, rows, folds
        self.held = [folds[k % len(folds)] for k in range(max(count, len(folds)))]
        self.restarts = RESTARTS if task.starts(rows) == MOST_STARTS else 0
        self._reweigh(rows.weight)

    def stay(self, penalty: float, all_rows: int) -> Members:
        """At a decay that the user fixed, against the mean loss."""
        members = self._explore(penalty * len(self.seen[0]), adapts=False)
        return replace(members, strength=penalty * all_rows)

    def follow(self, trust: Floats, weights_for: Callable[[Floats], Floats]) -> Members:
        """Walk one way for as long as the held-out loss falls, and if it does not, the other.

        ``trust`` weighs each row's loss, and ``weights_for`` gives the training weights that suit
        some held-out predictions.
        """

        def loss(members: Members) -> float:
            losses = self.task.row_losses(self.held_out(members), self.rows.y)
            return float(self.weight * trust @ losses)

        # Least squares from a weak decay is slow to drop idle inputs, the more so on many rows.
        of_rows = FIRST_PENALTY * len(self.rows) * self.task.has_curvature
        best = self._explore(max(self.task.first_strength, of_rows), adapts=True)
        costly = len(self.rows) > COSTLY_ROWS
        first, enough = (
            -1 if best.proposal < best.strength or costly else 1,
            COSTLY_GAIN if costly else CLEAR_GAIN,
        )
        for direction in (first, -first):
            last, gains, stalls = best, 0, 0
            while WEAKEST < last.strength < STRONGEST:
                self.task.trainer.show("validating", 0.8 - 0.4 / (1 + gains))
                self._reweigh(weights_for(self.held_out(best)))
                last = self._step(last, direction)
                reached, least = loss(last), loss(best)
                best = last if reached < least else best
                gains, stalls = (gains + 1, 0) if reached < enough * least else (gains, stalls + 1)
                if stalls >= (PATIENCE if last.least_error < QUIET and self.task.regresses else 1):
                    break
            if gains > 1:  # a single gain may come from the further training alone
                break
        return best

    def _reweigh(self, weight: Floats) -> None:
        self.weight, rows = weight, replace(self.rows, weight=weight)
        seen = [rows if held.all() else rows[~held] for held in self.folds]
        self.seen = [seen[k % len(seen)] for k in range(len(self.held))]

    def _explore(self, strength: float, adapts: bool) -> Members:
        task, weights = self.task, list[Floats]()
        shapes = np.tile(task.uniform_decay(1), (len(self.seen), 1))
        for rows in self.seen:
            task.trainer.show("exploring", 0.1 + 0.3 * len(weights) / len(self.seen))
            weights.append(task.explore(rows, strength * shapes[0]))
        return self._measure(np.array(weights), strength, shapes, adapts)

    def _step(self, members: Members, direction: int) -> Members:
        task, strength, weights = self.task, members.strength * STEP**direction, []
        if direction < 0:
            strength = max(min(strength, members.proposal), members.strength / LONGEST_STEP)
        # A far weaker decay has other minima, so each member meets a rival that starts afresh.
        afresh = self.restarts > 0 and strength < members.strength / STEP**1.5
        self.restarts -= afresh
        for rows, shape, start in zip(self.seen, members.shapes, members.weights, strict=True):
            decay = strength * shape
            rivals = [task.refine(rows, decay, start)]
            if afresh:
                rivals.append(task.explore(rows, decay))
            weights.append(
                rivals[task.problem(rows, decay).evaluate(rivals).argmin() if afresh else 0]
            )
        return self._measure(np.array(weights), strength, members.shapes, adapts=True)

    def _measure(self, weights: Floats, strength: float, shapes: Floats, adapts: bool) -> Members:
        task, proposal = self.task, strength
        fits = np.array([task.loss(*pair) for pair in zip(weights, self.seen, strict=True)])
        unseen = [self.rows[held] for held in self.held]
        each = [task.predict(*pair) for pair in zip(weights, unseen, strict=True)]
        tests = [
            rows.mean(task.row_losses(p, rows.y)) for p, rows in zip(each, unseen, strict=True)
        ]
        if adapts and task.has_curvature:
            rules = [
                evidence_rule(task, rows, strength * shape, w)
                for rows, shape, w in zip(self.seen, shapes, weights, strict=True)
            ]
            shapes = np.array([shape for _, shape in rules])
            proposal = float(np.median([asked for asked, _ in rules]))
        elif task.regresses:
            proposal = float(np.median(fits))
        return Members(
            weights, strength, shapes, proposal, each, are_sound(task, fits, min(tests)), min(tests)
        )

    def held_out(self, members: Members) -> Floats:
        """Each row's mean over the members that have not seen it, and are sound if any is."""
        total, count = np.zeros(self.rows.y.shape), np.zeros((len(self.rows), 1))
        for held, predictions, sound in zip(self.held, members.each, members.sound, strict=True):
            total[held] += predictions * (share := 1 if sound else 1e-30)
            count[held] += share
        return total / count


def are_sound(task: Task, fits: Floats, held_out: float) -> Flags:
    """From the members' training errors. Fitting the noise earns a member no credit."""
    return np.asarray(
        fits <= (OUTCLASSED * max(fits.min(), held_out) if task.regresses else np.inf)
    )


def effective_dof(task: Task, rows: Sample, decay: Floats, weights: Floats) -> Floats:
    """For each weight, from 0 to 1, how far the data decides it and not the decay."""
    hessian = task.problem(rows, decay, whole=True).gauss_newton(weights)[2]
    free = np.ones(len(weights), dtype=bool)
    if (bounds := task.limits[0]) is not None:
        free = bounds[:, 0] < bounds[:, 1]
    hessian = hessian[free][:, free]
    hessian[np.diag_indices_from(hessian)] *= 1 + 1e-13  # when the decay is below rounding
    shares = np.zeros(len(weights))
    shares[free] = 1 - 2 * decay[free] / len(rows) * np.linalg.inv(hessian).diagonal()
    return np.clip(shares, 0, 1)


def evidence_rule(task: Task, rows: Sample, decay: Floats, weights: Floats) -> tuple[float, Floats]:
    """The decay that these weights call for, as a strength and each weight's multiple of it."""
    shares, count = effective_dof(task, rows, decay, weights), rows.y.size
    noise = task.loss(weights, rows) * count / max(count - shares.sum(), count / 10)

    # The groups are each input's weights, the hidden biases, the output weights, and their biases.
    inputs = task.network.sizes[0]
    groups = np.full(len(weights), inputs + 1)
    first, last = task.network.layers(groups)
    first[:], last[:, -1] = np.arange(inputs + 1), inputs + 2
    counts, squares = np.bincount(groups, shares) + 1e-3, np.bincount(groups, weights**2) + 1e-9
    common = counts[:inputs].sum() / squares[:inputs].sum()
    squares[:inputs] += POOLING / common
    counts[:inputs] += POOLING
    precision = np.clip(counts / squares, 1e-8, 1e4)
    precision[-1] = 1e-8
    typical = math.sqrt(np.clip(common, 1e-8, 1e4) * precision[-2])
    return max(noise, 1e-26) * typical / task.network.sizes[-1], precision[groups] / typical
