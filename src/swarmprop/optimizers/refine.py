"""A local scheme from each of several good points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population, parse_scheme, run_stage
from swarmprop.checks import check_integer, check_number


@dataclass(frozen=True)
class Refine(Optimizer):
    """Runs a scheme from each of the best distinct points handed over, and hands on the results.

    Example::

        "pso(topology=ring, max_iter=40)+refine(lm(max_iter=20), best=12)+refine(lm, best=3)"

    Attributes:
        scheme: What to run. The runs share the budget.
        best: The most points to start from. If nothing is handed over, they are sampled.
        distance: Points are distinct if some variable differs by more than this share of the
            box where searches start.
    """

    scheme: Optimizer
    best: int = 4
    distance: float = 0.01

    default_max_iter = None
    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "scheme", parse_scheme(self.scheme))
        check_integer("refine", "best", self.best, 1)
        check_number("refine", "distance", self.distance, "[0, inf)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        members = self._distinct(start or objective.populate(self.best, None, rng), objective)
        for i in range(len(members)):
            own = Population(members.x[i : i + 1], members.fun[i : i + 1])
            if found := run_stage(self.scheme, objective, own, rng, stages_left=len(members) - i):
                members.x[i], members.fun[i] = found.x[0], found.fun[0]
            objective.population = members

    def _distinct(self, members: Population, objective: Objective) -> Population:
        low, high = objective.init.T / 2
        half, near = members.x / 2, self.distance * (high - low)
        chosen: list[int] = []
        for i in range(len(members)):
            if len(chosen) < self.best and (abs(half[chosen] - half[i]) > near).any(axis=1).all():
                chosen.append(i)
        return Population(members.x[chosen], members.fun[chosen])
