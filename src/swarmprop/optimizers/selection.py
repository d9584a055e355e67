"""How a genetic algorithm picks parents. Each rule returns ``count`` indices in random order."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from swarmprop._types import Floats, Indices

SELECTIONS = ("ranking", "random", "roulette", "baker", "tournament")
FITNESSES = ("spaced", "window")


def uniformly(size: int, count: int, rng: np.random.Generator) -> Indices:
    return (rng.random(count) * size).astype(np.intp)  # rng.integers takes several times as long


def by_ranking(fun: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Draw from a pool in which the best fifth takes the place of the worst fifth."""
    pool = fun.argsort(kind="stable")
    fifth = round(len(fun) / 5)
    pool[len(fun) - fifth :] = pool[:fifth]
    return pool[uniformly(len(fun), count, rng)]


def by_tournament(fun: Floats, count: int, entrants: int, rng: np.random.Generator) -> Indices:
    ranks = uniformly(len(fun), count * entrants, rng).reshape(count, entrants)
    winners: Indices = fun.argsort(kind="stable")[ranks.min(axis=1)]
    return winners


def by_wheel(fitness: Floats, count: int, single_spin: bool, rng: np.random.Generator) -> Indices:
    """Slots in proportion to fitness. Baker's single spin has equally spaced pointers."""
    edges = np.cumsum(fitness if fitness.any() else np.ones_like(fitness))
    spins = (rng.permutation(count) + rng.random()) / count if single_spin else rng.random(count)
    slots: Indices = np.searchsorted(edges[:-1], spins * edges[-1], side="right")
    return slots


def spaced_fitness(fun: Floats) -> Floats:
    """From 0 for the worst to 1 for the best, in equal steps."""
    fitness = np.empty(len(fun))
    fitness[fun.argsort(kind="stable")] = np.linspace(1, 0, len(fun))
    return fitness


class Window:
    """Fitness as the distance from the worst finite value of the last few generations."""

    def __init__(self, generations: int) -> None:
        self.worst: deque[float] = deque(maxlen=generations)

    def fitness(self, fun: Floats) -> Floats:
        finite = fun < math.inf
        if not finite.any():
            return np.zeros(len(fun))
        self.worst.append(fun[finite].max())
        floor = max(self.worst)
        distance: Floats = floor / 2 - np.minimum(fun, floor) / 2  # halves cannot overflow
        return distance / distance.max() if distance.any() else finite.astype(float)
