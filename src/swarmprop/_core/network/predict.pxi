# Predictions on any rows, packed a tile at a time as they are needed.


@cython.final
@cython.internal
cdef class Predictions(Job):
    cdef const Plan* plan
    cdef Rows X
    cdef const double* W
    cdef Py_ssize_t count
    cdef const double* shift  # and scale, of each input; or NULL
    cdef const double* scale
    cdef bint averaged
    cdef bint own_rows  # whether each candidate has the next X.count rows to itself
    cdef double* out

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef const Plan* plan = self.plan
        cdef real* packed = worker.scratch + plan.columns * TILE
        cdef real* sums = packed + plan.fields * TILE
        cdef real* prepared = sums + plan.outputs * TILE
        cdef Tile tile = Tile(plan, TILE, NULL, packed, worker.scratch, False)
        cdef Py_ssize_t item, t, own, c, r, tiles = padded(self.X.count) // TILE
        cdef const real* p
        cdef Rows X = self.X
        set_ones(plan, tile.work, TILE, 1)
        for item in range(first, stop):
            t, own = item % tiles, item // tiles
            X.at = self.X.at + own * X.count * X.down
            pack_inputs(plan, X, t * TILE, packed)
            if self.shift:
                self.standardise(packed)
            for c in range(own, own + 1 if self.own_rows else self.count):
                if item == first or self.count > 1:
                    tile.weights = prepare(plan, self.W + c * plan.n_weights, prepared)
                forward(&tile, everything(plan))
                p = predictions(&tile)
                if self.averaged:
                    for r in range(plan.outputs * TILE):
                        sums[r] = p[r] + sums[r] if c else p[r]
                else:
                    self.write(p, c, t)
                self.spend(worker, plan.cost)
            if self.averaged:
                for r in range(plan.outputs * TILE):
                    sums[r] /= <real>self.count
                self.write(sums, 0, t)
        return 0

    cdef inline void standardise(self, real* x) noexcept nogil:
        cdef Py_ssize_t i, r
        cdef real shift, scale
        for i in range(self.plan.inputs):
            shift, scale = <real>self.shift[i], <real>self.scale[i]
            for r in range(i * TILE, (i + 1) * TILE):
                x[r] = (x[r] - shift) / scale

    cdef inline void write(self, const real* p, Py_ssize_t c, Py_ssize_t t) noexcept nogil:
        cdef Py_ssize_t r, k, outputs = self.plan.outputs
        cdef double* out = self.out + (c * self.X.count + t * TILE) * outputs
        for k in range(outputs):
            for r in range(min(TILE, self.X.count - t * TILE)):
                out[r * outputs + k] = p[k * TILE + r]

    cdef compute(self, Layout layout, W, Py_ssize_t threads):
        cdef const Plan* plan = &layout.plan
        W = matrix(W, "weights", -1, plan.n_weights)
        self.plan, self.X, self.W, self.count = plan, rows_of(layout.X), data(W), len(W)
        if self.averaged and not self.count:
            raise ValueError("there are no networks to average")
        cdef Py_ssize_t parts = self.count if self.own_rows else 1
        self.X.count //= max(1, parts)
        cdef cnp.npy_intp[3] shape = [self.count, self.X.count, plan.outputs]
        out = cnp.PyArray_EMPTY(3 - self.averaged, &shape[self.averaged], cnp.NPY_DOUBLE, False)
        self.out = data(out)
        self.scratch = (plan.columns + plan.fields + plan.outputs) * TILE + plan.n_prepared
        cdef double cost = (1 if self.own_rows else self.count) * plan.cost + 8 * plan.ones
        self.run(parts * (padded(self.X.count) // TILE), cost, threads)
        return out


def predict(network, W, X, Py_ssize_t threads, bint own_rows=False):
    """(candidates, rows, outputs), from each row of W on X or on its own equal part of X."""
    cdef Predictions job = Predictions.__new__(Predictions)
    job.own_rows = own_rows
    return job.compute(Layout(network, X), W, threads)


def predict_mean(network, W, X, shift, scale, Py_ssize_t threads):
    """The mean of those outputs for summation units, on the inputs (X - shift) / scale."""
    cdef Layout layout = Layout(network, X)
    cdef Predictions job = Predictions.__new__(Predictions)
    if layout.plan.product:
        raise ValueError("product units need their inputs scaled beforehand")
    shift = vector(shift, "shift", layout.plan.inputs)
    scale = vector(scale, "scale", layout.plan.inputs)
    job.shift, job.scale, job.averaged = data(shift), data(scale), True
    return job.compute(layout, W, threads)
