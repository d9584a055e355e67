"""Particle swarm optimisation.

Kennedy and Eberhart (1995), with the inertia weight of Shi and Eberhart (1998) and the
constriction factor of Clerc and Kennedy (2002).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import (
    check_choice,
    check_flag,
    check_integer,
    check_number,
    refuse,
)
from swarmprop.optimizers.schedules import Schedule, check_schedule, value_at
from swarmprop.optimizers.topologies import TOPOLOGIES, neighbours
from swarmprop.primitives import BOUNDARIES, fill_uniform, find_leaders, keep_better, move_swarm

# Constriction with cognitive = social = 2.05, written as an inertia weight.
INERTIA, ACCELERATION, CONSTRICTED_ACCELERATION = 0.7298, 1.49618, 2.05


@dataclass(frozen=True)
class PSO(Optimizer):
    """Each particle is pulled towards its own best point and its neighbourhood's.

    Example::

        minimize(f, bounds, method="pso(size=50, inertia=(0.9, 0.4), topology='ring')")

    Attributes:
        size: The number of particles.
        inertia: The share of its velocity that a particle keeps, 0.7298 by default. A pair
            (first, last) changes linearly through the stage.
        cognitive: The pull to a particle's own best: 1.49618, or 2.05 with constriction.
        social: The pull to its neighbourhood's best, with the same default.
        constriction: In place of inertia, multiply the whole update by Clerc's factor.
        max_velocity: The longest step in each variable.
        boundary: What happens at a bound: "reflect", "clamp", "wrap" or "random".
        topology: "global", or the local-best "ring" or "von_neumann".
    """

    size: int = 40
    inertia: Schedule | None = None
    cognitive: float | None = None
    social: float | None = None
    constriction: bool = False
    max_velocity: float | None = None
    boundary: str = "reflect"
    topology: str = "global"

    with_units = ("max_velocity",)

    def __post_init__(self) -> None:
        super().__post_init__()
        name = type(self).__name__.lower()
        check_integer(name, "size", self.size, 1)
        if self.inertia is not None:
            check_schedule(name, "inertia", self.inertia, "[0, 2]")
        check_number(name, "cognitive", self.cognitive, "[0, inf)", optional=True)
        check_number(name, "social", self.social, "[0, inf)", optional=True)
        check_flag(name, "constriction", self.constriction)
        check_number(name, "max_velocity", self.max_velocity, "[0, inf]", optional=True)
        check_choice(name, "boundary", self.boundary, BOUNDARIES)
        check_choice(name, "topology", self.topology, TOPOLOGIES)
        if self.constriction and self.inertia is not None:
            refuse(name, "inertia", "left out with constriction", self.inertia)
        if self.constriction and sum(self._pulls()) <= 4:
            refuse(name, "cognitive + social", "above 4 with constriction", sum(self._pulls()))

    def _pulls(self) -> tuple[float, float]:
        default = CONSTRICTED_ACCELERATION if self.constriction else ACCELERATION
        return (
            default if self.cognitive is None else self.cognitive,
            default if self.social is None else self.social,
        )

    def coefficients(self) -> tuple[Schedule, float, float]:
        """The inertia and the two pulls, after any constriction."""
        cognitive, social = self._pulls()
        if self.constriction:
            phi = cognitive + social
            chi = 2 / (phi - 2 + math.sqrt(phi * phi - 4 * phi))
            return chi, chi * cognitive, chi * social
        return INERTIA if self.inertia is None else self.inertia, cognitive, social

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        swarm = Swarm(self, objective, objective.populate(self.size, start, rng), rng)
        while True:
            yield swarm.best
            swarm.step()


class Swarm:
    """Particles in flight over some of the variables, and the best point that each has seen."""

    def __init__(
        self,
        options: PSO,
        objective: Objective,
        best: Population,
        rng: np.random.Generator,
        variables: slice = slice(None),
    ) -> None:
        self.objective, self.best, self.rng = objective, best, rng
        self.x = best.x.copy()
        self.coefficients, self.boundary = options.coefficients(), options.boundary
        self.neighbours = neighbours(options.topology, len(best))
        self.lower, self.upper = objective.lower[variables], objective.upper[variables]
        fastest = math.inf if options.max_velocity is None else options.max_velocity
        self.max_velocity = np.full(len(self.lower), fastest, dtype=float)
        low, high = objective.init[variables].T
        speed = np.minimum(high / 4 - low / 4, self.max_velocity)
        self.velocity = fill_uniform(np.empty_like(self.x), -speed, speed, rng)

    def move(self) -> None:
        inertia, cognitive, social = self.coefficients
        move_swarm(
            self.x,
            self.velocity,
            self.best.x,
            find_leaders(self.best.fun, self.neighbours),
            self.rng,
            value_at(inertia, self.objective),
            cognitive,
            social,
            self.max_velocity,
            self.lower,
            self.upper,
            self.boundary,
        )

    def step(self) -> None:
        self.move()
        best = self.best
        # A particle only needs its value if that beats its own best.
        keep_better(best.x, best.fun, self.x, self.objective.evaluate(self.x, best.fun))

    def welcome(self, x: Floats, fun: float) -> None:
        """Put a point in the place of a random particle other than the best."""
        if (size := len(self.x)) > 1:
            i = (self.best.fun.argmin() + self.rng.integers(1, size)) % size
            self.x[i], self.best.x[i], self.best.fun[i] = x, x, fun
