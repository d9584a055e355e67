# The moves that take from a law, or put its parts together anew. Each takes one that is evaluated,
# and returns whether it applied. If it did not, the law is as it was.


cdef void loosen(Work* w, Law* law, Term* term) noexcept nogil:
    """Give a term a free exponent for every input, as far as the rows can bear."""
    cdef Mask rest = smooth_inputs(w.data) & ~term.uses
    cdef int t, f, room = min(48, w.data.rows // 2)
    if chance(w, 0.3):
        rest &= used_by(law, -1)
    for t in range(law.terms):
        room -= 1 + members(law.term[t].free)
    while rest and room > 0:
        f, room = any_of(w, rest), room - 1
        rest ^= bit(f)
        set_factor(term, f, 0, False, True)


cdef void free_numbers(const Data* data, Law* law) noexcept nogil:
    """Undo all snapping."""
    cdef Mask exponentials = 0
    cdef int k
    for k in range(1, law.nodes):
        exponentials |= node_bit(k) if law.function[k] == EXP and sole_user(law, k) >= 0 else 0
    for k in range(law.terms):
        law.term[k].free = law.term[k].uses & ~data.flags & ~exponentials
        law.term[k].fixed = law.term[k].fixed and not law.term[k].price


cdef const Term* any_sibling(Work* w, const Law* law, const Term* term) noexcept nogil:
    """Another term of the same node, or NULL."""
    cdef Mask others = 0
    cdef int t
    for t in range(law.terms):
        others |= bit(t) if law.term[t].node == term.node and &law.term[t] != term else 0
    if not others:
        return NULL
    return &law.term[any_of(w, others)]


cdef void remember(Work* w, const Law* law, const Term* term, const Term* over) noexcept nogil:
    """Keep a term's inputs, over any other's, for the next move. Mostly they are made simple."""
    cdef Term rough
    cdef double most = 0, least = math.INFINITY
    cdef int f
    clear(&rough)
    raise_like(w, law, &rough, term, ALL_INPUTS, 1)
    if over:
        raise_like(w, law, &rough, over, ALL_INPUTS, -1)
    w.hint = rough
    if chance(w, 0.3):
        return
    for f in range(w.data.inputs):
        most = max(most, math.fabs(rough.power[f]))
    for f in range(w.data.inputs):
        if math.fabs(rough.power[f]) > most / 5:
            least = min(least, math.fabs(rough.power[f]))
    clear(&w.hint)
    for f in range(w.data.inputs):
        raise_factor(w, law, &w.hint, f, math.round(2 * rough.power[f] / least) / 2)


cdef void remember_inner(Work* w, const Law* law, const Term* term) noexcept nogil:
    """In a plain sum, what matters is a term's ratio to another."""
    remember(w, law, term, any_sibling(w, law, term) if law.function[term.node] == ADD else NULL)


cdef bint drop_term(Work* w, Law* law) noexcept nogil:
    cdef int t = below(w, law.terms)
    cdef Term* other = <Term*>any_sibling(w, law, &law.term[t])
    if not other:
        return False
    remember(w, law, &law.term[t], other if chance(w, 0.7) else NULL)
    other.fixed, other.roles = other.fixed or law.term[t].fixed, HOST
    remove_term(law, t)
    return True


cdef bint keep_one_term(Work* w, Law* law) noexcept nogil:
    """Terms that are powers of one product imitate a function of it, so start again from that."""
    cdef int t = below(w, law.terms)
    cdef const Term* other = any_sibling(w, law, &law.term[t])
    if not other:
        return False
    cdef Term kept = law.term[t]
    remember(w, law, other, &kept)
    for t in range(law.terms - 1, -1, -1):
        if law.term[t].node == kept.node:
            remove_term(law, t)
    kept.roles = HOST
    new_term(law, kept.node, 0)[0] = kept
    return True


cdef bint strip_nodes(Work* w, Law* law) noexcept nogil:
    """Keep the inputs' powers in one term of the output, or in all. Remember an inner product."""
    cdef int t = below(w, law.terms)
    cdef Mask rest
    if not (law.term[t].node and law.term[t].uses & ALL_INPUTS):
        return False
    remember_inner(w, law, &law.term[t])
    law.terms = count_terms(law, 0)
    if chance(w, 0.7):
        law.term[0] = law.term[below(w, law.terms)]
        law.terms = 1
    for t in range(law.terms):
        rest = law.term[t].uses & ~ALL_INPUTS
        while rest:
            remove_factor(&law.term[t], pop(&rest))
    law.term[below(w, law.terms)].roles = HOST
    return True


cdef bint drop_input(Work* w, Law* law) noexcept nogil:
    """From one term. Another input may take its place."""
    cdef Term* term = &law.term[below(w, law.terms)]
    if not term.uses & ALL_INPUTS:
        return False
    cdef int f = any_of(w, term.uses & ALL_INPUTS)
    cdef double p = term.power[f]
    remove_factor(term, f)
    term.roles = HOST
    if chance(w, 0.5):
        raise_factor(w, law, term, any_of(w, w.data.live), p * either_sign(w))
    return True


cdef bint drop_node(Work* w, Law* law) noexcept nogil:
    """From one term. Another node may take its place, and a product inside it is remembered."""
    cdef Term* term = &law.term[below(w, law.terms)]
    if not term.uses & ~ALL_INPUTS:
        return False
    cdef int j = any_of(w, term.uses & ~ALL_INPUTS) - INPUTS
    cdef Mask others = usable_in(law, term.node) & ~node_bit(j)
    cdef double p = term.power[INPUTS + j]
    cdef const Term* inner
    remove_factor(term, INPUTS + j)
    term.roles = HOST
    if others and chance(w, 0.15):
        raise_factor(w, law, term, any_of(w, others), p * (1 + chance(w, 0.3)))
        return True
    while True:
        inner = &law.term[first_term(law, j) + below(w, count_terms(law, j))]
        if not inner.uses & ~ALL_INPUTS or (inner.uses & ALL_INPUTS and chance(w, 0.7)):
            remember_inner(w, law, inner)
            return True
        j = any_of(w, inner.uses & ~ALL_INPUTS) - INPUTS


cdef bint pair_terms(Work* w, Law* law) noexcept nogil:
    """Make one power of a sum out of two terms, as a square is completed."""
    cdef Term* one = &law.term[below(w, law.terms)]
    cdef Term* other = <Term*>any_sibling(w, law, one)
    if not other:
        return False
    cdef double q = 2 if chance(w, 0.5) else -1 if chance(w, 0.4) else 0.5 if chance(w, 0.4) else 1
    cdef bint opposed = chance(w, 0.8) if q == 2 else one.coefficient * other.coefficient < 0
    cdef int k, j = new_node(law, ADD)
    cdef Term* term = new_term(law, one.node, math.copysign(1, one.coefficient))
    cdef Term was
    term.fixed = one.fixed or other.fixed
    set_factor(term, INPUTS + j, q, q == 1, False)
    for k in range(2):
        term = other if k else one
        was = term[0]
        clear(term)
        raise_like(w, law, term, &was, was.uses, 1 / q)
        term.coefficient = math.pow(math.fabs(was.coefficient), 1 / q)
        term.node, term.fixed, term.held = j, not k, True
    other.coefficient *= -1 if opposed else 1
    return True


cdef bint multiply_out(Work* w, Law* law) noexcept nogil:
    cdef int t = below(w, law.terms)
    if not law.term[t].uses & ~ALL_INPUTS:
        return False
    cdef int f = any_of(w, law.term[t].uses & ~ALL_INPUTS)
    if law.function[f - INPUTS] != ADD or not 0 < law.term[t].power[f] < 1.6:
        return False
    return distribute(law, t, f - INPUTS)


cdef bint change_function(Work* w, Law* law) noexcept nogil:
    """Or halve a wave's frequency and square it, or do the reverse."""
    if law.nodes < 2:
        return False
    cdef int t, j = 1 + below(w, law.nodes - 1)
    cdef Operation function = draw_function(w), was = law.function[j]
    cdef const double* total = w.sums + j * w.n
    cdef double size = max(extreme(total, w.n, 1), -extreme(total, w.n, -1))
    cdef bint halved = chance(w, 0.5)
    if is_wave(was) and chance(w, 0.7):
        scale_terms(law, j, 0.5 if halved else 2)
        function = function if is_wave(function) else was
        for t in range(law.terms):
            if law.term[t].uses & node_bit(j):
                set_factor(&law.term[t], INPUTS + j, 1 + halved, not halved, False)
    elif function == was:
        return False
    elif function == ARCSIN or was == ADD:
        scale_terms(law, j, (0.9 if function == ARCSIN else around_one(w, 1.5)) / size)
    for t in range(law.terms):
        if law.term[t].node == j:
            law.term[t].held, law.term[t].fixed = True, False
    law.function[j], law.centre[j] = function, 0
    evaluate_node(w, law, j)
    law.centre[j] = sum_of(w.node_logs + j * w.n, w.n) / w.n
    return True


cdef void straighten(Law* law, int j) noexcept nogil:
    """Put the start of a function's series in its place."""
    cdef int t, inner
    if law.function[j] == COS:
        inner = new_node(law, ADD)
        for t in range(law.terms):
            law.term[t].node = inner if law.term[t].node == j else law.term[t].node
        set_factor(new_term(law, j, -0.5), INPUTS + inner, 2, False, False)
        new_term(law, j, 1).fixed = True
    law.function[j] = ADD


cdef bint take_limit(Work* w, Law* law) noexcept nogil:
    """Tiny exponents imitate a logarithm, a great power an exponential, and a faint bend a line."""
    cdef Term* term = &law.term[below(w, law.terms)]
    cdef const double* total = w.sums + term.node * w.n
    cdef Operation function = law.function[term.node]
    cdef Term* inner
    cdef Mask rest = term.uses & ~law.negative & ~w.data.zeroed, tiny = 0
    cdef double most = 0
    cdef int f, j, t
    if is_wave(function) or function == TANH or function == ARCSIN:
        if max(extreme(total, w.n, 1), -extreme(total, w.n, -1)) < 0.6:
            straighten(law, term.node)
            return True
    while rest:
        f = pop(&rest)
        j, t = f - INPUTS, constant_term(law, f - INPUTS)
        if math.fabs(term.power[f]) < 0.3:
            tiny, most = tiny | bit(f), max(most, math.fabs(term.power[f]))
        elif t >= 0 and law.function[j] == ADD and math.fabs(term.power[f]) > 2.5:
            if is_allowed(w.data, EXP) and sole_user(law, j) >= 0 and law.term[t].coefficient > 0:
                most = law.term[t].coefficient
                rescale_users(law, j, math.log(most) - law.centre[j], False)
                scale_terms(law, j, term.power[f] / most)
                law.function[j], law.centre[j] = EXP, term.power[f]
                set_factor(term, f, 1, False, False)
                return True
    if not (most and is_allowed(w.data, LOG)):
        return False
    j = new_node(law, LOG)
    inner = new_term(law, j, 1)
    inner.fixed = True
    while tiny:
        f = pop(&tiny)
        set_factor(inner, f, term.power[f] / most, False, True)
        remove_factor(term, f)
    inner = new_term(law, term.node, most)
    multiply(inner, term, 1, True, False)
    set_factor(inner, INPUTS + j, 1, True, False)
    return True


cdef bint perturb(Work* w, Law* law) noexcept nogil:
    """Free all exponents; and change a sign, a few exponents or the noise, or open every term."""
    cdef Term* term = &law.term[below(w, law.terms)]
    cdef Mask signed_factors = term.uses & law.negative & law.positive
    cdef int t, f, floor = below(w, w.data.floors)
    cdef bint everywhere
    free_numbers(w.data, law)
    if signed_factors and chance(w, 0.6):
        f, everywhere = any_of(w, signed_factors), chance(w, 0.4)
        for t in range(law.terms):
            if everywhere or &law.term[t] == term:
                law.term[t].odd ^= law.term[t].uses & bit(f)
    elif chance(w, 0.5):
        draw_product(w, law, term, 0)
        term.held = True
    elif chance(w, 0.3) and w.data.offset[floor] < math.INFINITY:
        law.floor, law.heavy = floor, w.data.robust and chance(w, 0.3)
    else:
        for t in range(law.terms):
            if law.term[t].uses or law.terms == 1:
                loosen(w, law, &law.term[t])
    return True


cdef bint reshape(Work* w, Law* law) noexcept nogil:
    cdef double kind = uniform(w)
    if kind < 0.17:
        return strip_nodes(w, law)
    if kind < 0.36:
        return drop_term(w, law)
    if kind < 0.42:
        return keep_one_term(w, law)
    if kind < 0.49:
        return drop_input(w, law)
    if kind < 0.59:
        return perturb(w, law)
    if kind < 0.77:
        return drop_node(w, law)
    if kind < 0.81:
        return multiply_out(w, law)
    if not (w.data.functions and has_room(law)):
        return False
    if kind < 0.87:
        return pair_terms(w, law)
    return take_limit(w, law) if kind < 0.95 else change_function(w, law)
