# Symmetric and triangular matrices, on the network's matrix kernels. They are too small for BLAS
# to pay, and these round the same way on any number of threads.
#
# A matrix is stored as panels of TILE columns, one after another. Only the upper triangle of a
# symmetric one means anything.

cdef struct Panels:
    double* at
    Py_ssize_t rows


cdef inline Py_ssize_t panels_of(Py_ssize_t columns) noexcept nogil:
    return (columns + TILE - 1) // TILE


cdef Panels new_panels(Py_ssize_t rows, Py_ssize_t columns, list owner) except *:
    """Zeros, on cache lines, which live as long as `owner`."""
    cdef cnp.npy_intp size = rows * panels_of(columns) * TILE + 8
    memory = cnp.PyArray_ZEROS(1, &size, cnp.NPY_DOUBLE, False)
    owner.append(memory)
    return Panels(<double*>((<size_t>data(memory) + 63) & ~<size_t>63), rows)


cdef inline double* strip(Panels a, Py_ssize_t row, Py_ssize_t panel) noexcept nogil:
    return a.at + (panel * a.rows + row) * TILE


cdef inline double* entry(Panels a, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return strip(a, row, column // TILE) + column % TILE


cdef inline void write_row(
    Panels a, Py_ssize_t row, const double* values, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(panels_of(n)):
        memcpy(strip(a, row, p), values + p * TILE, min(TILE, n - p * TILE) * sizeof(double))


cdef inline void read_row(Panels a, Py_ssize_t row, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(panels_of(n)):
        memcpy(out + p * TILE, strip(a, row, p), min(TILE, n - p * TILE) * sizeof(double))


cdef void multiply(
    const double* a, Py_ssize_t down, Py_ssize_t across, const double* panel, Py_ssize_t inner,
    double* out, Py_ssize_t rows,
) noexcept nogil:
    """out = a panel, for a strided (rows, inner) matrix a."""
    dense_tile(Weights(a, down, across, False), panel, inner, out, 0, rows)


cdef void gram(Panels a, Panels b, Py_ssize_t rows, Py_ssize_t n, Panels out) noexcept nogil:
    """out = a' b, which must be symmetric, of two (rows, n) matrices."""
    cdef Py_ssize_t p, q
    for p in range(panels_of(n)):
        for q in range(p + 1):
            multiply(
                strip(a, 0, q), 1, TILE, strip(b, 0, p), rows, strip(out, q * TILE, p),
                min(TILE, n - q * TILE),
            )


cdef bint cholesky(Panels a, Py_ssize_t n, Py_ssize_t columns, Panels u) noexcept nogil:
    """Find u with a = u' u, or return False. Further columns become u'^-1 times themselves."""
    cdef double[TILE] known
    cdef double pivot = 0
    cdef double* row
    cdef const double* given
    cdef Py_ssize_t i, j, p
    for j in range(n):
        for p in range(j // TILE, panels_of(columns)):
            multiply(entry(u, 0, j), 0, TILE, strip(u, 0, p), j, known, 1)
            row, given = strip(u, j, p), strip(a, j, p)
            if p == j // TILE:
                pivot = given[j % TILE] - known[j % TILE]
                if not 1e-15 * given[j % TILE] < pivot < math.INFINITY:
                    return False
                pivot = 1 / math.sqrt(pivot)
            for i in range(TILE):
                row[i] = (given[i] - known[i]) * pivot if p * TILE + i >= j else 0
    return True


cdef void solve_upper(Panels u, Py_ssize_t n, double* x) noexcept nogil:
    """x = u^-1 x."""
    cdef Py_ssize_t j, p
    cdef double total
    for j in range(n - 1, -1, -1):
        total, x[j] = x[j], 0
        for p in range(j // TILE, panels_of(n)):
            total -= dot(strip(u, j, p), x + p * TILE, min(TILE, n - p * TILE))
        x[j] = total / entry(u, j, j)[0]


cdef void solve_lower(Panels u, Py_ssize_t n, unshared x) noexcept nogil:
    """x = u'^-1 x."""
    cdef Py_ssize_t i, j, p
    cdef double solved
    cdef const double* row
    for j in range(n):
        solved = x[j] / entry(u, j, j)[0]
        for p in range(j // TILE, panels_of(n)):
            row = strip(u, j, p)
            for i in range(min(TILE, n - p * TILE)):
                x[p * TILE + i] -= solved * row[i]
        x[j] = solved


def solve_positive(a, b):
    """The solution of a x = b for a symmetric matrix, or None unless it is positive definite."""
    x = vector(b, "b", -1).copy()
    cdef Py_ssize_t j, n = len(x)
    cdef list memory = []
    cdef Panels given = new_panels(n, n, memory), u = new_panels(n, n, memory)
    a = matrix(a, "a", n, n)
    for j in range(n):
        write_row(given, j, data(a) + j * n, n)
    if not cholesky(given, n, n, u):
        return None
    solve_lower(u, n, data(x))
    solve_upper(u, n, data(x))
    return x
