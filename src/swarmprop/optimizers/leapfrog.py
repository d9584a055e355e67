"""Snyman's leapfrog method, LFOP1(b) (1982, 1983). The comments number its published steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_integer, check_number
from swarmprop.optimizers.descent import Gradients, length

TIME_STEP, MAX_STEP, TOLERANCE = 0.5, 1.0, 1e-5


@dataclass(frozen=True)
class Leapfrog(Optimizer):
    """A particle rolls on the surface, and is slowed whenever it starts to climb.

    An iteration is one gradient. The method never reads the value, which may rise.

    Attributes:
        time_step: The first time step, 0.5 by default.
        max_step: The longest step (delta), 1 by default.
        growth: How fast the time step grows while the gradient keeps its direction (delta 1).
        reversals: Reversals of the gradient in a row that halve the time step (m).
        restarts: Slow-downs in a row before the particle is stopped dead (j).
        tolerance: Converged at this length of gradient (epsilon), 1e-5 by default.
    """

    time_step: float | None = None
    max_step: float | None = None
    growth: float = 0.001
    reversals: int = 3
    restarts: int = 2
    tolerance: float | None = None

    needs = ("gradient",)
    with_units = ("time_step", "max_step", "tolerance")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("leapfrog", "time_step", self.time_step, "(0, inf)", optional=True)
        check_number("leapfrog", "max_step", self.max_step, "(0, inf)", optional=True)
        check_number("leapfrog", "growth", self.growth, "[0, inf)")
        check_integer("leapfrog", "reversals", self.reversals, 1)
        check_integer("leapfrog", "restarts", self.restarts, 0)
        check_number("leapfrog", "tolerance", self.tolerance, "[0, inf)", optional=True)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        x = objective.first_point(start, rng)
        gradients, particle = Gradients(objective), None
        tolerance = TOLERANCE if self.tolerance is None else self.tolerance
        while True:
            x, value, gradient = gradients.at(x)
            yield Population(x[None], np.array([value]))
            force = -objective.free(x, gradient)
            if length(force) <= tolerance:  # 10
                return
            with np.errstate(all="ignore"):  # the gate ends the stage at a non-finite point
                if particle is None:
                    particle = _Particle(self, objective, x, force)
                    x = particle.leap()
                else:
                    x = particle.arrive(x, force)


class _Particle:
    """Step k: the position w, velocity v and force a, and the position and velocity before."""

    def __init__(self, options: Leapfrog, objective: Objective, w: Floats, a: Floats) -> None:
        self.options, self.objective = options, objective
        self.dt, self.boost = options.time_step or TIME_STEP, 1.0  # 1
        self.max_step = options.max_step or MAX_STEP
        self.reversed, self.slowed, self.restarts = 0, 0, options.restarts
        self.w, self.v, self.a = w, a * self.dt / 2, a  # 2
        self.last_w, self.last_v = self.w, self.v

    def leap(self) -> Floats:
        """The next position."""
        options = self.options
        step = length(self.v) * self.dt  # 3
        if step < self.max_step:  # 5
            self.boost += options.growth
            self.dt *= self.boost
        else:  # 4
            self.v = self.v * (self.max_step / step)
        if self.reversed >= options.reversals:  # 6
            self.dt, self.reversed = self.dt / 2, 0
            self.w, self.v = (self.w + self.last_w) / 2, (self.v + self.last_v) / 4
        moved = self.w + self.v * self.dt  # 7
        if not self.objective.bounded:
            return moved
        inside = self.objective.clip(moved)
        self.v = np.where(inside == moved, self.v, 0.0)  # a wall stops the particle
        return inside

    def arrive(self, w: Floats, a: Floats) -> Floats:
        """Take in the force at w, and return where to take the next one."""
        v = self.v + a * self.dt  # 8
        if (a * self.a).sum() > 0:  # 9
            self.reversed = 0
        else:
            self.reversed, self.boost = self.reversed + 1, 1.0
        self.last_w, self.last_v, self.w, self.v, self.a = self.w, self.v, w, v, a
        if length(v) > length(self.last_v):  # 11
            self.slowed = 0
            return self.leap()
        self.slowed += 1
        if self.slowed <= self.restarts:  # 12
            self.v = (v + self.last_v) / 4
        else:
            self.v, self.restarts = np.zeros_like(v), min(self.restarts, 1)
        return (w + self.last_w) / 2
