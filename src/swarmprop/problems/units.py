"""The units that an optimizer sees a problem in."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.problems.box import frozen

WIDTH = 10  # that of BBOB's box, for which most optimizers' defaults are chosen


class Units:
    """The problem's own; or natural ones, in which the starting box is ``WIDTH`` wide throughout.

    A point u stands for ``origin + scale * u``. Where that is u itself, both are None.
    """

    def __init__(self, bounds: Floats, init: Floats, natural: bool) -> None:
        self.natural = natural
        self.origin: Floats | None = None
        self.scale: Floats | None = None
        if natural:
            origin, scale = origin_and_scale(init)
            scale = np.where(scale > 0, scale, 1.0)
            if origin.any() or (scale != 1).any():
                self.origin, self.scale = origin, scale
                bounds, init = self._walls(bounds.T, origin, scale).T, self.from_problem(init.T).T
        self.bounds, self.init = frozen(bounds), frozen(init)
        self.lower, self.upper = frozen(bounds.T)

    def _walls(self, bounds: Floats, origin: Floats, scale: Floats) -> Floats:
        """A wall that rounding had moved inwards could not be reached, so all move outwards."""
        walls = self.from_problem(bounds)
        with np.errstate(over="ignore", invalid="ignore"):
            outside = walls + [[-2], [2]] * np.spacing(np.abs(walls))
        return np.where(np.isfinite(outside) & (walls != 0), outside, walls)

    def from_problem(self, x: Floats) -> Floats:
        if self.origin is None or self.scale is None:
            return x
        with np.errstate(over="ignore"):
            return (x - self.origin) / self.scale

    def slopes(self, gradient: Floats) -> Floats:
        """From derivatives in the problem's units, along the last axis."""
        if self.scale is None:
            return gradient
        with np.errstate(over="ignore"):
            return gradient * self.scale


def origin_and_scale(box: Floats) -> tuple[Floats, Floats]:
    """The origin is the box's point nearest to zero, so that no digits are lost either way."""
    low, high = box.T
    return np.clip(0.0, low, high), (high / 2 - low / 2) / (WIDTH / 2)
