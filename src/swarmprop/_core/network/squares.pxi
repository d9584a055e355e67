# Least squares from sums of products, for Levenberg-Marquardt and for solved output layers.

from libc.float cimport DBL_EPSILON, FLT_EPSILON

cdef enum:
    GRAM_TILES = 8  # tiles whose products are summed in one go


cdef inline void add_gram(Columns z, Py_ssize_t tiles, double* gram) noexcept nogil:
    """Add the products of each pair of columns to the lower triangle of a square matrix."""
    cdef Py_ssize_t count, j = 0
    while j < z.count:
        count = min(4, z.count - j)
        outer(some(z, j, count), some(z, 0, j + count), tiles, TILE, gram + j * z.count, z.count)
        j += count


cdef inline void multiply(const real* a, const real* b, real* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(SPAN):
        (<wide*>out)[v] = (<const wide*>a)[v] * (<const wide*>b)[v]


cdef void eliminate(double* gram, Py_ssize_t size, Py_ssize_t keep, double* floor) noexcept nogil:
    """Project the variables from `keep` on out of a lower triangle, the last one first.

    The leading block becomes the Schur complement. Each later row then holds that variable's
    regression on the ones before it. A variable that the others explain to within rounding
    (a duplicate or dead unit) gets a row of zeros, which a LAPACK Cholesky cannot do.
    """
    cdef Py_ssize_t p, i, j
    cdef double factor, inverse
    cdef double* row
    for p in range(keep, size):
        floor[p] = gram[p * size + p] * (64 * DBL_EPSILON if DOUBLE else 16 * <double>FLT_EPSILON)
    for p in range(size - 1, keep - 1, -1):
        row = gram + p * size
        if row[p] <= floor[p] + DBL_MIN and floor[p] < math.INFINITY:
            memset(row, 0, p * sizeof(double))
            continue
        inverse = 1 / row[p] if row[p] < math.INFINITY else math.NAN
        for i in range(p - 1, -1, -1):
            factor = row[i] * inverse
            for j in range(i + 1):
                gram[i * size + j] -= factor * row[j]
            row[i] = factor


cdef int require_squares(const Plan* plan) except -1:
    if plan.loss != MSE:
        raise ValueError("least squares needs the loss mse")
    return 0
