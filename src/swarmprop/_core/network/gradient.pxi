# The exact gradient of the loss.


cdef inline Py_ssize_t tiles_at_once(const Plan* plan) noexcept nogil:
    """More tiles at once mean fewer sums across lanes, until they leave the cache."""
    return max(2, min(8, 2048 // (plan.columns + plan.fields)))


cdef inline void add_gradient(
    Tile first, Py_ssize_t tiles, double* losses, double* gradient
) noexcept nogil:
    """Add consecutive tiles' derivatives in the prepared weights, and note each tile's loss."""
    cdef const Plan* plan = first.plan
    cdef Tile tile = first
    cdef Py_ssize_t t, k
    cdef Term part
    for t in range(tiles):
        forward(&tile, everything(plan))
        losses[t] = tile_loss(&tile, True)
        backward(&tile)
        tile.data += plan.fields * tile.width
        tile.work += plan.columns * tile.width
    for k in range(count_terms(plan)):
        part = term(&first, k)
        outer(part.deltas, part.inputs, tiles, first.width, gradient + part.at, part.down)


cdef inline double penalised(
    double slope, const double* penalty, const double* w, Py_ssize_t i
) noexcept nogil:
    return slope + 2 * penalty[i] * w[i] if penalty else slope


cdef int require_derivatives(const Plan* plan) except -1:
    if plan.loss == ERROR_RATE:
        raise ValueError("the error rate has no gradient")
    return 0


@cython.final
@cython.internal
cdef class Gradient(RowSums):
    cdef compute(self, const Data* table, w, Py_ssize_t threads):
        cdef const Plan* plan = table.plan
        require_derivatives(plan)
        self.size, self.cost = plan.n_prepared, 2 * plan.cost
        self.at_once = min(tiles_at_once(plan), table.n_tiles)
        self.columns = self.at_once * plan.columns
        loss = self.add_up(table, w, threads)
        if plan.product:
            fold_turns(plan, self.sums)
        gradient = new_vector(plan.n_weights)
        cdef double* out = data(gradient)
        cdef Py_ssize_t i
        for i in range(plan.n_weights):
            out[i] = penalised(table.scale * self.sums[i], table.penalty, self.w, i)
        return loss, gradient

    cdef void start(self, real* work) noexcept nogil:
        set_ones(self.data.plan, work, TILE, self.at_once)

    cdef void add(self, Tile tile, Py_ssize_t tiles, double* losses, double* sums) noexcept nogil:
        tile.width = TILE  # as it was, but now a constant
        add_gradient(tile, tiles, losses, sums)
