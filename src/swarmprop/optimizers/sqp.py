"""Sequential quadratic programming, with the merit function and damped update of Powell (1978)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_number
from swarmprop.engine.linearisation import Linearisation
from swarmprop.optimizers.bfgs import BFGS, update_hessian
from swarmprop.problems.constrained import INFEASIBLE, MOST_DESCENDED, Reading
from swarmprop.problems.polytope import Polytope

FIRST_STEP, GROWTH = 2.0, 3.0  # in natural units; the most that a step grows by on the last
FLATTEST = 1e-7  # the least curvature, as a share of the slope, so that a step is well defined
UNDERESTIMATE = 0.1  # the first curvature, as a share of the one measured
COOLING, COLD = 0.85, 0.03  # under noise: the radius's factor at each step, and its last size
STARTS, TRIALS, CORRECTIONS, RESTORATIONS = 30, 12, 6, 10
SUFFICIENT = 1e-4  # of the fall that the linear model promises
HOPELESS = 0.03  # what is left to gain, as a share of what a run is behind by
STUCK = 1e-3  # of the distance from the constraints, that a step towards them must gain
# Shares of the variables' sizes. Inequalities are aimed at from inside: by more than rounding, or
# if they are kept by more than a difference. An equality holds if so small a move would meet it.
MARGIN, KEPT_MARGIN, EQUAL, COARSELY_EQUAL = 1e-15, 4e-8, 1e-12, 1e-6


@dataclass(frozen=True)
class SQP(Optimizer):
    """A quasi-Newton descent under constraints, from the best point handed over.

    It takes the place of any gradient method on a problem with constraints. On one without, it is
    ``bfgs``. It moves the real variables alone, of which there may be 1,000.

    Attributes:
        tolerance: Converged when the value or the point would change by less than this share.
    """

    tolerance: float = 1e-12

    needs = ("gradient",)
    imports = ("scipy.optimize",)
    with_units = ()
    handles_constraints = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("sqp", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        if not objective.constrained:
            return BFGS(self.tolerance).search(objective, start, rng)
        if objective.dim > MOST_DESCENDED:
            raise ValueError(f"sqp takes at most {MOST_DESCENDED:,} variables")
        return _Descent(objective, self.tolerance).run(start, rng)


class _Plan(NamedTuple):
    """``fall`` is what the step should lower the merit by.

    Where the linearised constraints have no point in common, it has no multipliers. It then only
    comes nearer to them, and the merit is the distance from them.
    """

    step: Floats
    multipliers: Floats | None
    fall: float


class _Descent:
    """Points are in the problem's units. Steps and slopes, of real variables, are natural."""

    def __init__(self, objective: Objective, tolerance: float) -> None:
        self.objective, self.tolerance = objective, tolerance
        self.model = Linearisation(objective)
        self.problem = problem = self.model.problem
        self.real, self.unit = problem.real, problem.unit[problem.real]
        self.lower, self.upper = problem.lower[self.real], problem.upper[self.real]
        self.rival = objective.whole.best_fun
        self.hessian: Floats | None = None
        self.radius, self.central, self.is_fresh = FIRST_STEP, objective.noisy, True

    def run(self, start: Population | None, rng: np.random.Generator) -> Iterator[Population]:
        if not self._begin(start, rng):
            return
        self.weights = np.zeros(len(self.here.gaps))
        self._linearise()
        while True:
            if self.objective.evals_left() <= len(self.unit) + RESTORATIONS:
                self._restore(RESTORATIONS)
            elif self.value < self.objective.whole.best_fun and not self.faces.pinched.any():
                self._restore(1)  # so that a run that is cut short has something to show
            yield self._population()
            if self._is_finished(plan := self._plan()):
                break
            if (step := self._line_search(plan)) is not None:
                self._learn(plan, step)
            elif self.central or plan.multipliers is None:
                break
            else:  # the slopes, or the curvature, may be what was wrong
                self.hessian, self.central, self.is_fresh = None, True, True
                self._linearise()
        self._restore(RESTORATIONS)
        yield self._population()

    def _is_finished(self, plan: _Plan) -> bool:
        length, size = _length(plan.step), _length(self.x[self.real] / self.unit)
        if self.objective.noisy and plan.multipliers is not None:
            return self.radius < COLD or not length
        if plan.multipliers is None or length <= self.tolerance * size:
            return not plan.fall > 0 or length <= self.tolerance * size
        behind = HOPELESS * (self.value - self.rival) if length < self.radius / 2 else 0.0
        return not plan.fall > max(self.tolerance * abs(self.value), behind)

    def _learn(self, plan: _Plan, step: Floats) -> None:
        """The trust region and the curvature, from a step that has been taken."""
        if self.objective.noisy:  # no curvature could be trusted, so steps just get shorter
            self.radius *= COOLING
            return self._linearise()
        if (taken := _length(step)) > 0.7 * _length(plan.step):
            self.radius = max(GROWTH * taken, self.radius)
        else:
            self.radius = max(2 * taken, self.radius / 10)
        gradient, jacobian = self.gradient, self.jacobian
        self._linearise()
        if plan.multipliers is not None:
            with np.errstate(all="ignore"):
                change = self.gradient - gradient + plan.multipliers @ (self.jacobian - jacobian)
                self.hessian = update_hessian(self.hessian, step, change, UNDERESTIMATE)
            self.is_fresh = False

    @property
    def value(self) -> float:
        assert self.here.value is not None
        return self.here.value

    def _begin(self, start: Population | None, rng: np.random.Generator) -> bool:
        """At the first point that is handed over, or sampled, where all values are finite."""
        objective = self.objective
        first = None if objective.best is None else objective.best[None]  # with no rounding
        if (
            self.problem.has_curved_equalities
            and objective.whole.nfev < 10 < objective.evals_left()
        ):
            objective.evaluate(objective.sample(1, rng))  # shows how large they usually are
        for tried in range(STARTS):
            given = start.x[tried, None] if start and tried < len(start) else None
            x = objective.to_problem(objective.sample(1, rng) if given is None else given)
            self.x = objective.admit(x if first is None or tried else first)[0]
            self.here = self.model.read(self.x)
            if self.here.value is None:
                self.x = self.problem.enter(self.x)
                self.here = self.model.read(self.x)
            objective.recall(self.x[None], np.array([self.here.rank]))
            if _is_finite(self.here):
                self.usual = self.model.usual_sizes(1 + len(self.here.gaps), 1.0)[1:]
                return bool(self.real.any())
        raise Diverged

    def _linearise(self) -> None:
        gradient, jacobian = self.model.slopes(self.x, self.here, self.central)
        self.gradient = np.nan_to_num(gradient[self.real] * self.unit)
        self.jacobian = np.nan_to_num(jacobian[:, self.real] * self.unit)
        self.faces = Polytope(self.jacobian, self.here.gaps)
        sizes = np.abs(self.jacobian) @ (
            self.problem.projection.sizes(self.x)[self.real] / self.unit
        )
        kept = np.append(self.problem.early.keep, self.problem.late.keep)
        self.margins = np.where(kept, KEPT_MARGIN, MARGIN) * sizes * ~self.faces.pinched
        close = np.clip(3 * self.model.resolution(), EQUAL * sizes, COARSELY_EQUAL * sizes)
        # Across a jump the slope is huge, and no small move would really close the gap.
        self.tolerances = np.minimum(close, COARSELY_EQUAL * self.usual) * self.faces.pinched

    def _population(self) -> Population:
        rank = self.model.judge(self.x, self.tolerances)
        return Population(self.objective.units.from_problem(self.x[None]), np.array([rank]))

    def _room(self, x: Floats) -> tuple[Floats, Floats]:
        return (self.lower - x[self.real]) / self.unit, (self.upper - x[self.real]) / self.unit

    def _moved(self, x: Floats, step: Floats) -> Floats:
        (low, high), moved = self._room(x), x.copy()
        inner = np.where(step <= low * (1 - 1e-13), self.lower, x[self.real] + step * self.unit)
        moved[self.real] = np.where(step >= high * (1 - 1e-13), self.upper, inner)
        return np.clip(moved, self.problem.lower, self.problem.upper)

    def _plan(self) -> _Plan:
        here, faces, room = self.here.gaps, self.faces, self._room(self.x)
        gaps, slope, move = here + self.margins, _length(self.gradient) or 1.0, None
        even = slope * np.eye(len(self.unit))
        if not self.is_fresh:
            model = self.gradient, FLATTEST * even + (0 if self.hessian is None else self.hessian)
            low, high = np.clip(room, -self.radius, self.radius)
            move = faces.solve(gaps, low, high, *model)
            move = move or faces.solve(gaps, *room, *model)
        if not (move := move or faces.solve(gaps, *room, self.gradient, even / self.radius)):
            move = faces.solve(here, *room, self.gradient, even / self.radius)
        if move is None:
            step = faces.approach(gaps, *room)
            before, after = (faces.distances(g) for g in (here, here + self.jacobian @ step))
            return _Plan(step, None, float(np.linalg.norm(before) - np.linalg.norm(after)))
        self.weights = np.maximum(1.5 * move.multipliers, (self.weights + move.multipliers) / 2)
        fall = self.weights @ np.maximum(here, 0) - self.gradient @ move.step
        return _Plan(*move, float(fall))

    def _merit(self, reading: Reading, plan: _Plan) -> float:
        if reading.value is None or not _is_finite(reading):
            return math.inf
        distances = self.faces.distances(reading.gaps)
        if plan.multipliers is None:
            return float(np.linalg.norm(distances))
        # A constraint that has no weight yet must not be run far into.
        surprise = max(0.0, float(distances @ (self.here.gaps < 0)) - _length(plan.step))
        penalty = self.weights @ np.maximum(reading.gaps, 0) + _length(self.gradient) * surprise
        return float(reading.value + penalty)

    def _line_search(self, plan: _Plan) -> Floats | None:
        """Move to a point of lower merit, and return the step; or None if there is none."""
        merit, share = self._merit(self.here, plan), min(1.0, 10 * self.radius / _length(plan.step))
        if self.objective.noisy and plan.multipliers is not None:
            merit = math.inf  # a lucky reading here would turn every step away
        for _ in range(TRIALS):
            if ((x := self._moved(self.x, share * plan.step)) == self.x).all():
                break
            fall = share * plan.fall
            x, reading, found = self._corrected(x, plan, merit - SUFFICIENT * fall)
            if found < merit - SUFFICIENT * fall:
                if plan.multipliers is None and merit - found < min(STUCK * merit, 2 * fall):
                    break
                step: Floats = (x - self.x)[self.real] / self.unit
                self.x, self.here = x, reading
                return step
            bottom = fall / (2 * (found - merit + fall) or 1) if found < math.inf else 0.3
            share *= min(max(bottom, 0.1), 0.5)
        return None

    def _corrected(self, x: Floats, plan: _Plan, wanted: float) -> tuple[Floats, Reading, float]:
        """A trial with its merit, moved back to any curved faces that have spoiled it (Maratos)."""
        expected = self.here.gaps + self.jacobian @ ((x - self.x)[self.real] / self.unit)
        reading, before = self.model.read(x), math.inf
        for _ in range(CORRECTIONS):
            if (found := self._merit(reading, plan)) < wanted:
                break
            if reading.value is None:  # it was refused, which costs nothing
                gaps = np.append(reading.gaps, np.minimum(expected[len(reading.gaps) :], 0))
                moved = self._inwards(x, gaps, 0.1)
            elif plan.multipliers is None or not found - wanted < (before - wanted) / 2:
                break
            else:
                moved, before = self._onto_faces(x, reading, expected, plan, wanted), found
            if moved is None:
                break
            x, reading = moved, self.model.read(moved)
        return x, reading, self._merit(reading, plan)

    def _onto_faces(
        self, x: Floats, reading: Reading, expected: Floats, plan: _Plan, wanted: float
    ) -> Floats | None:
        """None unless the linear model says that the merit there is low enough."""
        assert plan.multipliers is not None
        assert reading.value is not None
        active = (plan.multipliers > 0) | (reading.gaps > np.maximum(expected, 0))
        active &= self.faces.norms > 0
        free = (self.lower < x[self.real]) & (x[self.real] < self.upper)
        missed = (expected - reading.gaps)[active]
        step, rows = np.zeros(len(free)), self.faces.normals[np.ix_(active, free)]
        step[free] = np.linalg.lstsq(rows, missed / self.faces.norms[active], 1e-6)[0]
        value, gaps = reading.value + self.gradient @ step, reading.gaps + self.jacobian @ step
        is_short = _length(step) < _length((x - self.x)[self.real] / self.unit)
        if is_short and self._merit(Reading(value, gaps, 0.0), plan) < wanted:
            return self._moved(x, step)
        return None

    def _inwards(self, x: Floats, gaps: Floats, further: float) -> Floats | None:
        """By a Newton step to the faces, and then this share of it past them."""
        if not np.isfinite(gaps).all():
            return None
        beyond = further * self.faces.distances(gaps).max() * self.faces.norms * ~self.faces.pinched
        move = self.faces.solve(gaps + self.margins + beyond, *self._room(x))
        move = move or self.faces.solve(gaps, *self._room(x))
        return None if move is None else self._moved(x, move.step)

    def _restore(self, tries: int) -> None:
        """Look for a feasible point close by, since the path mostly runs just outside."""
        x, reading = self.x, self.here
        for tried in range(tries):
            if self.model.judge(x, self.tolerances) < INFEASIBLE or not _is_finite(reading):
                return
            if (moved := self._inwards(x, reading.gaps, 0.2 * 2**tried)) is None:
                return
            x, reading = moved, self.model.read(moved)
        self.model.judge(x, self.tolerances)


def _length(vector: Floats) -> float:
    return float(np.abs(vector).max())


def _is_finite(reading: Reading) -> bool:
    value = reading.value
    return value is not None and math.isfinite(value) and bool(np.isfinite(reading.gaps).all())
