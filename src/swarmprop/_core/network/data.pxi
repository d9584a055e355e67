# Training data in tiles, as the jobs see it.

cdef struct Data:
    const Plan* plan
    real* tiles
    Py_ssize_t rows, n_tiles
    double scale  # turns a sum of tile losses into the mean
    const double* penalty  # per weight, or NULL
    double reach  # the greatest squared length of a row's inputs, or of their logarithms
    real* by_row  # the same numbers a row at a time, once an epoch has needed them

cdef struct Prepared:
    const real* weights
    bint tame


cdef inline Prepared prepare_for(const Data* data, const double* w, real* out) noexcept nogil:
    """Also bound the first layer's sums, by the Cauchy-Schwarz inequality, where that pays."""
    cdef const Plan* plan = data.plan
    cdef const real* weights = prepare(plan, w, out)
    cdef Py_ssize_t j, n = plan.inputs + 1
    if data.n_tiles < 4 or plan.n_zero:
        return Prepared(weights, False)
    cdef double longest = <double>(TAME * TAME) / data.reach
    for j in range(plan.layers[0].units):
        if not <double>dot(weights + j * n, weights + j * n, n) < longest:
            return Prepared(weights, False)
    return Prepared(weights, True)


cdef inline Tile tile_of(const Data* data, Py_ssize_t t, Prepared w, real* work) noexcept nogil:
    cdef const real* rows = data.tiles + t * data.plan.fields * TILE
    return Tile(data.plan, TILE, w.weights, rows, work, w.tame)


cdef double penalty_of(const Data* data, const double* w) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    if data.penalty:
        for i in range(data.plan.n_weights):
            total += data.penalty[i] * w[i] * w[i]
    return total


cdef inline double mean_loss(const Data* data, double total, double penalty) noexcept nogil:
    return total * data.scale + penalty
