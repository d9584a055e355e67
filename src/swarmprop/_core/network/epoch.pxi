# One epoch of backprop, pattern by pattern or in mini-batches.


cdef void write_by_row(const Data* data, real* out) noexcept nogil:
    """In a tile, a row taken at random costs a cache line for each of its numbers."""
    cdef Py_ssize_t row, i, fields = data.plan.fields
    for row in range(data.rows):
        for i in range(fields):
            out[row * fields + i] = data.tiles[(row // TILE * fields + i) * TILE + row % TILE]


cdef inline void gather(
    const Data* data, const Py_ssize_t* rows, Py_ssize_t count, Py_ssize_t width, real* out
) noexcept nogil:
    """Copy these rows into tiles. The last one fills a ragged tile, with no share."""
    cdef Py_ssize_t r, i, row, fields = data.plan.fields
    cdef const real* source
    cdef real* target
    for r in range(1 if width == 1 else padded(count)):
        row = rows[min(r, count - 1)]
        source = data.by_row + row * fields
        target = out + r // TILE * fields * TILE + r % TILE
        for i in range(fields):
            target[i * width] = source[i]
        if r >= count:
            target[data.plan.share * width] = 0


@cython.final
@cython.internal
cdef class Epoch(Job):
    cdef const Data* data
    cdef const Py_ssize_t* order
    cdef Py_ssize_t rows, batch
    cdef double rate, momentum
    cdef double* w
    cdef double* velocity
    cdef double* gradient
    cdef const double* lower
    cdef const double* upper
    cdef bint walled

    cdef compute(self, const Data* table, w, velocity, order, lower, upper):
        cdef const Plan* plan = table.plan
        cdef Py_ssize_t i, n = plan.n_weights
        require_derivatives(plan)
        if self.batch < 1:
            raise ValueError(f"the batch size must be at least 1, got {self.batch}")
        order = indices(order, "order", 1, -1, table.rows)
        lower, upper = vector(lower, "lower", n), vector(upper, "upper", n)
        gradient = new_vector(plan.n_prepared)
        self.w = data(shaped(writable(w, "weights"), "weights", 1, -1, n))
        self.velocity = data(shaped(writable(velocity, "velocity"), "velocity", 1, -1, n))
        self.data, self.gradient = table, data(gradient)
        self.lower, self.upper = data(lower), data(upper)
        for i in range(n):
            self.walled |= math.isfinite(self.lower[i]) or math.isfinite(self.upper[i])
        self.order, self.rows = <Py_ssize_t*>cnp.PyArray_DATA(order), len(order)
        self.batch = max(1, min(self.batch, self.rows))
        self.scratch = tiles_at_once(plan) * (plan.columns + plan.fields) * TILE + plan.n_prepared
        self.run((self.rows + self.batch - 1) // self.batch, 0, 1)

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef Py_ssize_t step, row, end, count, tiles, most = tiles_at_once(plan)
        cdef real* gathered = worker.scratch + most * plan.columns * TILE
        cdef real* prepared = gathered + most * plan.fields * TILE
        # Below four rows, a mostly empty tile costs more than taking them one at a time.
        cdef Tile tile = Tile(
            plan, 1 if self.batch < 4 else TILE, NULL, gathered, worker.scratch, False
        )
        cdef double[8] losses
        set_ones(plan, tile.work, tile.width, most)
        memset(self.gradient, 0, plan.n_prepared * sizeof(double))
        for step in range(first, stop):
            tile.weights = prepare(plan, self.w, prepared)
            row, end = step * self.batch, min((step + 1) * self.batch, self.rows)
            while row < end:
                count = min(end - row, 1 if tile.width == 1 else most * TILE)
                tiles = padded(count) // TILE
                gather(self.data, self.order + row, count, tile.width, gathered)
                self.fetch(row + TILE, count)
                add_gradient(tile, tiles, losses, self.gradient)
                self.spend(worker, 2 * plan.cost * tiles)
                row += count
            self.descend(end - step * self.batch)
        return 0

    cdef inline void fetch(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Start to load rows that will soon be gathered."""
        cdef Py_ssize_t r, line, fields = self.data.plan.fields, per_line = TILE // 4
        for r in range(first, min(first + min(count, TILE), self.rows)):
            for line in range(min(4, fields // per_line + 2)):
                prefetch(self.data.by_row + self.order[r] * fields + line * per_line)

    cdef inline void descend(self, Py_ssize_t rows) noexcept nogil:
        """Step along a batch's estimate of the whole gradient, and clear it, in one pass."""
        cdef const Plan* plan = self.data.plan
        cdef double* w = self.w
        cdef double* velocity = self.velocity
        cdef double* sums = self.gradient
        cdef const double* penalty = self.data.penalty
        cdef const double* lower = self.lower
        cdef const double* upper = self.upper
        cdef double v, moved, kept, rate = self.rate, momentum = self.momentum
        cdef double scale = self.data.scale * self.data.rows / rows
        cdef Py_ssize_t i, n = plan.n_weights
        cdef bint walled = self.walled
        if plan.product:
            fold_turns(plan, sums)
            memset(sums + n, 0, (plan.n_prepared - n) * sizeof(double))
        for i in range(n):
            v = momentum * velocity[i] - rate * penalised(scale * sums[i], penalty, w, i)
            kept = moved = w[i] + v
            if walled:  # a wall stops a weight
                kept = upper[i] if upper[i] < moved else moved
                kept = lower[i] if lower[i] > kept else kept
            w[i], velocity[i], sums[i] = kept, v if kept == moved else 0.0, 0
