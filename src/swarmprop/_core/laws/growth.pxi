# The moves that add to a law. Each takes one that is evaluated, with its normal equations
# factorised, and returns whether it applied.

cdef enum:
    NEW_TERMS = 8  # that one move may need room for
    NEW_NODES = 4

cdef enum Place:  # of a new node
    AS_POWER  # in the host term, with an exponent to be fitted
    AS_FACTOR  # in the host term, with a simple exponent
    BESIDE  # in a new term, times the host
    ALONE  # in a new term

cdef struct Plan:
    # What all the nodes that one move draws have in common.
    Operation function
    Place place
    int host
    int model  # the node to make clones of, or 0
    Mask nodes  # that the new one may use
    bint reused  # whether to take one of those instead
    bint shifted  # whether its product has a new difference in it
    bint offset  # whether 1 is added to it
    bint slow  # whether a wave is too slow for the periodogram
    bint plain  # whether its exponents start as simple ones, and fixed


cdef inline bint has_room(const Law* law) noexcept nogil:
    return law.terms <= TERMS - NEW_TERMS and law.nodes <= NODES - NEW_NODES


cdef inline int count_draws(Work* w) noexcept nogil:
    return <int>(16 * around_one(w, 2))


cdef int enclose(Work* w, Law* law, int node) noexcept nogil:
    """Move a node's terms, or all but its constant, to a new sum. Returns the term of that sum."""
    cdef int t, j = new_node(law, ADD), constant = constant_term(law, node)
    cdef bint fixed = False
    if count_terms(law, node) < 2 or chance(w, 0.6):
        constant = -1
    for t in range(law.terms):
        if law.term[t].node == node and t != constant:
            law.term[t].node, fixed = j, fixed or law.term[t].fixed
            law.term[t].fixed = False
    evaluate_new(w, law, j)
    law.term[first_term(law, j)].fixed, t = True, law.terms
    set_factor(new_term(law, node, 1), INPUTS + j, 1, True, False)
    law.term[t].fixed = fixed
    evaluate_product(w, &law.term[t], w.products + t * w.n)
    return t


cdef bint add_term(Work* w, Law* law, int node) noexcept nogil:
    """A new product, or a sibling times one, or a constant."""
    cdef Py_ssize_t r, n = w.n
    cdef const double* pull = w.pulls + node * n
    cdef double* column = w.spare
    cdef Mask nodes = usable_in(law, node)
    cdef Term term, best
    cdef Verdict verdict, most = Verdict(0, 0)
    cdef const Term* sibling
    cdef int k, constant = constant_term(law, node) < 0 and law.function[node] != EXP
    for k in range(1 if constant and chance(w, 0.12) else count_draws(w)):
        clear(&term)
        sibling = &law.term[below(w, law.terms)]
        if k or not constant:
            if sibling.node == node and chance(w, 0.6):
                multiply(&term, sibling, 1, True, False)
            draw_product(w, law, &term, nodes)
        evaluate_product(w, &term, column)
        for r in range(n):
            column[r] *= pull[r]
        verdict = test_column(w, column)
        if verdict.gain > most.gain:
            most, best = verdict, term
    if not most.gain:
        return False
    best.node, best.coefficient, best.held = node, 0.05 * most.coefficient, True
    best.roles = OPEN if best.uses else 0
    new_term(law, node, 0)[0] = best
    return True


cdef bint add_factor(Work* w, Law* law) noexcept nogil:
    """The power of an input or of a node that some term would gain most by."""
    cdef Py_ssize_t r, n = w.n
    cdef double* column = w.spare
    cdef const double* pull
    cdef const double* product
    cdef const double* logs
    cdef Verdict verdict, most = Verdict(0, 0)
    cdef Mask rest
    cdef int t, f, host = -1, feature = -1
    for _ in range(count_draws(w)):
        t = below(w, law.terms)
        rest = usable_in(law, law.term[t].node) & ~(law.negative & law.positive)
        rest = (rest | smooth_inputs(w.data)) & ~law.term[t].uses
        if not rest:
            continue
        f = any_of(w, rest)
        pull, product, logs = w.pulls + law.term[t].node * n, w.products + t * n, w.logs[f]
        for r in range(n):
            column[r] = pull[r] * product[r] * logs[r]
        verdict = test_column(w, column)
        if verdict.gain > most.gain:
            most, host, feature = verdict, t, f
    if host >= 0:
        set_factor(&law.term[host], feature, 0, False, True)
    return host >= 0


cdef Plan draw_plan(Work* w, Law* law, int host) noexcept nogil:
    """The host may become the term of a new sum, so that the new node multiplies all of that."""
    cdef Plan plan
    cdef Mask factors = law.term[host].uses & ~ALL_INPUTS
    cdef int node = law.term[host].node
    plan.function, plan.slow, plan.plain = draw_function(w), chance(w, 0.3), chance(w, 0.55)
    cdef bint wave = is_wave(plan.function), common = plan.function == ADD or plan.function == EXP
    plan.shifted = chance(w, 0.2 if common or wave else 0.05)
    plan.offset = plan.function != ADD and chance(w, 0.4 if common else 0.25 if wave else 0.1)
    if chance(w, 0.75 if common or plan.offset else 0.1 if wave and not plan.slow else 0.5):
        plan.place = AS_POWER
    else:
        plan.place = AS_FACTOR if chance(w, 0.5) else BESIDE if chance(w, 0.5) else ALONE
    plan.model = any_of(w, factors) - INPUTS if factors and chance(w, 0.15) else 0
    if used_by(law, plan.model) & ~ALL_INPUTS or count_terms(law, plan.model) > 3:
        plan.model = 0
    if plan.model:
        plan.place = ALONE if chance(w, 0.6) else AS_POWER if chance(w, 0.6) else AS_FACTOR
    elif count_terms(law, node) > 1 and plan.place != ALONE and chance(w, 0.35):
        host = enclose(w, law, node)
    plan.host, plan.nodes = host, usable_in(law, node)
    plan.reused = plan.nodes != 0 and plan.place != AS_POWER and chance(w, 0.15)
    return plan


cdef Verdict try_node(Work* w, Law* law, const Plan* plan, Term* factor) noexcept nogil:
    """Draw a node, and test what the plan would make of it.

    `factor` is set to that, with the coefficient that best keeps the host term as it is.
    """
    cdef Py_ssize_t r, n = w.n
    cdef const double* along = w.carrier
    cdef double* column = w.spare
    cdef const Term* host = &law.term[plan.host]
    cdef double p = 1 if chance(w, 0.7) else 2 if chance(w, 0.5) else -1
    cdef Verdict verdict
    cdef int j
    if plan.model:
        j, p = clone_node(w, law, plan.model), host.power[INPUTS + plan.model]
    elif plan.reused:
        j = any_of(w, plan.nodes) - INPUTS
    else:
        j = draw_node(w, law, plan.function, plan.shifted, plan.nodes, plan.slow)
        if j < 0:
            return Verdict(0, 0)
        j = offset_node(w, law, j, plan.plain) if plan.offset else j
    clear(factor)
    if plan.place == AS_POWER:
        for r in range(n):
            column[r] = along[r] * w.node_logs[j * n + r]
        verdict = test_column(w, column)
        p = within(verdict.coefficient, -3, 3)
        if plan.plain and verdict.gain:
            p = math.round(p) if math.fabs(p) > 0.7 else math.copysign(0.5, p)
            verdict.gain *= 1 - (1 - p / verdict.coefficient) ** 2
        p = math.fabs(p) if law.negative & law.positive & node_bit(j) else p
        set_factor(factor, INPUTS + j, p, False, not plan.plain)
        factor.coefficient = math.exp(-p * dot(column, along, n) / dot(along, along, n))
        return verdict
    raise_factor(w, law, factor, INPUTS + j, p)
    factor.free = 0 if plan.place == AS_FACTOR else factor.free
    if plan.model and plan.place == ALONE and chance(w, 0.5):
        raise_like(w, law, factor, host, ALL_INPUTS, 1)
    if chance(w, 0.15):
        draw_product(w, law, factor, 0)
    evaluate_product(w, factor, column)
    for r in range(n):
        column[r] *= along[r]
    verdict = test_column(w, column)
    factor.coefficient = 0.05 * verdict.coefficient
    if plan.place == AS_FACTOR:
        p = dot(column, along, n) - dot(column, w.residuals, n)
        factor.coefficient = p / dot(column, column, n)
    return verdict


cdef bint add_node(Work* w, Law* law, int host) noexcept nogil:
    """Bring in a function of a product, a clone of a node, or a node that is there already."""
    cdef Py_ssize_t r, n = w.n
    cdef Plan plan = draw_plan(w, law, host)
    cdef Term* term = &law.term[plan.host]
    cdef int t, node = term.node, terms = law.terms, nodes = law.nodes
    cdef Term factor, chosen
    cdef Law best
    cdef double gain, most = 0
    memcpy(w.carrier, w.pulls + node * n, n * sizeof(double))
    for r in range(0 if plan.place == ALONE else n):
        w.carrier[r] *= w.products[plan.host * n + r] * term.coefficient
    for _ in range(count_draws(w) // (1 + is_wave(plan.function)) + 1):
        law.terms, law.nodes = terms, nodes
        gain = try_node(w, law, &plan, &factor).gain
        if gain > most:
            most, chosen = gain, factor
            copy_law(&best, law)
    if not most:
        return False
    copy_law(law, &best)
    for t in range(terms, law.terms):
        law.term[t].held = True
        law.term[t].free = 0 if plan.plain else law.term[t].free
        law.term[t].roles = OPEN if law.term[t].free & ALL_INPUTS else 0
    if plan.place == BESIDE or plan.place == ALONE:
        term = new_term(law, node, 1)
        term.held = True
        if plan.place == BESIDE:
            multiply(term, &law.term[plan.host], 1, True, False)
    multiply(term, &chosen, 1, True, False)
    term.roles |= OPEN | HOST
    return True


cdef void wrap_in_power(Work* w, Law* law, Term* term, int j, double sign) noexcept nogil:
    """Each term of sum j becomes its own root, which is right wherever one outweighs the rest."""
    cdef double c, q = USUAL_POWERS[6 + below(w, USUAL - 7)]
    cdef int t, f
    q = q if chance(w, 0.7) else 0.5 * either_sign(w)
    term.free = node_bit(j)
    if not sign or q == 1:
        return
    for t in range(law.terms):
        if law.term[t].node == j:
            c = sign * law.term[t].coefficient
            law.term[t].coefficient = math.pow(math.fabs(c), 1 / q)
            if c * q < 0 and (c < 0 or chance(w, 0.5)):
                law.term[t].coefficient *= -1
            for f in range(FEATURES):
                law.term[t].power[f] /= q
    term.coefficient, term.power[INPUTS + j], term.odd, term.held = sign, q, 0, True
    if count_terms(law, j) == 1 or chance(w, 0.3):
        law.term[first_term(law, j)].roles |= LONELY


cdef bint wrap_sum(Work* w, Law* law, int node) noexcept nogil:
    """Put a node's sum inside a function that starts out nearly straight, or inside a power."""
    cdef Py_ssize_t n = w.n
    cdef Operation function = KIND[below(w, KINDS)] if chance(w, 0.5) else ADD
    if not is_allowed(w.data, function) or function == COS or not used_by(law, node):
        return False
    cdef Term* term = &law.term[enclose(w, law, node)]
    cdef int j = law.nodes - 1
    cdef const double* total = w.sums + j * n
    cdef double low = extreme(total, n, -1), high = extreme(total, n, 1), size = max(high, -low)
    cdef double scale, typical = math.sqrt(dot(total, total, n) / n)
    cdef double sign = (low > 0) - (high < 0)
    if function == ADD:
        wrap_in_power(w, law, term, j, sign)
        return True
    law.function[j], law.term[first_term(law, j)].fixed = function, False
    if function == EXP and sign and chance(w, 0.5):
        scale_terms(law, j, sign / typical)
        term.coefficient = sign * typical / math.M_E
        return True
    if function == ARCSIN:
        scale = 0.9 / size
    elif function == LOG:
        scale = around_one(w, 1.5) / typical if low >= 0 else 0.5 / size
        new_term(law, j, 1 / scale)
    elif function == EXP:
        scale = either_sign(w) * around_one(w, 1) * 0.7 / size
        new_term(law, node, -1 / scale)
    else:
        scale = around_one(w, 1) * 0.7 / typical
    scale_terms(law, j, scale)
    term.coefficient = 1 / scale
    return True


cdef bint split_product(Work* w, Law* law) noexcept nogil:
    """Make the power of a sum out of some factors, which has their slopes at a typical row."""
    cdef Term* host = &law.term[below(w, law.terms)]
    cdef Mask rest = host.uses & ~w.data.flags, chosen = 0
    if members(rest & ~ALL_INPUTS) > 1 and chance(w, 0.7):
        rest &= ~ALL_INPUTS
    if members(rest) < 2:
        return False
    cdef int f, j = new_node(law, ADD)
    cdef double q = 0, p = 2 if chance(w, 0.45) else 1 if chance(w, 0.7) else -1
    cdef Term* term
    while rest and (members(chosen) < 2 or (members(chosen) < 4 and chance(w, 0.5))):
        f = any_of(w, rest)
        rest, chosen, q = rest ^ bit(f), chosen | bit(f), q + host.power[f] / p
    q = q if math.fabs(q) > 0.2 else 0.5 * either_sign(w)
    while chosen:
        f = pop(&chosen)
        term = new_term(law, j, host.power[f] / p / q)
        raise_factor(w, law, term, f, p)
        term.held, term.fixed, term.free = True, not chosen, 0
        remove_factor(host, f)
    set_factor(host, INPUTS + j, q, False, True)
    return True


cdef bint shift_input(Work* w, Law* law) noexcept nogil:
    """Put an input plus a little of something in its place, in one term or in all."""
    cdef int t = below(w, law.terms), terms = law.terms
    cdef Mask rest = law.term[t].uses & w.data.live & ~w.data.flags
    if not rest:
        return False
    cdef int s, f = any_of(w, rest), j = draw_difference(w, law, f)
    cdef bint everywhere = chance(w, 0.4)
    cdef Term* term
    law.term[law.terms - 1].coefficient *= 0.05 * either_sign(w) if chance(w, 0.8) else 1
    for s in range(terms):
        term = &law.term[s]
        if s == t or (everywhere and term.uses & bit(f)):
            set_factor(term, INPUTS + j, term.power[f], term.odd & bit(f) != 0, True)
            remove_factor(term, f)
    return True


cdef bint grow(Work* w, Law* law) noexcept nogil:
    """One of these moves, at the place that the move before may have marked."""
    cdef double kind = uniform(w)
    cdef int t, lonely = term_in_role(law, LONELY), host = term_in_role(law, HOST)
    for t in range(law.terms):
        law.term[t].roles = 0
    if not has_room(law):
        return False
    if lonely >= 0:
        return add_term(w, law, law.term[lonely].node)
    if not w.data.functions:
        return add_term(w, law, 0) if kind < 0.85 else add_factor(w, law)
    if kind < 0.24:
        return add_term(w, law, below(w, law.nodes))
    if kind < 0.29:
        return add_factor(w, law)
    if kind < 0.85:
        return add_node(w, law, host if host >= 0 and chance(w, 0.8) else below(w, law.terms))
    if kind < 0.88:
        return split_product(w, law)
    if kind < 0.95:
        return wrap_sum(w, law, 0 if chance(w, 0.7) else below(w, law.nodes))
    return shift_input(w, law)
