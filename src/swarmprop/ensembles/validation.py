"""Sets the weight decay while a few networks train.

Each member leaves out one fold of the rows, so the members are their own cross-validation.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.ensembles.evidence import next_decay
from swarmprop.ensembles.tasks import MOST_STARTS, Task
from swarmprop.statistics.samples import FOLDS, Sample

ROUNDS, MOST_ROUNDS, CLEAR_FALL = 3, 25, 0.85  # of the evidence rule
QUIET = 0.05  # of the target's variance; with less noise than this, local minima matter most
RIVALS, WEAKER = 3, 30.0
STEP, MOST_STEPS = 3.0, 8  # of the ladder of stronger decays
CLASS_STEPS = 4  # always tried: the cross-entropy of overconfident networks is erratic
CLEAR_GAIN, CLEAR_LOSS, FIRST_LOSS = 0.97, 1.02, 1.1
VERY_QUIET, GREAT_GAIN = 0.01, 0.6
OUTCLASSED = 2.0
MEDIAN_SQUARE = 0.455  # of a standard normal number


def outclassed_above(task: Task, best_fit: float, held_out: float) -> float:
    """The training error that marks a poor local minimum. Fitting the noise earns no credit."""
    return OUTCLASSED * max(best_fit, held_out) if task.regresses else np.inf


class Member(NamedTuple):
    weights: Floats
    decay: Floats


class CrossValidation:
    def __init__(self, task: Task, rows: Sample, per_fold: int) -> None:
        self.task, self.rows = task, rows
        folds = rows.folds(FOLDS, task.trainer.rng)
        self.unseen = [rows[held] for held in folds]
        self.seen = [rows[~held] for held in folds] * per_fold

    def run(self) -> tuple[list[Member], float]:
        """The members, and their error on unseen rows."""
        task, members = self.task, list[Member]()
        for rows in self.seen:
            task.trainer.show("exploring", 0.2 * len(members) / len(self.seen))
            members.append(Member(task.explore(rows, task.first_decay), task.first_decay))
        if not task.regresses:
            members = self._climb(members)
            return members, self.error(members)

        for _ in range(ROUNDS):
            members = self._follow_evidence(members, self.error(members))
        noise = self.error
        if self.error(members) < QUIET:
            bold = self._press_on(members)
            if self.error(bold) < CLEAR_GAIN * self.error(members):
                members, noise = bold, self.typical_error
        if (stronger := self._climb(members)) is not members:
            return stronger, self.error(stronger)
        # The evidence rule stands, so it is asked once more, with all rows in view.
        level, final = noise(members), []
        for weights, decay in members:
            weights = task.refine(self.rows, decay, weights)
            final.append(Member(weights, next_decay(task, self.rows, decay, weights, level)))
        return final, self.error(members)

    def _follow_evidence(self, members: list[Member], held_out: float) -> list[Member]:
        self.task.trainer.show("weighing the evidence", 0.4)
        decays = [
            next_decay(self.task, rows, decay, weights, held_out)
            for rows, (weights, decay) in zip(self.seen, members, strict=True)
        ]
        return self._refined(members, decays)

    def _press_on(self, members: list[Member]) -> list[Member]:
        """For data that may be exact: go on for as long as the error and the decay keep falling."""
        if self.task.has_curvature and self.task.starts(self.rows) == MOST_STARTS:
            members = self._second_chance(members)
        for _ in range(MOST_ROUNDS):
            before, error = members, self.typical_error(members)
            members = self._follow_evidence(members, error)
            if not self.typical_error(members) < CLEAR_FALL * error:
                return min(before, members, key=self.error)
        return members

    def _second_chance(self, members: list[Member]) -> list[Member]:
        """Explore again under a weak decay, which leads to other minima, and keep the best."""
        task, better = self.task, []
        for rows, (weights, decay) in zip(self.seen, members, strict=True):
            weak = task.uniform_decay(float(np.median(decay)) / WEAKER)
            rivals = [task.refine(rows, decay, task.explore(rows, weak)) for _ in range(RIVALS)]
            better.append(Member(min([weights, *rivals], key=partial(task.loss, rows=rows)), decay))
        return better

    def _climb(self, members: list[Member]) -> list[Member]:
        """Try ever stronger decays, and keep one only if it is clearly better on unseen rows."""
        best, least = members, self.error(members)
        # An error this small comes from a few rows at the edges, and is too erratic for fine calls.
        gain = GREAT_GAIN if self.task.regresses and least < VERY_QUIET else CLEAR_GAIN
        for done in range(MOST_STEPS):
            self.task.trainer.show("validating", 0.6 + 0.2 * done / MOST_STEPS)
            members = self._refined(members, [decay * STEP for _, decay in members])
            error = self.error(members)
            if error < least * gain:
                best, least = members, error
            elif error > least * (CLEAR_LOSS if done else FIRST_LOSS) and (
                self.task.regresses or done >= CLASS_STEPS
            ):
                break
        return best

    def _refined(self, members: list[Member], decays: list[Floats]) -> list[Member]:
        return [
            Member(self.task.refine(rows, decay, member.weights), decay)
            for rows, member, decay in zip(self.seen, members, decays, strict=True)
        ]

    def error(self, members: list[Member]) -> float:
        losses, weights = self._unseen_losses(members)
        return float(losses @ weights / weights.sum())

    def typical_error(self, members: list[Member]) -> float:
        """From the median, since on exact data the mean is all in a few rows at the edges."""
        return max(float(np.median(self._unseen_losses(members)[0])), 0.0) / MEDIAN_SQUARE

    def _unseen_losses(self, members: list[Member]) -> tuple[Floats, Floats]:
        """Each row's loss under the mean of the members that have not seen it, and its weight.

        A member in a poor local minimum is passed over, as it will be in the end.
        """
        task, parts = self.task, []
        fits = [task.loss(m.weights, seen) for m, seen in zip(members, self.seen, strict=True)]
        unseen = [task.loss(m.weights, self.unseen[i % FOLDS]) for i, m in enumerate(members)]
        limit = outclassed_above(task, min(fits), min(unseen))
        for fold, rows in enumerate(self.unseen):
            team = [
                members[i].weights for i in range(fold, len(members), FOLDS) if fits[i] <= limit
            ]
            if not team:
                continue
            each = task.predict(np.array(team), rows)
            losses = task.row_losses(each.mean(axis=0), rows.y)
            if task.regresses and len(team) > 1:
                # All members together will average away more of their scatter than these few.
                scatter = each.var(axis=0, ddof=1).mean(axis=1) * (1 / len(team) - 1 / len(members))
                losses *= max(0.5, 1 - scatter.sum() / (losses.sum() or 1))
            parts.append([losses, rows.weight])
        losses, weights = np.hstack(parts)
        return losses, weights
