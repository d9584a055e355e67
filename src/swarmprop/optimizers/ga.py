"""A genetic algorithm on bit strings (Holland, 1975; Goldberg, 1989)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmprop import Objective, Optimizer, Population
from swarmprop._types import Floats, Indices
from swarmprop.checks import check_choice, check_integer, check_interval, check_number
from swarmprop.optimizers import selection as rules
from swarmprop.optimizers._genes import CROSSOVERS, cross, decode, mutate
from swarmprop.optimizers.schedules import Schedule, check_schedule, value_at

OPEN_SPAN = (-3.0, 3.0)  # for a start within 1 of zero


@dataclass(frozen=True)
class GA(Optimizer):
    """Each generation is bred from the last by selection, crossover and bit-flip mutation.

    Attributes:
        size: The number of individuals.
        bits: Bits per variable.
        span: The (low, high) range that the bits cover, inside the bounds. By default the
            bounds; or where a side is open, three times the starting box, and (-3, 3) on a
            network. It is widened to cover the first generation.
        selection: "ranking" doubles the best fifth and drops the worst; also "random",
            "roulette", "baker" (one spin of the wheel) and "tournament".
        fitness: The wheel's slots: "spaced" equally by rank, or by the distance from the
            worst value in a "window".
        window: The generations that the window covers.
        tournament: The entrants of each tournament.
        crossover: "two_point", "one_point" or "uniform".
        crossover_rate: The probability that a pair is crossed.
        mutation_rate: The probability that a bit flips. A pair (first, last) changes linearly
            through the stage. By default 0.005, or on a short string two flips a child, up to 0.1.
        elite: How many of the best pass to the next generation unchanged.
    """

    size: int = 50
    bits: int = 30
    span: tuple[float, float] | None = None
    selection: str = "ranking"
    fitness: str = "spaced"
    window: int = 10
    tournament: int = 2
    crossover: str = "two_point"
    crossover_rate: float = 0.7
    mutation_rate: Schedule | None = None
    elite: int = 0

    with_units = ("span",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("ga", "size", self.size, 2)
        check_integer("ga", "bits", self.bits, 1, 52)
        if self.span is not None:
            check_interval("ga", "span", self.span)
        check_choice("ga", "selection", self.selection, rules.SELECTIONS)
        check_choice("ga", "fitness", self.fitness, rules.FITNESSES)
        check_integer("ga", "window", self.window, 1, 1_000_000)
        check_integer("ga", "tournament", self.tournament, 1, self.size)
        check_choice("ga", "crossover", self.crossover, CROSSOVERS)
        check_number("ga", "crossover_rate", self.crossover_rate, "[0, 1]")
        if self.mutation_rate is not None:
            check_schedule("ga", "mutation_rate", self.mutation_rate, "[0, 1]")
        check_integer("ga", "elite", self.elite, 0, self.size - 1)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        code, genes = self._first_generation(objective, start, rng)
        x = code.decode(genes)
        generation = Population(x, objective.evaluate(x))  # rounding moved the handed points
        window = rules.Window(self.window)
        rate = self.mutation_rate
        if rate is None:
            rate = min(max(0.005, 2 / (self.bits * objective.dim)), 0.1)
        # Two sets of arrays take turns, since new ones would cost more than all the breeding.
        spare_genes, spare = np.empty_like(genes), Population(np.empty_like(x), np.empty(len(x)))
        while True:
            yield generation
            children, x = spare_genes[self.elite :], spare.x[self.elite :]
            genes.take(self._select(generation.fun, window, rng), 0, children, "clip")
            cross(children, self.bits, self.crossover, self.crossover_rate, rng)
            mutate(children, self.bits, value_at(rate, objective), rng)
            spare.fun[self.elite :] = objective.evaluate(code.decode(children, x))
            if self.elite:
                best, first = generation.fun.argsort(kind="stable")[: self.elite], slice(self.elite)
                spare_genes[first], spare.x[first] = genes[best], generation.x[best]
                spare.fun[first] = generation.fun[best]
            genes, spare_genes, generation, spare = spare_genes, genes, spare, generation

    def _first_generation(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> tuple[Code, NDArray[np.uint64]]:
        handed = start.x[: self.size] if start else np.empty((0, objective.dim))
        fresh = objective.sample(self.size - len(handed), rng)
        if self.span is None:
            closed = np.isfinite(objective.bounds).all(axis=1, keepdims=True)
            span = np.array(OPEN_SPAN)
            if objective.in_natural_units:
                low, high = objective.init.T[:, :, None] / 2
                span = low + high + (high - low) * span
            low, high = objective.clip(np.where(closed, objective.bounds, span).T)
        else:
            low, high = objective.clip(np.array(self.span)[:, None])
            strays = (fresh < low) | (fresh > high)
            fresh = np.where(strays, rng.uniform(low, high, fresh.shape), fresh)
        x = np.concatenate([handed, fresh])
        code = Code(np.minimum(low, x.min(axis=0)), np.maximum(high, x.max(axis=0)), self.bits)
        return code, code.encode(x)

    def _select(self, fun: Floats, window: rules.Window, rng: np.random.Generator) -> Indices:
        count = self.size - self.elite
        if self.selection == "ranking":
            return rules.by_ranking(fun, count, rng)
        if self.selection == "random":
            return rules.uniformly(len(fun), count, rng)
        if self.selection == "tournament":
            return rules.by_tournament(fun, count, self.tournament, rng)
        fitness = window.fitness(fun) if self.fitness == "window" else rules.spaced_fitness(fun)
        return rules.by_wheel(fitness, count, self.selection == "baker", rng)


class Code:
    """Maps [low, high] evenly onto the integers from 0 to 2**bits - 1."""

    def __init__(self, low: Floats, high: Floats, bits: int) -> None:
        self.top = 2.0**bits - 1
        # About the middle, because high - low may overflow.
        self.middle, self.step = low / 2 + high / 2, (high / 2 - low / 2) / (self.top / 2)

    def encode(self, x: Floats) -> NDArray[np.uint64]:
        steps = (x - self.middle) / np.where(self.step > 0, self.step, 1) + self.top / 2
        return np.clip(np.rint(steps), 0, self.top).astype(np.uint64, order="C")

    def decode(self, genes: NDArray[np.uint64], out: Floats | None = None) -> Floats:
        x = np.empty(genes.shape) if out is None else out
        decode(genes, self.top / 2, self.step, self.middle, x)
        return x
