# Variable projection: each candidate's linear output layer is solved by least squares.

cdef enum:
    KEPT_COLUMNS = 4096  # a megabyte of hidden values; past that they are computed twice


@cython.final
@cython.internal
cdef class Projection(Job):
    cdef const Data* data
    cdef const double* hidden
    cdef double* W
    cdef double* out
    cdef Py_ssize_t size  # of the Gram matrix: the targets, the last hidden layer, and ones
    cdef bint scored  # whether the losses are wanted
    cdef Py_ssize_t kept  # tiles of workspace

    cdef compute(self, const Data* table, hidden, Py_ssize_t threads):
        cdef const Plan* plan = table.plan
        require_squares(plan)
        if plan.depth < 2 or plan.output != LINEAR:
            raise ValueError("only a linear output layer above a hidden one can be solved")
        hidden = matrix(hidden, "weights", -1, plan.last.weights)
        cdef Py_ssize_t count = cnp.PyArray_DIM(hidden, 0)
        W, out = new_matrix(count, plan.n_weights), new_vector(count)
        self.data, self.hidden, self.W, self.out = table, data(hidden), data(W), data(out)
        self.size = plan.outputs + plan.last.inputs + 1
        cdef bint keeps = table.n_tiles * plan.columns <= KEPT_COLUMNS
        self.kept = table.n_tiles if self.scored and keeps else 1
        self.scratch = (self.kept * plan.columns + GRAM_TILES * self.size) * TILE
        self.scratch += padded(plan.n_prepared) + (2 * self.size + 1) * self.size * (2 - DOUBLE)
        self.run(count, (plan.cost + 0.6 * self.size * self.size) * table.n_tiles, threads)
        return (out, W) if self.scored else W

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef real* z = worker.scratch + self.kept * plan.columns * TILE
        cdef real* prepared = z + GRAM_TILES * self.size * TILE
        cdef double* gram = <double*>(prepared + padded(plan.n_prepared))
        cdef Py_ssize_t c, k, n = plan.last.weights
        cdef double* w
        set_ones(plan, worker.scratch, TILE, self.kept)
        for c in range(first, stop):
            w = self.W + c * plan.n_weights
            memcpy(w, self.hidden + c * n, n * sizeof(double))
            memset(w + n, 0, (plan.n_weights - n) * sizeof(double))
            self.sum_products(worker, prepare_for(self.data, w, prepared), z, gram)
            for k in range(plan.outputs):
                self.solve(gram, k, w)
            if not self.scored:
                continue
            # From actual residuals: the normal equations cancel, and can give a negative loss.
            self.out[c] = mean_loss(
                self.data,
                self.sum_losses(worker, prepare_for(self.data, w, prepared)),
                penalty_of(self.data, w),
            )
        return 0

    cdef inline Tile tile_at(self, Worker* worker, Py_ssize_t t, Prepared w) noexcept nogil:
        cdef Py_ssize_t place = t if self.kept > 1 else 0
        return tile_of(self.data, t, w, worker.scratch + place * self.data.plan.columns * TILE)

    cdef int sum_products(self, Worker* worker, Prepared w, real* z, double* gram) except -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef Py_ssize_t t, k, size = self.size
        cdef const real* root
        cdef real* out
        cdef Tile tile
        memset(gram, 0, size * size * sizeof(double))
        for t in range(self.data.n_tiles):
            tile = self.tile_at(worker, t, w)
            for k in range(plan.depth - 1):
                forward_layer(&tile, k, 0, plan.layers[k].units)
            root, out = field(&tile, plan.root), z + t % GRAM_TILES * size * TILE
            for k in range(plan.outputs):
                multiply(root, field(&tile, plan.targets + k), out + k * TILE)
            out += plan.outputs * TILE
            for k in range(plan.last.inputs + 1):
                multiply(root, inputs_of(&tile, plan.depth - 1) + k * TILE, out + k * TILE)
            if (t + 1) % GRAM_TILES == 0 or t + 1 == self.data.n_tiles:
                add_gram(Columns(z, size, size * TILE), t % GRAM_TILES + 1, gram)
            self.spend(worker, plan.cost + size * size)
        return 0

    cdef void solve(self, double* gram, Py_ssize_t output, double* w) noexcept nogil:
        """Set one output's weights. Each output may have its own penalties."""
        cdef const Plan* plan = self.data.plan
        cdef Py_ssize_t p, i, size = self.size, keep = plan.outputs
        cdef Py_ssize_t at = plan.last.weights + output * (plan.last.inputs + 1) - keep
        cdef double* system = gram + size * size
        if output == 0 or self.data.penalty:
            memcpy(system, gram, size * size * sizeof(double))
            if self.data.penalty:
                for p in range(keep, size):
                    system[p * size + p] += self.data.penalty[at + p] / self.data.scale
            eliminate(system, size, keep, system + size * size)
        for p in range(keep, size):
            w[at + p] = system[p * size + output]
            for i in range(keep, p):
                w[at + p] -= system[p * size + i] * w[at + i]

    cdef double sum_losses(self, Worker* worker, Prepared w) except? -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef Change last = Change(plan.depth - 1, 0, plan.outputs)
        cdef double total = 0
        cdef Py_ssize_t t
        cdef Tile tile
        for t in range(self.data.n_tiles):
            tile = self.tile_at(worker, t, w)
            forward(&tile, last if self.kept == self.data.n_tiles else everything(plan))
            total += tile_loss(&tile, False)
            self.spend(worker, plan.cost)
        return total
