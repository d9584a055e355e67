"""Functions and optimizers that record what the engine does with them."""

from dataclasses import dataclass, field

import swarmprop as sp
from swarmprop.registry import installed

BUILT_IN = [n for n, e in installed().entries["optimizer"].items() if e.distribution == "swarmprop"]
BOX = [(-5, 5)] * 3


def sphere(x):
    return ((x - 1.5) ** 2).sum(axis=-1)


class Recorded:
    """A function that keeps every call."""

    def __init__(self, function=sphere):
        self.function, self.points, self.values = function, [], []

    def __call__(self, x):
        self.points.append(x.copy())
        self.values.append(self.function(x))
        return self.values[-1]


@dataclass(frozen=True)
class RandomSearch(sp.Optimizer):
    size: int = 10
    starts: list = field(default_factory=list, repr=False)

    def search(self, objective, start, rng):
        self.starts.append(start)
        while True:
            x = objective.sample(self.size, rng)
            yield sp.Population(x, objective.evaluate(x))


@dataclass(frozen=True)
class Scripted(sp.Optimizer):
    script: object

    def search(self, objective, start, rng):
        return self.script(objective)


@dataclass(frozen=True)
class Climber(sp.Optimizer):
    """A stranger's optimizer, which knows nothing of units: it steps alike in every variable."""

    step: float = 1.0

    def search(self, objective, start, rng):
        best, step = objective.populate(1, start, rng), self.step
        while True:
            yield best
            x = objective.clip(best.x + step * rng.standard_normal(best.x.shape))
            fun = objective.evaluate(x)
            best, step = (
                (sp.Population(x, fun), step * 1.5) if fun < best.fun else (best, step / 1.1)
            )
