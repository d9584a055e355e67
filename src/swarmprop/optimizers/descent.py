"""What the first-order methods share."""

from __future__ import annotations

import math

from swarmprop import Diverged, Objective
from swarmprop._types import Floats

RETREATS = 30


class Footing:
    """Takes gradients along a path that never reads the value, and so may leave its domain."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.safe: Floats | None = None  # the last point, unless the path is blowing up
        self.first = math.inf

    def gradient(self, x: Floats) -> tuple[Floats, float, Floats]:
        """A point, its value and its gradient: x, or else one back towards the last point.

        A network has no holes in its domain, so there a non-finite loss is an overflow.
        """
        for _ in range(RETREATS):
            value, gradient = self.objective.gradient(x)
            if value < math.inf:
                self.first = value if self.first == math.inf else self.first
                self.safe = x if value <= self.first else None
                return x, value, gradient
            if self.safe is None or self.objective.offers("blocks"):
                break
            x = x / 2 + self.safe / 2
        raise Diverged
