# Training data in tiles, as the jobs see it.

cdef struct Data:
    const Plan* plan
    real* tiles
    Py_ssize_t rows, n_tiles
    double scale  # turns a sum of tile losses into the mean
    const double* penalty  # per weight, or NULL


cdef inline Tile tile_of(const Data* data, Py_ssize_t t, const real* w, real* work) noexcept nogil:
    return Tile(data.plan, TILE, w, data.tiles + t * data.plan.fields * TILE, work)


cdef double penalty_of(const Data* data, const double* w) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    if data.penalty:
        for i in range(data.plan.n_weights):
            total += data.penalty[i] * w[i] * w[i]
    return total


cdef inline double mean_loss(const Data* data, double total, double penalty) noexcept nogil:
    return total * data.scale + penalty
