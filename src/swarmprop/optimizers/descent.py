"""What the first-order methods share."""

from __future__ import annotations

import math

from swarmprop import Diverged, Objective
from swarmprop._types import Floats
from swarmprop.primitives import norms

RETREATS = 30
CURVATURE = 2.0  # of a plain sum of squares
PROBE = 0.1  # in natural units


class Gradients:
    """Takes gradients along a path that never reads the value, and so may leave its domain.

    In natural units they are scaled to a standard curvature, so that one step size suits a
    function of any size.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.safe: Floats | None = None  # the last point, unless the path is blowing up
        self.first = math.inf
        self.size = None if objective.in_natural_units else 1.0

    def at(self, x: Floats) -> tuple[Floats, float, Floats]:
        """A point, its value and its gradient: x, or else one back towards the last point.

        A network has no holes in its domain, so there a non-finite loss is an overflow.
        """
        for _ in range(RETREATS):
            value, gradient = self.objective.gradient(x)
            if value < math.inf:
                self.first = value if self.first == math.inf else self.first
                self.safe = x if value <= self.first else None
                self.size = self.size or self._curvature(x, gradient) / CURVATURE
                return x, value, gradient / self.size if self.size not in (0, 1) else gradient
            if self.safe is None or self.objective.offers("blocks"):
                break
            x = x / 2 + self.safe / 2
        raise Diverged

    def _curvature(self, x: Floats, gradient: Floats) -> float:
        """Along the gradient; or on a straight slope, what would level it across the box."""
        if not 0 < (slope := length(gradient)) < math.inf:
            return 0.0
        ahead = self.objective.gradient(x - gradient / slope * PROBE)[1]
        bend = length(ahead / 2 - gradient / 2) * 2 / PROBE
        return max(slope / 10, bend if bend < math.inf else 0.0)


def length(vector: Floats) -> float:
    return float(norms(vector[None])[0])
