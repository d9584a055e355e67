# Random products and nodes, and the score test that picks among them.
#
# The test asks how much of the residuals a new column could explain while all present numbers
# move as well. It costs a hundredth of a fit, so a move draws dozens of parts and fits the best.

cdef enum:
    USUAL = 16
    KINDS = 7

cdef double[USUAL] USUAL_POWERS = [1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, 2, 2, -2, 0.5, 3]
cdef Operation[KINDS] KIND = [ADD, EXP, SIN, COS, LOG, TANH, ARCSIN]
cdef double[KINDS] KIND_SHARES = [0.4, 0.27, 0.1, 0.1, 0.07, 0.04, 0.02]

cdef struct Verdict:
    double gain, coefficient


cdef inline double uniform(Work* w) noexcept nogil:
    return draw(&w.state)


cdef inline bint chance(Work* w, double probability) noexcept nogil:
    return uniform(w) < probability


cdef inline int below(Work* w, int count) noexcept nogil:
    return <int>(uniform(w) * count)


cdef inline double either_sign(Work* w) noexcept nogil:
    return 1 if chance(w, 0.5) else -1


cdef inline double around_one(Work* w, double reach) noexcept nogil:
    """Within a factor of exp(reach), and more often near."""
    return exp(reach * (uniform(w) - uniform(w)))


cdef inline int any_of(Work* w, Mask mask) noexcept nogil:
    for _ in range(below(w, members(mask))):
        mask &= mask - 1
    return pop(&mask)


cdef inline int any_input(Work* w, const Law* law) noexcept nogil:
    cdef Mask used = used_by(law, -1) & w.data.live
    return any_of(w, used if used and chance(w, 0.6) else w.data.live)


cdef Operation draw_function(Work* w) noexcept nogil:
    """The table allows some."""
    cdef double share
    cdef int k
    while True:
        share, k = uniform(w), 0
        while share > KIND_SHARES[k] and k < KINDS - 1:
            share, k = share - KIND_SHARES[k], k + 1
        if is_allowed(w.data, KIND[k]):
            return KIND[k]


cdef inline void clear(Term* term) noexcept nogil:
    memset(term, 0, sizeof(Term))
    term.coefficient = 1


cdef void raise_factor(Work* w, const Law* law, Term* term, int f, double p) noexcept nogil:
    """Add to an exponent, within what the feature can take. A sign mostly goes with an odd one."""
    p += term.power[f]
    if not p:
        remove_factor(term, f)
        return
    if w.data.zeroed & bit(f) or (f >= INPUTS and law.negative & law.positive & bit(f)):
        p = math.fabs(p)
    cdef bint usual = is_whole(p) and (f >= INPUTS or chance(w, 0.9))
    cdef bint odd = is_odd(p) if usual else chance(w, 0.5)
    cdef bint flag = w.data.flags & bit(f) != 0
    p = within(p, -w.data.max_exponent, w.data.max_exponent)
    set_factor(term, f, 1 if flag else p, odd and law.negative & bit(f), not flag)


cdef void raise_like(
    Work* w, const Law* law, Term* term, const Term* like, Mask features, double q
) noexcept nogil:
    cdef Mask rest = like.uses & features
    cdef int f
    while rest:
        f = pop(&rest)
        raise_factor(w, law, term, f, q * like.power[f])


cdef void draw_product(Work* w, const Law* law, Term* term, Mask nodes) noexcept nogil:
    """Multiply a term by a few usual powers, or by a product that the law has or had in it."""
    cdef const Term* one = &law.term[below(w, law.terms)]
    cdef const Term* other = &law.term[below(w, law.terms)]
    cdef double kind = uniform(w), q = USUAL_POWERS[below(w, USUAL)]
    cdef Mask rest, features = ALL_INPUTS | nodes
    cdef Term part
    cdef int f
    clear(&part)
    if w.hint.uses and chance(w, 0.7):
        raise_like(w, law, &part, &w.hint, ALL_INPUTS, q if chance(w, 0.6) else either_sign(w))
    elif kind < 0.12:
        rest = features & scramble(w.state) if kind < 0.06 else features
        raise_like(w, law, &part, one, rest, q)
    elif kind < 0.2 and one != other:
        raise_like(w, law, &part, one, features, q)
        raise_like(w, law, &part, other, features, -q)
    if not part.uses:
        q = 2 if chance(w, 0.12) else 1
        while not part.uses or (chance(w, 0.55) and members(part.uses) < 5):
            f = any_input(w, law)
            if not part.uses & bit(f):
                raise_factor(w, law, &part, f, q * USUAL_POWERS[below(w, USUAL)])
            elif chance(w, 0.3):
                break
    elif chance(w, 0.5):
        rest = part.uses
        while rest:  # to the nearest simple product
            f = pop(&rest)
            raise_factor(w, law, &part, f, math.round(part.power[f]) - part.power[f])
    if nodes and chance(w, 0.15):
        if chance(w, 0.4):
            clear(&part)
        raise_factor(w, law, &part, any_of(w, nodes), USUAL_POWERS[below(w, USUAL)])
    raise_like(w, law, term, &part, features, 1)
    w.spent += 80


cdef inline void evaluate_new(Work* w, Law* law, int j) noexcept nogil:
    evaluate_node(w, law, j)
    note_signs(w, law, j)


cdef int draw_difference(Work* w, Law* law, int first) noexcept nogil:
    """A node that is an input less a number, or less or plus a multiple of another input."""
    cdef int second = any_input(w, law), j = new_node(law, ADD), row = below(w, w.data.rows)
    cdef Term* term = new_term(law, j, 1)
    cdef double apart = w.data.log_scale[second] - w.data.log_scale[first]
    raise_factor(w, law, term, first, 1)
    term.fixed, term.free = True, 0
    if second == first or chance(w, 0.15):
        new_term(law, j, -math.exp(w.logs[first][row]) * w.signs[first][row])
    else:
        # The two are in the same units, or else of about the same size.
        apart = math.exp(apart) if math.fabs(apart) < 3 and chance(w, 0.7) else around_one(w, 0.7)
        term = new_term(law, j, -apart if chance(w, 0.85) else apart)
        raise_factor(w, law, term, second, 1)
        term.free = 0
    evaluate_new(w, law, j)
    return j


cdef double tune_wave(
    Work* w, const double* argument, double deviation, double* phase
) noexcept nogil:
    """The frequency at the highest peak of the residuals' periodogram. It sets a sine's phase."""
    cdef Py_ssize_t r, n = w.n
    cdef unshared real_part = w.spare + 2 * n
    cdef unshared imaginary = w.spare + 3 * n
    cdef unshared cosines = w.spare + 4 * n
    cdef unshared sines = w.spare + 5 * n
    cdef double turned, c, s, best_c = 0, best_s = 0, step = (0.2 + 0.3 * uniform(w)) / deviation
    cdef int k, best = 1, count = 4 + <int>(1.7 * min(w.data.rows, 300) * uniform(w) ** 4)
    for r in range(n):
        cosines[r], sines[r] = cosine(step * argument[r]), sine(step * argument[r])
        real_part[r], imaginary[r] = -w.carrier[r] * w.residuals[r], 0
    for k in range(1, count + 1):
        for r in range(n):
            turned = real_part[r] * cosines[r] - imaginary[r] * sines[r]
            imaginary[r] = real_part[r] * sines[r] + imaginary[r] * cosines[r]
            real_part[r] = turned
        c, s = sum_of(real_part, n), sum_of(imaginary, n)
        if c * c + s * s > best_c * best_c + best_s * best_s:
            best, best_c, best_s = k, c, s
    phase[0] = math.atan2(best_c, best_s)
    w.spent += n * (0.8 + 0.12 * count)
    return best * step


cdef double draw_bend(
    Work* w, Operation function, const double* m, bint slow, double* constant
) noexcept nogil:
    """A coefficient for product m, and a constant, with which a function bends within the rows.

    It is 0 if there is none. An exponential's constant is its centre.
    """
    cdef Py_ssize_t n = w.n
    cdef double low = extreme(m, n, -1), high = extreme(m, n, 1), mean = sum_of(m, n) / n
    cdef double deviation = math.sqrt(dot(m, m, n) / n - mean * mean), size = max(high, -low)
    cdef double c, typical = m[below(w, w.data.rows)], kind = uniform(w), near = uniform(w) ** 2
    constant[0] = 0
    if not (0 < deviation < 1e100 and typical):
        return 0
    if function == ADD:  # 1 + c*m grows, falls near to zero at either end, or crosses it
        constant[0] = -1 if 0.75 <= kind < 0.87 and low > 0 else 1
        if constant[0] < 0:
            return 1 / (1 - 0.8 * near) / low
        if kind < 0.5:
            return around_one(w, 2.5) / math.fabs(typical)
        return -(1 - 0.8 * near) / (high if high > 0 else low) if kind < 0.75 else -1 / typical
    if function == EXP:
        c = either_sign(w) * around_one(w, 2) / (deviation if kind < 0.6 else typical)
        constant[0] = -c * typical
        return c
    if function == LOG:
        if low > 0 and kind < 0.75:
            return 1 / typical if kind < 0.4 else around_one(w, 2) * 2 / low
        constant[0] = 1
        return around_one(w, 2) / (typical if low >= 0 else -2 * low)
    if function == TANH:
        c = around_one(w, 1.5) / (math.fabs(typical) if kind < 0.7 else deviation)
        constant[0] = 0 if kind < 0.7 else -c * typical
        return c
    if function == ARCSIN:
        return (1 - 0.5 * near) / size
    if slow:
        return (0.4 + 3 * near) / size
    c = tune_wave(w, m, deviation, constant)
    constant[0] -= math.M_PI_2 * (function == COS)
    return c


cdef int draw_node(
    Work* w, Law* law, Operation function, bint shifted, Mask nodes, bint slow
) noexcept nogil:
    """A function of one product, which has a new difference in it if `shifted`. -1 if none.

    A `slow` wave starts at zero, and any other is tuned to the residuals.
    """
    cdef Term product
    cdef double constant
    cdef int j
    cdef bint squared = chance(w, 0.75 if function == ADD or function == EXP else 0.1)
    clear(&product)
    if shifted:
        j = draw_difference(w, law, any_input(w, law))
        if function == ADD and chance(w, 0.5):
            return j
        raise_factor(w, law, &product, INPUTS + j, 1 + squared)
        product.free = 0
    if not shifted or chance(w, 0.45):
        draw_product(w, law, &product, nodes)
    evaluate_product(w, &product, w.spare + w.n)
    product.coefficient = draw_bend(w, function, w.spare + w.n, slow, &constant)
    if not product.coefficient:
        return -1
    j = new_node(law, function)
    product.node = j
    new_term(law, j, 0)[0] = product
    if function == EXP:
        law.centre[j] = -constant
    elif constant:
        new_term(law, j, constant).fixed = function == ADD
    evaluate_new(w, law, j)
    w.spent += 100
    return j


cdef int offset_node(Work* w, Law* law, int inner, bint plain) noexcept nogil:
    """A node that is 1 plus a multiple of another. If `plain`, the multiple is 1 or -1."""
    cdef int j = new_node(law, ADD)
    cdef double c = around_one(w, 1.5)
    c *= 1 if law.function[inner] == EXP else 0.5 * either_sign(w)
    plain = plain and math.fabs(law.centre[inner]) < 50
    if plain:
        c = math.exp(law.centre[inner]) * (-1 if chance(w, 0.7) else 1)
    new_term(law, j, 1).fixed = True
    set_factor(new_term(law, j, c), INPUTS + inner, 1, True, False)
    law.term[law.terms - 1].fixed = plain
    evaluate_new(w, law, j)
    return j


cdef int clone_node(Work* w, Law* law, int j) noexcept nogil:
    """A node like one that has no nodes in it, but of other inputs, or with other coefficients."""
    cdef int[INPUTS] image
    cdef Mask rest = used_by(law, j), taken = 0, choice
    cdef int f, t, clone = new_node(law, law.function[j])
    cdef bint same_units = chance(w, 0.6)
    cdef const Term* model
    cdef Term* term
    cdef double log_size
    while rest:
        f, choice = pop(&rest), w.data.live & ~taken
        image[f] = f if choice & bit(f) and chance(w, 0.25) else any_of(w, choice)
        taken |= bit(image[f])
    for t in range(law.terms):
        model = &law.term[t]
        if model.node != j:
            continue
        term, rest, log_size = new_term(law, clone, model.coefficient), model.uses, 0
        term.fixed = model.fixed
        while rest:
            f = pop(&rest)
            raise_factor(w, law, term, image[f], model.power[f])
            log_size += model.power[f] * (w.data.log_scale[image[f]] - w.data.log_scale[f])
        term.coefficient *= math.exp(log_size) if same_units and -3 < log_size < 3 else 1
        term.coefficient *= around_one(w, 2.5) if taken == used_by(law, j) else 1
    evaluate_new(w, law, clone)
    return clone


cdef Verdict test_column(Work* w, const double* column) noexcept nogil:
    """The normal equations have been factorised."""
    cdef double[SIDE] b
    cdef double length = dot(column, column, w.n)
    cdef double rest = max(length - eliminate(w, column, b), 0) + 1e-10 * length
    if not 0 < length < 1e200:
        return Verdict(0, 0)
    return Verdict(b[w.count] * b[w.count] / rest, -b[w.count] / rest)
