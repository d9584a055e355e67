"""One generation of L-SHADE: its trial points, and what it learns from them."""

from libc.math cimport INFINITY, M_PI, atan, cos, fabs, log, sqrt, tan
from libc.string cimport memmove

import numpy as np

include "simd/arrays.pxi"
include "simd/random.pxi"

cdef double SPREAD = 0.1  # of the rates about their remembered means


cdef inline Py_ssize_t below(Py_ssize_t limit, uint64_t* state) noexcept nogil:
    return <Py_ssize_t>(draw(state) * limit)


cdef class Shade:
    cdef cnp.ndarray lower, upper, archive
    cdef readonly cnp.ndarray means  # a remembered (scale, crossover) per row
    cdef readonly cnp.ndarray rates  # the (scale, crossover) of each of the last trials
    cdef readonly Py_ssize_t archived
    cdef Py_ssize_t dim, room, lessons
    cdef double greed, whole
    cdef uint64_t state

    def __cinit__(self, lower, upper, Py_ssize_t memory, Py_ssize_t room, greed, whole):
        self.dim = len(lower)
        self.lower, self.upper = vector(lower, "lower", self.dim), vector(upper, "upper", self.dim)
        self.means, self.rates = np.full((max(1, memory), 2), 0.5), new_matrix(0, 2)
        self.archive = new_matrix(room, self.dim)
        self.greed, self.whole = greed, whole

    def propose(self, x, Py_ssize_t room, rng):
        """A trial for each row of x, which is sorted best first. `room` limits the archive."""
        x = matrix(x, "x", -1, self.dim)
        cdef Py_ssize_t p, size = len(x)
        if size < 4:
            raise ValueError(f"differential evolution needs 4 members, got {size}")
        self.state = seed_from(rng)
        self.room = max(0, min(room, len(self.archive)))
        self.archived = min(self.archived, self.room)  # its order is random
        trial, self.rates = new_matrix(size, self.dim), new_matrix(size, 2)
        for p in range(size):
            self.draw_rates(data(self.rates) + 2 * p)
            self.mutate(data(x), size, p, data(trial) + p * self.dim)
        return trial

    cdef void draw_rates(self, double* rates) noexcept:
        cdef uint64_t* state = &self.state
        cdef const double* mean = data(self.means) + 2 * below(self.means.shape[0], state)
        # A Cauchy number, drawn again until it is positive, has this inverse distribution.
        cdef double least = -atan(mean[0] / SPREAD)
        rates[0] = min(1.0, mean[0] + SPREAD * tan(least + (M_PI / 2 - least) * draw(state)))
        if draw(state) < self.whole:
            rates[1] = 1
            return
        cdef double length = sqrt(-2 * log(1 - draw(state)))
        rates[1] = min(1.0, max(0.0, mean[1] + SPREAD * length * cos(2 * M_PI * draw(state))))

    cdef void mutate(self, const double* x, Py_ssize_t size, Py_ssize_t p, double* out) noexcept:
        """Current-to-p-best/1, with binomial crossover."""
        cdef uint64_t state = self.state
        cdef Py_ssize_t i, n = self.dim, elite = max(2, <Py_ssize_t>(self.greed * size + 0.5))
        cdef Py_ssize_t a = below(size - 1, &state), b = below(size + self.archived - 2, &state)
        a += a >= p
        b += b >= min(a, p)
        b += b >= max(a, p)
        cdef const double* own = x + p * n
        cdef const double* leader = x + below(min(elite, size), &state) * n
        cdef const double* one = x + a * n
        cdef const double* other = x + b * n if b < size else data(self.archive) + (b - size) * n
        cdef const double* low = data(self.lower)
        cdef const double* high = data(self.upper)
        cdef double mutant, scale = data(self.rates)[2 * p], rate = data(self.rates)[2 * p + 1]
        cdef Py_ssize_t certain = below(n, &state)
        cdef double[2] choice
        for i in range(n):
            mutant = own[i] + scale * ((leader[i] - own[i]) + (one[i] - other[i]))
            if mutant < low[i] or mutant > high[i]:  # halfway to the wall that it would cross
                mutant = own[i] / 2 + (low[i] if mutant < low[i] else high[i]) / 2
            choice[0], choice[1] = own[i], mutant  # a branch here would be unpredictable
            out[i] = choice[(draw(&state) < rate) | (i == certain)]
        self.state = state

    def select(self, x, fun, trial, trial_fun):
        """Replace, in place, each member whose trial is no worse. Ties drift across plateaus."""
        cdef Py_ssize_t p, n = self.dim, size = len(self.rates)
        cdef double* members = data(shaped(writable(x, "x"), "x", 2, size, n))
        cdef double* values = data(shaped(writable(fun, "fun"), "fun", 1, -1, size))
        trial, trial_fun = matrix(trial, "trial", size, n), vector(trial_fun, "trial_fun", size)
        cdef const double* tried = data(trial_fun)
        self.learn(values, tried, size)
        for p in range(size):
            if tried[p] < values[p] and self.room:
                self.remember(members + p * n)
            if tried[p] <= values[p]:
                memmove(members + p * n, data(trial) + p * n, n * sizeof(double))
                values[p] = tried[p]

    cdef void remember(self, const double* member) noexcept:
        """Put it at a random place in the archive, whose holder moves to any free end."""
        cdef size_t length = self.dim * sizeof(double)
        cdef bint grows = self.archived < self.room
        cdef Py_ssize_t row = below(self.archived + grows, &self.state)
        cdef double* place = data(self.archive) + row * self.dim
        if grows:
            memmove(data(self.archive) + self.archived * self.dim, place, length)
            self.archived += 1
        memmove(place, member, length)

    cdef void learn(self, const double* old, const double* new, Py_ssize_t size) noexcept:
        """Remember the Lehmer means of the rates that succeeded, weighted by their gains."""
        cdef double* mean = data(self.means) + 2 * (self.lessons % self.means.shape[0])
        cdef double gain, rate, squares, total, top = 0
        cdef Py_ssize_t p, k
        for p in range(size):
            if new[p] < old[p]:
                top = max(top, old[p] / 2 - new[p] / 2)
        if not 0 < top < INFINITY:
            return
        for k in range(2):
            squares = total = 0
            for p in range(size):
                if new[p] < old[p]:
                    gain, rate = (old[p] / 2 - new[p] / 2) / top, data(self.rates)[2 * p + k]
                    squares += gain * rate * rate
                    total += gain * rate
            mean[k] = squares / total if total > 0 else 0
        self.lessons += 1


def has_collapsed(x, fun, double tolerance, close):
    """Whether sorted values agree to a share, or all points lie `close` to the first."""
    fun, close = vector(fun, "fun", -1), vector(close, "close", -1)
    cdef Py_ssize_t p, i, size = len(fun), n = len(close)
    x = matrix(x, "x", size, n)
    if not size or not data(fun)[size - 1] < INFINITY:
        return False
    if data(fun)[size - 1] - data(fun)[0] <= tolerance * fabs(data(fun)[0]):
        return True
    for p in range(size):
        for i in range(n):
            if fabs(data(x)[p * n + i] - data(x)[i]) > data(close)[i]:
                return False
    return True
