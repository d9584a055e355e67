"""Finite differences whose steps follow the function's resolution.

Forward differences serve for as long as one more evaluation bears them out. Then the resolution
is measured, after More and Wild (2011), and central differences take each variable's step from its
curvature, after Gill, Murray, Saunders and Wright (1983). All is in the problem's units.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.engine._gate import Gate, Stop
from swarmprop.problems.function import Function
from swarmprop.problems.least_squares import gauss_newton
from swarmprop.problems.units import origin_and_scale

FORWARD_STEP = math.sqrt(np.finfo(float).eps)
NUMBERS_AT_ONCE = 2**20
CLEAR = 30.0  # a difference means something if it is this many times its error
STALE = 100.0  # an error is measured again when the gradient has shrunk by this factor
STRIDE, ROUNDS = 100.0, 12  # a step changes by at most this factor, at most so many times
OFFSETS = np.sqrt([0, 1, 3, 7, 17, 29, 47])  # uneven, so that rounding falls unevenly on them
_UNEXPLAINED = np.linalg.svd(np.vander(OFFSETS, 3))[0][:, 3:].T  # what a parabola leaves of values


class Differences:
    """The gradients along one path, which stay inside the bounds and the budget."""

    def __init__(self, gate: Gate) -> None:
        self.gate, problem = gate, gate.problem
        self.free = np.flatnonzero(problem.lower < problem.upper)
        self.lower, self.upper = problem.lower[self.free], problem.upper[self.free]
        self.origin, self.unit = origin_and_scale(problem.init[self.free])
        self.steps: Floats | None = None  # of central differences, once they have taken over
        self.resolution = 0.0  # the scatter of values about a smooth function
        self.finest = 1e-12  # the least share of a variable's reach that it is measured over
        self.recheck = math.inf  # at this size of gradient, or below

    def gradient(self, x: Floats, value: float) -> Floats:
        if value == math.inf:
            return np.full(len(x), np.nan)
        slopes = self._forward(x, value) if self.steps is None else None
        return self.central(x, value)[0] if slopes is None else self._whole(slopes)

    def gauss_newton(self, x: Floats) -> tuple[float, Floats, Floats]:
        """From the residuals at the points that the gradient of their sum is taken from."""
        problem = self.gate.problem
        assert isinstance(problem, Function)
        problem.kept = kept = list[tuple[Floats, Any]]()
        try:
            (value,) = score_all(self.gate, x[None]).tolist()
            self.gradient(x, value)
        finally:
            problem.kept = None
        here, moves = kept[0][1], defaultdict[int, dict[float, Floats]](dict)
        for point, there in kept[1:]:
            if math.isfinite(there) and len(moved := np.flatnonzero(point != x)) == 1:
                if len(there.residuals) != len(here.residuals):
                    raise ValueError("the function must always return as many residuals")
                moves[int(moved[0])][(point - x)[moved[0]]] = there.residuals - here.residuals
        jacobian = np.zeros((len(here.residuals), len(x)))
        for i, rises in moves.items():
            (b, second), (a, first) = [*rises.items()][-1], [*rises.items()][-2:][0]
            jacobian[:, i] = first / a if a == b else (first / a * b - second / b * a) / (b - a)
        return value, *gauss_newton(here, jacobian)[1:]

    def _forward(self, x: Floats, value: float) -> Floats | None:
        at = x[self.free]
        step = np.maximum(FORWARD_STEP * self._reach(at), self._least_step(at))
        moved = self._inside(at + self._inwards(at, step) * step)
        ends = along_each(self.gate, x, self.free, moved)
        with np.errstate(all="ignore"):
            rises, step = ends - value, moved - at
            slopes = rises / step
            if not (np.isfinite(slopes).all() and rises.all()):
                return None
            held = np.where(slopes > 0, at <= self.lower, at >= self.upper)
            signal = np.abs(rises if held.all() else rises[~held]).max()
            if signal > self.recheck:
                return slopes
            # One step back in all variables at once shows both rounding and curvature.
            back = np.where(self._inside(at - step) == at - step, at - step, at + step / 2)
        (end,) = self._values(x, back[None])
        with np.errstate(all="ignore"):
            error = abs(end - value - (slopes * (back - at)).sum()) / len(at) + math.ulp(value)
        self.recheck = max(CLEAR * error, signal / STALE)
        return slopes if signal > CLEAR * error else None

    def central(self, x: Floats, value: float) -> tuple[Floats, Floats]:
        """Each variable's slope and curvature."""
        at = x[self.free]
        if self.steps is None or self.recheck == math.inf:
            spacing = self._measure_resolution(x, value)
            if self.steps is None:
                self.steps = np.maximum(FORWARD_STEP * self._reach(at), spacing)
            self.recheck = 0.0
        noise = max(self.resolution, math.ulp(value))
        margin = max(CLEAR, (abs(value) / noise) ** (1 / 3))  # of a second difference over noise
        least, most = self._least_step(at), self._reach(at)
        # A start near zero says little about how far an open variable must go to matter.
        most = np.where(np.isinf(self.lower) | np.isinf(self.upper), np.maximum(most, 1), most)
        slopes, bends, todo = np.empty(len(at)), np.empty(len(at)), np.arange(len(at))
        for _ in range(ROUNDS):
            step = np.maximum(self.steps[todo], least[todo])
            slopes[todo], bends[todo] = self._parabolas(x, value, todo, step)
            with np.errstate(all="ignore"):
                first = np.abs(slopes[todo]) * step / noise
                second = np.abs(bends[todo]) * step * step / noise
                factor = np.minimum(np.sqrt(margin / second), margin * margin / first)
                factor = np.clip(np.nan_to_num(factor, nan=0), 1 / STRIDE, STRIDE)
                unresolved = first + second < CLEAR / 3
                self.steps[todo] = np.clip(step * factor, least[todo], most[todo])
            again = unresolved | (factor == 1 / STRIDE)
            if not len(todo := todo[again & (self.steps[todo] != step)]):
                break
        with np.errstate(all="ignore"):
            size = float(np.abs(slopes * self.unit).max(initial=0))
        self.recheck = math.inf if size < self.recheck else self.recheck or size / STALE
        return self._whole(slopes), self._whole(bends)

    def _measure_resolution(self, x: Floats, value: float) -> Floats:
        """From the closest points whose values differ. Returns how far apart they are."""
        at = x[self.free]
        reach = self._reach(at)
        uneven = np.cos(np.arange(len(at)) * 2.4)  # so that no simple function is level along it
        line = reach * self._inwards(at, reach, np.sign(uneven)) * (1 + np.abs(uneven)) / 2
        spacing = max(self.finest, float((CLEAR * self._least_step(at) / reach).max()))
        while spacing * CLEAR < 1:
            if self._values(x, self._inside(at + spacing * line)[None])[0] != value:
                break
            spacing *= CLEAR
        self.resolution, _ = self._scatter(x, value, spacing * line)
        if self.steps is None and spacing < FORWARD_STEP:
            # A ripple is smooth from very close. Unlike a real feature, it is no larger from far.
            ripple, _ = self._scatter(x, value, FORWARD_STEP * line)
            if ripple > STRIDE * self.resolution:
                far, trend = self._scatter(x, value, 10 * CLEAR * FORWARD_STEP * line)
                if far < CLEAR * ripple < trend:
                    self.resolution, self.finest = ripple, FORWARD_STEP
        return OFFSETS[-1] * spacing * reach  # type: ignore[no-any-return]

    def _scatter(self, x: Floats, value: float, spacing: Floats) -> tuple[float, float]:
        """How far the values along a line lie from a parabola, and how far they range."""
        values = self._values(x, self._inside(x[self.free] + OFFSETS[1:, None] * spacing))
        with np.errstate(all="ignore"):
            scatter = np.abs((_UNEXPLAINED[:, 1:] * (values - value)).sum(axis=1)).mean()
            return (float(scatter), float(np.ptp(values))) if scatter < math.inf else (0.0, 0.0)

    def whole_steps(self) -> Floats | None:
        """Those of central differences, if they have taken over; 0 for a fixed variable."""
        return None if self.steps is None else self._whole(self.steps)

    def parabolas(self, x: Floats, value: float, share: float) -> tuple[Floats, Floats]:
        """Each variable's slope and curvature, over this share of its reach."""
        at = x[self.free]
        step = np.maximum(share * self._reach(at), self._least_step(at))
        slopes, bends = self._parabolas(x, value, np.arange(len(at)), step)
        return self._whole(slopes), self._whole(bends)

    def _parabolas(
        self, x: Floats, value: float, which: Indices, step: Floats
    ) -> tuple[Floats, Floats]:
        """Slopes and curvatures, from a step each way, or from two on one side at a wall."""
        variables, lower, upper = self.free[which], self.lower[which], self.upper[which]
        at = x[variables]
        with np.errstate(over="ignore"):
            step = np.minimum(step, np.maximum(upper / 2 - at / 2, at / 2 - lower / 2))
            up = np.where(at + step <= upper, at + step, at - 2 * step)
            down = np.where(at - step >= lower, at - step, at + 2 * step)
        moved = np.clip([up, down], lower, upper)
        ends = along_each(self.gate, x, np.tile(variables, 2), moved.ravel()).reshape(2, -1)
        with np.errstate(all="ignore"):
            a, b = moved - at
            left, right = (ends - value) / [a, b]
            bend = 2 * (left - right) / (a - b)
            whole = np.isfinite(bend)
            slope = np.where(whole, left - bend * a / 2, np.where(np.isfinite(left), left, right))
        return slope, np.where(whole, bend, 0.0)

    def _reach(self, at: Floats) -> Floats:
        reach: Floats = np.maximum(self.unit, np.abs(at - self.origin))
        return reach

    def _least_step(self, at: Floats) -> Floats:
        step: Floats = 4 * np.spacing(np.abs(at))
        return step

    def _inside(self, at: Floats) -> Floats:
        inside: Floats = np.minimum(np.maximum(at, self.lower), self.upper)
        return inside

    def _inwards(self, at: Floats, step: Floats, signs: Floats | float = 1.0) -> Floats:
        """These signs, or those that lead away from a wall that is within a step."""
        above, below = self.upper / 2 - at / 2, at / 2 - self.lower / 2
        near = np.minimum(above, below) < step / 2
        return np.where(near, np.where(above >= below, 1.0, -1.0), signs)

    def _whole(self, free: Floats) -> Floats:
        whole = np.zeros(self.gate.dim)
        whole[self.free] = free
        return whole

    def _values(self, x: Floats, free: Floats) -> Floats:
        points = x[None].repeat(len(free), axis=0)
        points[:, self.free] = free
        return score_all(self.gate, points)


def along_each(gate: Gate, x: Floats, variables: Indices, moved: Floats) -> Floats:
    """The value of x with each of these variables moved in turn."""
    values, batch = np.empty(len(variables)), max(1, NUMBERS_AT_ONCE // len(x))
    for first in range(0, len(variables), batch):
        part = slice(first, first + batch)
        points = x[None].repeat(len(variables[part]), axis=0)
        points[np.arange(len(points)), variables[part]] = moved[part]
        values[part] = score_all(gate, points)
    return values


def score_all(gate: Gate, points: Floats) -> Floats:
    """Their values, unless the budget ends first."""
    before = gate.nfev
    values = gate.score(points)
    if gate.nfev - before < len(points):
        raise Stop
    return values
