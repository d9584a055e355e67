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


cdef inline void finish_gradient(
    const Data* data, const double* w, double scale, double* gradient
) noexcept nogil:
    cdef Py_ssize_t i
    if data.plan.product:
        fold_turns(data.plan, gradient)
    for i in range(data.plan.n_weights):
        gradient[i] *= scale
    if data.penalty:
        for i in range(data.plan.n_weights):
            gradient[i] += 2 * data.penalty[i] * w[i]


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
        finish_gradient(table, self.w, table.scale, self.sums)
        gradient = new_vector(plan.n_weights)
        memcpy(data(gradient), self.sums, plan.n_weights * sizeof(double))
        return loss, gradient

    cdef void start(self, real* work) noexcept nogil:
        set_ones(self.data.plan, work, TILE, self.at_once)

    cdef void add(self, Tile tile, Py_ssize_t tiles, double* losses, double* sums) noexcept nogil:
        tile.width = TILE  # as it was, but now a constant
        add_gradient(tile, tiles, losses, sums)
