"""A global search along each variable: Brent-STEP (Baudis and Posik, 2015), all lines at once."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_flag, check_integer
from swarmprop.optimizers._lines import next_samples

EXPLORE = 6  # one sample in so many leaves the parabolas aside
LEAST_SAMPLES = 6  # on each line, before their best are put together
PATIENCE = 30  # samples without a gain, beyond as many as the last gain took


@dataclass(frozen=True)
class Coordinate(Optimizer):
    """Searches the lines through one point, a variable each, and puts their best values together.

    That solves a sum of terms in one variable each, however many valleys they have. Where the
    variables interact, it moves to the best point found and begins again.

    Attributes:
        samples: The most points on each line.
        persist: If False, it ends as soon as the variables prove to interact.
    """

    samples: int = 400
    persist: bool = True

    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("coordinate", "samples", self.samples, LEAST_SAMPLES, 10_000)
        check_flag("coordinate", "persist", self.persist)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        x, value = objective.first_point(start, rng), objective.best_fun
        while (yield from self._sweep(objective, x, value)) or self.persist:
            if not objective.best_fun < value or objective.best_x is None:
                return
            x, value = objective.best_x, objective.best_fun

    def _sweep(
        self, objective: Objective, x: Floats, value: float
    ) -> Generator[Population, None, bool]:
        """Returns whether the lines' best values have gone together."""
        free = np.flatnonzero(objective.lower < objective.upper)
        lines = np.arange(len(free))
        # An open side reaches as far beyond the point as the starting box is wide.
        low, high = objective.init.T
        with np.errstate(over="ignore"):
            ends = np.minimum(low, x - (high - low)), np.maximum(high, x + (high - low))
        lowest, highest = objective.clip(np.nan_to_num(ends))[:, free]
        at, values = x[free, None], np.full((len(free), 1), value)
        joined, joined_value, gained = x, value, 0
        for count in range(1, self.samples):
            if count < 3:
                new = (lowest, highest)[count - 1]
            else:
                new = next_samples(at, values, count % EXPLORE == 0, count % 2 == 1)
            found = objective.along_each(x, free, new)
            level = (values == value).all()  # so far, which tells nothing
            if level or (found < values.min(axis=1, initial=math.inf)).any():
                gained = count
            at, values = np.hstack([at, new[:, None]]), np.hstack([values, found[:, None]])
            order = lines[:, None], at.argsort(axis=1)
            at, values = at[order], values[order]
            if count == LEAST_SAMPLES - 1 or (gained == count >= LEAST_SAMPLES and not level):
                joined = x.copy()
                joined[free] = at[lines, values.argmin(axis=1)]
                (joined_value,) = objective.evaluate(joined[None]).tolist()
            yield Population(joined[None], np.array([joined_value]))
            if count >= LEAST_SAMPLES - 1 and joined_value > values.min(initial=math.inf):
                return False
            if count > 2 * gained + PATIENCE:
                break
        return True
