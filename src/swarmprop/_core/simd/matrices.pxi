# Products of weights and columns. A column holds `width` rows: TILE, or 1 for the
# pattern-wise updates of backprop. BLAS would need whole layers in memory; these kernels
# work on one tile while it is in the first-level cache.

cdef struct Weights:
    # The weight from input i to unit j is at[j * down + i * across].
    const real* at
    Py_ssize_t down, across
    bint biased  # whether the sums start from a bias, at[(j + 1) * down - 1]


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
