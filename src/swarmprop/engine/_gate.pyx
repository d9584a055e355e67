"""The objective's per-batch work: the budget, the bounds, the ranking and the best point."""

from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy

from time import perf_counter

import numpy as np

from swarmprop.checks import as_floats, as_number
from swarmprop.primitives import clamp, inside

include "arrays.pxi"

cdef enum:
    MAX_IDLE = 1000  # iterations in a row that evaluate nothing, before a stage is ended


class Stop(BaseException):
    """Unwinds a stage that has reached a limit. An optimizer must let it pass."""


class Diverged(ArithmeticError):
    """Ends a stage whose numbers overflowed. The run goes on from the best point so far."""


cdef inline double number(object value) except? -1:
    return value if isinstance(value, float) else as_number(value)


cdef class Gate:
    """One stage's counts and limits. Whatever it counts, the stages around it count too."""

    cdef readonly object problem
    cdef readonly Gate parent
    cdef readonly Py_ssize_t dim, nfev, nit
    cdef readonly Py_ssize_t pending  # evaluations since the last iteration ended
    cdef readonly double max_evals, max_iter, max_time, target, patience
    cdef readonly double started, best_fun
    cdef readonly object lower, upper
    cdef object best
    cdef Py_ssize_t stale, idle
    cdef bint improved
    cdef public str halt  # a reason to stop that came from outside
    cdef public object observer  # the outermost gate's is called after each iteration
    cdef public list marks  # the iterations, last first, whose best points it keeps
    cdef readonly list snapshots
    cdef cnp.ndarray log

    def __cinit__(self):
        self.best_fun, self.log, self.snapshots = INFINITY, new_matrix(32, 3), []

    def __init__(
        self, problem, Gate parent,
        double max_evals, double max_iter, double max_time, double target, double patience,
    ):
        """The first three limits must already be within what the parent has left."""
        if self.problem is not None:
            raise RuntimeError("a gate cannot be used again")
        self.problem, self.parent, self.dim = problem, parent, problem.dim
        self.lower, self.upper = problem.lower, problem.upper
        self.max_evals, self.max_iter, self.max_time = max_evals, max_iter, max_time
        self.target, self.patience = target, patience
        self.started = perf_counter()

    @property
    def best_x(self):
        """The best point so far, or None before the first. It is read-only."""
        return self.best

    @property
    def elapsed(self):
        return perf_counter() - self.started

    @property
    def progress(self):
        """From 0 to 1 through the stage, by whichever limit is nearest."""
        cdef double spent = self.nfev / max(1, self.max_evals)
        spent = max(spent, self.nit / max(1, self.max_iter))
        if 0 < self.max_time < INFINITY:
            spent = max(spent, <double>self.elapsed / self.max_time)
        return min(1.0, spent)

    cdef bint out_of_time(self) except -1:
        return self.max_time < INFINITY and self.elapsed >= self.max_time

    cpdef str stop_reason(self):
        """Why this stage must end now, or None."""
        cdef Gate gate = self
        while gate is not None:
            if gate.halt is not None:
                return gate.halt
            if gate.best_fun <= gate.target:
                return "target"
            if gate.stale >= gate.patience:
                return "patience"
            gate = gate.parent
        if self.nfev >= self.max_evals:
            return "max_evals"
        if self.nit >= self.max_iter:
            return "max_iter"
        if self.nfev and self.out_of_time():
            return "max_time"
        return "stalled" if self.idle >= MAX_IDLE else None

    cpdef check(self):
        if self.stop_reason() is not None:
            raise Stop

    def end_iteration(self):
        """Count an iteration, add it to the run's history, and tell the observer."""
        cdef Gate gate = self, whole = self
        self.idle = 0 if self.pending else self.idle + 1
        while gate is not None:
            gate.nit += 1
            # Patience starts with the first finite value.
            gate.stale = 0 if gate.improved or gate.best_fun == INFINITY else gate.stale + 1
            gate.improved, gate.pending = False, 0
            whole, gate = gate, gate.parent
        whole.add_to_history()
        if whole.observer is not None:
            whole.observer(whole, self)

    cdef int add_to_history(self) except -1:
        if self.nit > cnp.PyArray_DIM(self.log, 0):
            self.log = np.concatenate([self.log, self.log])
        cdef double* entry = data(self.log) + 3 * (self.nit - 1)
        entry[0], entry[1], entry[2] = self.best_fun, self.nfev, self.elapsed
        if self.marks and self.marks[len(self.marks) - 1] == self.nit:
            self.snapshots.append((self.marks.pop(), self.best))
        return 0

    def history(self):
        """The outermost gate's best value, evaluations and seconds, after each iteration."""
        return self.log[: self.nit].T.copy()

    def inherit(self, x, double fun):
        """Start from a point that an earlier stage evaluated."""
        x = vector(x, "x", self.dim)
        self.best, self.best_fun = self.keep(data(x)), fun

    cdef object keep(self, const double* x):
        point = new_vector(self.dim)
        memcpy(data(point), x, self.dim * sizeof(double))
        cnp.PyArray_CLEARFLAGS(point, cnp.NPY_ARRAY_WRITEABLE)
        return point

    cpdef admit(self, x):
        """The (points, dim) array x as it may be evaluated. Raises `Stop` if nothing may be."""
        self.check()
        x = matrix(x if cnp.PyArray_CheckExact(x) else as_floats("x", x), "x", -1, self.dim)
        if not inside(x, self.lower, self.upper):
            x = clamp(x.copy(), self.lower, self.upper)
            if not inside(x, self.lower, self.upper):
                raise Diverged("a point was not finite")
        return x

    def count(self, x, value):
        """Count one evaluation of an admitted point, and return its value as it ranks."""
        cdef double fun = number(value)
        x = vector(x, "x", self.dim)
        self.count_rows(data(x), &fun, 1)
        return fun

    cdef int count_rows(self, const double* x, double* fun, Py_ssize_t rows) except -1:
        cdef Py_ssize_t r, best = 0
        cdef Gate gate = self
        for r in range(rows):
            if not isfinite(fun[r]):
                fun[r] = INFINITY
            if fun[r] < fun[best]:
                best = r
        point = None
        while gate is not None:
            gate.nfev += rows
            gate.pending += rows
            if fun[best] < gate.best_fun or gate.best is None:
                if point is None:
                    point = self.keep(x + best * self.dim)
                gate.best, gate.best_fun, gate.improved = point, fun[best], True
            gate = gate.parent
        return 0

    cdef object safe_cutoff(self, cutoff, Py_ssize_t points, Py_ssize_t rows):
        """Raise each cutoff to the best so far, so that no new best is ever cut short."""
        cdef double floor = self.best_fun
        cdef Gate gate = self.parent
        cdef Py_ssize_t r
        while gate is not None:
            floor, gate = max(floor, gate.best_fun), gate.parent
        cutoff = contiguous(cutoff)
        cdef Py_ssize_t step = cnp.PyArray_NDIM(cutoff) > 0
        if step:
            shaped(cutoff, "cutoff", 1, -1, points)
        safe = new_vector(rows)
        for r in range(rows):
            data(safe)[r] = floor if floor > data(cutoff)[r * step] else data(cutoff)[r * step]
        return safe

    def evaluate(self, x, cutoff=None):
        """The value of each row of the (points, dim) array x; or of x, if it is one point.

        Points are clipped to the bounds. Infinity stands for every non-finite value, and for
        the points past the end of the budget. It may also stand for a value that is above
        both its `cutoff` and the best so far, if finding that out early saves time.
        """
        if (cnp.PyArray_NDIM(x) if cnp.PyArray_Check(x) else np.ndim(x)) == 1:
            return float(self.evaluate(np.atleast_2d(x), cutoff)[0])
        x = self.admit(x)
        cdef Py_ssize_t r, points = len(x)
        cdef Py_ssize_t rows = <Py_ssize_t>min(points, self.max_evals - self.nfev)
        out = new_vector(points)
        for r in range(points):
            data(out)[r] = INFINITY
        if not rows:
            return out
        if cutoff is not None:
            cutoff = self.safe_cutoff(cutoff, points, rows)
        values = self.problem.score(x if rows == points else x[:rows], cutoff)
        if cnp.PyArray_Check(values):
            values = vector(values, "the problem's values", rows)
            memcpy(data(out), data(values), rows * sizeof(double))
            self.count_rows(data(x), data(out), rows)
            return out
        for r in range(rows):  # counted as they arrive, so that Ctrl-C loses none
            data(out)[r] = number(next(values))
            self.count_rows(data(x) + r * self.dim, data(out) + r, 1)
            if self.out_of_time() and self.problem.lazy:
                break
        return out
