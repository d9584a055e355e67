# The layer of product units: the real part of the product of x[i] ** v[i].
#
#     amplitude = exp(sum of v[i] ln|x[i]|)      phase = distortion + sum of v[i] [x[i] < 0]
#     value = amplitude cos(pi phase) + bias
#
# A unit has a distortion or a bias. Without negative inputs its phase is one number.


cdef inline real zero_weight(double exponent) noexcept nogil:
    """The weight of a zero flag, which sends the amplitude to the limit of 0 ** exponent.

    A pole outweighs any number of zeros, since infinity times zero has no value either.
    """
    cdef real largest = DBL_MAX if DOUBLE else FLT_MAX
    if exponent == 0:
        return 0
    return largest if exponent < 0 else largest * <real>-1e-9


cdef inline real half_turns(double exponent) noexcept nogil:
    """The exponent modulo 2, exactly, so that a huge one keeps its phase."""
    return <real>(exponent - 2 * math.rint(0.5 * exponent))


cdef void prepare_products(const Plan* plan, const double* w, real* out) noexcept nogil:
    cdef Py_ssize_t i, j, n = plan.inputs, units = plan.layers[0].units
    cdef const double* v
    cdef real* exponents
    cdef real* turns
    for j in range(units):
        v = w + j * (n + 1)
        exponents = out + plan.exponents + j * plan.signs
        turns = out + plan.turns + j * (plan.n_negative + 1)
        for i in range(n):
            exponents[i] = <real>v[i]
        for i in range(plan.n_zero):
            exponents[n + i] = zero_weight(v[plan.zero_at[i]])
        for i in range(plan.n_negative):
            turns[i] = half_turns(v[plan.negative_at[i]])
        turns[plan.n_negative] = <real>0 if plan.biased else half_turns(v[n])
    if not plan.n_negative:
        for j in range(units):
            out[plan.cosines + j] = cos_pi(out[plan.turns + j])
            out[plan.sines + j] = sin_pi(out[plan.turns + j])


cdef inline void scaled_exp(
    unshared_reals amplitude, unshared_reals value, real factor, Py_ssize_t width, bint tame
) noexcept nogil:
    cdef Py_ssize_t r
    for r in range(width):
        amplitude[r] = tame_exp(amplitude[r]) if tame else exp(amplitude[r])
        value[r] = amplitude[r] * factor


cdef inline void forward_products(
    const Tile* tile, Py_ssize_t first, Py_ssize_t units, bint tame
) noexcept nogil:
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t j, r, width = tile.width, turns = plan.n_negative + 1
    cdef real* amplitude = column(tile, plan.amplitudes + first)
    cdef real* phase = column(tile, plan.phases + first)
    cdef real* value = column(tile, plan.layers[0].values + first)
    cdef Weights w = Weights(
        tile.weights + plan.exponents + first * plan.signs, plan.signs, 1, False
    )
    cdef real constant
    dense(w, tile.data, plan.signs, amplitude, units, width)
    if plan.n_negative:
        w = Weights(tile.weights + plan.turns + first * turns, turns, 1, True)
        dense(w, field(tile, plan.signs), plan.n_negative, phase, units, width)
        for r in range(units * width):
            amplitude[r] = tame_exp(amplitude[r]) if tame else exp(amplitude[r])
        for r in range(units * width):
            value[r] = amplitude[r] * cos_pi(phase[r])
    else:
        for j in range(units):
            constant = tile.weights[plan.cosines + first + j]
            scaled_exp(amplitude + j * width, value + j * width, constant, width, tame)
    if plan.biased:
        for j in range(units):
            constant = tile.weights[(first + j + 1) * (plan.inputs + 1) - 1]
            for r in range(width):
                value[j * width + r] += constant


cdef inline void backward_products(const Tile* tile) noexcept nogil:
    """Replace amplitudes and phases by the derivatives in their two sums."""
    cdef const Plan* plan = tile.plan
    cdef Py_ssize_t j, r, width = tile.width, units = plan.layers[0].units
    cdef const real* delta = column(tile, plan.layers[0].deltas)
    cdef real* amplitude = column(tile, plan.amplitudes)
    cdef real* phase = column(tile, plan.phases)
    cdef real pull, cosine, sine
    if plan.n_negative:
        for r in range(units * width):
            pull = delta[r] * amplitude[r]
            amplitude[r] = pull * cos_pi(phase[r])
            phase[r] = pull * <real>-M_PI * sin_pi(phase[r])
        return
    for j in range(units):
        cosine = tile.weights[plan.cosines + j]
        sine = tile.weights[plan.sines + j] * <real>-M_PI
        for r in range(j * width, (j + 1) * width):
            pull = delta[r] * amplitude[r]
            amplitude[r] = pull * cosine
            phase[r] = pull * sine


cdef void fold_turns(const Plan* plan, double* gradient) noexcept nogil:
    """Add the derivatives in the turns to those in the weights that the turns came from."""
    cdef Py_ssize_t i, j, n = plan.inputs
    cdef const double* turns
    for j in range(plan.layers[0].units):
        turns = gradient + plan.turns + j * (plan.n_negative + 1)
        for i in range(plan.n_negative):
            gradient[j * (n + 1) + plan.negative_at[i]] += turns[i]
        if not plan.biased:
            gradient[j * (n + 1) + n] += turns[plan.n_negative]
