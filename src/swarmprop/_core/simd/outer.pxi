# Sums over rows of the products of two sets of columns, for gradients and normal equations.

cdef struct Columns:
    # The same columns in each of several tiles, which lie `stride` numbers apart.
    const real* at
    Py_ssize_t count, stride


cdef inline void outer_block(
    Columns a, Columns b, Py_ssize_t tiles, double* out, Py_ssize_t down
) noexcept nogil:
    """The counts are constants once inlined, as in `dense_block`."""
    cdef wide[BLOCK] sums
    cdef real[BLOCK] totals
    cdef const wide* left
    cdef const wide* right
    cdef Py_ssize_t t, v, i, j
    for i in range(a.count * b.count):
        sums[i] = splat(<real>0)
    for t in range(tiles):
        left = <const wide*>(a.at + t * a.stride)
        right = <const wide*>(b.at + t * b.stride)
        for v in range(SPAN):
            for j in range(a.count):
                for i in range(b.count):
                    sums[j * b.count + i] += left[j * SPAN + v] * right[i * SPAN + v]
    sum_each(sums, a.count * b.count, totals)
    for j in range(a.count):
        for i in range(b.count):
            out[j * down + i] += totals[j * b.count + i]


cdef inline Columns some(Columns of, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    return Columns(of.at + first * TILE, count, of.stride)


cdef inline Columns in_tile(Columns of, Py_ssize_t t) noexcept nogil:
    return Columns(of.at + t * of.stride, of.count, of.stride)


cdef inline void outer_band(
    Columns a, Columns b, Py_ssize_t tiles, double* out, Py_ssize_t down
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i + STRIP <= b.count:
        outer_block(a, some(b, i, STRIP), tiles, out + i, down)
        i += STRIP
    if STRIP > 2 and i + 2 <= b.count:
        outer_block(a, some(b, i, 2), tiles, out + i, down)
        i += 2
    while i < b.count:
        outer_block(a, some(b, i, 1), tiles, out + i, down)
        i += 1


cdef void outer_turned(Columns a, Columns b, double* out, Py_ssize_t down) noexcept nogil:
    """For one tile, and at most TILE columns of b. Once b is transposed, no sum crosses lanes."""
    cdef wide[TILE * SPAN] turned
    cdef wide[4 * SPAN] block
    cdef real* rows = <real*>turned
    cdef real* sums = <real*>block
    cdef Py_ssize_t i, j, r, first, units
    for i in range(TILE):
        for r in range(TILE):
            rows[r * TILE + i] = b.at[min(i, b.count - 1) * TILE + r]
    for first in range(0, a.count, 4):
        units = min(4, a.count - first)
        dense_tile(Weights(a.at + first * TILE, TILE, 1, False), rows, TILE, sums, 0, units)
        for j in range(units):
            for i in range(b.count):
                out[(first + j) * down + i] += sums[j * TILE + i]


cdef void outer(
    Columns a, Columns b, Py_ssize_t tiles, Py_ssize_t width, double* out, Py_ssize_t down
) noexcept nogil:
    """out[j * down + i] += the sum over rows of column j of a times column i of b."""
    cdef Py_ssize_t i, t, j = 0
    cdef real factor
    if width == 1:
        for j in range(a.count):
            factor = a.at[j]
            for i in range(b.count):
                out[j * down + i] += factor * b.at[i]
        return
    # Transposing pays if many columns of a share it, and few tiles would share a sum across lanes.
    while a.count >= TILE and 4 * b.count >= 3 * TILE and tiles <= min(3, LANES // 2):
        i = min(b.count, TILE)
        for t in range(tiles):
            outer_turned(in_tile(a, t), in_tile(some(b, 0, i), t), out, down)
        b, out = some(b, i, b.count - i), out + i
    while j + 4 <= a.count:
        outer_band(some(a, j, 4), b, tiles, out + j * down, down)
        j += 4
    if j + 2 <= a.count:
        outer_band(some(a, j, 2), b, tiles, out + j * down, down)
        j += 2
    if j < a.count:
        outer_band(some(a, j, 1), b, tiles, out + j * down, down)
