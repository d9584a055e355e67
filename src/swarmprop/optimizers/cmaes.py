"""Active CMA-ES (Hansen, 2016), with the growing restarts of Auger and Hansen (2005).

The core has a generation's arithmetic, in ``population/strategy.pxi`` and ``surrogate.pxi``.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop._core import vectors
from swarmprop._types import Floats
from swarmprop.checks import check_flag, check_integer, check_number

MOST_FULL, USUAL_FULL = 5000, 200  # variables; a full covariance costs their square
MOST_MODELLED = 30  # variables; a full quadratic costs their sixth power
MOST_GROWTH, MOST_NUMBERS = 512, 2**24  # of a population: its factor, and its numbers
CENTRING = 3  # a run starts at the mean of so many samples, and so away from the walls
HOPELESS = 0.01  # a run's spread of values, as a share of what it is behind by
PATIENCE = 3  # spans without a new low, and one more for each five that a run has had
# Under noise, a span that falls by less than this share of its spread has got nowhere. Selection
# is then near random and the step size drifts down, so it is set back up.
DROWNED, WIDENING = 0.5, 3.0
LEAST_GENERATIONS = 15  # that the budget must still allow, for a noisy population to double


@dataclass(frozen=True)
class CMAES(Optimizer):
    """Samples from a normal distribution whose covariance learns the shape of the function.

    It starts at the best point that it is handed. On a noisy function it does not restart, and
    its population grows whenever the noise hides its progress.

    Attributes:
        size: The samples in each iteration of the first run; by default 4 + 3 ln(variables).
        sigma: The first standard deviation, as a share of the box where searches start.
        restarts: The most runs after the first. By default they go on until the evaluations
            or the time are used up, and there are none without such a budget.
        growth: Each restart multiplies the size by this.
        diagonal: Learn a variance for each variable and no more. By default, above 200 variables.
        surrogate: For this many evaluations, a quadratic model ranks the samples that it can, and
            they are not evaluated (lq-CMA-ES). True is all, and needs 30 variables or fewer.
        tolerance: A run ends when its values, or its points, agree to this share.
    """

    size: int | None = None
    sigma: float = 0.2
    restarts: int | None = None
    growth: float = 2.0
    diagonal: bool | None = None
    surrogate: bool | int = False
    tolerance: float = 1e-12

    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("cmaes", "size", self.size, 4, 1_000_000, optional=True)
        check_number("cmaes", "sigma", self.sigma, "(0, 1000]")
        check_integer("cmaes", "restarts", self.restarts, 0, optional=True)
        check_number("cmaes", "growth", self.growth, "[1, 100]")
        if self.diagonal is not None:
            check_flag("cmaes", "diagonal, if not None,", self.diagonal)
        if not isinstance(self.surrogate, bool):
            check_integer("cmaes", "surrogate, if not True or False,", self.surrogate, 0)
        check_number("cmaes", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        space = _Space(objective)
        n = len(space.width)
        if not n:
            yield objective.populate(1, start, rng)
            return
        diagonal = n > USUAL_FULL if self.diagonal is None else self.diagonal
        if n > MOST_FULL and not diagonal:
            raise ValueError(f"cmaes: with over {MOST_FULL:,} variables, diagonal must be True")
        if self.surrogate and n > MOST_MODELLED:
            raise ValueError(f"cmaes: a surrogate takes at most {MOST_MODELLED} variables, got {n}")
        size: float = self.size or 4 + int(3 * math.log(n))
        modelled = math.inf if self.surrogate is True else self.surrogate
        objective.require_room(round(size))
        largest = max(size, min(MOST_GROWTH * size, MOST_NUMBERS / n))
        left, restarts = objective.remaining, self.restarts
        if restarts is None and min(left.max_evals, left.max_time) == math.inf:
            restarts = 0
        for run in count() if restarts is None else range(restarts + 1):
            x = start.x[0] if start and not run else objective.sample(CENTRING, rng).mean(axis=0)
            strategy = space.strategy(x, self.sigma, round(size), diagonal, rng)
            yield from self._run(strategy, space, modelled, largest)
            size = min(size * self.growth, largest)

    def _run(
        self, strategy: vectors.Strategy, space: _Space, modelled: float, largest: float
    ) -> Iterator[Population]:
        objective = space.objective
        model = vectors.Surrogate(strategy) if objective.nfev < modelled else None
        history = _History(strategy, objective.best_fun)
        while not strategy.is_spent(self.tolerance):
            x = strategy.ask() if space.all_free else space.whole(strategy.ask())
            if model and objective.nfev < modelled:
                members = _evaluate_enough(objective, model, x)
            else:
                members = Population(x, objective.evaluate(x))
                strategy.tell(members.fun)
            yield members
            if not history.add(members.fun):
                continue
            if not objective.noisy:
                if history.is_finished(self.tolerance):
                    return
            elif history.is_drowned():
                if 2 * strategy.size <= min(largest, objective.evals_left() / LEAST_GENERATIONS):
                    strategy.resize(2 * strategy.size)
                    model = None
                strategy.sigma *= WIDENING
                history = _History(strategy, objective.best_fun)


class _Space:
    """The variables that are not fixed."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.free = objective, objective.lower < objective.upper
        self.all_free = bool(self.free.all())
        low, high = objective.init[self.free].T
        self.width = np.where(high > low, high - low, 1.0)

    def strategy(
        self, x: Floats, sigma: float, size: int, diagonal: bool, rng: np.random.Generator
    ) -> vectors.Strategy:
        lower, upper = self.objective.bounds[self.free].T
        made = vectors.Strategy(x[self.free], self.width, lower, upper, sigma, size, diagonal, rng)
        if (steps := self.objective.steps[self.free]).any():
            made.set_lattice(steps, self.objective.units.from_problem(0 * x)[self.free])
        return made

    def whole(self, samples: Floats) -> Floats:
        x: Floats = self.objective.lower[None].repeat(len(samples), axis=0)
        x[:, self.free] = samples
        return x


def _evaluate_enough(objective: Objective, model: vectors.Surrogate, x: Floats) -> Population:
    asked, values = [model.begin()], []
    while True:
        values.append(objective.evaluate(x[asked[-1]]))
        if (rows := model.record(asked[-1], values[-1])) is None:
            model.tell()
            return Population(x[np.concatenate(asked)], np.concatenate(values))
        asked.append(rows)


class _History:
    """A run's values, summed up in spans that are long enough to show progress."""

    def __init__(self, strategy: vectors.Strategy, rival: float) -> None:
        self.length = 4 + math.ceil(12 * strategy.n / strategy.size)  # generations
        self.rival, self.latest = rival, list[Floats]()
        self.bests: list[float] = []
        self.medians: list[float] = []
        self.spread = math.inf

    def add(self, values: Floats) -> bool:
        """Whether that has completed a span."""
        self.latest.append(values)
        if len(self.latest) < self.length:
            return False
        ranked = np.concatenate(self.latest)
        ranked.sort()
        self.latest.clear()
        self.bests.append(float(ranked[0]))
        self.medians.append(float(ranked[len(ranked) // 2]))
        self.spread = float(ranked[3 * len(ranked) // 4]) - self.bests[-1]
        return True

    def is_finished(self, tolerance: float) -> bool:
        """Its values agree, or lie too close to reach an earlier run's, or have stopped falling."""
        best = self.bests[-1]
        if best == math.inf:
            return True
        if self.spread <= max(tolerance * abs(best), HOPELESS * (best - self.rival)):
            return True
        recent = PATIENCE + len(self.bests) // 5
        return len(self.bests) > recent and all(
            min(series[-recent:]) >= min(series[:-recent]) for series in (self.bests, self.medians)
        )

    def is_drowned(self) -> bool:
        medians = self.medians
        return len(medians) > 1 and not medians[-2] - medians[-1] > DROWNED * self.spread
