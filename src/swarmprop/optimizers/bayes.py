"""Bayesian optimisation (Jones, Schonlau and Welch, 1998). The engine has the model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop.checks import check_integer
from swarmprop.engine.gaussian_process import GaussianProcess

MOST_KEPT = 1000  # points, best first


@dataclass(frozen=True)
class Bayes(Optimizer):
    """Evaluates where a Gaussian process of the values so far expects the most improvement.

    It is for budgets of tens or hundreds of evaluations. It learns from all points that it is
    handed, and does not take the options of a choice to be in any order.

    Attributes:
        size: The points in each iteration.
    """

    size: int = 2

    imports = ("scipy.linalg", "scipy.special")
    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("bayes", "size", self.size, 1, 1000)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        model, none = GaussianProcess(objective.problem), np.empty((0, objective.dim))
        seen = Population(none, np.empty(0))
        if start:
            seen = Population(objective.admit(objective.to_problem(start.x)), start.fun)
        while True:
            count = max(self.size, model.first_size - len(seen))
            if len(x := model.suggest(seen.x, seen.fun, none, count, rng, objective.noisy)):
                seen = seen.join(Population(x, objective.score(x)))
            seen = seen.best(MOST_KEPT) if len(seen) > 2 * MOST_KEPT else seen
            yield Population(objective.units.from_problem(seen.x), seen.fun)
