"""Independent repeats of a scheme."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count

import numpy as np

from swarmprop import Objective, Optimizer, Population, parse_scheme, run_stage
from swarmprop.checks import check_integer

DEFAULT_TIMES = 10
KEPT = 100  # repeats whose best points are handed over


@dataclass(frozen=True)
class Restart(Optimizer):
    """Runs a scheme again and again.

    The first repeat gets what was handed over, and the rest start anew.
    It hands over the best point of each repeat.

    Attributes:
        scheme: What to repeat.
        times: The repeats, which share the budget. By default each may use all that is left,
            until none is; or, with no budget at all, there are 10.
    """

    scheme: Optimizer
    times: int | None = None

    default_max_iter = None
    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "scheme", parse_scheme(self.scheme))
        check_integer("restart", "times", self.times, 1, optional=True)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        times = self.times or (DEFAULT_TIMES if objective.remaining.endless else None)
        if times:  # a repeat needs an evaluation and an iteration
            times = int(min(times, objective.remaining.max_evals, objective.remaining.max_iter))
        winners = Population(np.empty((0, objective.dim)), np.empty(0))
        for done in range(times) if times else count():
            before, left = objective.nfev, times - done if times else 1
            if found := run_stage(self.scheme, objective, start, rng, stages_left=left):
                objective.population = winners = winners.join(found.best()).best(KEPT)
            if not times and start is None and objective.nfev == before:
                return  # or it would never end
            start = None
