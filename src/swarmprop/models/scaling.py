"""Column scaling between the data's units and the network's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """``scaled = (value - shift) / scale``, per column."""

    shift: Floats
    scale: Floats

    def apply(self, values: Floats) -> Floats:
        scaled = values - self.shift
        scaled /= self.scale
        return scaled

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.shift


def standardising(values: Floats) -> Scaling:
    """To mean 0 and standard deviation 1. A constant column becomes zero."""
    size = dividing(values).scale  # keeps the squares in range
    relative = values / size
    spread = relative.std(axis=0)
    return Scaling(relative.mean(axis=0) * size, np.where(spread > 1e-14, spread, 1.0) * size)


def dividing(values: Floats) -> Scaling:
    """Into [-1, 1] by division alone, since a power law does not survive a shift."""
    size = np.maximum(values.max(axis=0), -values.min(axis=0))
    return Scaling(np.zeros_like(size), np.where(size > 0, size, 1.0))
