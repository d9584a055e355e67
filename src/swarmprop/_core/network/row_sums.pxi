# Sums over all rows for one weight vector, which threads share by parts of the rows.

from libc.string cimport memset

cdef enum:
    MAX_PARTS = 32  # they depend on the problem alone, so the sums never depend on the threads
    MAX_PART_NUMBERS = 1 << 23


@cython.internal
cdef class RowSums(Job):
    # A subclass sets these four.
    cdef Py_ssize_t size  # numbers that are summed
    cdef Py_ssize_t at_once  # tiles per call of `add`
    cdef Py_ssize_t columns  # of workspace
    cdef double cost  # per tile

    cdef const Data* data
    cdef const double* w
    cdef double* sums  # a row per part, and in the end their total in the first
    cdef double* losses  # per tile
    cdef object arrays

    cdef void start(self, real* work) noexcept nogil:
        """Set up one thread's workspace."""

    cdef void add(self, Tile tile, Py_ssize_t tiles, double* losses, double* sums) noexcept nogil:
        """Add the terms of consecutive tiles to `sums`, and note each tile's loss."""

    cdef object add_up(self, const Data* table, w, Py_ssize_t threads):
        """Fill `sums`, and return the loss, with the same bits as `Losses` gives."""
        cdef double cost = self.cost * table.n_tiles, total = 0
        cdef Py_ssize_t p, i, parts = <Py_ssize_t>min(MAX_PARTS, 4 * cost / COST_PER_THREAD)
        parts = min(parts, (table.n_tiles + 7) // 8, MAX_PART_NUMBERS // self.size)
        parts = max(1, parts - parts % 2)
        w = vector(w, "weights", table.plan.n_weights)
        sums, losses = new_matrix(parts, self.size), new_vector(table.n_tiles)
        self.arrays = w, sums, losses
        self.data, self.w, self.sums, self.losses = table, data(w), data(sums), data(losses)
        self.scratch = self.columns * TILE + table.plan.n_prepared
        self.run(parts, cost / parts, threads)
        for p in range(1, parts):
            for i in range(self.size):
                self.sums[i] += self.sums[p * self.size + i]
        for i in range(table.n_tiles):
            total += self.losses[i]
        return mean_loss(table, total, penalty_of(table, self.w))

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Prepared w = prepare_for(self.data, self.w, worker.scratch + self.columns * TILE)
        cdef Py_ssize_t part, t, end, tiles
        cdef double* sums
        self.start(worker.scratch)
        for part in range(first, stop):
            sums = self.sums + part * self.size
            memset(sums, 0, self.size * sizeof(double))
            t = part * self.data.n_tiles // self.items
            end = (part + 1) * self.data.n_tiles // self.items
            while t < end:
                tiles = min(self.at_once, end - t)
                self.add(tile_of(self.data, t, w, worker.scratch), tiles, self.losses + t, sums)
                self.spend(worker, self.cost * tiles)
                t += tiles
        return 0
