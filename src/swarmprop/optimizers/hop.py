"""Monotonic basin hopping (Leary, 2000), with hops of every length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population, parse_scheme, run_stage
from swarmprop._types import Floats
from swarmprop.checks import check_integer

SHORTEST, LONGEST = 0.02, 0.4  # as shares of the box where searches start
KEPT = 8  # minima, whose differences show the way that the next may lie
ANYWHERE, ALONG = 0.15, 0.3  # the shares of hops that land at random, and that go that way
DISCRETE = 0.7  # the share of the others that are sure to move a discrete variable


@dataclass(frozen=True)
class Hop(Optimizer):
    """Runs a local scheme again and again, each time from a point near the best that it has found.

    Example::

        "hop(sqp)"

    A hop moves some of the variables, and a discrete one by at least a step. So it also searches
    the integers and choices that a descent leaves alone.

    Attributes:
        scheme: What to run after each hop.
        misses: It ends after this many hops in a row, for each variable, that gain nothing.
    """

    scheme: Optimizer
    misses: int = 10

    default_max_iter = None
    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "scheme", parse_scheme(self.scheme))
        check_integer("hop", "misses", self.misses, 1)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        minima, missed = Population(np.empty((0, objective.dim)), np.empty(0)), 0
        while missed < self.misses * objective.dim:
            if minima:
                x = objective.clip(minima.x[0] + _hop(objective, minima, rng))[None]
                x = objective.sample(1, rng) if rng.random() < ANYWHERE else x
                start = Population(x, objective.evaluate(x))
            missed += 1
            if not (found := run_stage(self.scheme, objective, start, rng)):
                start = None
                continue
            if not np.isclose(found.fun[0], minima.fun, rtol=1e-7, atol=0).any():
                if not minima or found.fun[0] < minima.fun[0]:
                    missed = 0
                minima = minima.join(found.best()).best(KEPT)
            objective.population = minima


def _hop(objective: Objective, minima: Population, rng: np.random.Generator) -> Floats:
    n, steps = objective.dim, objective.steps
    if len(minima) > 1 and rng.random() < ALONG:
        better, worse = np.sort(rng.choice(len(minima), 2, replace=False))
        return np.asarray(minima.x[better] - minima.x[worse])
    moved = rng.random(n) < rng.choice([0, 1 / n, 1])
    likely = steps > 0 if steps.any() and rng.random() < DISCRETE else steps >= 0
    moved[rng.choice(np.flatnonzero(likely))] = True
    low, high = objective.init.T / 2
    longest = np.maximum(2 * LONGEST * (high - low), steps)
    shortest = np.where(steps > 0, steps / 2, SHORTEST / LONGEST * longest)
    share = np.where(objective.unordered, 1, rng.random())
    hop = shortest ** (1 - share) * longest**share * rng.standard_normal(n)
    hop = np.copysign(np.maximum(np.abs(hop), steps), hop) * moved
    # One that would leave the box is turned round.
    ahead = minima.x[0] + hop
    return np.asarray(np.where((ahead < objective.lower) | (ahead > objective.upper), -hop, hop))
