# A formula's weighted sum of squares, as a function of some of its parameters.

cdef enum:
    TILES_PER_PART = 64  # parts depend on the rows alone, so no sum depends on the threads
    MOST_PARTS = 32
    MOST_STEPS = 200

cdef double SETTLED = 1e-14  # of one row's part in the sum: a step of 1e-7 standard errors
cdef double STALLED = 1e-9  # of the sum: steps that stop shrinking there have met rounding
# A step that gains this share of the one before, and changes values so slightly, needs no check.
cdef double SURE = 1e-3, SLIGHT = 1e-6
cdef double RISE = 1e-9  # of the sum, that rounding may add


cdef inline double sum_of_squares(
    const double* value, const double* y, const double* root, Py_ssize_t n
) noexcept nogil:
    """n is a multiple of 16, and so of two vectors."""
    cdef wide one, other, first = splat(<real>0), second = splat(<real>0)
    cdef Py_ssize_t v
    for v in range(0, n // LANES, 2):
        one = ((<const wide*>value)[v] - (<const wide*>y)[v]) * (<const wide*>root)[v]
        other = ((<const wide*>value)[v + 1] - (<const wide*>y)[v + 1]) * (<const wide*>root)[v + 1]
        first += one * one
        second += other * other
    return sum_lanes(first + second)


@cython.final
@cython.internal
cdef class Pass(Job):
    """Candidates through the rows, with their derivatives in the first `count` wanted parameters.

    It gives a triangle for each; or for one candidate, a value and a spread for each row.
    """

    cdef Rows rows
    cdef const double* W
    cdef const Py_ssize_t* slots
    cdef Py_ssize_t count, parts
    cdef double* triangles
    cdef double* values
    cdef const double* root  # of the parameters' covariance, as (count, count)

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t length = self.rows.program.length, fields = self.rows.program.fields
        cdef Py_ssize_t item, part, t, r, size = self.count + 1, tiles = self.rows.tiles
        cdef Frame frame = frame_in(worker.scratch, self.rows.program.steps, length)
        cdef double* z = worker.scratch + frame_size(length)
        cdef unshared residual = z + self.count * WIDTH
        cdef const double* tile
        cdef const double* value
        cdef const double* y
        cdef double* triangle = NULL
        for item in range(first, stop):
            part = item % self.parts
            begin(
                &frame, self.W + item // self.parts * self.rows.program.parameters,
                self.rows.width(0),
            )
            if self.triangles:
                triangle = self.triangles + item * size * size
                memset(triangle, 0, size * size * sizeof(double))
            for t in range(part * tiles // self.parts, (part + 1) * tiles // self.parts):
                tile, frame.n = self.rows.at + t * self.rows.stride, self.rows.width(t)
                value, y = forward(&frame, tile), tile + fields * WIDTH
                if self.count:
                    backward(&frame, self.slots, y + WIDTH, z, self.count)
                self.spend(worker, self.rows.program.cost)
                if not triangle:
                    self.write(t, value, z)
                    continue
                if self.count:
                    for r in range(frame.n):
                        residual[r] = (value[r] - y[r]) * y[WIDTH + r]
                    absorb(triangle, size, z, frame.n)
                else:  # its one entry is the root of a plain sum
                    triangle[0] += sum_of_squares(value, y, y + WIDTH, frame.n)
                if not triangle[size * size - 1] <= DBL_MAX:
                    break
            if triangle and not self.count:
                triangle[0] = math.sqrt(triangle[0])
        return 0

    cdef void write(self, Py_ssize_t t, const double* value, double* z) noexcept nogil:
        cdef Py_ssize_t i, j, r, n = min(WIDTH, self.rows.count - t * WIDTH)
        cdef unshared spread = self.values + self.rows.count + t * WIDTH
        cdef unshared along = z + self.count * WIDTH
        memcpy(self.values + t * WIDTH, value, n * sizeof(double))
        if not self.root:
            return
        memset(spread, 0, n * sizeof(double))
        for j in range(self.count):
            memset(along, 0, n * sizeof(double))
            for i in range(self.count):
                for r in range(n if self.root[i * self.count + j] else 0):
                    along[r] += self.root[i * self.count + j] * z[i * WIDTH + r]
            for r in range(n):
                spread[r] += along[r] * along[r]


@cython.final
cdef class Squares:
    """The `searched` parameters are given, the `linear` ones solved for, and the rest fixed.

    `values` has every parameter. Candidates are rows of the searched ones, in that order.
    """

    cdef readonly Rows rows
    cdef cnp.ndarray values, wanted, slots, last
    cdef Py_ssize_t linear, searched, threads

    def __cinit__(self, Rows rows not None, values, linear, searched, Py_ssize_t threads=1):
        cdef Program program = rows.program
        self.rows, self.linear, self.searched = rows, len(linear), len(searched)
        self.values, self.threads = vector(values, "values", program.parameters).copy(), threads
        self.wanted = indices(
            np.array([*linear, *searched], np.intp), "parameters", 1, -1, program.parameters
        )
        # The slots for the linear parameters alone, and then for all that are wanted.
        self.slots = np.empty((2, program.length), np.intp)
        cdef Py_ssize_t* wanted = <Py_ssize_t*>cnp.PyArray_DATA(self.wanted)
        cdef Py_ssize_t* slots = <Py_ssize_t*>cnp.PyArray_DATA(self.slots)
        cdef Py_ssize_t j, k, count
        cdef const Step* step
        for count in (self.linear, self.linear + self.searched):
            for k in range(program.length):
                step, slots[k] = program.steps + k, -1
                if step.op > PARAMETER and max(slots[step.a], slots[step.b]) >= 0:
                    slots[k] = 0
                for j in range(count if step.op == PARAMETER else 0):
                    slots[k] = j if wanted[j] == step.a else slots[k]
            slots += program.length

    cdef Pass new_pass(self, cnp.ndarray W, Py_ssize_t count):
        cdef Pass job = Pass.__new__(Pass)
        cdef Py_ssize_t length = self.rows.program.length
        job.rows, job.W, job.count = self.rows, data(W), count
        job.slots = <Py_ssize_t*>cnp.PyArray_DATA(self.slots) + length * (count > self.linear)
        job.parts = max(1, min(MOST_PARTS, self.rows.tiles // TILES_PER_PART))
        job.scratch = frame_size(length) + (count + 1) * WIDTH
        return job

    cdef int run(self, Pass job, Py_ssize_t candidates) except -1:
        cdef double cost = self.rows.program.cost * (3 if job.count else 1)
        cost += 10 * (job.count + 1) * (job.count + 1)
        return job.run(candidates * job.parts, cost * self.rows.tiles / job.parts, self.threads)

    cdef cnp.ndarray triangulate(self, cnp.ndarray W, Py_ssize_t count):
        """A row for each whole candidate, which starts with its triangle."""
        cdef Pass job = self.new_pass(W, count)
        cdef Py_ssize_t c, part, size = count + 1, area = size * size, candidates = W.shape[0]
        out = new_matrix(candidates, job.parts * area)
        job.triangles = data(out)
        self.run(job, candidates)
        z = new_vector(size * WIDTH if job.parts > 1 else 0)
        cdef double* triangle
        for c in range(candidates):
            triangle = data(out) + c * job.parts * area
            for part in range(1, job.parts):
                merge(triangle, triangle + part * area, size, data(z))
            deflate(triangle, size)
        return out

    cdef cnp.ndarray expand(self, cnp.ndarray W):
        """All parameters of each candidate, with the linear ones at zero."""
        cdef Py_ssize_t c, j, n = self.rows.program.parameters
        cdef const Py_ssize_t* wanted = <Py_ssize_t*>cnp.PyArray_DATA(self.wanted)
        whole = new_matrix(W.shape[0], n)
        cdef double* out = data(whole)
        for c in range(W.shape[0]):
            memcpy(out + c * n, data(self.values), n * sizeof(double))
            for j in range(self.linear):
                out[c * n + wanted[j]] = 0
            for j in range(self.searched):
                out[c * n + wanted[self.linear + j]] = data(W)[c * self.searched + j]
        return whole

    cpdef tuple solve(self, W):
        """Each candidate's sum of squares, and all its parameters."""
        cdef cnp.ndarray whole = self.expand(matrix(W, "candidates", -1, self.searched))
        cdef cnp.ndarray triangles = self.triangulate(whole, self.linear)
        cdef Py_ssize_t c, j, n = whole.shape[1]
        cdef const Py_ssize_t* wanted = <Py_ssize_t*>cnp.PyArray_DATA(self.wanted)
        sums, step = new_vector(whole.shape[0]), new_vector(self.linear)
        for c in range(whole.shape[0]):
            triangle = data(triangles) + c * triangles.shape[1]
            data(sums)[c] = solve(triangle, self.linear + 1, data(step))
            for j in range(self.linear):
                data(whole)[c * n + wanted[j]] = data(step)[j]
        return sums, whole

    def losses(self, W, cutoff=None):
        sums, self.last = self.solve(W)
        return sums

    cpdef cnp.ndarray complete(self, w):
        """All parameters of one candidate, as a row. A descent asks for those of its last trial."""
        w = vector(w, "candidate", self.searched)
        cdef const Py_ssize_t* searched = <Py_ssize_t*>cnp.PyArray_DATA(self.wanted) + self.linear
        cdef cnp.ndarray last = self.last
        cdef Py_ssize_t j
        cdef bint known = last is not None and last.shape[0] == 1
        for j in range(self.searched if known else 0):
            known &= data(last)[searched[j]] == data(w)[j]
        if known:
            return last
        row = w.reshape(1, self.searched)
        return self.solve(row)[1] if self.linear else self.expand(row)

    cpdef cnp.ndarray triangle(self, values):
        """Of the derivatives in the linear and then the searched parameters, and the residuals."""
        cdef Py_ssize_t size = self.linear + self.searched + 1
        values = matrix(values, "values", 1, self.rows.program.parameters)
        out = new_matrix(size, size)
        triangles = self.triangulate(values, size - 1)
        memcpy(data(out), data(triangles), size * size * sizeof(double))
        return out

    def gauss_newton(self, w):
        """The sum, its gradient and its Hessian, with the linear parameters projected out."""
        whole = self.triangle(self.complete(w))
        cdef Py_ssize_t i, j, k, n = self.searched, size = self.linear + n + 1
        cdef const double* corner = data(whole) + self.linear * (size + 1)
        gradient, hessian = new_vector(n), new_matrix(n, n)
        cdef double total
        for i in range(n):
            for j in range(i, n + 1):
                total = 0
                for k in range(i + 1):
                    total += 2 * corner[k * size + i] * corner[k * size + j]
                if j == n:
                    data(gradient)[i] = total
                else:
                    data(hessian)[i * n + j] = data(hessian)[j * n + i] = total
        total = 0
        for k in range(size):
            total += data(whole)[k * size + size - 1] * data(whole)[k * size + size - 1]
        return total if total <= DBL_MAX else math.INFINITY, gradient, hessian

    def polish(self, bounds, double grain):
        """Gauss-Newton steps from `values`, while they shrink. They see digits that no sum can.

        Returns the values, their sum, their triangle, and whether they are at a minimum.
        `bounds` is (2, parameters) or None, and `grain` a sum that rounding alone can leave.
        """
        cdef Py_ssize_t j, n = self.rows.program.parameters, size = self.linear + self.searched + 1
        cdef const Py_ssize_t* wanted = <Py_ssize_t*>cnp.PyArray_DATA(self.wanted)
        cdef double total, gain, least = math.INFINITY, lowest = math.INFINITY
        cdef cnp.ndarray values = self.values, step = new_vector(size), triangle
        cdef double* at
        cdef bint last
        bounds, best = None if bounds is None else matrix(bounds, "bounds", 2, n), None
        for _ in range(MOST_STEPS):
            triangle, gain = self.triangle(values.reshape(1, n)), 0
            for j in range(size - 1):
                gain += data(triangle)[j * size + size - 1] * data(triangle)[j * size + size - 1]
            total = gain + solve(data(triangle), size, data(step))
            if best is None and not total <= DBL_MAX:
                return values, math.INFINITY, triangle, False
            if not (gain < least and total <= lowest * (1 + RISE) + grain):
                return *best, least <= STALLED * lowest + grain
            last = gain <= SURE * min(least, total / self.rows.count) and least < math.INFINITY
            best, least, lowest = (values, total, triangle), gain, total
            if gain <= SETTLED * total / self.rows.count:
                return *best, True
            values = values.copy()
            for j in range(size - 1):
                at = data(values) + wanted[j]
                at[0] += data(step)[j]
                last &= math.fabs(data(step)[j]) <= SLIGHT * math.fabs(at[0])
                if bounds is not None:
                    if not data(bounds)[wanted[j]] <= at[0] <= data(bounds)[n + wanted[j]]:
                        return *best, False
            if last:
                return values, max(0.0, total - gain), triangle, True
        return *best, False

    def predict(self, root=None):
        """The value of each row at `values`; and a second row of squared lengths, given `root`.

        Those are of the row's weighted derivatives times that square matrix.
        """
        cdef Py_ssize_t count = 0 if root is None else self.linear + self.searched
        cdef Pass job = self.new_pass(self.values, count)
        out = new_matrix(1 if root is None else 2, self.rows.count)
        job.values = data(out)
        if root is not None:
            root = matrix(root, "root", count, count)
            job.root = data(root)
        self.run(job, 1)
        return out
