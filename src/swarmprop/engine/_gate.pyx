"""The objective's per-batch work: the budget, the units, the bounds and the best point."""

from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy

from time import perf_counter

import numpy as np

from swarmprop.checks import as_floats, as_number
from swarmprop.primitives import clamp, inside

include "simd/arrays.pxi"

cdef enum:
    MAX_IDLE = 1000  # iterations in a row that evaluate nothing, before a stage is ended
    FIRST_FREE = 20000  # points that may be refused, since they cost no evaluation
    FREE_SHARE = 50  # and as many more for each that is made
    LOGGED = 4  # numbers in an iteration's line of the history


class Stop(BaseException):
    """Unwinds a stage that has reached a limit. An optimizer must let it pass."""


class Diverged(ArithmeticError):
    """Ends a stage whose numbers overflowed. The run goes on from the best point so far."""


cdef inline double number(object value) except? -1:
    return value if isinstance(value, float) else as_number(value)


cdef class Gate:
    """One stage's counts and limits. Whatever it counts, the stages around it count too.

    `evaluate` takes points in the stage's units. All else here is in the problem's own.
    """

    cdef readonly object problem
    cdef readonly Gate parent
    cdef readonly Py_ssize_t dim, nfev, nit
    cdef readonly Py_ssize_t pending  # evaluations since the last iteration ended
    cdef public double max_evals, max_iter, max_time, target
    cdef readonly double patience
    cdef readonly double started, best_fun
    cdef readonly double first_fun  # the first finite value that it had as its best
    cdef readonly object best  # the best point so far, which is read-only; or None
    cdef object lower, upper
    cdef cnp.ndarray origin, scale  # a stage's point u is origin + scale u; or both are None
    cdef public Py_ssize_t label  # stands for this stage in the history
    cdef Py_ssize_t stale, idle, screened
    cdef bint improved
    cdef public str halt  # a reason to stop that came from outside
    cdef public object observer  # the outermost gate's is called after each iteration
    cdef public object on_alarm  # and this before it, once there have been `alarm` evaluations
    cdef public double alarm
    cdef public list marks  # the iterations, last first, whose best points it keeps
    cdef readonly list snapshots
    cdef cnp.ndarray log
    cdef bint rounds  # whether the problem has discrete variables
    cdef bint screens  # whether it has constraints that are tested before its function
    cdef public object memory  # the outermost gate's has the values at such a problem's points

    def __cinit__(self):
        self.best_fun, self.log, self.snapshots = INFINITY, new_matrix(32, LOGGED), []
        self.alarm = INFINITY

    def __init__(
        self, problem, Gate parent, origin, scale,
        double max_evals, double max_iter, double max_time, double target, double patience,
    ):
        if self.problem is not None:
            raise RuntimeError("a gate cannot be used again")
        self.problem, self.parent, self.dim = problem, parent, problem.dim
        self.lower, self.upper = problem.lower, problem.upper
        self.rounds, self.screens = problem.discrete is not None, problem.screens
        if scale is not None:
            self.origin = vector(origin, "origin", self.dim)
            self.scale = vector(scale, "scale", self.dim)
        self.max_evals, self.max_iter, self.max_time = max_evals, max_iter, max_time
        self.target, self.patience = target, patience
        self.started = perf_counter()

    @property
    def elapsed(self):
        return perf_counter() - self.started

    @property
    def progress(self):
        """From 0 to 1 through the stage, by whichever limit is nearest."""
        cdef double spent = self.nfev / max(1, self.nfev + self.evals_left())
        spent = max(spent, self.nit / max(1, self.nit + self.iterations_left()))
        if 0 < self.max_time < INFINITY:
            spent = max(spent, <double>self.elapsed / self.max_time)
        return min(1.0, spent)

    cpdef double evals_left(self) noexcept:
        """Stages that run side by side spend one budget, so every gate around has a say."""
        cdef double left = max(0.0, self.max_evals - self.nfev)
        return left if self.parent is None else min(left, self.parent.evals_left())

    cpdef double iterations_left(self) noexcept:
        cdef double left = self.max_iter - self.nit
        return left if self.parent is None else min(left, self.parent.iterations_left())

    cdef bint out_of_time(self) except -1:
        if self.max_time == INFINITY:
            return False
        if self.elapsed >= self.max_time:
            return True
        return self.parent is not None and self.parent.out_of_time()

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
        if self.evals_left() <= 0:
            return "max_evals"
        if self.iterations_left() <= 0:
            return "max_iter"
        if (self.nfev or self.screened) and self.out_of_time():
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
        whole.add_to_history(self.label)
        if whole.nfev >= whole.alarm:
            whole.on_alarm(self)
            whole.amend_history()
        if whole.observer is not None:
            whole.observer(whole, self)

    cdef int add_to_history(self, Py_ssize_t label) except -1:
        if self.nit > cnp.PyArray_DIM(self.log, 0):
            self.log = np.concatenate([self.log, self.log])
        data(self.log)[LOGGED * self.nit - 1] = label
        self.amend_history()
        if self.marks and self.marks[len(self.marks) - 1] == self.nit:
            self.snapshots.append((self.marks.pop(), self.best))
        return 0

    cpdef amend_history(self):
        """Count the evaluations since the last iteration as a part of it."""
        cdef double* entry = data(self.log) + LOGGED * max(0, self.nit - 1)
        entry[0], entry[1], entry[2] = self.best_fun, self.nfev, self.elapsed
        self.pending = 0

    def history(self):
        """The outermost gate's best value, evaluations, seconds and label, at each iteration."""
        return self.log[: self.nit].T.copy()

    def inherit(self, x, double fun):
        """Start from a point that an earlier stage evaluated."""
        x = vector(x, "x", self.dim)
        self.best, self.best_fun, self.first_fun = self.keep(data(x)), fun, fun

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
        x = self.problem.legal(x) if self.rounds else x
        x = self.problem.repair(x) if self.screens else x
        return matrix(x, "x", -1, self.dim) if self.rounds or self.screens else x

    def count(self, x, value):
        """Count one evaluation of an admitted point, and return its value as it ranks."""
        cdef double fun = number(value)
        x = vector(x, "x", self.dim)
        self.count_rows(data(x), &fun, 1, 1)
        return fun

    def recall(self, x, values):
        """Take note of admitted points whose values are known, and cost nothing."""
        x = matrix(x, "x", -1, self.dim)
        values = vector(values, "values", len(x)).copy()
        if len(x):
            self.count_rows(data(x), data(values), len(x), 0)

    cdef int count_rows(
        self, const double* x, double* fun, Py_ssize_t rows, Py_ssize_t paid
    ) except -1:
        cdef Py_ssize_t r, best = 0
        cdef Gate gate = self
        for r in range(rows):
            if not isfinite(fun[r]):
                fun[r] = INFINITY
            if fun[r] < fun[best]:
                best = r
        point = None
        while gate is not None:
            gate.nfev += paid
            gate.pending += paid
            if fun[best] < gate.best_fun or gate.best is None:
                if point is None:
                    point = self.keep(x + best * self.dim)
                if gate.best_fun == INFINITY:
                    gate.first_fun = fun[best]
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
        return self.score(self.to_problem(x), cutoff)

    cpdef to_problem(self, x):
        """The (points, dim) array x, from the stage's units to the problem's."""
        if self.scale is None:
            return x
        x = matrix(x if cnp.PyArray_CheckExact(x) else as_floats("x", x), "x", -1, self.dim)
        cdef Py_ssize_t r, i, n = self.dim
        out = new_matrix(len(x), n)
        cdef const double* given = data(x)
        cdef double* moved = data(out)
        for r in range(len(x)):
            for i in range(n):
                moved[r * n + i] = data(self.origin)[i] + data(self.scale)[i] * given[r * n + i]
        return out

    cpdef score(self, x, cutoff=None):
        """`evaluate`, for (points, dim) in the problem's units."""
        x = self.admit(x)
        if not self.screens:
            return self.look_up(x, cutoff)
        values = self.screen(x)
        passed = np.isnan(values)
        if passed.all():
            return self.look_up(x, None)
        self.recall(x[~passed], values[~passed])
        values[passed] = self.look_up(x[passed], None)
        return values

    cpdef screen(self, x, bint kept_only=False):
        """As the problem's. Refusals are free, so they have a limit of their own."""
        cdef Gate gate = self, whole = self
        while gate is not None:
            gate.screened += len(x)
            whole, gate = gate, gate.parent
        if whole.screened > FIRST_FREE + FREE_SHARE * whole.nfev and whole.halt is None:
            whole.halt = "refused"
        return self.problem.screen(x, kept_only)

    cdef look_up(self, x, cutoff):
        cdef Gate whole = self
        while self.rounds and whole.parent is not None:
            whole = whole.parent
        if whole.memory is None:
            return self.pay(x, cutoff)
        values = whole.memory.score(self, x)
        if whole.halt is None and whole.memory.is_exhausted(whole.evals_left()):
            whole.halt = "exhausted"
        return values

    cpdef pay(self, x, cutoff=None):
        """`score` of admitted points, whether or not their values are known."""
        x = matrix(x, "x", -1, self.dim)
        cdef Py_ssize_t r, points = len(x)
        cdef Py_ssize_t rows = <Py_ssize_t>min(points, self.evals_left())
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
            self.count_rows(data(x), data(out), rows, rows)
            return out
        for r in range(rows):  # counted as they arrive, so that Ctrl-C loses none
            data(out)[r] = number(next(values))
            self.count_rows(data(x) + r * self.dim, data(out) + r, 1, 1)
            if self.out_of_time() and self.problem.lazy:
                break
        return out
