"""Moves points into the constraints that are tested before the function, and so cost nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.problems.constraints import Constraint, Gaps
from swarmprop.problems.polytope import Polytope
from swarmprop.problems.problem import Problem
from swarmprop.problems.units import origin_and_scale

# Shares of the size of a constraint's terms: what rounding may add, and what clears that.
ROUNDING, CLEARANCE = 2e-15, 2e-14
REFINEMENTS = 3  # of a projection from so far away that it has lost digits
NEWTON_STEPS, DIFFERENCE, OVERSHOOT = 40, 1e-6, 0.05


class Projection:
    """Distances are in natural units, which are ``unit`` long.

    Attributes:
        real: The variables that are neither discrete nor fixed.
    """

    def __init__(self, problem: Problem, constraints: Iterable[Constraint]) -> None:
        self.problem, linear = problem, Gaps(c for c in constraints if c.matrix is not None)
        origin = np.zeros(problem.dim)
        self._offsets = linear.of([each.values(origin, np.copy) for each in linear.constraints])
        self._matrix = linear.jacobian(origin, linear_only=True)
        unit = origin_and_scale(problem.init)[1]
        self.unit = np.where(unit > 0, unit, 1.0)
        self._free = problem.lower < problem.upper
        self.real = self._free if problem.discrete is None else self._free & ~problem.discrete

    def sizes(self, x: Floats) -> Floats:
        """What tolerances are shares of. A wide box says nothing of how large an answer is."""
        return np.maximum(np.abs(x), np.minimum(self.unit, 1.0))

    def onto_linear(self, x: Floats) -> Floats:
        """Each row, moved to the nearest point that meets the linear constraints, if it can be."""
        if not len(self._matrix) or not (self.real.any() or self._stages[0][0].pinched.any()):
            return x  # among whole numbers, rounding would mostly undo it
        x, problem = x.copy(), self.problem
        for polytope, free in self._stages:
            rows = np.arange(len(x))
            for _ in range(REFINEMENTS):
                sizes = self.sizes(x[rows]) @ np.abs(self._matrix).T
                gaps = np.einsum("ki,ji->kj", x[rows], self._matrix) + self._offsets
                outside = (gaps > ROUNDING * sizes * polytope.pinched).any(axis=1)
                trials = zip(rows[outside], gaps[outside], sizes[outside], strict=True)
                rows = np.array([k for k, *at in trials if self._move(x[k], polytope, free, *at)])
                if not len(rows):
                    break
            x = problem.legal(np.clip(x, problem.lower, problem.upper))
        return x

    def _move(self, x: Floats, faces: Polytope, free: Flags, gaps: Floats, sizes: Floats) -> bool:
        room = self._room(x, free)
        if move := faces.solve(gaps + CLEARANCE * sizes, *room) or faces.solve(gaps, *room):
            x[free] += move.step * self.unit[free]
        return move is not None

    def _room(self, x: Floats, free: Flags) -> Floats:
        return np.asarray(((self.problem.bounds.T - x) / self.unit)[:, free])

    @cached_property
    def _stages(self) -> list[tuple[Polytope, Flags]]:
        """In all variables; and, once the discrete ones are rounded, in the real ones."""
        is_mixed = self.problem.discrete is not None and bool(self.real.any())
        return [
            (Polytope((self._matrix * self.unit)[:, free], self._offsets), free)
            for free in (self._free, self.real)[: 1 + is_mixed]
        ]

    def enter(self, x: Floats, gaps_at: Callable[[Floats], Floats]) -> Floats:
        """As far as Newton's method in the real variables can take x towards closing its gaps."""
        gaps, real, bounds = gaps_at(x), self.real, self.problem.bounds.T
        for _ in range(NEWTON_STEPS if real.any() else 0):
            if not np.isfinite(gaps).all() or gaps.max() <= 0:
                break
            steps = DIFFERENCE * self.sizes(x)
            steps = np.where(x + steps > bounds[1], -steps, steps)
            ends = np.clip(x + np.diag(steps)[real], *bounds)
            slopes = np.array([gaps_at(end) - gaps for end in ends]).T * (self.unit / steps)[real]
            faces, room = Polytope(np.nan_to_num(slopes), gaps), self._room(x, real)
            away = faces.distances(gaps)
            move = faces.solve(gaps + OVERSHOOT * away.max() * faces.norms * ~faces.pinched, *room)
            step = (move.step if move else faces.approach(gaps, *room)) * self.unit[real]
            for share in 0.3 ** np.arange(8):
                trial = x.copy()
                trial[real] += share * step
                found = gaps_at(trial := self.onto_linear(np.clip(trial, *bounds)[None])[0])
                if faces.distances(found).sum() < 0.999 * away.sum():
                    break
            else:
                break
            x, gaps = trial, found
        return x
