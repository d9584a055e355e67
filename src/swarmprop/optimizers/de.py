"""Adaptive differential evolution: L-SHADE (Tanabe and Fukunaga, 2013 and 2014)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop.checks import check_integer, check_number
from swarmprop.optimizers._shade import Shade, has_collapsed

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
        whole: The share of trials that skip crossover. This is not in the papers. Such a trial
            does not depend on the axes, which helps where variables interact.
        tolerance: Converged when the values agree to this share, or the points to this share
            of the box, for 10 generations.
    """

    size: int | None = None
    final_size: int | None = 4
    greed: float = 0.11
    archive: float = 2.6
    memory: int = 6
    whole: float = 0.2
    tolerance: float = 1e-12

    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("de", "size", self.size, 4, optional=True)
        check_integer("de", "final_size", self.final_size, 4, optional=True)
        check_number("de", "greed", self.greed, "(0, 1]")
        check_number("de", "archive", self.archive, "[0, 10]")
        check_integer("de", "memory", self.memory, 1, 1_000_000)
        check_number("de", "whole", self.whole, "[0, 1]")
        check_number("de", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        affordable = max(8, objective.remaining.max_evals / LEAST_GENERATIONS)
        first = self.size or int(min(SIZE_PER_VARIABLE * objective.dim, MOST_SIZE, affordable))
        last = min(self.final_size or first, first)
        members = objective.populate(first, start, rng)
        room = round(self.archive * first)
        shade = Shade(objective.lower, objective.upper, self.memory, room, self.greed, self.whole)
        low, high = objective.init.T / 2
        flat, close = 0, 2 * self.tolerance * (high - low)
        while flat < FLAT_GENERATIONS:
            yield members
            members = members.best(round(first + (last - first) * objective.progress))
            flat = flat + 1 if has_collapsed(members.x, members.fun, self.tolerance, close) else 0
            trial = shade.propose(members.x, round(self.archive * len(members)), rng)
            shade.select(members.x, members.fun, trial, objective.evaluate(trial, members.fun))
