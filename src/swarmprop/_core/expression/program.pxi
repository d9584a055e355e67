# A formula as a list of steps, and the rows that it runs on.
#
# A step that depends on inputs alone is done once, when the rows are packed. One that depends on
# parameters alone is done once for a candidate. Only the rest are done for each tile.

import numpy as np

cdef enum:
    OF_INPUTS = 1
    OF_PARAMETERS = 2
    OF_BOTH = 3

cdef struct Step:
    Operation op
    Py_ssize_t a, b, log_a  # earlier steps; or in `a`, the number of an input or a parameter
    double constant
    int kind  # what it depends on
    Py_ssize_t field  # its column in the packed rows, or -1


@cython.final
cdef class Program:
    """From (operation, first, second, third) tuples. The last step is the formula's value.

    The arguments are earlier steps, and those that an operation does not take are 0. A power's
    third is the logarithm of its first. An input, a parameter or a constant has its number first.
    """

    cdef Step* steps
    cdef readonly Py_ssize_t length, inputs, parameters, fields
    cdef double cost  # of a tile

    def __cinit__(self, steps, Py_ssize_t inputs, Py_ssize_t parameters):
        self.length, self.inputs, self.parameters = len(steps), inputs, parameters
        self.steps = <Step*>malloc((self.length + 1) * sizeof(Step))
        if not self.steps:
            raise MemoryError
        if not self.length:
            raise ValueError("a program needs a step")
        cdef Step* step
        cdef Py_ssize_t k
        for k in range(self.length):
            name, a, b, log_a = steps[k]
            step = self.steps + k
            step[0] = Step(OPERATIONS.index(name), 0, 0, 0, 0, 0, -1)
            if step.op == CONSTANT:
                step.constant = a
            elif step.op in (INPUT, PARAMETER):
                step.a, step.kind = a, OF_INPUTS if step.op == INPUT else OF_PARAMETERS
                if not 0 <= step.a < (inputs if step.op == INPUT else parameters):
                    raise ValueError(f"step {k} has no such {name}")
            else:
                step.a = a
                step.b, step.log_a = b if step.op < NEGATE else a, log_a if step.op == POWER else a
                if not (0 <= step.a < k and 0 <= step.b < k and 0 <= step.log_a < k):
                    raise ValueError(f"step {k} must use earlier steps")
                step.kind = self.steps[step.a].kind | self.steps[step.b].kind
                if step.kind == OF_BOTH:
                    self.cost += 80 if step.op == POWER or step.op > NEGATE else 20
                    for used in (step.a, step.b, step.log_a):
                        self.keep(used)
        self.keep(self.length - 1)

    cdef void keep(self, Py_ssize_t k) noexcept:
        if self.steps[k].kind == OF_INPUTS and self.steps[k].field < 0:
            self.steps[k].field = self.fields
            self.fields += 1

    def __dealloc__(self):
        free(self.steps)


cdef struct Frame:
    # One candidate on its way through the tiles.
    const Step* steps
    Py_ssize_t length
    const double** values  # each step's column
    double* own  # a column for each step, and then one for each step's pull
    Py_ssize_t n  # rows in this tile, with its padding


cdef inline Py_ssize_t frame_size(Py_ssize_t length) noexcept nogil:
    return 2 * length * WIDTH + padded(length)


cdef inline Frame frame_in(double* memory, const Step* steps, Py_ssize_t length) noexcept nogil:
    return Frame(steps, length, <const double**>(memory + 2 * length * WIDTH), memory, 0)


cdef inline void take(Frame* frame, Py_ssize_t k, Py_ssize_t n) noexcept nogil:
    cdef const Step* step = frame.steps + k
    cdef const double** v = frame.values
    apply(step.op, v[step.a], v[step.b], v[step.log_a], frame.own + k * WIDTH, n)


cdef void begin(Frame* frame, const double* parameters, Py_ssize_t widest) noexcept nogil:
    """Do the steps that need no rows, and spread each along its column."""
    cdef Py_ssize_t k, r
    cdef const Step* step
    cdef double* out
    cdef double value
    for k in range(frame.length):
        step, out = frame.steps + k, frame.own + k * WIDTH
        frame.values[k] = out
        if step.kind & OF_INPUTS or (step.kind and not parameters):
            continue
        if step.op > PARAMETER:
            take(frame, k, 1)
            value = out[0]
        else:
            value = parameters[step.a] if step.op == PARAMETER else step.constant
        for r in range(widest):
            out[r] = value


cdef inline const double* forward(Frame* frame, const double* tile) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(frame.length):
        if frame.steps[k].field >= 0:
            frame.values[k] = tile + frame.steps[k].field * WIDTH
        elif frame.steps[k].kind == OF_BOTH:
            take(frame, k, frame.n)
    return frame.values[frame.length - 1]


cdef void backward(
    Frame* frame, const Py_ssize_t* slots, const double* seed, double* jacobian, Py_ssize_t count
) noexcept nogil:
    """Write `seed` times the derivatives in `count` parameters, a column each.

    A step's slot is its parameter's column, or 0 if it depends on any of them, or else -1.
    Where a slope is not finite, as that of sqrt(k*x) in k at x = 0, it is taken as level.
    """
    cdef Py_ssize_t k, r, n = frame.n, last = frame.length - 1
    cdef const Step* step
    cdef const double** v = frame.values
    cdef double* pulls = frame.own + frame.length * WIDTH
    cdef double* pull
    cdef double* out
    for k in range(count):
        memset(jacobian + k * WIDTH, 0, n * sizeof(double))
    for k in range(last):
        if slots[k] >= 0:
            memset(pulls + k * WIDTH, 0, n * sizeof(double))
    memcpy(pulls + last * WIDTH, seed, n * sizeof(double))
    for k in range(last, -1, -1):
        step, pull = frame.steps + k, pulls + k * WIDTH
        if slots[k] < 0:
            continue
        if step.op == PARAMETER:
            out = jacobian + slots[k] * WIDTH
            for r in range(n):
                out[r] += pull[r] if math.fabs(pull[r]) <= DBL_MAX else 0.0
            continue
        if slots[step.a] >= 0:
            pull_first(step.op, v[step.a], v[step.b], v[k], pull, pulls + step.a * WIDTH, n)
        if step.op < NEGATE and slots[step.b] >= 0:
            out = pulls + step.b * WIDTH
            pull_second(step.op, v[step.a], v[step.b], v[step.log_a], v[k], pull, out, n)


@cython.final
cdef class Rows:
    """Inputs X as a program needs them, with targets y and the roots of their weights."""

    cdef readonly Program program
    cdef readonly Py_ssize_t count
    cdef readonly double energy, spread  # the targets' weighted squares, about zero and their mean
    cdef Py_ssize_t tiles, stride
    cdef double* at  # each tile has the program's fields, the targets and the roots
    cdef object memory

    def __cinit__(self, Program program not None, X, y=None, root=None):
        cdef cnp.ndarray inputs = cnp.PyArray_FROM_OTF(X, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_ALIGNED)
        shaped(inputs, "X", 2, -1, program.inputs)
        cdef Py_ssize_t k, t, n, rows = cnp.PyArray_DIM(inputs, 0)
        self.program, self.count, self.tiles = program, rows, (rows + WIDTH - 1) // WIDTH
        self.stride = (program.fields + 2) * WIDTH
        self.memory = new_vector(self.tiles * self.stride + 8)
        self.at = aligned(data(self.memory))
        y = None if y is None else vector(y, "y", rows)
        root = None if root is None else vector(root, "root", rows)
        work = new_vector(frame_size(program.length) + 8)
        cdef Frame frame = frame_in(aligned(data(work)), program.steps, program.length)
        cdef const Step* step
        cdef double* tile
        begin(&frame, NULL, WIDTH)
        for t in range(self.tiles):
            tile, n = self.at + t * self.stride, self.width(t)
            for k in range(program.length):
                step = program.steps + k
                if step.op == INPUT:
                    self.read(inputs, step.a, t, frame.own + k * WIDTH)
                elif step.kind == OF_INPUTS:
                    take(&frame, k, n)
                if step.field >= 0:
                    memcpy(tile + step.field * WIDTH, frame.values[k], n * sizeof(double))
            tile += program.fields * WIDTH
            for k in range(n):
                tile[k], tile[WIDTH + k] = 0, 1
            if y is not None:
                self.read(y, 0, t, tile)
            if root is not None:
                self.read(root, 0, t, tile + WIDTH)
            for k in range(rows - t * WIDTH, n):
                tile[WIDTH + k] = 0
        if y is not None:
            self.measure_targets()

    cdef void measure_targets(self) noexcept:
        """A triangle of ones and targets has both sums."""
        cdef double[4] triangle = [0, 0, 0, 0]
        cdef double[2 * WIDTH] z
        cdef const double* y
        cdef Py_ssize_t t, r
        cdef double size = 1 / self.at[(self.program.fields + 1) * WIDTH] if self.count else 1
        for t in range(self.tiles):
            y = self.at + t * self.stride + self.program.fields * WIDTH
            for r in range(self.width(t)):
                z[r], z[WIDTH + r] = y[WIDTH + r] * size, y[r] * y[WIDTH + r]
            absorb(triangle, 2, z, self.width(t))
        self.spread = triangle[3] * triangle[3]
        self.energy = self.spread + triangle[1] * triangle[1]

    cdef inline Py_ssize_t width(self, Py_ssize_t t) noexcept nogil:
        return min(WIDTH, (self.count - t * WIDTH + 15) // 16 * 16)

    cdef void read(self, cnp.ndarray array, Py_ssize_t column, Py_ssize_t t, double* out) noexcept:
        """The last row fills a ragged tile, so padding is not finite only where a real row is."""
        cdef Py_ssize_t r, down = cnp.PyArray_STRIDE(array, 0)
        cdef Py_ssize_t rows = min(WIDTH, self.count - t * WIDTH)
        cdef const char* at = <char*>cnp.PyArray_DATA(array) + t * WIDTH * down
        at += column * cnp.PyArray_STRIDE(array, 1) if column else 0
        for r in range(rows):
            out[r] = (<const double*>(at + r * down))[0]
        for r in range(rows, self.width(t)):
            out[r] = out[rows - 1]
