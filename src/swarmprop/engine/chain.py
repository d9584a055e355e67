"""Optimizers in sequence: ``a + b``."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.population import Population
from swarmprop.engine.runner import run_stage


@dataclass(frozen=True)
class Chain(Optimizer):
    """Each stage starts from the population of the one before, with a share of what is left."""

    stages: tuple[Optimizer, ...]

    default_max_iter = None

    def __post_init__(self) -> None:
        super().__post_init__()
        flat: list[Optimizer] = []
        for stage in self.stages:
            flat += stage.stages if isinstance(stage, Chain) and not stage.limits() else [stage]
        object.__setattr__(self, "stages", tuple(flat))

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        for done, stage in enumerate(self.stages):
            start = run_stage(stage, objective, start, rng, stages_left=len(self.stages) - done)

    def __str__(self) -> str:
        return "+".join(map(str, self.stages))
