"""Where to look next along a line, for ``bfgs`` and ``coordinate``."""

from libc.math cimport INFINITY, copysign, fabs, isfinite, nextafter, sqrt

include "simd/arrays.pxi"

cdef enum:
    TRIALS = 20

cdef double NEAR = 0.15  # a line search ends when its next step is within this share of its best
cdef double GROWTH = 3, SHRINKING = 10  # of a step, from one trial to the next
cdef double AMBITION = 1e-4  # of a line's median height; an interval must be able to gain as much
cdef double LOPSIDED = 10  # a bracket, if one side is so many times the other


cdef struct Parabola:
    double bottom, bend


cdef inline Parabola through(const double* at, const double* values) noexcept:
    cdef double left = (values[1] - values[0]) / (at[1] - at[0])
    cdef double right = (values[2] - values[1]) / (at[2] - at[1])
    cdef double bend = (right - left) / (at[2] - at[0])
    if not left < right < INFINITY:
        return Parabola(INFINITY, 0)
    return Parabola(at[0] + (at[1] - at[0]) / 2 - left / (2 * bend), bend)


cdef inline double bottom_from_slope(double slope, double length, double rise) noexcept:
    cdef double above = rise - slope * length
    return -slope * length / above * length / 2 if above > 0 else INFINITY


def line_search(objective, x, double value, gradient, direction):
    """Step to the bottom of a parabola through the values so far, until that is near the best.

    Returns the best point and its value. The path bends along any wall that it meets.
    """
    cdef Py_ssize_t i, k, count, n = objective.dim
    x, gradient = vector(x, "x", n), vector(gradient, "gradient", n)
    direction, best = vector(direction, "direction", n), x
    lower, upper = vector(objective.lower, "lower", n), vector(objective.upper, "upper", n)
    cdef double[TRIALS + 1] lengths, values  # in order of length
    cdef double moved, found, bottom, longest, slope = 0, length = 1, least = value
    cdef bint is_new
    for i in range(n):
        slope += data(gradient)[i] * data(direction)[i]
    lengths[0], values[0] = 0, value
    for count in range(1, TRIALS + 1 if -INFINITY < slope < 0 else 0):
        point, is_new = new_matrix(1, n), False
        for i in range(n):
            moved = data(x)[i] + length * data(direction)[i]
            data(point)[i] = moved = min(max(moved, data(lower)[i]), data(upper)[i])
            is_new |= moved != data(best)[i]
            if not isfinite(moved):
                return best, least
        if not is_new:
            break
        found, k = objective.evaluate(point)[0], count
        while lengths[k - 1] > length:
            lengths[k], values[k] = lengths[k - 1], values[k - 1]
            k -= 1
        lengths[k], values[k] = length, found
        k = 0
        for i in range(count + 1):
            k = i if values[i] < values[k] else k
        if lengths[k] == length:
            best, least = point[0], found
        if k == 0:
            bottom = bottom_from_slope(slope, lengths[1], values[1] - value)
            length = min(max(bottom, lengths[1] / SHRINKING), lengths[1] / 2)
            if -slope * length < nextafter(fabs(value), INFINITY) - fabs(value):
                break
            continue
        if count == 1:
            bottom = bottom_from_slope(slope, lengths[1], values[1] - value)
        else:
            i = min(k - 1, count - 2)
            bottom = through(lengths + i, values + i).bottom
        longest = GROWTH * lengths[k] if k == count else (lengths[k] + lengths[k + 1]) / 2
        length = lengths[k - 1] + (lengths[k] - lengths[k - 1]) / SHRINKING
        length = min(max(bottom, length), longest)
        if fabs(length - lengths[k]) <= NEAR * lengths[k]:
            break
    return best, least


def next_samples(at, values, bint explores, bint pulls_in):
    """For each sorted row, the bottom of a promising parabola or the middle of the easiest gap.

    One that `explores` takes no parabola. Parabolas creep up on a kink from one side, so one that
    `pulls_in` moves the far end of a lopsided bracket instead.
    """
    at = matrix(at, "at", -1, -1)
    cdef Py_ssize_t line, k, lines = len(at), count = cnp.PyArray_DIM(at, 1)
    values = matrix(values, "values", lines, count)
    heights, out = new_vector(count), new_vector(lines)
    if count < 3:
        raise ValueError("a line needs three samples")
    cdef double* h = data(heights)
    cdef const double* t
    cdef const double* f
    cdef double least, worst, floor, ease, easiest, depth, deepest, below, above
    cdef Parabola parabola
    for line in range(lines):
        t, f, least, worst = data(at) + line * count, data(values) + line * count, INFINITY, 0
        for k in range(count):
            least = min(least, f[k])
        for k in range(count):
            worst = max(worst, f[k] - least if f[k] - least < INFINITY else 0.0)
        for k in range(count):
            h[k] = min((f[k] - least) / (worst or 1), 2.0)
        ordered = heights.copy()
        ordered.partition(count // 2)
        floor, easiest = AMBITION * data(ordered)[count // 2] + 1e-300, -1
        data(out)[line] = t[0]
        # STEP's difficulty is the curvature that it takes to dip below the best value.
        for k in range(count - 1):
            ease = (t[k + 1] - t[k]) / (sqrt(h[k] + floor) + sqrt(h[k + 1] + floor))
            if ease > easiest:
                easiest, data(out)[line] = ease, t[k] + (t[k + 1] - t[k]) / 2
        deepest = 1e-14 * fabs(least) / worst
        for k in range(1, 1 if explores else count - 1):
            if not h[k - 1] > h[k] <= h[k + 1]:
                continue
            parabola, below, above = through(t + k - 1, h + k - 1), t[k] - t[k - 1], t[k + 1] - t[k]
            depth = parabola.bend * (parabola.bottom - t[k]) * (parabola.bottom - t[k]) - h[k]
            if depth > deepest:
                deepest, data(out)[line] = depth, parabola.bottom
                if pulls_in and max(below, above) > LOPSIDED * min(below, above):
                    data(out)[line] = t[k] + copysign(sqrt(below) * sqrt(above), above - below)
    return out
