# The loss of a whole population.

cdef enum:
    MAX_GROUP = 64  # candidates that take turns on a tile while it is in the cache
    GROUP_WEIGHTS = 32768  # and the most weights that they may have between them

cdef struct Candidate:
    Prepared weights
    double total, penalty, cutoff
    double* loss


@cython.final
@cython.internal
cdef class Losses(Job):
    cdef const Data* data
    cdef const double* W
    cdef const double* cutoff
    cdef double* out
    cdef Py_ssize_t group
    cdef Sharing sharing

    cdef compute(self, const Data* table, W, cutoff, Py_ssize_t threads):
        cdef const Plan* plan = table.plan
        W = matrix(W, "weights", -1, plan.n_weights)
        cdef Py_ssize_t count = cnp.PyArray_DIM(W, 0)
        out = new_vector(count)
        self.data, self.W, self.out = table, data(W), data(out)
        if cutoff is not None:
            cutoff = vector(cutoff, "cutoff", count)
            self.cutoff = data(cutoff)
        self.sharing = find_sharing(plan, self.W, count)
        # Where much is shared, each further piece costs a whole pass.
        self.evenly = self.sharing.change.layer or self.sharing.change.units < plan.layers[0].units
        self.group = max(1, min(MAX_GROUP, count, GROUP_WEIGHTS // plan.n_prepared))
        self.scratch = plan.columns * TILE + self.group * plan.n_prepared
        self.run(count, plan.cost * table.n_tiles, threads)
        return out

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        set_ones(self.data.plan, worker.scratch, TILE, 1)
        while first < stop:
            self.do_group(worker, first, min(self.group, stop - first))
            first += self.group
        return 0

    cdef int do_group(self, Worker* worker, Py_ssize_t first, Py_ssize_t count) except -1 nogil:
        cdef const Plan* plan = self.data.plan
        cdef real* prepared = worker.scratch + plan.columns * TILE
        cdef Candidate[MAX_GROUP] racing
        cdef Candidate* candidate
        cdef Py_ssize_t c, t, left
        cdef const double* w
        cdef double loss
        cdef Tile tile
        for c in range(count):
            w = self.W + (first + c) * plan.n_weights
            racing[c] = Candidate(
                weights=prepare_for(self.data, w, prepared + c * plan.n_prepared),
                total=0,
                penalty=penalty_of(self.data, w),
                cutoff=self.cutoff[first + c] if self.cutoff else math.INFINITY,
                loss=self.out + first + c,
            )
        for t in range(self.data.n_tiles):
            left = 0
            for c in range(count):
                candidate = racing + c
                tile = tile_of(self.data, t, candidate.weights, worker.scratch)
                if c:
                    follow(&tile, self.sharing)
                else:
                    lead(&tile, self.sharing)
                candidate.total += tile_loss(&tile, False)
                loss = mean_loss(self.data, candidate.total, candidate.penalty)
                if loss > candidate.cutoff:  # no row's loss is negative, so it can only rise
                    candidate.loss[0] = math.INFINITY
                    continue
                candidate.loss[0] = loss
                if left < c:
                    racing[left] = candidate[0]
                left += 1
            self.spend(worker, count * plan.cost)
            count = left
            if not count:
                break
        return 0
