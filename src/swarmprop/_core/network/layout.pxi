# Where everything lies: a network's weights, the columns of a tile of data, and the
# columns of the workspace that one tile passes through. Offsets of columns count columns.
#
# data:       inputs (or their logarithms, zero flags and sign flags), ones, targets, and the
#             row's share of the loss with its square root
# workspace:  per layer its values, ones and deltas; then product units' amplitudes and phases;
#             then the sums of one layer that several candidates have begun alike
# prepared:   the weight vector; then product units' exponents, turns, and cosines and sines

from cpython.mem cimport PyMem_Calloc, PyMem_Free

cdef enum Activation:
    LINEAR
    SIGMOID
    TANH
    RELU
    STEP
    SOFTMAX

cdef enum Loss:
    MSE
    MAE
    CROSS_ENTROPY
    ERROR_RATE
    GIVEN  # no loss: the targets are the derivatives of one, in the predictions

ACTIVATIONS = ("linear", "sigmoid", "tanh", "relu", "step", "softmax")
LOSSES = ("mse", "mae", "cross_entropy", "error_rate")

cdef struct Layer:
    Py_ssize_t inputs, units
    Py_ssize_t weights, values, deltas

cdef struct Plan:
    Layer* layers
    Layer* last
    Py_ssize_t depth, inputs, outputs, n_weights
    Activation activation, output
    Loss loss
    bint product, biased
    Py_ssize_t n_zero, n_negative  # inputs that are zero, or negative, in some row
    Py_ssize_t* zero_at
    Py_ssize_t* negative_at
    Py_ssize_t signs, ones, targets, share, root, fields
    Py_ssize_t amplitudes, phases, begun, columns
    Py_ssize_t exponents, turns, cosines, sines, n_prepared
    double cost  # of one candidate on one tile, in multiply-adds of a column

cdef struct Rows:
    # A strided float64 matrix, as the caller gave it.
    const char* at
    Py_ssize_t count, down, across


cdef inline double cell(Rows rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return (<const double*>(rows.at + row * rows.down + column * rows.across))[0]


cdef Rows rows_of(cnp.ndarray array) noexcept:
    return Rows(
        <char*>cnp.PyArray_DATA(array),
        cnp.PyArray_DIM(array, 0),
        cnp.PyArray_STRIDE(array, 0),
        cnp.PyArray_STRIDE(array, 1),
    )


cdef cnp.ndarray strided(object source, str name, Py_ssize_t rows, Py_ssize_t columns):
    array = cnp.PyArray_FROM_OTF(source, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_ALIGNED)
    return shaped(array, name, 2, rows, columns)


@cython.final
@cython.internal
cdef class Layout:
    """Owns the plan of a network on the inputs X."""

    cdef Plan plan
    cdef cnp.ndarray X

    def __cinit__(self, network, X):
        cdef Plan* plan = &self.plan
        cdef tuple sizes = tuple(network.sizes)
        plan.depth = len(sizes) - 1
        plan.product = network.unit == "product"
        plan.biased = network.offset == "bias"
        plan.activation = ACTIVATIONS.index(network.activation)
        plan.output = ACTIVATIONS.index(network.output)
        if plan.depth < 1 + plan.product:
            raise ValueError(f"the network has too few layers: {sizes}")
        plan.layers = <Layer*>PyMem_Calloc(plan.depth, sizeof(Layer))
        if not plan.layers:
            raise MemoryError
        self.place_layers(sizes)
        self.X = strided(X, "X", -1, plan.inputs)
        if plan.product:
            self.find_special_inputs()
        self.place_the_rest()

    def __dealloc__(self):
        PyMem_Free(self.plan.layers)
        PyMem_Free(self.plan.zero_at)

    cdef int place_layers(self, tuple sizes) except -1:
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t k, inputs = sizes[0], units
        for k in range(plan.depth):
            units = sizes[k + 1]
            if min(inputs, units) < 1 or plan.n_weights + units * (inputs + 1.0) > 2.0 ** 30:
                raise ValueError(f"the network has an empty layer or too many weights: {sizes}")
            plan.layers[k] = Layer(
                inputs, units, plan.n_weights, plan.columns, plan.columns + units + 1
            )
            plan.n_weights += units * (inputs + 1)
            plan.columns += 2 * units + 1
            plan.cost += units * (inputs + 12.0)
            inputs = units
        plan.last = plan.layers + plan.depth - 1
        plan.inputs = plan.layers[0].inputs
        plan.outputs = plan.last.units
        return 0

    cdef int find_special_inputs(self) except -1:
        cdef Plan* plan = &self.plan
        cdef Rows rows = rows_of(self.X)
        cdef Py_ssize_t r, i, n = plan.inputs
        cdef Py_ssize_t* zero = <Py_ssize_t*>PyMem_Calloc(2 * n, sizeof(Py_ssize_t))
        if not zero:
            raise MemoryError
        plan.zero_at, plan.negative_at = zero, zero + n
        for r in range(rows.count):
            for i in range(n):
                zero[i] |= cell(rows, r, i) == 0
                zero[n + i] |= cell(rows, r, i) < 0
        for i in range(n):  # turn the flags into lists, in place
            if plan.zero_at[i]:
                plan.zero_at[plan.n_zero] = i
                plan.n_zero += 1
            if plan.negative_at[i]:
                plan.negative_at[plan.n_negative] = i
                plan.n_negative += 1
        return 0

    cdef void place_the_rest(self) noexcept:
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t k, products = plan.layers[0].units if plan.product else 0
        plan.signs = plan.inputs + plan.n_zero
        plan.ones = plan.signs + plan.n_negative
        plan.targets = plan.ones + 1
        plan.share = plan.targets + plan.outputs
        plan.root = plan.share + 1
        plan.fields = plan.root + 1

        plan.amplitudes = plan.columns
        plan.phases = plan.amplitudes + products
        plan.columns = plan.begun = plan.phases + products
        for k in range(1, plan.depth):
            plan.columns = max(plan.columns, plan.begun + plan.layers[k].units)

        plan.exponents = plan.n_weights
        plan.turns = plan.exponents + products * plan.signs
        plan.cosines = plan.turns + products * (plan.n_negative + 1)
        plan.sines = plan.cosines + products
        plan.n_prepared = plan.sines + products


cdef struct Tile:
    # One candidate on its way through `width` rows.
    const Plan* plan
    Py_ssize_t width
    const real* weights  # prepared
    const real* data
    real* work
    bint tame  # whether the first layer's sums are known to be within TAME of zero


cdef inline const real* field(const Tile* tile, Py_ssize_t offset) noexcept nogil:
    return tile.data + offset * tile.width


cdef inline real* column(const Tile* tile, Py_ssize_t offset) noexcept nogil:
    return tile.work + offset * tile.width


cdef void set_ones(const Plan* plan, real* work, Py_ssize_t width, Py_ssize_t tiles) noexcept nogil:
    cdef Py_ssize_t t, k, r
    for t in range(tiles):
        for k in range(plan.depth):
            for r in range(width):
                work[(t * plan.columns + plan.layers[k].deltas - 1) * width + r] = 1
