"""Finite differences that stay inside the bounds and the budget."""

from __future__ import annotations

import math

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Gate, Stop

STEP = math.sqrt(np.finfo(float).eps)
NUMBERS_AT_ONCE = 2**20


def forward_differences(gate: Gate, x: Floats) -> tuple[float, Floats]:
    """Each variable steps up, or down where a wall or a non-finite value is in the way."""
    value = float(gate.evaluate(x[None])[0])
    if value == math.inf:
        return value, np.full(len(x), np.nan)
    # A variable near zero steps by its box's scale, if that is under 1.
    scale = np.minimum(1.0, np.abs(gate.problem.init).max(axis=1))
    step = STEP * np.maximum(np.abs(x), scale)
    up, down = np.minimum(x + step, gate.upper), np.maximum(x - step, gate.lower)
    upwards = (x + step <= gate.upper) | (up - x >= x - down)
    gradient = _slopes(gate, x, value, np.where(upwards, up, down))
    blocked = ~np.isfinite(gradient)
    if blocked.any():
        other = np.where(blocked, np.where(upwards, down, up), x)
        gradient[blocked] = _slopes(gate, x, value, other)[blocked]
    return value, gradient


def _slopes(gate: Gate, x: Floats, value: float, moved: Floats) -> Floats:
    slopes = np.zeros(len(x))
    free = np.flatnonzero(moved != x)
    batch = max(1, NUMBERS_AT_ONCE // len(x))
    for first in range(0, len(free), batch):
        variables = free[first : first + batch]
        points = np.tile(x, (len(variables), 1))
        points[np.arange(len(variables)), variables] = moved[variables]
        before = gate.nfev
        values = gate.evaluate(points)
        if gate.nfev - before < len(points):
            raise Stop
        with np.errstate(over="ignore"):
            slopes[variables] = (values - value) / (moved[variables] - x[variables])
    return slopes
