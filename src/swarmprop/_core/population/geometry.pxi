# Boxes and lengths.


def fill_uniform(out, low, high, rng):
    """Fill the (points, dim) array `out` uniformly between two vectors, and return it."""
    cdef cnp.ndarray x = shaped(writable(out, "out"), "out", 2, -1, -1)
    cdef Py_ssize_t p, i, dim = x.shape[1]
    low, high = vector(low, "low", dim), vector(high, "high", dim)
    cdef const double* a = data(low)
    cdef const double* b = data(high)
    cdef uint64_t state = seed_from(rng)
    cdef double* row
    cdef double u
    for p in range(x.shape[0]):
        row = data(x) + p * dim
        for i in range(dim):
            u = draw(&state)
            row[i] = within((1 - u) * a[i] + u * b[i], a[i], b[i])  # b - a could overflow
    return out


def clamp(x, lower, upper):
    """Move each row of x into the box, in place, and return x. NaN stays NaN."""
    cdef cnp.ndarray points = shaped(writable(x, "x"), "x", 2, -1, -1)
    cdef Py_ssize_t p, i, dim = points.shape[1]
    lower, upper = vector(lower, "lower", dim), vector(upper, "upper", dim)
    cdef const double* low = data(lower)
    cdef const double* high = data(upper)
    cdef double* row
    for p in range(points.shape[0]):
        row = data(points) + p * dim
        for i in range(dim):
            row[i] = within(row[i], low[i], high[i])
    return x


def inside(x, lower, upper):
    """Whether every row of x is finite and in the box."""
    cdef cnp.ndarray points = matrix(x, "x", -1, -1)
    cdef Py_ssize_t p, i, dim = points.shape[1]
    lower, upper = vector(lower, "lower", dim), vector(upper, "upper", dim)
    cdef const double* low = data(lower)
    cdef const double* high = data(upper)
    cdef const double* row
    cdef uint64_t faults = 0
    for p in range(points.shape[0]):
        row = data(points) + p * dim
        for i in range(dim):  # the difference is zero, or NaN for a non-finite number
            faults |= to_bits(row[i] - within(row[i], low[i], high[i]))
    return faults << 1 == 0


def norms(x):
    """The Euclidean length of each row of x."""
    cdef cnp.ndarray points = matrix(x, "x", -1, -1)
    cdef Py_ssize_t p, i, dim = points.shape[1]
    cdef const double* row
    cdef double length
    out = new_vector(points.shape[0])
    for p in range(points.shape[0]):
        row = data(points) + p * dim
        length = math.sqrt(dot(<const real*>row, <const real*>row, dim))
        if length < 1e-140 or length > 1e150:  # the squares may have left the range
            length = 0
            for i in range(dim):
                length = math.hypot(length, row[i])
        data(out)[p] = length
    return out
