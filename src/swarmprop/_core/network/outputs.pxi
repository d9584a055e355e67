# The output layer's activation, the losses, and their derivatives.


cdef inline void softmax(
    const real* z, real* p, Py_ssize_t outputs, Py_ssize_t width, real* top, real* total
) noexcept nogil:
    """Also leaves each row's largest z in `top`, and its sum of exp(z - top) in `total`."""
    cdef real[TILE] inverse
    cdef Py_ssize_t k, r
    for r in range(width):
        top[r] = z[r]
        total[r] = 0
    for k in range(1, outputs):
        for r in range(width):
            top[r] = z[k * width + r] if z[k * width + r] > top[r] else top[r]
    for k in range(outputs):
        for r in range(width):
            p[k * width + r] = exp(z[k * width + r] - top[r])
            total[r] += p[k * width + r]
    for r in range(width):
        inverse[r] = <real>1 / total[r]
    for k in range(outputs):
        for r in range(width):
            p[k * width + r] *= inverse[r]


cdef inline real* predictions(const Tile* tile) noexcept nogil:
    """Apply the output activation, in place."""
    cdef real[TILE] top, total
    cdef real* z = column(tile, tile.plan.last.values)
    if tile.plan.output == SOFTMAX:
        softmax(z, z, tile.plan.outputs, tile.width, top, total)
    elif tile.plan.output == SIGMOID:
        activate(SIGMOID, z, tile.plan.outputs * tile.width)
    return z


cdef inline void apply_output_slope(const Tile* tile) noexcept nogil:
    """Turn the deltas from derivatives in the predictions to derivatives in the sums."""
    cdef Py_ssize_t k, r, width = tile.width, outputs = tile.plan.outputs
    cdef const real* p = column(tile, tile.plan.last.values)
    cdef real* delta = column(tile, tile.plan.last.deltas)
    cdef real[TILE] mean
    if tile.plan.output != SOFTMAX:
        apply_slope(tile.plan.output, p, delta, outputs * width)
        return
    for r in range(width):
        mean[r] = 0
    for k in range(outputs):
        for r in range(width):
            mean[r] += delta[k * width + r] * p[k * width + r]
    for k in range(outputs):
        for r in range(width):
            delta[k * width + r] = (delta[k * width + r] - mean[r]) * p[k * width + r]


cdef inline void distances(const Tile* tile, real* loss, bint derive) noexcept nogil:
    """Squared or absolute errors."""
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t k, r, width = tile.width
    cdef const real* p = predictions(tile)
    cdef const real* y = field(tile, plan.targets)
    cdef const real* share = field(tile, plan.share)
    cdef real* delta = column(tile, plan.last.deltas)
    cdef real e
    for k in range(plan.outputs):
        if plan.loss == MSE:
            for r in range(width):
                e = p[r] - y[r]
                loss[r] += e * e
        else:
            for r in range(width):
                e = p[r] - y[r]
                loss[r] += -e if e < <real>0 else e
        if derive:
            for r in range(width):
                e = p[r] - y[r]
                if plan.loss == MSE:
                    delta[r] = <real>2 * e * share[r]
                else:
                    delta[r] = <real>((e > <real>0) - (e < <real>0)) * share[r]
        p, y, delta = p + width, y + width, delta + width
    if derive:
        apply_output_slope(tile)


cdef inline void softmax_entropy(const Tile* tile, real* loss, bint derive) noexcept nogil:
    """Taken from the sums, so that a confident mistake is large and not infinite."""
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t k, r, width = tile.width
    cdef const real* z = column(tile, plan.last.values)
    cdef const real* y = field(tile, plan.targets)
    cdef const real* share = field(tile, plan.share)
    cdef real* delta = column(tile, plan.last.deltas)
    cdef real[TILE] top, total
    softmax(z, delta, plan.outputs, width, top, total)
    for r in range(width):
        loss[r] = log(total[r])
    for k in range(plan.outputs):
        for r in range(width):
            loss[r] += y[r] * (top[r] - z[r])  # each row of y sums to 1
        if derive:
            for r in range(width):
                delta[r] = (delta[r] - y[r]) * share[r]
        z, y, delta = z + width, y + width, delta + width


cdef inline void sigmoid_entropy(const Tile* tile, real* loss, bint derive) noexcept nogil:
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t k, r, width = tile.width
    cdef const real* z = column(tile, plan.last.values)
    cdef const real* y = field(tile, plan.targets)
    cdef const real* share = field(tile, plan.share)
    cdef real* delta = column(tile, plan.last.deltas)
    cdef real rise, tail, rounded
    for k in range(plan.outputs):
        for r in range(width):
            rise = z[r] if z[r] > <real>0 else <real>0
            tail = exp(z[r] - rise - rise)
            rounded = <real>1 + tail
            loss[r] += (rise - y[r] * z[r]) + (log(rounded) + (tail - (rounded - <real>1)))
        if derive:
            for r in range(width):
                delta[r] = (sigmoid(z[r]) - y[r]) * share[r]
        z, y, delta = z + width, y + width, delta + width


cdef inline void mistakes(const Tile* tile, real* loss) noexcept nogil:
    """1 where the predicted class is wrong. The targets are 0 or 1, and ties go to the first."""
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t k, r, width = tile.width
    cdef const real* z = column(tile, plan.last.values)
    cdef const real* y = field(tile, plan.targets)
    cdef real[TILE] top, right
    cdef real threshold = 0.5 if plan.output == LINEAR else 0
    cdef real rival, label
    for r in range(width):
        top[r], right[r] = z[r], y[r]
        loss[r] = taint(z[r])
    if plan.outputs == 1:
        for r in range(width):
            right[r] = right[r] if top[r] > threshold else <real>1 - right[r]
    for k in range(1, plan.outputs):
        for r in range(width):
            rival, label = z[k * width + r], y[k * width + r]
            right[r] = label if rival > top[r] else right[r]
            top[r] = rival if rival > top[r] else top[r]
            loss[r] += taint(rival)
    for r in range(width):
        loss[r] += <real>1 - right[r]


cdef inline void take_slopes(const Tile* tile) noexcept nogil:
    cdef const real* share = field(tile, tile.plan.share)  # which is 0 past the last row
    cdef const real* slope = field(tile, tile.plan.targets)
    cdef real* delta = column(tile, tile.plan.last.deltas)
    cdef Py_ssize_t k, r, width = tile.width
    predictions(tile)
    for k in range(tile.plan.outputs):
        for r in range(width):
            delta[k * width + r] = slope[k * width + r] * share[r]
    apply_output_slope(tile)


cdef inline double tile_loss(const Tile* tile, bint derive) noexcept nogil:
    """The rows' losses times their shares, summed. `derive` also sets the output deltas."""
    cdef real[TILE] loss
    cdef Py_ssize_t r
    for r in range(tile.width):
        loss[r] = 0
    if tile.plan.loss == ERROR_RATE:
        mistakes(tile, loss)
    elif tile.plan.loss == GIVEN:
        take_slopes(tile)
    elif tile.plan.loss != CROSS_ENTROPY:
        distances(tile, loss, derive)
    elif tile.plan.output == SOFTMAX:
        softmax_entropy(tile, loss, derive)
    else:
        sigmoid_entropy(tile, loss, derive)
    return dot(loss, field(tile, tile.plan.share), tile.width)


cdef inline Py_ssize_t terms_per_row(const Plan* plan) noexcept nogil:
    """What a row's summed loss is divided by."""
    if plan.loss == ERROR_RATE or (plan.loss == CROSS_ENTROPY and plan.output == SOFTMAX):
        return 1
    return plan.outputs
