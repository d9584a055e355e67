# City-block distances between two sets of points, and the kernel exp(-distance). NumPy would
# need an array of (points, centres, inputs) for them.


cdef inline void add_distances(
    const double* point, const double* centres, Py_ssize_t dim, Py_ssize_t count, unshared out
) noexcept nogil:
    """Four inputs at a time, so that `out` is read and written a quarter as often."""
    cdef Py_ssize_t c, i = 0
    cdef const double* at = centres
    while i + 4 <= dim:
        for c in range(count):
            out[c] += (
                (math.fabs(at[c] - point[i]) + math.fabs(at[count + c] - point[i + 1]))
                + math.fabs(at[2 * count + c] - point[i + 2])
                + math.fabs(at[3 * count + c] - point[i + 3])
            )
        i, at = i + 4, at + 4 * count
    while i < dim:
        for c in range(count):
            out[c] += math.fabs(at[c] - point[i])
        i, at = i + 1, at + count


def city_block(points, centres, bint decaying=False):
    """The (points, centres) distances, or exp(-distance) if `decaying`.

    Both have a row for each point. Centres in Fortran order are not copied.
    """
    points = matrix(points, "points", -1, -1)
    cdef Py_ssize_t p, c, rows = len(points), dim = points.shape[1]
    columns = matrix(centres.T, "the transposed centres", dim, -1)
    cdef Py_ssize_t count = columns.shape[1]
    out = new_matrix(rows, count)
    cdef const double* x = data(points)
    cdef const double* at = data(columns)
    cdef double* row = data(out)
    with nogil:
        for p in range(rows):
            for c in range(count):
                row[c] = 0
            add_distances(x + p * dim, at, dim, count, row)
            if decaying:
                for c in range(count):
                    row[c] = exp(-row[c])
            row += count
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
