# Predictions on any rows, packed a tile at a time as they are needed.


@cython.final
@cython.internal
cdef class Predictions(Job):
    cdef const Plan* plan
    cdef Rows X
    cdef const double* W
    cdef Py_ssize_t count
    cdef double* out

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef const Plan* plan = self.plan
        cdef real* packed = worker.scratch + plan.columns * TILE
        cdef real* prepared = packed + plan.fields * TILE
        cdef Tile tile = Tile(plan, TILE, NULL, packed, worker.scratch, False)
        cdef Py_ssize_t t, c, r, k
        cdef const real* p
        cdef double* out
        set_ones(plan, tile.work, TILE, 1)
        for t in range(first, stop):
            pack_inputs(plan, self.X, t * TILE, packed)
            for c in range(self.count):
                if t == first or self.count > 1:
                    tile.weights = prepare(plan, self.W + c * plan.n_weights, prepared)
                forward(&tile, everything(plan))
                p = predictions(&tile)
                out = self.out + (c * self.X.count + t * TILE) * plan.outputs
                for k in range(plan.outputs):
                    for r in range(min(TILE, self.X.count - t * TILE)):
                        out[r * plan.outputs + k] = p[k * TILE + r]
                self.spend(worker, plan.cost)
        return 0


def predict(network, W, X, Py_ssize_t threads):
    """The outputs of each row of W on X, as (candidates, rows, outputs)."""
    cdef Layout layout = Layout(network, X)
    cdef const Plan* plan = &layout.plan
    cdef Predictions job = Predictions.__new__(Predictions)
    W = matrix(W, "weights", -1, plan.n_weights)
    job.plan, job.X, job.W, job.count = plan, rows_of(layout.X), data(W), len(W)
    cdef cnp.npy_intp[3] shape = [job.count, job.X.count, plan.outputs]
    out = cnp.PyArray_EMPTY(3, shape, cnp.NPY_DOUBLE, False)
    job.out = data(out)
    job.scratch = (plan.columns + plan.fields) * TILE + plan.n_prepared
    job.run(padded(job.X.count) // TILE, job.count * plan.cost + 8 * plan.ones, threads)
    return out
