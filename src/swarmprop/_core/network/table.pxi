# Python's handle on training data, and on the jobs that run over it.


@cython.final
cdef class Table:
    """Rows to train a network on. They never change, so threads may share it.

    `share` is each row's positive weight, and `penalty` multiplies each squared weight. A
    table whose `loss` is None serves `pull_back` alone, and one thread at a time.
    """

    cdef Data data
    cdef Layout layout
    cdef list memory
    cdef cnp.ndarray penalty
    cdef Py_ssize_t threads

    def __cinit__(self, network, X, y, share, str loss, penalty, Py_ssize_t threads):
        self.layout = Layout(network, X)
        self.layout.plan.loss = GIVEN if loss is None else LOSSES.index(loss)
        self.threads = threads
        cdef const Plan* plan = &self.layout.plan
        cdef Py_ssize_t rows = cnp.PyArray_DIM(self.layout.X, 0)
        if not rows:
            raise ValueError("X has no rows")
        self.data = Data(plan, NULL, rows, padded(rows) // TILE, 0, NULL, 0, NULL)
        if penalty is not None:
            self.penalty = vector(penalty, "penalty", plan.n_weights).copy()
            self.data.penalty = data(self.penalty)
        self.memory = []
        self.data.tiles = self.allocate(padded(rows))
        self.pack(strided(y, "y", rows, plan.outputs), vector(share, "sample_weight", rows))
        self.layout.X = None

    cdef real* allocate(self, rows) except NULL:
        """From NumPy, which asks the system for huge pages."""
        cdef cnp.npy_intp size = rows * self.data.plan.fields * sizeof(real) + 64
        self.memory.append(cnp.PyArray_EMPTY(1, &size, cnp.NPY_UINT8, False))
        return aligned(cnp.PyArray_DATA(self.memory[len(self.memory) - 1]))

    cdef void pack(self, cnp.ndarray y, cnp.ndarray share) noexcept:
        cdef const Plan* plan = self.data.plan
        cdef const double* weight = data(share)
        cdef Py_ssize_t t, r
        cdef double total = 0
        cdef real* tile
        for t in range(self.data.n_tiles):
            tile = self.data.tiles + t * plan.fields * TILE
            pack_inputs(plan, rows_of(self.layout.X), t * TILE, tile)
            self.data.reach = max(self.data.reach, reach_of(tile, plan.inputs))
            pack_plain(rows_of(y), t * TILE, plan.outputs, tile + plan.targets * TILE)
            tile += plan.share * TILE
            for r in range(TILE):
                tile[r] = <real>weight[t * TILE + r] if t * TILE + r < self.data.rows else <real>0
                tile[TILE + r] = <real>math.sqrt(<double>tile[r])
                total += tile[r]
        self.data.scale = 1 / (total * terms_per_row(plan))

    def packed(self):
        """Inputs that give a table of the same layout, and then the arguments of `unpack`."""
        cdef const Plan* plan = self.data.plan
        cdef Py_ssize_t i, size = padded(self.data.rows) * plan.fields * sizeof(real)
        signs = new_matrix(2, plan.inputs)
        signs[:] = 1
        for i in range(plan.n_zero):
            signs[0, plan.zero_at[i]] = 0
        for i in range(plan.n_negative):
            signs[1, plan.negative_at[i]] = -1
        tiles = (<char*>self.data.tiles)[:size]
        return signs, tiles, self.data.rows, self.data.scale, self.data.reach

    def unpack(self, bytes tiles not None, Py_ssize_t rows, double scale, double reach):
        """Take the rows of another table in place of these, before any use."""
        cdef Py_ssize_t size = self.data.plan.fields * sizeof(real)
        if rows < 1 or self.data.by_row != NULL or len(tiles) != int(padded(rows)) * int(size):
            raise ValueError("the packed rows do not fit this table")
        self.data.tiles = self.allocate(padded(rows))
        memcpy(self.data.tiles, <char*>tiles, len(tiles))
        self.data.rows, self.data.n_tiles = rows, padded(rows) // TILE
        self.data.scale, self.data.reach = scale, reach

    def losses(self, W, cutoff=None):
        """Each row of W's loss, or infinity for some that are above their cutoff."""
        cdef Losses job = Losses.__new__(Losses)
        return job.compute(&self.data, W, cutoff, self.threads)

    def gradient(self, w):
        """The loss, with the same bits as from `losses`, and its gradient."""
        cdef Gradient job = Gradient.__new__(Gradient)
        return job.compute(&self.data, w, self.threads)

    def pull_back(self, w, slopes):
        """The gradient of any loss, from its (rows, outputs) derivatives in the predictions."""
        cdef const Plan* plan = self.data.plan
        if plan.loss != GIVEN:
            raise ValueError("this table has a loss of its own")
        slopes = strided(slopes / self.data.scale, "slopes", self.data.rows, plan.outputs)
        cdef Py_ssize_t t
        cdef real* tile
        for t in range(self.data.n_tiles):
            tile = self.data.tiles + t * plan.fields * TILE
            pack_plain(rows_of(slopes), t * TILE, plan.outputs, tile + plan.targets * TILE)
        return self.gradient(w)[1]

    def gauss_newton(self, w, bint project):
        """The loss, gradient and Gauss-Newton Hessian; if asked, with the last layer solved."""
        cdef GaussNewton job = GaussNewton.__new__(GaussNewton)
        return job.compute(&self.data, w, project, self.threads)

    def solve(self, hidden):
        """The losses and whole weight vectors of hidden weights, with the best last layers."""
        cdef Projection job = Projection.__new__(Projection)
        job.scored = True
        return job.compute(&self.data, hidden, self.threads)

    def complete(self, hidden):
        """Just those weight vectors."""
        cdef Projection job = Projection.__new__(Projection)
        return job.compute(&self.data, hidden, self.threads)

    def epoch(
        self, w, velocity, order, Py_ssize_t batch, double rate, double momentum, lower, upper
    ):
        """Descend through the rows in `order`, changing w and velocity in place."""
        cdef Epoch job = Epoch.__new__(Epoch)
        cdef real* by_row
        if not self.data.by_row:
            by_row = self.allocate(self.data.rows)
            write_by_row(&self.data, by_row)
            self.data.by_row = by_row
        job.batch, job.rate, job.momentum = batch, rate, momentum
        job.compute(&self.data, w, velocity, order, lower, upper)
