# Products of weights and columns. A column holds `width` rows: TILE, or 1 for the
# pattern-wise updates of backprop. BLAS would need whole layers in memory; these kernels
# work on one tile while it is in the first-level cache.

cdef struct Weights:
    # The weight from input i to unit j is at[j * down + i * across].
    const real* at
    Py_ssize_t down, across
    bint biased  # whether the sums start from a bias, at[(j + 1) * down - 1]


cdef struct Columns:
    # The same columns in each of several tiles, which lie `stride` numbers apart.
    const real* at
    Py_ssize_t count, stride


cdef inline void dense_block(
    Weights w, const real* x, Py_ssize_t inputs, real* out, Py_ssize_t begun,
    Py_ssize_t units, Py_ssize_t strip,
) noexcept nogil:
    """`units` and `strip` are constants once inlined, which keeps `sums` in registers."""
    cdef wide[BLOCK] sums
    cdef const wide* column
    cdef Py_ssize_t part, i, j, v
    for part in range(SPAN // strip):
        for j in range(units):
            for v in range(strip):
                if begun:
                    sums[j * strip + v] = (<wide*>(out + begun + j * TILE))[part * strip + v]
                else:
                    sums[j * strip + v] = splat(w.at[(j + 1) * w.down - 1] if w.biased else <real>0)
        for i in range(inputs):
            column = <const wide*>(x + i * TILE) + part * strip
            for j in range(units):
                for v in range(strip):
                    sums[j * strip + v] += splat(w.at[j * w.down + i * w.across]) * column[v]
        for j in range(units):
            for v in range(strip):
                (<wide*>(out + j * TILE))[part * strip + v] = sums[j * strip + v]


cdef inline void dense_row(
    Weights w, const real* x, Py_ssize_t inputs, real* out, Py_ssize_t units
) noexcept nogil:
    cdef Py_ssize_t i, j
    if w.across == 1:
        for j in range(units):
            out[j] = dot(w.at + j * w.down, x, inputs + w.biased)  # x ends with a one
        return
    for j in range(units):
        out[j] = 0
    for i in range(inputs):
        for j in range(units):
            out[j] += w.at[j + i * w.across] * x[i]  # a transposed matrix: `down` is 1


cdef inline void dense_tile(
    Weights w, const real* x, Py_ssize_t inputs, real* out, Py_ssize_t begun, Py_ssize_t units
) noexcept nogil:
    """Unless `begun` is zero, the sums go on from those that lie so far after `out`."""
    while units >= 4:
        dense_block(w, x, inputs, out, begun, 4, STRIP)
        w.at += 4 * w.down
        out += 4 * TILE
        units -= 4
    if units >= 2:
        dense_block(w, x, inputs, out, begun, 2, min(SPAN, 2 * STRIP))
        w.at += 2 * w.down
        out += 2 * TILE
    if units % 2:
        dense_block(w, x, inputs, out, begun, 1, min(SPAN, 4 * STRIP))


cdef inline void dense(
    Weights w, const real* x, Py_ssize_t inputs, real* out, Py_ssize_t units, Py_ssize_t width
) noexcept nogil:
    """out[j] = the weighted sum of the columns of x, for each unit j."""
    if width == 1:
        dense_row(w, x, inputs, out, units)
    else:
        dense_tile(w, x, inputs, out, 0, units)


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


cdef void outer(
    Columns a, Columns b, Py_ssize_t tiles, Py_ssize_t width, double* out, Py_ssize_t down
) noexcept nogil:
    """out[j * down + i] += the sum over rows of column j of a times column i of b."""
    cdef Py_ssize_t i, j = 0
    cdef real factor
    if width == 1:
        for j in range(a.count):
            factor = a.at[j]
            for i in range(b.count):
                out[j * down + i] += factor * b.at[i]
        return
    while j + 4 <= a.count:
        outer_band(some(a, j, 4), b, tiles, out + j * down, down)
        j += 4
    if j + 2 <= a.count:
        outer_band(some(a, j, 2), b, tiles, out + j * down, down)
        j += 2
    if j < a.count:
        outer_band(some(a, j, 1), b, tiles, out + j * down, down)
