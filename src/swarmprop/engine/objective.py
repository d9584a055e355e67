"""The one way from an optimizer to the problem."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Flags, Floats, Indices
from swarmprop.checks import as_floats
from swarmprop.engine._differences import Differences, along_each, score_all
from swarmprop.engine._gate import Diverged, Gate
from swarmprop.engine.limits import Limits
from swarmprop.engine.memory import forgetting
from swarmprop.engine.population import Population
from swarmprop.engine.run import Run
from swarmprop.problems.function import Function
from swarmprop.problems.least_squares import gauss_newton, jacobian_from
from swarmprop.problems.problem import Problem
from swarmprop.problems.units import Units

MAX_TRIES = 1000
MAX_POPULATION = 2**28  # numbers, so 2 GiB for each copy that an optimizer keeps


class Objective(Gate):
    """A stage's view of the problem. It owns the budget, the units, the bounds and the best point.

    Any method that evaluates may end the stage, by raising a ``BaseException``.
    """

    def __init__(
        self,
        problem: Problem,
        parent: Objective | None,
        limits: Limits,
        run: Run,
        name: str,
        units: Units,
    ) -> None:
        super().__init__(problem, parent, units.origin, units.scale, *limits)
        self.run, self.name, self.bounded, self.units = run, name, problem.bounded, units
        self.label = run.labels.setdefault(name, len(run.labels))
        #: One (lower, upper) row per variable, which may be infinite; and its two columns.
        self.bounds, self.lower, self.upper = units.bounds, units.lower, units.upper
        #: The finite box that ``sample`` draws from, in the same form.
        self.init = units.init
        #: Whether that box has been made 10 wide, which leaves the function's size to be found.
        self.in_natural_units = units.natural
        #: Called after each iteration of a stage inside this one, which waits until it returns.
        self.pause: Callable[[], None] | None = None
        self._pausing: list[Objective] = []
        if parent is not None:
            self._pausing = [parent, *parent._pausing] if parent.pause else parent._pausing
        self.paused = 0.0  # seconds
        self.is_leaf = True  # until a stage is run inside it
        self._differences: Differences | None = None
        self._confirmed: set[str] = set()
        #: What the stage would hand over: the last one reported, unless a combinator sets it.
        self.population: Population | None = None

    @property
    def whole(self) -> Gate:
        """The gate around all stages of the run."""
        gate: Gate = self
        while gate.parent is not None:
            gate = gate.parent
        return gate

    @property
    def best_x(self) -> Floats | None:
        """The best point so far, or None before the first. It must not be changed."""
        return None if self.best is None else self.units.from_problem(self.best)

    @property
    def noisy(self) -> bool:
        """Whether the function is known, by now, to give other values at the same point."""
        return self.run.noisy

    @property
    def constrained(self) -> bool:
        """Whether there are constraints. A point that fails one has a value of 1e100 or more."""
        return self.problem.constrained

    @property
    def steps(self) -> Floats:
        """The distance between each discrete variable's values, and 0 for a real one."""
        discrete, scale = self.problem.discrete, self.units.scale
        return (
            np.zeros(self.dim) if discrete is None else discrete / (1.0 if scale is None else scale)
        )

    @property
    def unordered(self) -> Flags:
        """Which variables are choices, whose neighbours need be no more alike than any others."""
        unordered = self.problem.unordered
        return np.zeros(self.dim, dtype=bool) if unordered is None else unordered.copy()

    @property
    def remaining(self) -> Limits:
        """What is left of the budget, in each unit."""
        return Limits(self.evals_left(), self.iterations_left(), self.max_time - self.elapsed)

    def offers(self, capability: str) -> bool:
        return self.problem.lacks(capability) is None

    def require_room(self, count: int) -> None:
        """Refuse a population of more points than memory should hold."""
        if count * self.dim > MAX_POPULATION:
            raise ValueError(
                f"{self.name}: a population may hold at most {MAX_POPULATION:,} numbers, "
                f"got {count:,} points of {self.dim:,}"
            )

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """``count`` points, drawn uniformly from ``init``."""
        self.require_room(count)
        return self.units.from_problem(self.problem.sample(count, rng))

    def clip(self, x: ArrayLike) -> Floats:
        """A copy of x inside the bounds."""
        inside: Floats = np.minimum(np.maximum(as_floats("x", x), self.lower), self.upper)
        return inside

    def populate(self, size: int, start: Population | None, rng: np.random.Generator) -> Population:
        """``size`` evaluated points: the best of ``start``, then new samples."""
        if start is not None and len(start) >= size:
            return start.best(size)
        x = self.sample(size - len(start or ()), rng)
        fresh = Population(x, self.evaluate(x))
        return start.join(fresh) if start else fresh

    def first_point(
        self,
        start: Population | None,
        rng: np.random.Generator,
        sample: Callable[[], Floats] | None = None,
    ) -> Floats:
        """Where a local method begins: the best of ``start``, or a sample of finite value."""
        if start:
            return np.array(start.x[0])
        for _ in range(MAX_TRIES):
            x = self.clip(sample()) if sample else self.sample(1, rng)[0]
            if self.evaluate(x[None])[0] < math.inf:
                return x
        raise Diverged

    def along_each(self, x: Floats, variables: Indices, moved: Floats) -> Floats:
        """The value of x with each of these variables moved in turn, a few points at a time."""
        origin, scale = self.units.origin, self.units.scale
        if origin is not None and scale is not None:
            moved = origin[variables] + scale[variables] * moved
        return along_each(self, self.to_problem(x[None])[0], variables, moved)

    def gradient(self, x: ArrayLike) -> tuple[float, Floats]:
        """The value and gradient at one point.

        An exact gradient counts as one evaluation. Finite differences take about ``dim``, or
        twice that where the function's resolution calls for central ones.
        """
        point = self._admit_for("gradient", x)
        if self.problem.exact_gradient and not self.problem.is_lattice:
            value, gradient = self.problem.gradient(point)
            return self.count(point, value), self.units.slopes(gradient)
        best, value = self.best, self.best_fun
        if (
            best is not None
            and value < math.inf
            and not self.noisy
            and self._is_best(x, point, best)
        ):
            point = best
        else:
            (value,) = self.score(point[None]).tolist()
        return value, self.units.slopes(self._differenced().gradient(point, value))

    def _differenced(self) -> Differences:
        self._differences = self._differences or Differences(self)
        return self._differences

    def lengths(self) -> Floats | None:
        """How far each variable must move to matter alike, if differences have had to find out."""
        steps = self._differences.steps if self._differences else None
        if steps is not None and self.units.scale is not None:
            steps = steps / self.units.scale
        return None if steps is None else np.where(steps > 0, steps, 1.0)

    def _is_best(self, x: ArrayLike, point: Floats, best: Floats) -> bool:
        """A change of units there and back may round, so either side can tell."""
        return bool((point == best).all() or np.equal(x, self.units.from_problem(best)).all())

    def gauss_newton(self, x: ArrayLike) -> tuple[float, Floats, Floats]:
        """The value, the gradient and the Gauss-Newton Hessian, counted as ``gradient`` is."""
        point, slopes = self._admit_for("least_squares", x), self.units.slopes
        if self.problem.exact_gradient:
            value, gradient, hessian = self.problem.gauss_newton(point)
            value = self.count(point, value)
        else:
            # The residuals come from the points that the gradient of their sum is taken from.
            assert isinstance(self.problem, Function)
            with self.problem.keeping() as kept, forgetting(self.whole):
                (value,) = score_all(self, point[None]).tolist()
                self._differenced().gradient(point, value)
            finite = [kept[0], *(pair for pair in kept[1:] if math.isfinite(pair[1]))]
            jacobian = jacobian_from([(at, there.residuals) for at, there in finite])
            _, gradient, hessian = gauss_newton(kept[0][1], jacobian)
        return value, slopes(gradient), slopes(slopes(hessian).T).T

    def _admit_for(self, capability: str, x: ArrayLike) -> Floats:
        if capability not in self._confirmed:
            self.problem.require(capability, self.name)
            self._confirmed.add(capability)
        point: Floats = self.admit(self.to_problem(as_floats("x", x)[None]))[0]
        return point

    def blocks(self, by: str) -> list[slice]:
        """The variables of each "layer" of a network, or the incoming weights of each "unit"."""
        self.problem.require("blocks", self.name)
        return self.problem.blocks(by)

    def free(self, x: Floats, gradient: Floats) -> Floats:
        """The gradient, less the components whose descent would leave the box."""
        if not self.bounded:
            return gradient
        blocked = np.where(gradient > 0, x <= self.lower, x >= self.upper)
        return np.where(blocked, 0.0, gradient)

    def epoch(
        self,
        x: Floats,
        velocity: Floats,
        rng: np.random.Generator,
        *,
        batch_size: int,
        learning_rate: float,
        momentum: float,
    ) -> float:
        """Descend once through the rows, in place. With the loss after it, one evaluation."""
        x[:] = self._admit_for("epochs", x)
        self.problem.epoch(x, velocity, rng, batch_size, learning_rate, momentum)
        if not np.isfinite(x).all():
            return self.count(self.clip(np.nan_to_num(x)), math.inf)
        (value,) = self.problem.score(x[None], None)
        return self.count(x, value)

    def report(self, population: Population) -> None:
        """End an iteration. A library that owns its loop calls this instead of yielding."""
        if not isinstance(population, Population):
            raise TypeError(f"{self.name} must yield or report a Population, got {population!r}")
        self.population = population
        self.end_iteration()
        self.check()
        if self._pausing:
            before = self.elapsed
            for outer in self._pausing:
                outer.pause()  # type: ignore[misc]
            self.paused += self.elapsed - before
            self.check()
