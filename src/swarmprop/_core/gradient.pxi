# The exact gradient of the loss.

from libc.string cimport memset

cdef enum:
    MAX_PARTS = 32  # of the rows; they depend on the problem alone, never on the threads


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
cdef class Gradient(Job):
    cdef const Data* data
    cdef const double* w
    cdef double* sums  # a row per part
    cdef double* losses  # per tile

    cdef compute(self, const Data* table, w, Py_ssize_t threads):
        cdef const Plan* plan = table.plan
        require_derivatives(plan)
        cdef double cost = 2 * plan.cost * table.n_tiles, total = 0
        cdef Py_ssize_t p, i, parts = max(
            1, min(MAX_PARTS, table.n_tiles // 8, <Py_ssize_t>(4 * cost / COST_PER_THREAD))
        )
        w = vector(w, "weights", plan.n_weights)
        sums, losses = new_matrix(parts, plan.n_prepared), new_vector(table.n_tiles)
        self.data, self.w, self.sums, self.losses = table, data(w), data(sums), data(losses)
        self.scratch = tiles_at_once(plan) * plan.columns * TILE + plan.n_prepared
        self.run(parts, cost / parts, threads)

        for p in range(1, parts):
            for i in range(plan.n_prepared):
                self.sums[i] += self.sums[p * plan.n_prepared + i]
        finish_gradient(table, self.w, table.scale, self.sums)
        gradient = new_vector(plan.n_weights)
        memcpy(data(gradient), self.sums, plan.n_weights * sizeof(double))
        for i in range(table.n_tiles):
            total += self.losses[i]
        return mean_loss(table, total, penalty_of(table, self.w)), gradient

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef Py_ssize_t part, t, end, tiles, most = tiles_at_once(plan)
        cdef Prepared w = prepare_for(self.data, self.w, worker.scratch + most * plan.columns * TILE)
        cdef double* sums
        set_ones(plan, worker.scratch, TILE, min(most, self.data.n_tiles))
        for part in range(first, stop):
            sums = self.sums + part * plan.n_prepared
            memset(sums, 0, plan.n_prepared * sizeof(double))
            t = part * self.data.n_tiles // self.items
            end = (part + 1) * self.data.n_tiles // self.items
            while t < end:
                tiles = min(most, end - t)
                add_gradient(tile_of(self.data, t, w, worker.scratch), tiles, self.losses + t, sums)
                self.spend(worker, 2 * plan.cost * tiles)
                t += tiles
        return 0
