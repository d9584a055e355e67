# City-block distances between two sets of points, and the kernel exp(-distance). NumPy would
# need an array of (points, centres, inputs) for them.

cdef enum:
    CENTRES_AT_ONCE = 128  # so that they stay in the first-level cache

cdef double FARTHEST = 100  # a smaller kernel would only make slow, subnormal numbers


cdef inline void measure(
    const double* point, const double* centres, Py_ssize_t dim, Py_ssize_t count,
    Py_ssize_t stride, bint decaying, unshared out,
) noexcept nogil:
    """One point's distances. Four inputs at a time, so that `out` is read a quarter as often."""
    cdef Py_ssize_t c, i = 0
    cdef const double* at = centres
    for c in range(count):
        out[c] = 0
    while i + 4 <= dim:
        for c in range(count):
            out[c] += (
                (math.fabs(at[c] - point[i]) + math.fabs(at[stride + c] - point[i + 1]))
                + math.fabs(at[2 * stride + c] - point[i + 2])
                + math.fabs(at[3 * stride + c] - point[i + 3])
            )
        i, at = i + 4, at + 4 * stride
    while i < dim:
        for c in range(count):
            out[c] += math.fabs(at[c] - point[i])
        i, at = i + 1, at + stride
    if decaying:
        for c in range(count):
            out[c] = tame_exp(-within(out[c], 0, FARTHEST))


def city_block(points, centres, bint decaying=False):
    """The (points, centres) distances, or exp(-distance) if `decaying`.

    Both have a row for each point. Centres in Fortran order are not copied.
    """
    points = matrix(points, "points", -1, -1)
    cdef Py_ssize_t p, rows = len(points), dim = points.shape[1]
    columns = matrix(centres.T, "the transposed centres", dim, -1)
    cdef Py_ssize_t count = columns.shape[1]
    out = new_matrix(rows, count)
    cdef const double* x = data(points)
    cdef const double* at = data(columns)
    cdef double* row = data(out)
    with nogil:
        for p in range(rows):
            measure(x + p * dim, at, dim, count, count, decaying, row + p * count)
    return out


def kernel_sums(points, centres, weights):
    """`city_block(points, centres, True) @ weights`, with each row's bits its own."""
    points = matrix(points, "points", -1, -1)
    cdef Py_ssize_t p, k, first, some, rows = len(points), dim = points.shape[1]
    columns = matrix(centres.T, "the transposed centres", dim, -1)
    cdef Py_ssize_t count = columns.shape[1]
    weights = matrix(weights.T, "the transposed weights", -1, count)
    cdef Py_ssize_t outputs = len(weights)
    out = new_matrix(rows, outputs)
    out.fill(0)
    cdef const double* x = data(points)
    cdef const double* at = data(columns)
    cdef const real* w = <const real*>data(weights)
    cdef double[CENTRES_AT_ONCE] kernel
    cdef double* sums = data(out)
    with nogil:
        first = 0
        while first < count:
            some = min(CENTRES_AT_ONCE, count - first)
            for p in range(rows):
                measure(x + p * dim, at + first, dim, some, count, True, kernel)
                for k in range(outputs):
                    sums[p * outputs + k] += dot(<const real*>kernel, w + k * count + first, some)
            first += some
    return out


def distance_sums(points, weights):
    """For each input, the sum over pairs p > q of weights[p, q] * |points[p] - points[q]|."""
    columns = matrix(points.T, "the transposed points", -1, -1)
    cdef Py_ssize_t i, p, q, dim = len(columns), count = columns.shape[1]
    weights = matrix(weights, "weights", count, count)
    out, scratch = new_vector(dim), new_vector(count)
    cdef const double* x = data(columns)
    cdef const double* w = data(weights)
    cdef double* total = data(out)
    cdef unshared sums = data(scratch)
    with nogil:
        for i in range(dim):
            for q in range(count):
                sums[q] = 0
            for p in range(count):
                for q in range(p):
                    sums[q] += w[p * count + q] * math.fabs(x[q] - x[p])
            total[i] = sum_of(<const real*>sums, count)
            x += count
    return out
