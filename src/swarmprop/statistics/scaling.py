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


def unscaled(columns: int) -> Scaling:
    return Scaling(np.zeros(columns), np.ones(columns))


def standardising(values: Floats, weight: Floats) -> Scaling:
    """To mean 0 and standard deviation 1. A constant column becomes zero."""
    shift, scale = values[0].copy(), np.ones(values.shape[1])
    for i in np.flatnonzero(varying(values)):
        size = np.abs(values[:, i]).max()  # keeps the squares in range
        relative = values[:, i] / size
        mean = np.average(relative, weights=weight)
        spread = np.sqrt(np.average((relative - mean) ** 2, weights=weight))
        shift[i], scale[i] = mean * size, spread * size or size
    return Scaling(shift, scale)


def one_to_two(values: Floats) -> Scaling:
    """Into [1, 2], well away from the poles of product units."""
    low, high = values.min(axis=0), values.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    return Scaling(low - span, span)


def varying(values: Floats) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Which columns differ by more than rounding."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.asarray(high / 2 - low / 2 > 1e-15 * np.maximum(np.abs(low), np.abs(high)))
