# Least squares by a QR factorisation that takes in a tile at a time. Normal equations would square
# the condition number, and a cubic in the calendar year is already beyond them.
#
# A triangle is a square row-major matrix. Its last column belongs to the residuals.

cdef double DEPENDENT = 1e-13  # a column that the earlier ones explain to this share adds nothing


cdef void absorb(double* triangle, Py_ssize_t size, double* z, Py_ssize_t n) noexcept nogil:
    """Fold n more rows, which are columns of a tile, in by Householder's reflections."""
    cdef Py_ssize_t j, k, r
    cdef double squares, length, head, share
    cdef double* row
    cdef double* column
    cdef unshared later
    for j in range(size):
        row, column = triangle + j * size, z + j * WIDTH
        squares = dot(column, column, n)
        if squares < DBL_MIN:
            continue
        length = math.sqrt(row[j] * row[j] + squares)
        head, row[j] = row[j] + length, length
        for k in range(j + 1, size):
            later = z + k * WIDTH
            share = (head * row[k] + dot(column, later, n)) / length / head
            row[k] = share * head - row[k]
            for r in range(n):
                later[r] -= share * column[r]


cdef void merge(double* triangle, const double* other, Py_ssize_t size, double* z) noexcept nogil:
    cdef Py_ssize_t i, j, part, n
    for part in range((size + WIDTH - 1) // WIDTH):
        n = min(WIDTH, size - part * WIDTH)
        for i in range(n):
            for j in range(size):
                z[j * WIDTH + i] = other[(part * WIDTH + i) * size + j]
        absorb(triangle, size, z, n)


cdef void deflate(double* triangle, Py_ssize_t size) noexcept nogil:
    """Empty the row of each dependent column, and rotate what it held into the rows below."""
    cdef Py_ssize_t i, j, k
    cdef double squares, length, c, s
    cdef double* row
    cdef double* below
    for j in range(size - 1):
        row, squares = triangle + j * size, 0
        for i in range(j + 1):
            squares += triangle[i * size + j] * triangle[i * size + j]
        if not row[j] <= DEPENDENT * math.sqrt(squares):
            continue
        row[j] = 0
        for i in range(j + 1, size):
            below = triangle + i * size
            length = math.hypot(below[i], row[i])
            c, s = (below[i] / length, row[i] / length) if length else (1.0, 0.0)
            for k in range(i, size):
                below[k], row[k] = c * below[k] + s * row[k], c * row[k] - s * below[k]
            row[i] = 0


cdef double solve(const double* triangle, Py_ssize_t size, double* step) noexcept nogil:
    """Find the step that leaves the least sum of squares, and return that."""
    cdef Py_ssize_t j, last = size - 1
    cdef const double* row
    for j in range(last - 1, -1, -1):
        row = triangle + j * size
        step[j] = row[last] + dot(row + j + 1, step + j + 1, last - j - 1)
        step[j] = -step[j] / row[j] if row[j] else 0
    return triangle[size * size - 1] * triangle[size * size - 1]


def invert_triangle(triangle, double singular):
    """The inverse of its derivatives' part; or None if a column nearly depends on the rest."""
    cdef Py_ssize_t i, j, k, size = len(triangle), n = max(0, size - 1)
    triangle, inverse = matrix(triangle, "triangle", size, n + 1), new_matrix(n, n)
    cdef const double* given = data(triangle)
    cdef double* out = data(inverse)
    cdef double total, column
    for i in range(n - 1, -1, -1):
        for j in range(n):
            total = i == j
            for k in range(i + 1, n):
                total -= given[i * size + k] * out[k * n + j]
            out[i * n + j] = total / given[i * size + i]
        column = 0
        for k in range(i + 1):
            column += given[k * size + i] * given[k * size + i]
        if not column * dot(out + i * n, out + i * n, n) * singular * singular < 1e-4:
            return None
    return inverse
