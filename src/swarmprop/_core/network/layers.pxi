# One tile's way forward through the network, and the derivatives' way back.


cdef inline const real* prepare(const Plan* plan, const double* w, real* out) noexcept nogil:
    """A candidate's weights as the layers read them: `w` itself, or else `out`."""
    cdef Py_ssize_t i
    if DOUBLE and not plan.product:
        return <const real*>w
    for i in range(plan.n_weights):
        out[i] = <real>w[i]
    if plan.product:
        prepare_products(plan, w, out)
    return out


cdef inline void activate(Activation kind, real* z, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t r
    if kind == SIGMOID:
        for r in range(n):
            z[r] = sigmoid(z[r])
    elif kind == TANH:
        for r in range(n):
            z[r] = tanh(z[r])
    elif kind == RELU:
        for r in range(n):
            z[r] = (z[r] if z[r] > <real>0 else <real>0) + taint(z[r])
    elif kind == STEP:
        for r in range(n):
            z[r] = (<real>1 if z[r] > <real>0 else <real>0) + taint(z[r])


cdef inline void apply_slope(
    Activation kind, const real* h, real* delta, Py_ssize_t n
) noexcept nogil:
    """Multiply by the activation's derivative, given its values h."""
    cdef Py_ssize_t r
    if kind == SIGMOID:
        for r in range(n):
            delta[r] *= h[r] * (<real>1 - h[r])
    elif kind == TANH:
        for r in range(n):
            delta[r] *= <real>1 - h[r] * h[r]
    elif kind == RELU:
        for r in range(n):
            delta[r] *= <real>1 if h[r] > <real>0 else <real>0
    elif kind == STEP:
        for r in range(n):
            delta[r] = 0


cdef inline const real* inputs_of(const Tile* tile, Py_ssize_t k) noexcept nogil:
    """The columns that layer k sums. A column of ones follows them."""
    return tile.data if k == 0 else column(tile, tile.plan.layers[k - 1].values)


cdef inline void forward_layer(
    const Tile* tile, Py_ssize_t k, Py_ssize_t first, Py_ssize_t units
) noexcept nogil:
    """Compute some units of layer k. The output layer stops short of its activation."""
    cdef const Plan* plan = tile.plan
    cdef const Layer* layer = plan.layers + k
    cdef Py_ssize_t r, down = layer.inputs + 1
    cdef real* out = column(tile, layer.values + first)
    if plan.product and k == 0:
        if tile.tame:  # two copies of the loops, with no test inside them
            forward_products(tile, first, units, True)
        else:
            forward_products(tile, first, units, False)
        return
    cdef Weights w = Weights(tile.weights + layer.weights + first * down, down, 1, True)
    dense(w, inputs_of(tile, k), layer.inputs, out, units, tile.width)
    if layer == plan.last:
        return
    if tile.tame and k == 0 and plan.activation == SIGMOID:
        for r in range(units * tile.width):
            out[r] = tame_sigmoid(out[r])
    else:
        activate(plan.activation, out, units * tile.width)


cdef struct Change:
    # The workspace is right, but for these units of one layer and for the later layers.
    Py_ssize_t layer, first, units


cdef inline Change everything(const Plan* plan) noexcept nogil:
    return Change(0, 0, plan.layers[0].units)


cdef inline void forward(const Tile* tile, Change change) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(change.layer, tile.plan.depth):
        if k > change.layer:
            change.first, change.units = 0, tile.plan.layers[k].units
        forward_layer(tile, k, change.first, change.units)


cdef void backward(const Tile* tile) noexcept nogil:
    """Carry the output layer's deltas back through the hidden layers."""
    cdef const Plan* plan = tile.plan
    cdef const Layer* layer
    cdef const Layer* before
    cdef real* delta
    cdef Weights transposed
    cdef Py_ssize_t k
    for k in range(plan.depth - 1, 0, -1):
        layer, before = plan.layers + k, plan.layers + k - 1
        delta = column(tile, before.deltas)
        transposed = Weights(tile.weights + layer.weights, 1, layer.inputs + 1, False)
        dense(transposed, column(tile, layer.deltas), layer.units, delta, before.units, tile.width)
        if plan.product and k == 1:
            backward_products(tile)
        else:
            apply_slope(
                plan.activation, column(tile, before.values), delta, before.units * tile.width
            )


cdef struct Term:
    # The derivative in the prepared weight at + j * down + i is deltas[j] * inputs[i].
    Columns deltas, inputs
    Py_ssize_t at, down


cdef inline Py_ssize_t count_terms(const Plan* plan) noexcept nogil:
    return plan.depth + plan.product + (plan.product and plan.biased)


cdef inline Term term(const Tile* tile, Py_ssize_t k) noexcept nogil:
    """One term per layer; then product units' turns, and their biases."""
    cdef const Plan* plan = tile.plan
    cdef const Layer* layer = plan.layers + (k if k < plan.depth else 0)
    cdef Py_ssize_t work = plan.columns * tile.width, fields = plan.fields * tile.width
    cdef Columns deltas = Columns(column(tile, layer.deltas), layer.units, work)
    cdef Py_ssize_t down = layer.inputs + 1, turns = plan.n_negative + 1
    if k == plan.depth + 1:
        return Term(deltas, Columns(field(tile, plan.ones), 1, fields), plan.inputs, down)
    if k == plan.depth:
        deltas.at = column(tile, plan.phases)
        return Term(deltas, Columns(field(tile, plan.signs), turns, fields), plan.turns, turns)
    if k == 0 and plan.product:
        deltas.at = column(tile, plan.amplitudes)
        return Term(deltas, Columns(tile.data, plan.inputs, fields), 0, down)
    return Term(
        deltas, Columns(inputs_of(tile, k), down, work if k else fields), layer.weights, down
    )
