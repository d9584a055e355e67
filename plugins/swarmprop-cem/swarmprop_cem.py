"""The cross-entropy method (Rubinstein, 1999), as a swarmprop plugin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import swarmprop as sp


@dataclass(frozen=True)
class CEM(sp.Optimizer):
    """Samples from a normal distribution, and moves it towards the best samples.

    Attributes:
        size: The samples in each iteration.
        elite: The share of them that count as the best.
        smoothing: How far the distribution moves towards them.
    """

    size: int = 50
    elite: float = 0.2
    smoothing: float = 0.5

    with_units = ()  # none of the options is a length

    def __post_init__(self) -> None:
        super().__post_init__()
        sp.checks.check_integer("cem", "size", self.size, 2)
        sp.checks.check_number("cem", "elite", self.elite, "(0, 1]")
        sp.checks.check_number("cem", "smoothing", self.smoothing, "(0, 1]")

    def search(
        self, objective: sp.Objective, start: sp.Population | None, rng: np.random.Generator
    ) -> Iterator[sp.Population]:
        population = objective.populate(self.size, start, rng)
        mean, spread = population.x.mean(axis=0), population.x.std(axis=0)
        while True:
            yield population
            best = population.best(max(2, round(self.elite * self.size))).x
            # Distances from the old mean keep the spread wide for as long as the mean travels.
            spread += self.smoothing * (np.sqrt(((best - mean) ** 2).mean(axis=0)) - spread)
            mean += self.smoothing * (best.mean(axis=0) - mean)
            if (spread <= 1e-12 * np.abs(mean)).all():
                return
            x = objective.clip(rng.normal(mean, spread, population.x.shape))
            population = sp.Population(x, objective.evaluate(x))


@sp.hookimpl
def swarmprop_optimizers() -> dict[str, type[sp.Optimizer]]:
    return {"cem": CEM}
