"""Gradient descent with momentum (Rumelhart, Hinton and Williams, 1986)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_integer, check_interval, check_number
from swarmprop.optimizers.descent import Gradients

LEARNING_RATE, AUTO_BATCH = 0.02, 32


@dataclass(frozen=True)
class Backprop(Optimizer):
    """``velocity = momentum * velocity - learning_rate * gradient``, then ``x += velocity``.

    It starts from the best point that it is handed. An iteration is an epoch, which visits
    the rows in a new random order.

    Attributes:
        learning_rate: The step per unit of gradient of the mean loss over a batch, 0.02 by default.
        momentum: The share of the last step that is kept.
        batch_size: Rows per step: 1 is pattern by pattern, and "full" or None all rows.
            "auto" is 32 on a network, and the whole gradient on any other problem.
        init: If nothing is handed over, draw each weight from this interval and give it a
            random sign, so (0.5, 1.5) means +-[0.5, 1.5]. By default the problem's own.
    """

    learning_rate: float | None = None
    momentum: float = 0.9
    batch_size: int | str | None = "auto"
    init: tuple[float, float] | None = None

    with_units = ("learning_rate", "init")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("backprop", "learning_rate", self.learning_rate, "(0, inf)", optional=True)
        check_number("backprop", "momentum", self.momentum, "[0, 1)")
        if self.batch_size not in ("auto", "full", None):
            check_integer("backprop", "batch_size, if not 'auto' or 'full',", self.batch_size, 1)
        if self.init is not None:
            check_interval("backprop", "init", self.init)

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("gradient",) if self.batch_size in ("auto", "full", None) else ("epochs",)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        def either_side() -> Floats:
            assert self.init is not None
            x = rng.uniform(*self.init, objective.dim)
            return np.where(rng.random(objective.dim) < 0.5, -x, x)

        x = objective.first_point(start, rng, either_side if self.init else None)
        if self.batch_size in ("full", None) or not objective.offers("epochs"):
            return self._descend(objective, x)
        return self._epochs(objective, x, rng)

    def _epochs(
        self, objective: Objective, x: Floats, rng: np.random.Generator
    ) -> Iterator[Population]:
        velocity = np.zeros_like(x)
        while True:
            loss = objective.epoch(
                x,
                velocity,
                rng,
                batch_size=AUTO_BATCH if self.batch_size == "auto" else int(self.batch_size or 0),
                learning_rate=self.learning_rate or LEARNING_RATE,
                momentum=self.momentum,
            )
            if loss == math.inf:
                raise Diverged
            yield Population(x[None].copy(), np.array([loss]))

    def _descend(self, objective: Objective, x: Floats) -> Iterator[Population]:
        gradients, velocity, moved = Gradients(objective), np.zeros_like(x), x
        rate = self.learning_rate or LEARNING_RATE
        while True:
            x, loss, gradient = gradients.at(objective.clip(moved))
            velocity[x != moved] = 0  # a wall stops a weight
            yield Population(x[None], np.array([loss]))
            with np.errstate(all="ignore"):  # the gate ends the stage at a non-finite point
                velocity = self.momentum * velocity - rate * gradient
                moved = x + velocity
