# Candidates that differ in a few units, as cooperative PSO's do, share the rest of the work.
# The first of them passes through a tile whole, and the others redo only what they change.
# No sum changes its order, so each loss has the bits that it would have alone.

from libc.string cimport memcmp

cdef struct Sharing:
    Change change
    bint resumes  # whether the next layer's sums are the same up to the first changed unit


cdef Sharing find_sharing(const Plan* plan, const double* W, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c, k = 0, n = plan.n_weights, first = n - 1, last = 0
    cdef const double* w
    for c in range(1, count):
        w = W + c * n
        if memcmp(w, W, first * sizeof(double)):
            first = 0
            while first < n - 1 and not memcmp(w + first, W + first, sizeof(double)):
                first += 1
        if memcmp(w + last + 1, W + last + 1, (n - last - 1) * sizeof(double)):
            last = n - 1
            while last and not memcmp(w + last, W + last, sizeof(double)):
                last -= 1
    while k + 1 < plan.depth and plan.layers[k + 1].weights <= first:
        k += 1
    cdef const Layer* layer = plan.layers + k
    if layer == plan.last:  # the loss overwrites this layer's sums
        return Sharing(Change(k, 0, layer.units), False)
    first = (first - layer.weights) // (layer.inputs + 1)
    last = (max(last, layer.weights) - layer.weights) // (layer.inputs + 1)
    cdef Py_ssize_t units = max(0, min(last + 1, layer.units) - first)
    return Sharing(Change(k, first, units), 0 < first <= last < layer.units)


cdef inline Weights next_weights(const Tile* tile, Change change) noexcept nogil:
    cdef const Layer* layer = tile.plan.layers + change.layer + 1
    return Weights(tile.weights + layer.weights, layer.inputs + 1, 1, True)


cdef inline void lead(const Tile* tile, Sharing sharing) noexcept nogil:
    """Pass through whole. The shared start of the next layer's sums is kept for the others."""
    cdef Py_ssize_t k = sharing.change.layer + 1
    forward(tile, everything(tile.plan))
    if sharing.resumes:
        dense_tile(
            next_weights(tile, sharing.change), inputs_of(tile, k), sharing.change.first,
            column(tile, tile.plan.begun), 0, tile.plan.layers[k].units,
        )


cdef inline void follow(const Tile* tile, Sharing sharing) noexcept nogil:
    cdef Change change = sharing.change
    cdef Py_ssize_t k = change.layer + 1
    cdef const Layer* layer = tile.plan.layers + k
    cdef Weights w
    if sharing.resumes:
        forward_layer(tile, change.layer, change.first, change.units)
        w = next_weights(tile, change)
        w.at += change.first
        dense_tile(
            w, inputs_of(tile, k) + change.first * TILE, layer.inputs - change.first,
            column(tile, layer.values), (tile.plan.begun - layer.values) * TILE, layer.units,
        )
        if layer == tile.plan.last:
            return
        activate(tile.plan.activation, column(tile, layer.values), layer.units * TILE)
        change = Change(k + 1, 0, layer[1].units)
    forward(tile, change)
