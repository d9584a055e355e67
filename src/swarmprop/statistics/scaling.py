"""Column scaling between the data's units and a model's."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from swarmprop._types import Flags, Floats

TRIMMED = 0.025  # of the values at each end, which may be mistyped
SURVEYED = 20_000  # rows that are enough to see a column's shape
WILDEST = 1e6
CLEAR_SKEW = 0.1  # the gain in log-likelihood, per value, for which a column is warped


@dataclass(frozen=True)
class Warp:
    """``asinh((value - centre) / width)``: straight near the centre, and logarithmic far out."""

    column: int
    centre: float
    width: float


@dataclass(frozen=True, eq=False)
class Scaling:
    """``scaled = (value - shift) / scale``, per column, after any warps."""

    shift: Floats
    scale: Floats
    warps: tuple[Warp, ...] = ()

    def warp(self, values: Floats) -> Floats:
        warped = values.copy() if self.warps else values
        for w in self.warps:
            warped[:, w.column] = np.arcsinh((values[:, w.column] - w.centre) / w.width)
        return warped

    def apply(self, values: Floats) -> Floats:
        scaled = self.warp(values) - self.shift
        scaled /= self.scale
        return scaled

    def apply_bounded(self, values: Floats) -> Floats:
        """With wild values drawn in to where their squares cannot overflow."""
        with np.errstate(over="ignore"):
            scaled = self.apply(values)
        return np.clip(scaled, -WILDEST, WILDEST, out=scaled)

    def undo(self, scaled: Floats) -> Floats:
        values = scaled * self.scale + self.shift
        for w in self.warps:
            values[:, w.column] = w.centre + w.width * np.sinh(values[:, w.column])
        return values


def unscaled(columns: int) -> Scaling:
    return Scaling(np.zeros(columns), np.ones(columns))


def standardising(values: Floats, weight: Floats) -> Scaling:
    """To mean 0 and standard deviation 1. A constant column becomes zero."""
    shift, scale = values[0].copy(), np.ones(values.shape[1])
    for i in np.flatnonzero(varying(values)):
        size = np.abs(values[:, i]).max()  # keeps the squares in range
        relative = values[:, i] / size
        mean = weight @ relative / weight.sum()
        spread = np.sqrt(weight @ (relative - mean) ** 2 / weight.sum())
        shift[i], scale[i] = mean * size, spread * size or size
    return Scaling(shift, scale)


def normalising(values: Floats) -> Scaling:
    """Standardising that a few wild values do not move, with a warp for each skewed column."""
    some = np.clip(values[:SURVEYED], *central_range(values))
    if len(values) > SURVEYED:  # a column may vary in the other rows alone
        some = np.vstack([some, *central_range(values)])
    plain = standardising(some, np.ones(len(some)))
    found = (_warp(i, column, plain.scale[i]) for i, column in enumerate(some.T))
    warps = tuple(warp for warp in found if warp)
    if not warps:
        return plain
    warped = standardising(Scaling(plain.shift, plain.scale, warps).warp(some), np.ones(len(some)))
    return Scaling(warped.shift, warped.scale, warps)


def _warp(column: int, values: Floats, spread: float) -> Warp | None:
    """The Johnson transform under which the values are likeliest to be normal, if it is clear."""
    x = np.sort(values)[:: 1 + len(values) // 512] / spread
    if np.count_nonzero(np.diff(x)) < 4:
        return None
    centres, widths = [], []
    for centre, factors in ((x[0], (0.25, 1, 3)), (x[-1], (0.25, 1, 3)), (x[len(x) // 2], (2, 4))):
        reach = np.sort(np.abs(x[x != centre] - centre))
        centres += [centre] * len(factors)
        widths += [factor * reach[len(reach) // 2] for factor in factors]
    u = (x - np.array(centres)[:, None]) / np.array(widths)[:, None]
    cost = np.log(np.arcsinh(u).std(axis=1) * widths) + np.log1p(u * u).mean(axis=1) / 2
    best = cost.argmin()
    if not np.log(x.std()) - cost[best] > CLEAR_SKEW + 3 / len(x):
        return None
    return Warp(column, float(centres[best] * spread), float(widths[best] * spread))


def central_range(values: Floats, trimmed: float = TRIMMED) -> tuple[Floats, Floats]:
    """Each column's range without its few most extreme values, unless those are common."""
    low, high = values.min(axis=0), values.max(axis=0)
    ordered = np.sort(values[:SURVEYED].T, axis=1)
    rows = math.ceil(trimmed * ordered.shape[1]) if ordered.shape[1] >= 10 else 0
    for i, column in enumerate(ordered):
        distinct = column[np.append(True, column[1:] != column[:-1])]
        cut = min(math.ceil(trimmed * len(distinct)), len(distinct) - 1)
        ends = min(distinct[cut], column[rows]), max(distinct[-1 - cut], column[-1 - rows])
        if ends[0] < ends[1]:
            low[i], high[i] = ends
    return low, high


def one_to_two(values: Floats) -> Scaling:
    """Into [1, 2], well away from the poles of product units."""
    low, high = values.min(axis=0), values.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    return Scaling(low - span, span)


def varying(values: Floats) -> Flags:
    """Which columns differ by more than rounding."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.asarray(high / 2 - low / 2 > 1e-15 * np.maximum(np.abs(low), np.abs(high)))
