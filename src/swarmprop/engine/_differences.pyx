"""Finite differences whose steps follow the function's resolution.

Forward differences serve for as long as one more evaluation bears them out. Then the resolution
is measured, after More and Wild (2011), and central differences take each variable's step from its
curvature, after Gill, Murray, Saunders and Wright (1983). All is in the problem's units.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, cbrt, cos, fabs, isfinite, nextafter, sqrt

import numpy as np

from swarmprop.engine._gate import Stop
from swarmprop.problems.units import origin_and_scale

include "simd/arrays.pxi"

cdef enum:
    NUMBERS_AT_ONCE = 1 << 20
    ROUNDS = 12  # in which a step may change

cdef double FORWARD_STEP = sqrt(DBL_EPSILON)
cdef double CLEAR = 30  # a difference means something if it is this many times its error
cdef double STALE = 100  # an error is measured again when the gradient has shrunk by this factor
cdef double STRIDE = 100  # the most that a step changes by in a round
OFFSETS = np.sqrt([0, 1, 3, 7, 17, 29, 47])  # uneven, so that rounding falls unevenly on them
UNEXPLAINED = np.linalg.svd(np.vander(OFFSETS, 3))[0][1:, 3:].T  # what a parabola leaves of rises


cdef inline double ulp(double x) noexcept:
    return nextafter(fabs(x), INFINITY) - fabs(x)


cdef class Differences:
    """The gradients along one path, which stay inside the bounds and the budget."""

    cdef object gate
    cdef Py_ssize_t dim
    cdef cnp.ndarray free, lower, upper, origin, unit
    cdef readonly cnp.ndarray steps  # of central differences, once they have taken over
    cdef readonly double resolution  # the scatter of values about a smooth function
    cdef double finest  # the least share of a variable's reach that it is measured over
    cdef double recheck  # at this size of gradient, or below

    def __cinit__(self, gate):
        problem, self.gate, self.dim = gate.problem, gate, gate.dim
        self.lower = vector(problem.lower, "lower", self.dim)
        self.upper = vector(problem.upper, "upper", self.dim)
        origin, unit = origin_and_scale(problem.init)
        self.origin, self.unit = vector(origin, "origin", self.dim), vector(unit, "unit", self.dim)
        smooth = True if problem.discrete is None else ~problem.discrete
        self.free = np.flatnonzero((self.lower < self.upper) & smooth)
        self.finest, self.recheck = 1e-12, INFINITY

    cdef inline double reach(self, Py_ssize_t i, double at) noexcept:
        return max(data(self.unit)[i], fabs(at - data(self.origin)[i]))

    cdef inline double inside(self, Py_ssize_t i, double at) noexcept:
        return min(max(at, data(self.lower)[i]), data(self.upper)[i])

    cdef inline double inwards(self, Py_ssize_t i, double at, double step) noexcept:
        """This step, or one as long that leads away from a wall that is within it."""
        cdef double above = data(self.upper)[i] / 2 - at / 2
        cdef double below = at / 2 - data(self.lower)[i] / 2
        if min(above, below) >= fabs(step) / 2:
            return step
        return fabs(step) if above >= below else -fabs(step)

    def gradient(self, x, double value):
        if value == INFINITY:
            return np.full(self.dim, np.nan)
        if not len(self.free):
            return np.zeros(self.dim)
        slopes = self.forward(vector(x, "x", self.dim), value) if self.steps is None else None
        return self.central(x, value)[0] if slopes is None else slopes

    cdef forward(self, cnp.ndarray x, double value):
        """None if they cannot be trusted."""
        cdef Py_ssize_t i, k, n = len(self.free)
        cdef const Py_ssize_t* free = <Py_ssize_t*>cnp.PyArray_DATA(self.free)
        cdef double at, step, rise, predicted = 0, largest = 0, signal = 0
        moved, slopes, back = new_vector(n), np.zeros(self.dim), x.reshape(1, self.dim).copy()
        for k in range(n):
            i, at = free[k], data(x)[free[k]]
            step = max(FORWARD_STEP * self.reach(i, at), 4 * ulp(at))
            data(moved)[k] = self.inside(i, at + self.inwards(i, at, step))
        cdef cnp.ndarray ends = along_each(self.gate, x, self.free, moved)
        for k in range(n):
            i, at = free[k], data(x)[free[k]]
            step, rise = data(moved)[k] - at, data(ends)[k] - value
            data(slopes)[i] = rise / step
            if not rise or not isfinite(rise / step):
                return None
            largest = max(largest, fabs(rise))
            if at > data(self.lower)[i] if rise / step > 0 else at < data(self.upper)[i]:
                signal = max(signal, fabs(rise))
            data(back)[i] = at - step if self.inside(i, at - step) == at - step else at + step / 2
            predicted += rise / step * (data(back)[i] - at)
        signal = signal or largest
        if signal > self.recheck:
            return slopes
        # One step back in all variables at once shows both rounding and curvature.
        cdef double end = score_all(self.gate, back)[0]
        cdef double error = fabs(end - value - predicted) / n + ulp(value)
        self.recheck = max(CLEAR * error, signal / STALE)
        return slopes if signal > CLEAR * error else None

    def central(self, x, double value):
        """Each variable's slope and curvature."""
        x = vector(x, "x", self.dim)
        if self.steps is None or self.recheck == INFINITY:
            self.measure_resolution(x, value)
            self.recheck = 0
        cdef double noise = max(self.resolution, ulp(value))
        cdef double margin = max(CLEAR, cbrt(fabs(value) / noise))  # of a bend over the noise
        cdef double at, step, first, second, factor, most, size = 0
        cdef double* steps = data(self.steps)
        cdef Py_ssize_t i
        slopes, bends, unsettled = np.zeros(self.dim), np.zeros(self.dim), self.free.tolist()
        for _ in range(ROUNDS):
            for i in unsettled:
                steps[i] = max(steps[i], 4 * ulp(data(x)[i]))
            self.fit_parabolas(x, value, unsettled, self.steps, slopes, bends)
            tried, unsettled = unsettled, []
            for i in tried:
                at, step = data(x)[i], steps[i]
                first = fabs(data(slopes)[i]) * step / noise
                second = fabs(data(bends)[i]) * step * step / noise
                factor = min(sqrt(margin / second), margin * margin / first)
                factor = factor if isfinite(first) else 0
                factor, most = min(max(factor, 1 / STRIDE), STRIDE), self.reach(i, at)
                # A start near zero says little about how far an open variable must go to matter.
                if not (isfinite(data(self.lower)[i]) and isfinite(data(self.upper)[i])):
                    most = max(most, 1.0)
                steps[i] = min(max(step * factor, 4 * ulp(at)), most)
                if steps[i] != step and (first + second < CLEAR / 3 or factor == 1 / STRIDE):
                    unsettled.append(i)
            if not unsettled:
                break
        for i in range(self.dim):
            size = max(size, fabs(data(slopes)[i] * data(self.unit)[i]))
        self.recheck = INFINITY if size < self.recheck else self.recheck or size / STALE
        return slopes, bends

    def parabolas(self, x, double value, double share):
        """Each variable's slope and curvature, over this share of its reach."""
        x = vector(x, "x", self.dim)
        steps, slopes, bends = new_vector(self.dim), np.zeros(self.dim), np.zeros(self.dim)
        cdef Py_ssize_t i
        for i in range(self.dim):
            data(steps)[i] = max(share * self.reach(i, data(x)[i]), 4 * ulp(data(x)[i]))
        self.fit_parabolas(x, value, self.free.tolist(), steps, slopes, bends)
        return slopes, bends

    cdef fit_parabolas(
        self, cnp.ndarray x, double value, list which, cnp.ndarray steps, cnp.ndarray slopes,
        cnp.ndarray bends,
    ):
        """From a step each way, or from two on one side at a wall."""
        cdef Py_ssize_t i, k, n = len(which)
        cdef double at, step, lower, upper, a, b, left, right, bend
        moved = new_vector(2 * n)
        for k, i in enumerate(which):
            at, lower, upper = data(x)[i], data(self.lower)[i], data(self.upper)[i]
            step = min(data(steps)[i], max(upper / 2 - at / 2, at / 2 - lower / 2))
            data(moved)[k] = self.inside(i, at + step if at + step <= upper else at - 2 * step)
            data(moved)[n + k] = self.inside(i, at - step if at - step >= lower else at + 2 * step)
        cdef cnp.ndarray ends = along_each(self.gate, x, which + which, moved)
        for k, i in enumerate(which):
            a, b = data(moved)[k] - data(x)[i], data(moved)[n + k] - data(x)[i]
            left, right = (data(ends)[k] - value) / a, (data(ends)[n + k] - value) / b
            bend = 2 * (left - right) / (a - b)
            if isfinite(bend):
                data(slopes)[i], data(bends)[i] = left - bend * a / 2, bend
            else:
                data(slopes)[i], data(bends)[i] = left if isfinite(left) else right, 0

    cdef measure_resolution(self, cnp.ndarray x, double value):
        """From the closest points whose values differ, which also give the first steps."""
        cdef double at, reach, uneven, ripple, far, trend, spacing = self.finest
        cdef Py_ssize_t i, k
        line = np.zeros(self.dim)
        for k, i in enumerate(self.free.tolist()):
            at, uneven = data(x)[i], cos(2.4 * k)  # so that no simple function is level along it
            reach = self.reach(i, at)
            data(line)[i] = self.inwards(i, at, reach if uneven > 0 else -reach) / 2
            data(line)[i] *= 1 + fabs(uneven)
            spacing = max(spacing, CLEAR * 4 * ulp(at) / reach)
        while spacing * CLEAR < 1 and self.along(x, line, OFFSETS[1:2] * spacing)[0] == value:
            spacing *= CLEAR
        self.resolution = self.scatter(x, value, line, spacing)[0]
        if self.steps is not None:
            return
        if spacing < FORWARD_STEP:
            # A ripple is smooth from very close. Unlike a real feature, it is no larger from far.
            ripple = self.scatter(x, value, line, FORWARD_STEP)[0]
            if ripple > STRIDE * self.resolution:
                far, trend = self.scatter(x, value, line, 10 * CLEAR * FORWARD_STEP)
                if far < CLEAR * ripple < trend:
                    self.resolution, self.finest = ripple, FORWARD_STEP
        self.steps, spacing = np.zeros(self.dim), max(FORWARD_STEP, OFFSETS.max() * spacing)
        for i in self.free.tolist():
            data(self.steps)[i] = spacing * self.reach(i, data(x)[i])

    cdef tuple scatter(self, x, double value, line, double spacing):
        """How far the values along a line lie from a parabola, and how far they range."""
        values = self.along(x, line, OFFSETS[1:] * spacing)
        with np.errstate(all="ignore"):
            scatter = np.abs((UNEXPLAINED * (values - value)).sum(axis=1)).sum() / len(UNEXPLAINED)
            return (scatter, values.max() - values.min()) if scatter < INFINITY else (0, 0)

    cdef along(self, x, line, lengths):
        with np.errstate(over="ignore"):
            points = x + lengths[:, None] * line
        return score_all(self.gate, points)


cpdef cnp.ndarray along_each(gate, x, variables, moved):
    """The value of x with each of these variables moved in turn."""
    cdef Py_ssize_t i, k, first, count, n = gate.dim, total = len(variables)
    cdef Py_ssize_t batch = max(1, NUMBERS_AT_ONCE // n)
    x, moved, parts = vector(x, "x", n), vector(moved, "moved", total), []
    for first in range(0, total, batch):
        count = min(batch, total - first)
        points = x.reshape(1, n).repeat(count, 0)
        for k in range(count):
            i = variables[first + k]
            if not 0 <= i < n:
                raise ValueError(f"variables must be in [0, {n}), got {i}")
            data(points)[k * n + i] = data(moved)[first + k]
        parts.append(score_all(gate, points))
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])


cpdef cnp.ndarray score_all(gate, points):
    """Their values, unless the budget ends first."""
    before = gate.nfev
    values = gate.score(points)
    if gate.nfev - before < len(points) and gate.stop_reason() is not None:
        raise Stop
    return values
