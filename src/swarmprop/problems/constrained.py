"""A function under constraints, as one number that any optimizer can minimise.

A feasible point has the function's own value. Any other has a rank of ``INFEASIBLE`` or more, which
grows with its violation, as in Deb's rules (2000). So there is no weight to choose.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_number
from swarmprop.problems.constraints import Gaps, Measured
from swarmprop.problems.function import Function
from swarmprop.problems.problem import Problem
from swarmprop.problems.projection import ROUNDING, Projection

INFEASIBLE = 1e100
# The tiers of ranks, best first: close to the equalities, which no search could hit, and ordered by
# value; then by violation; then by that of the constraints that are tested before the function.
NEAR, VIOLATED, REFUSED = INFEASIBLE, 2 * INFEASIBLE, 1e9 * INFEASIBLE
BAND = 0.02  # of an equality's first violation, within which a point is near
MOST_DESCENDED = 1000  # variables, since a quadratic program costs their cube
MOST_NUMBERS = 2**22  # in the readings that are kept


class Reading(NamedTuple):
    """``value`` is None if the function was not called. Then the late gaps are missing too."""

    value: float | None
    gaps: Floats
    rank: float


class Verdict(NamedTuple):
    """The function's own value at a point, and the largest violation with its constraint's name."""

    value: float
    feasible: bool
    violation: float
    worst: str


class Constrained(Problem):
    """One run's view of a function with constraints. It learns their scales as they come."""

    def __init__(self, inner: Function) -> None:
        super().__init__(inner.bounds, inner.init)
        self.inner, self.discrete, self.lazy = inner, inner.discrete, inner.lazy
        self.trusted, self.has_units, self.constrained = inner.trusted, inner.has_units, True
        self.unordered = inner.unordered
        every = inner.calls.constraints
        self.early = Gaps(each for each in every if each.is_early)
        self.late = Gaps(each for each in every if not each.is_early)
        self.screens = bool(self.early.constraints)
        self.readings: dict[bytes, Reading] = {}
        self._best: tuple[bytes, Reading] | None = None
        self._accepted: dict[bytes, Floats] = {}  # the tolerances that points were granted
        self._scales = np.empty(0)  # each gap's first size that was not zero
        self.projection = Projection(self, every)
        self.unit, self.real = self.projection.unit, self.projection.real
        self.trusts_jac: bool | None = True if self.trusted else None  # until it is tested
        self.met_without_value = False  # whether a feasible point has had no usable value

    def to_user(self, x: Floats) -> Any:
        return self.inner.to_user(x)

    @property
    def takes_descent(self) -> bool:
        return bool(self.real.any()) and self.dim <= MOST_DESCENDED

    @property
    def has_curved_equalities(self) -> bool:
        """Which only a local method can meet."""
        every = self.inner.calls.constraints
        return any(each.matrix is None and (each.lower == each.upper).any() for each in every)

    def repair(self, x: Floats) -> Floats:
        return self.projection.onto_linear(x)

    def enter(self, x: Floats) -> Floats:
        """A point near x that passes the screen, if the constraints' slopes lead to one."""
        return self.projection.enter(x, self._gaps_to_close)

    def _gaps_to_close(self, x: Floats) -> Floats:
        gaps = self._early_gaps(x)
        return np.minimum(gaps, 0) if self._is_clear(x, gaps) else gaps

    def _early_gaps(self, x: Floats) -> Floats:
        return self.early.of([each.values(x, self.to_user) for each in self.early.constraints])

    def screen(self, x: Floats, kept_only: bool = False) -> Floats:
        """The rank of each row that the function is not to be called at, and NaN for the others."""
        ranks = np.full(len(x), np.nan)
        for row, point in enumerate(x):
            reading = self.readings.get(point.tobytes()) or self._note(point, None)
            early = reading.gaps[: len(self.early.keep)]
            if (
                reading.rank >= REFUSED
                and not (early[self.early.keep | (not kept_only)] <= 0).all()
            ):
                ranks[row] = reading.rank
        return ranks

    def score(self, x: Floats, cutoff: Floats | None) -> Iterator[float]:
        for point, value in zip(x, self.inner.score(x, None), strict=True):
            yield self._note(point, value).rank

    def adopt(self, x: Floats, values: Sequence[float]) -> Floats:
        ranks = []
        for point, value in zip(x, values, strict=True):
            if not isinstance(value, Measured):
                value = Measured(value, next(self.inner.constraints_at(point[None]), []))
            ranks.append(self._note(point, value).rank)
        return np.array(ranks)

    def accept(self, x: Floats, tolerances: Floats) -> float:
        """The rank of a point, if its gaps may be this large, which they then always may."""
        key, (value, gaps, rank) = x.tobytes(), self.reading_at(x)
        if rank >= INFEASIBLE and len(gaps) == len(tolerances) and (gaps <= tolerances).all():
            self._accepted[key] = tolerances
            rank = self._store(key, Reading(value, gaps, _feasible(value))).rank
        return rank

    def reading_at(self, x: Floats) -> Reading:
        key = x.tobytes()
        return self._best[1] if self._best and self._best[0] == key else self.readings[key]

    def knows(self, x: Floats) -> bool:
        key = x.tobytes()
        return key in self.readings or (self._best is not None and self._best[0] == key)

    def verdict(self, x: Floats) -> Verdict:
        if not self.knows(x):  # as when nothing was evaluated
            return Verdict(math.inf, False, math.inf, "")
        value, gaps, rank = self.reading_at(x)
        gaps = np.where(np.isnan(gaps), np.inf, gaps)
        violation, name = float(gaps.max(initial=0)), ""
        if violation:
            worst, early = int(gaps.argmax()), len(self.early.rows)
            group, gap = (self.early, worst) if worst < early else (self.late, worst - early)
            name = group.names[group.rows[gap]]
        feasible = value is not None and not INFEASIBLE <= rank < math.inf
        return Verdict(math.nan if value is None else float(value), feasible, violation, name)

    def shown(self, ranks: Any) -> Any:
        return np.where(np.less(ranks, INFEASIBLE), ranks, np.inf)

    def _note(self, x: Floats, value: Any) -> Reading:
        key = x.tobytes()
        if (before := self.readings.get(key)) is None or not self.screens:
            early = self._early_gaps(x)
        else:
            early = before.gaps[: len(self.early.rows)]
        gaps, is_clear = early, not self.screens or self._is_clear(x, early)
        if value is not None:
            late = self.late.of(value.constraints if self.late.constraints else ())
            value = value.value if isinstance(value, Measured) else value
            value = value if isinstance(value, float) else as_number(value)
            gaps = np.concatenate([early, late]) if self.screens else late
        if not is_clear and key not in self._accepted:
            rank = REFUSED * (1 + self._excess(early).sum())
        elif value is None:
            rank = math.inf
        elif (late <= self._rounding(self.late, len(early))).all() or (
            key in self._accepted and (gaps <= self._accepted[key]).all()
        ):
            rank = _feasible(value)
            self.met_without_value |= rank == math.inf
        else:
            rank = self._infeasible(value, self._excess(gaps)[len(early) :])
        return self._store(key, Reading(value, gaps, rank))

    def _is_clear(self, x: Floats, early: Floats) -> bool:
        if early.max(initial=0) <= 0:
            return True
        allowed = ROUNDING * (self._linear_terms @ self.projection.sizes(x))
        return bool((early <= allowed + self._rounding(self.early, 0)).all())

    @cached_property
    def _linear_terms(self) -> Floats:
        """Of the early gaps that may be off by rounding. A kept one with real variables may not."""
        terms = np.nan_to_num(np.abs(self.early.jacobian(self.lower, linear_only=True)))
        return np.asarray(terms * ~(self.early.keep & terms[:, self.real].any(axis=1))[:, None])

    def _rounding(self, group: Gaps, first: int) -> Floats:
        """What gaps may be where no small move could clear them of it."""
        if self.real.any():
            return np.asarray(group.rounding)
        scales = np.append(self._scales[first:], np.zeros(len(group.limits)))[: len(group.limits)]
        return np.asarray(ROUNDING * np.maximum(np.abs(group.limits), np.minimum(scales, 1e3)))

    def _infeasible(self, value: float, excess: Floats) -> float:
        if not math.isfinite(value):
            value = math.inf
        if value < math.inf and (excess <= BAND * self.late.equal).all():
            order = math.copysign(math.log(abs(value) + 1e-300) - math.log(1e-300), value)
            return NEAR * (1.5 + order / 3000)
        return VIOLATED * (1 + float(excess.sum()))

    def _excess(self, gaps: Floats) -> Floats:
        """Each violation in its own scale, on a curve that keeps any one from drowning the rest."""
        if len(self._scales) < len(gaps):
            self._scales = np.append(self._scales, np.zeros(len(gaps) - len(self._scales)))
        scales = self._scales[: len(gaps)]
        if not scales.all():
            np.copyto(scales, np.abs(gaps), where=(scales == 0) & np.isfinite(gaps))
            scales = np.where(scales > 0, scales, 1.0)
        return np.asarray(np.fmin(np.log(np.maximum(gaps, 0) + scales) - np.log(scales), 2000))

    def _store(self, key: bytes, reading: Reading) -> Reading:
        readings = self.readings
        readings[key] = reading
        if self._best is None or reading.rank < self._best[1].rank or self._best[0] == key:
            self._best = key, reading
        if len(readings) > max(MOST_NUMBERS / (self.dim + len(reading.gaps) + 40), 8 * self.dim):
            self.readings = dict(islice(readings.items(), len(readings) // 2, None))
        return reading


def under_constraints(problem: Problem) -> Problem:
    """The problem as one run sees it."""
    has_some = isinstance(problem, Function) and problem.calls.constraints
    return Constrained(problem) if has_some else problem  # type: ignore[arg-type]


def _feasible(value: float | None) -> float:
    return value if value is not None and -math.inf < value < INFEASIBLE else math.inf
