"""Adaptive differential evolution: L-SHADE (Tanabe and Fukunaga, 2013 and 2014)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_integer, check_number
from swarmprop.optimizers.selection import uniformly
from swarmprop.primitives import keep_better

SIZE_PER_VARIABLE, MOST_SIZE, LEAST_GENERATIONS = 18, 300, 60
FLAT_GENERATIONS = 10  # in a row, before they count as convergence


@dataclass(frozen=True)
class DE(Optimizer):
    """Current-to-p-best/1 with binomial crossover, whose rates are learned from past successes.

    Attributes:
        size: The first population. By default 18 per variable, at most 300, and few enough
            for 60 generations.
        final_size: The population shrinks linearly to this through the stage. None keeps it.
        greed: The share of the population, best first, that mutation heads for (p).
        archive: Replaced members that are kept for differences, per living member.
        memory: Generations of successful rates that are remembered (H).
        tolerance: Converged when the values agree to this share, or the points to this share
            of the box, for 10 generations.
    """

    size: int | None = None
    final_size: int | None = 4
    greed: float = 0.11
    archive: float = 2.6
    memory: int = 6
    tolerance: float = 1e-12

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("de", "size", self.size, 4, optional=True)
        check_integer("de", "final_size", self.final_size, 4, optional=True)
        check_number("de", "greed", self.greed, "(0, 1]")
        check_number("de", "archive", self.archive, "[0, 10]")
        check_integer("de", "memory", self.memory, 1, 1_000_000)
        check_number("de", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        affordable = max(8, objective.remaining.max_evals / LEAST_GENERATIONS)
        first = self.size or int(min(SIZE_PER_VARIABLE * objective.dim, MOST_SIZE, affordable))
        last = min(self.final_size or first, first)
        members = objective.populate(first, start, rng)
        rates, archive, flat = Rates(self.memory), members.x[:0], 0
        while flat < FLAT_GENERATIONS:
            yield members
            members = members.best(round(first + (last - first) * objective.progress))
            scale, crossover = rates.draw(len(members), rng)
            trial = self.propose(objective, members.x, archive, scale, crossover, rng)
            fun = objective.evaluate(trial, members.fun)
            won = fun < members.fun
            if won.any():
                rates.learn(scale[won], crossover[won], members.fun[won] / 2 - fun[won] / 2)
                archive = np.concatenate([archive, members.x[won]])
                if len(archive) > (room := round(self.archive * len(members))):
                    archive = archive[rng.permutation(len(archive))[:room]]
            # A tie replaces too, which lets the population drift across a plateau.
            members.fun[fun == members.fun] = math.inf
            keep_better(members.x, members.fun, trial, fun)
            flat = flat + 1 if self._has_collapsed(members, objective) else 0

    def propose(
        self,
        objective: Objective,
        x: Floats,
        archive: Floats,
        scale: Floats,
        crossover: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """A trial point for each row of x, which is sorted best first."""
        size, dim = x.shape
        own, pool = np.arange(size), np.concatenate([x, archive])
        leader = uniformly(max(2, round(self.greed * size)), size, rng)
        one = uniformly(size - 1, size, rng)
        one += one >= own
        other = uniformly(len(pool) - 2, size, rng)
        other += other >= np.minimum(own, one)
        other += other >= np.maximum(own, one)
        taken = rng.random((size, dim)) < crossover[:, None]
        taken[own, uniformly(dim, size, rng)] = True
        with np.errstate(all="ignore"):  # the gate ends the stage at a non-finite point
            mutant = x + scale[:, None] * (x[leader] - x + x[one] - pool[other])
            if objective.bounded:  # halfway to a wall that it would have crossed
                inside = objective.clip(mutant)
                mutant = np.where(inside == mutant, mutant, x / 2 + inside / 2)
        return np.where(taken, mutant, x)

    def _has_collapsed(self, members: Population, objective: Objective) -> bool:
        best, worst = float(members.fun.min()), float(members.fun.max())
        if worst == math.inf:
            return False
        if worst - best <= self.tolerance * abs(best):
            return True
        low, high = objective.init.T / 2
        return bool((abs(members.x / 2 - members.x[0] / 2) <= self.tolerance * (high - low)).all())


class Rates:
    """The means of the scale factors and crossover rates that succeeded lately."""

    def __init__(self, memory: int) -> None:
        self.scale, self.crossover = np.full((2, memory), 0.5)
        self.lessons = 0

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        slot = uniformly(len(self.scale), count, rng)
        centre = self.scale[slot]
        # A Cauchy number, drawn again until it is positive, has this inverse distribution.
        least = -np.arctan(centre / 0.1)
        scale = centre + 0.1 * np.tan(least + (np.pi / 2 - least) * rng.random(count))
        return np.minimum(scale, 1), self.crossover[slot] + 0.1 * rng.standard_normal(count)

    def learn(self, scale: Floats, crossover: Floats, gain: Floats) -> None:
        slot, top = self.lessons % len(self.scale), gain.max()
        weight = gain / top if 0 < top < math.inf else (gain == top).astype(float)
        self.scale[slot] = _lehmer_mean(scale, weight)
        self.crossover[slot] = _lehmer_mean(np.minimum(np.maximum(crossover, 0), 1), weight)
        self.lessons += 1


def _lehmer_mean(values: Floats, weight: Floats) -> float:
    weighted = weight * values
    total = weighted.sum()
    return float((weighted * values).sum() / total) if total > 0 else 0.0
