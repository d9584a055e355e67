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

from swarmprop._types import Flags, Floats
from swarmprop.checks import as_number
from swarmprop.problems.constraints import Gaps, Measured
from swarmprop.problems.function import Function
from swarmprop.problems.polytope import Polytope
from swarmprop.problems.problem import Problem
from swarmprop.problems.units import origin_and_scale

INFEASIBLE = 1e100
# The tiers of ranks, best first: close to the equalities, which no search could hit, and ordered by
# value; then by violation; then by that of the constraints that are tested before the function.
NEAR, VIOLATED, REFUSED = INFEASIBLE, 2 * INFEASIBLE, 1e9 * INFEASIBLE
BAND = 0.02  # of an equality's first violation, within which a point is near
# Shares of the size of a linear constraint's terms: what rounding may add, and what clears that.
ROUNDING, MARGIN = 2e-15, 2e-14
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
        linear = Gaps(each for each in every if each.matrix is not None)
        origin = np.zeros(self.dim)
        self._offsets = linear.of(
            [each.values(origin, self.to_user) for each in linear.constraints]
        )
        self._matrix = linear.jacobian(origin, linear_only=True)
        unit = origin_and_scale(self.init)[1]
        self.unit = np.where(unit > 0, unit, 1.0)
        self.real = self.lower < self.upper
        if self.discrete is not None:
            self.real &= ~self.discrete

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
        """Each row, moved to the nearest point that meets the linear constraints, if it can be."""
        if not len(self._matrix) or not (self.real.any() or self._polytopes[0].pinched.any()):
            return x  # among whole numbers, rounding would mostly undo it
        x = x.copy()
        sizes = np.maximum(np.abs(x), self.unit) @ np.abs(self._matrix).T
        stages = zip(self._polytopes, (self.lower < self.upper, self.real), strict=False)
        for polytope, free in stages:
            gaps = np.einsum("ki,ji->kj", x, self._matrix) + self._offsets
            allowed = sizes * np.where(self._tolerant, ROUNDING, 0)
            for row in np.flatnonzero((gaps > allowed).any(axis=1)):
                point, unit = x[row, free], self.unit[free]
                low, high = (self.lower[free] - point) / unit, (self.upper[free] - point) / unit
                move = polytope.solve(gaps[row] + MARGIN * sizes[row], low, high)
                if move := move or polytope.solve(gaps[row], low, high):
                    x[row, free] = point + move.step * unit
            x = self.legal(np.clip(x, self.lower, self.upper))
        return x

    @cached_property
    def _polytopes(self) -> list[Polytope]:
        """In all variables; and, once the discrete ones are rounded, in the real ones."""
        frees = [self.lower < self.upper]
        frees += [self.real] * (self.discrete is not None and bool(self.real.any()))
        return [Polytope((self._matrix * self.unit)[:, free], self._offsets) for free in frees]

    @cached_property
    def _tolerant(self) -> Flags:
        """The linear rows that no small move inwards can clear of rounding."""
        return self._polytopes[0].pinched | ~self._matrix[:, self.real].any(axis=1)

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
                value = Measured(value, self.inner.constraints_at(point))
            ranks.append(self._note(point, value).rank)
        return np.array(ranks)

    def accept(self, x: Floats, tolerances: Floats) -> float:
        """The rank of a point, if its gaps may be this large, which they then always may."""
        key, (value, gaps, rank) = x.tobytes(), self.reading_at(x)
        if rank >= INFEASIBLE and len(gaps) == len(tolerances) and (gaps <= tolerances).all():
            self._accepted[key] = tolerances
            rank = self._keep(key, Reading(value, gaps, _feasible(value))).rank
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
            early = self.early.of([each.values(x, self.to_user) for each in self.early.constraints])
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
        elif late.max(initial=0) <= 0 or (
            key in self._accepted and (gaps <= self._accepted[key]).all()
        ):
            rank = _feasible(value)
        else:
            rank = self._infeasible(value, self._excess(gaps)[len(early) :])
        return self._keep(key, Reading(value, gaps, rank))

    def _is_clear(self, x: Floats, early: Floats) -> bool:
        if early.max(initial=0) <= 0:
            return True
        sizes = np.nan_to_num(self._early_terms) @ np.maximum(np.abs(x), self.unit)
        return bool((early <= ROUNDING * sizes).all())

    @cached_property
    def _early_terms(self) -> Floats:
        """The sizes of the coefficients in the rows that rounding may spoil; 0 or NaN in others."""
        terms = np.abs(self.early.jacobian(self.lower, linear_only=True))
        if len(self._matrix):
            terms[~np.isnan(terms[:, 0])] *= self._tolerant[:, None]
        return terms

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

    def _keep(self, key: bytes, reading: Reading) -> Reading:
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
