# From the caller's rows to the columns of a tile.

from libc cimport math
from libc.float cimport DBL_MAX, DBL_MIN, FLT_MAX, FLT_MIN


cdef inline void read_column(
    Rows rows, Py_ssize_t first, Py_ssize_t index, double* out
) noexcept nogil:
    """The last row fills a ragged tile, so padding overflows only where a real row does."""
    cdef Py_ssize_t r, count = min(TILE, rows.count - first)
    for r in range(count):
        out[r] = cell(rows, first + r, index)
    for r in range(count, TILE):
        out[r] = out[count - 1]


cdef void pack_plain(Rows rows, Py_ssize_t first, Py_ssize_t count, real* out) noexcept nogil:
    cdef double[TILE] x
    cdef Py_ssize_t i, r
    for i in range(count):
        read_column(rows, first, i, x)
        for r in range(TILE):
            out[i * TILE + r] = <real>x[r]


cdef void pack_logarithms(const Plan* plan, Rows X, Py_ssize_t first, real* out) noexcept nogil:
    """ln|x|, or 0 at x = 0; then the flags of zeros and of negative numbers."""
    cdef double smallest = DBL_MIN if DOUBLE else FLT_MIN, largest = DBL_MAX if DOUBLE else FLT_MAX
    cdef double[TILE] x
    cdef Py_ssize_t i, r, extreme
    for i in range(plan.inputs):
        read_column(X, first, i, x)
        extreme = 0
        for r in range(TILE):
            x[r] = math.fabs(x[r]) + (1.0 if x[r] == 0 else 0.0)
            extreme |= (x[r] < smallest) | (x[r] > largest)
            out[i * TILE + r] = log(<real>x[r])
        if extreme:
            for r in range(TILE):
                if not smallest <= x[r] <= largest:
                    out[i * TILE + r] = <real>math.log(x[r])
    for i in range(plan.n_zero):
        read_column(X, first, plan.zero_at[i], x)
        for r in range(TILE):
            out[(plan.inputs + i) * TILE + r] = <real>1 if x[r] == 0 else <real>0
    for i in range(plan.n_negative):
        read_column(X, first, plan.negative_at[i], x)
        for r in range(TILE):
            out[(plan.signs + i) * TILE + r] = <real>1 if x[r] < 0 else <real>0


cdef void pack_inputs(const Plan* plan, Rows X, Py_ssize_t first, real* out) noexcept nogil:
    cdef Py_ssize_t r
    if plan.product:
        pack_logarithms(plan, X, first, out)
    else:
        pack_plain(X, first, plan.inputs, out)
    for r in range(TILE):
        out[plan.ones * TILE + r] = 1


cdef double reach_of(const real* columns, Py_ssize_t count) noexcept nogil:
    """The greatest squared length of a row of these columns and a one. NaN counts as infinite."""
    cdef double[TILE] squares
    cdef double greatest = 0
    cdef Py_ssize_t i, r
    for r in range(TILE):
        squares[r] = 1
    for i in range(count):
        for r in range(TILE):
            squares[r] += <double>columns[i * TILE + r] * <double>columns[i * TILE + r]
    for r in range(TILE):
        greatest = max(greatest, squares[r] if squares[r] == squares[r] else math.INFINITY)
    return greatest
