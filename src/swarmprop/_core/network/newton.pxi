# The Gauss-Newton model of the mean squared error. The Jacobian exists a few tiles at a time.


cdef inline void write_jacobian(Tile* tile, Py_ssize_t output, real* z) noexcept nogil:
    """One output's residual, then its derivative in each weight, times the root of the share."""
    cdef const Plan* plan = tile.plan
    cdef const real* root = field(tile, plan.root)
    cdef const real* p = column(tile, plan.last.values + output)
    cdef const real* y = field(tile, plan.targets + output)
    cdef real* delta = column(tile, plan.last.deltas)
    cdef Py_ssize_t r, k, i, j, at
    cdef const real* pull
    cdef Term part
    for r in range(TILE):
        z[r] = (p[r] - y[r]) * root[r]
    z += TILE
    for r in range(plan.outputs * TILE):
        delta[r] = 0
    memcpy(delta + output * TILE, root, TILE * sizeof(real))
    apply_output_slope(tile)
    backward(tile)
    for k in range(count_terms(plan)):
        part = term(tile, k)
        for j in range(part.deltas.count):
            pull = part.deltas.at + j * TILE
            if k != plan.depth:
                for i in range(part.inputs.count):
                    at = part.at + j * part.down + i
                    multiply(pull, part.inputs.at + i * TILE, z + at * TILE)
                continue
            for i in range(plan.n_negative):  # the turns, folded as in `fold_turns`
                at = j * (plan.inputs + 1) + plan.negative_at[i]
                for r in range(TILE):
                    z[at * TILE + r] += pull[r] * part.inputs.at[i * TILE + r]
            # The distortion. With a bias instead, the next term overwrites this.
            memcpy(z + ((j + 1) * (plan.inputs + 1) - 1) * TILE, pull, TILE * sizeof(real))


@cython.final
@cython.internal
cdef class GaussNewton(RowSums):
    cdef compute(self, const Data* table, w, bint project, Py_ssize_t threads):
        cdef const Plan* plan = table.plan
        require_squares(plan)
        cdef Py_ssize_t i, j, size = plan.n_weights + 1
        cdef Py_ssize_t n = plan.last.weights if project else plan.n_weights
        self.size, self.at_once = size * size, GRAM_TILES
        self.columns = plan.columns + GRAM_TILES * size
        self.cost = plan.outputs * (2 * plan.cost + 0.6 * size * size)
        loss = self.add_up(table, w, threads)

        # Index 0 is the residual, so the first column holds the gradient.
        cdef double* gram = self.sums
        if table.penalty:
            for i in range(1, size):
                gram[i * size] += table.penalty[i - 1] / table.scale * self.w[i - 1]
                gram[i * size + i] += table.penalty[i - 1] / table.scale
        if project:
            floor = new_vector(size)
            eliminate(gram, size, n + 1, data(floor))
        gradient, hessian = new_vector(n), new_matrix(n, n)
        cdef double* slope = data(gradient)
        cdef double* curve = data(hessian)
        cdef double scale = 2 * table.scale
        for i in range(n):
            slope[i] = scale * gram[(i + 1) * size]
            for j in range(i + 1):
                curve[i * n + j] = curve[j * n + i] = scale * gram[(i + 1) * size + j + 1]
        return loss, gradient, hessian

    cdef void start(self, real* work) noexcept nogil:
        set_ones(self.data.plan, work, TILE, 1)

    cdef void add(self, Tile tile, Py_ssize_t tiles, double* losses, double* sums) noexcept nogil:
        cdef const Plan* plan = tile.plan
        cdef Py_ssize_t t, output, size = plan.n_weights + 1
        cdef real* z = tile.work + plan.columns * TILE
        cdef const real* first = tile.data
        tile.width = TILE  # as it was, but now a constant
        for output in range(plan.outputs):
            for t in range(tiles):
                tile.data = first + t * plan.fields * TILE
                forward(&tile, everything(plan))
                losses[t] = tile_loss(&tile, False)
                write_jacobian(&tile, output, z + t * size * TILE)
            add_gram(Columns(z, size, size * TILE), tiles, sums)
