# Rewrites that leave a law's values as they are, and give it one form with no redundant number.

cdef enum:
    FRACTIONS = 6

cdef int[FRACTIONS] DENOMINATORS = [1, 2, 3, 4, 5, 10]


cdef inline int fraction_of(double p) noexcept nogil:
    """The place of a simple fraction's denominator, or -1."""
    cdef int k
    for k in range(FRACTIONS):
        if math.fabs(p * DENOMINATORS[k] - math.round(p * DENOMINATORS[k])) < 1e-9:
            return k
    return -1


cdef inline bint is_allowed(const Data* data, Operation function) noexcept nogil:
    return data.functions & bit(function) != 0


cdef inline double function_value(Operation function, double argument) noexcept nogil:
    cdef double value = argument
    if function != ADD:
        apply(function, &argument, &argument, &argument, &value, 1)
    return value


cdef void substitute_term(Law* law, int node, Term by) noexcept nogil:
    """Put a term in the place of a node, wherever that is a factor."""
    cdef Term* term
    cdef Term was
    cdef int t, f = INPUTS + node
    rescale_users(law, node, -law.centre[node], False)
    for t in range(law.terms):
        term = &law.term[t]
        if term.uses & bit(f):
            was = term[0]
            remove_factor(term, f)
            multiply(term, &by, was.power[f], was.odd & bit(f) != 0, was.free & bit(f) != 0)


cdef bint fold_node(Law* law, int j) noexcept nogil:
    """Undo a node that is a constant, a lone product, or a function of its own inverse."""
    cdef Term by
    cdef int t = first_term(law, j)
    if not used_by(law, j):
        memset(&by, 0, sizeof(Term))
        for t in range(law.terms):
            by.coefficient += law.term[t].coefficient if law.term[t].node == j else 0
        if law.function[j] == EXP:
            by.coefficient, law.centre[j] = by.coefficient - law.centre[j], 0
        by.coefficient = function_value(law.function[j], by.coefficient)
        substitute_term(law, j, by)
        return True
    if law.function[j] == ADD and count_terms(law, j) == 1:
        substitute_term(law, j, law.term[t])
        return True
    return False


cdef inline int lone_node(const Law* law, const Term* term) noexcept nogil:
    """The node of which this term is just a multiple, or -1."""
    cdef Mask rest = term.uses
    if members(rest) != 1 or rest & ALL_INPUTS or term.free:
        return -1
    cdef int f = pop(&rest)
    return f - INPUTS if term.power[f] == 1 and (term.odd or not law.negative & bit(f)) else -1


cdef int like_term(const Law* law, const Term* term, int t) noexcept nogil:
    """A term other than t, in the same sum as this one and with the same factors; or -1."""
    cdef const Term* other
    cdef Mask rest
    cdef double apart
    cdef int s, f
    for s in range(law.terms):
        other = &law.term[s]
        rest, apart = term.uses, 0
        if s != t and other.node == term.node and other.uses == rest and other.odd == term.odd:
            while rest:
                f = pop(&rest)
                apart += math.fabs(term.power[f] - other.power[f])
            if apart < 1e-9:
                return s
    return -1


cdef bint fold_logarithm(Law* law, int j) noexcept nogil:
    """Make one term of a*u + b*u*log(s), unless it is a + b*log(x)."""
    cdef int s, t = sole_user(law, j)
    if law.function[j] != LOG or t < 0 or law.term[t].free & node_bit(j):
        return False
    cdef Term rest = law.term[t]
    if rest.power[INPUTS + j] != 1 or (rest.uses == node_bit(j) and count_terms(law, j) == 1):
        return False
    remove_factor(&rest, INPUTS + j)
    s = like_term(law, &rest, t)
    if s < 0 or not law.term[t].odd & node_bit(j) and law.negative & node_bit(j):
        return False
    cdef double shift = law.term[s].coefficient / rest.coefficient * math.exp(law.centre[j])
    if not math.fabs(shift) < 100:
        return False
    scale_terms(law, j, math.exp(shift))
    law.term[t].odd |= node_bit(j)
    remove_term(law, s)
    return True


cdef bint fold_term(Law* law, int t) noexcept nogil:
    """Merge like terms, splice a sum into a sum, and make one exponential of two."""
    cdef Term* term = &law.term[t]
    cdef Mask rest
    cdef int user, first = -1, j = lone_node(law, term), s = like_term(law, term, t)
    cdef double q
    if term.coefficient == 0 and law.terms > 1:
        remove_term(law, t)
        return True
    if s >= 0:
        law.term[s].coefficient += term.coefficient
        remove_term(law, t)
        return True
    if j > 0 and law.function[j] == ADD and sole_user(law, j) == t:
        return distribute(law, t, j)
    if law.function[term.node] == EXP and not term.uses:
        law.centre[term.node] -= term.coefficient
        remove_term(law, t)
        return True
    if j > 0 and law.function[j] == LOG and law.function[term.node] == EXP:
        user = sole_user(law, term.node)
        if user >= 0 and count_terms(law, j) == 1:
            q = law.term[user].power[INPUTS + term.node] * term.coefficient
            q *= math.exp(-law.centre[j])
            multiply(&law.term[user], &law.term[first_term(law, j)], q, False, True)
            remove_term(law, t)
            return True
    rest = term.uses & ~ALL_INPUTS
    while rest:
        j = pop(&rest) - INPUTS
        if law.function[j] != EXP or sole_user(law, j) != t:
            continue
        if first < 0:
            first = j
            continue
        law.centre[first] += law.centre[j]
        for s in range(law.terms):
            if law.term[s].node == j:
                law.term[s].node = first
        remove_factor(term, INPUTS + j)
        return True
    return False


cdef void raise_node(Law* law, int j, double k) noexcept nogil:
    """Make an exponential its own power k, and its users' exponents k times smaller."""
    cdef int t
    scale_terms(law, j, k)
    law.centre[j] *= k
    for t in range(law.terms):
        law.term[t].power[INPUTS + j] /= k


cdef void fix_exponentials(Law* law) noexcept nogil:
    """An exponential has the power 1 where it is first used."""
    cdef int j, t
    for j in range(1, law.nodes):
        for t in range(law.terms if law.function[j] == EXP else 0):
            if law.term[t].uses & node_bit(j) and law.term[t].power[INPUTS + j]:
                raise_node(law, j, law.term[t].power[INPUTS + j])
                set_factor(&law.term[t], INPUTS + j, 1, False, False)
                break


cdef void fix_logarithm(Law* law, int j) noexcept nogil:
    """In the logarithm of a product, the greatest exponent is 1."""
    cdef Term* term = &law.term[first_term(law, j)]
    cdef Mask rest = term.uses
    cdef int f, lead = -1
    cdef double k = 0
    if count_terms(law, j) > 1 or term.odd or term.coefficient <= 0:
        return
    while rest:
        f = pop(&rest)
        if math.fabs(term.power[f]) > 1.001 * math.fabs(k):
            lead, k = f, term.power[f]
    if lead < 0 or math.fabs(math.log(term.coefficient) / k) > 200:
        return
    term.free |= 0 if math.fabs(k) == 1 else term.uses
    for f in range(FEATURES):
        term.power[f] /= k
    term.coefficient = math.pow(term.coefficient, 1 / k)
    term.free &= ~bit(lead)
    law.centre[j] -= math.log(math.fabs(k))
    rescale_users(law, j, 0, k < 0)


cdef void anchor_logarithm(const Data* data, Law* law, int j) noexcept nogil:
    """A term that is just b*log(c*x) becomes a + b*log(x), in the data's units."""
    cdef Term* inner = &law.term[first_term(law, j)]
    cdef int t = sole_user(law, j)
    if t < 0 or lone_node(law, &law.term[t]) != j or count_terms(law, j) > 1 or law.terms == TERMS:
        return
    cdef double shift = math.log(inner.coefficient) + log_units(data, law, inner)
    if inner.uses & ~ALL_INPUTS or not math.fabs(math.log(inner.coefficient) - shift) < 600:
        return
    inner.coefficient, inner.fixed = inner.coefficient * math.exp(-shift), True
    law.positive, law.negative = law.positive | node_bit(j), law.negative | node_bit(j)
    law.term[t].odd = node_bit(j)
    if math.fabs(shift) > 1e-12:
        new_term(law, law.term[t].node, law.term[t].coefficient * math.exp(-law.centre[j]) * shift)


cdef void fix_phase(const Data* data, Law* law, int j) noexcept nogil:
    """Take whole quarter turns out of a wave's phase."""
    cdef int t = constant_term(law, j)
    if t < 0 or not math.fabs(law.term[t].coefficient) < 1e6:
        return
    cdef int size = 1 if is_allowed(data, SIN) and is_allowed(data, COS) else 2
    cdef int quarters = size * <int>math.round(law.term[t].coefficient / (size * math.M_PI_2))
    law.term[t].coefficient -= quarters * math.M_PI_2
    quarters = (quarters + (law.function[j] == COS)) & 3
    law.function[j] = COS if quarters & 1 else SIN
    rescale_users(law, j, 0, quarters >= 2)


cdef void take_in_signs(const Data* data, Law* law, int j) noexcept nogil:
    """Make g(x) of sign(x)*g(abs(x)), for an odd function g of one product."""
    cdef int f, t = sole_user(law, j)
    if t < 0 or count_terms(law, j) > 1 or not is_odd(law.term[t].power[INPUTS + j]):
        return
    cdef Term* user = &law.term[t]
    cdef Term* inner = &law.term[first_term(law, j)]
    cdef Mask rest = user.odd & inner.uses & data.negative & data.positive
    if inner.odd:  # sign(x)*abs(g(x)) is the same, where g keeps its argument's sign
        if rest == inner.odd and members(rest) == 1 and law.function[j] != SIN:
            f = pop(&rest)
            if user.power[f] == 0 and not user.odd & node_bit(j):
                remove_factor(user, f)
                user.odd |= node_bit(j)
                user.coefficient *= math.copysign(1, inner.coefficient)
        return
    if inner.coefficient < 0 and not user.odd & node_bit(j):
        return
    if law.function[j] == SIN and not user.odd & node_bit(j):  # which may be its magnitude
        return
    while rest:
        f = pop(&rest)
        if is_odd(inner.power[f]) and user.power[f] == 0:
            remove_factor(user, f)
            inner.odd |= bit(f)
            user.odd |= node_bit(j)


cdef void orient(Law* law, int j) noexcept nogil:
    """Make positive an odd or even function's first term, or the user of a sum of both signs."""
    cdef Operation function = law.function[j]
    cdef Term* term
    cdef int t, first = -1
    for t in range(law.terms):
        term = &law.term[t]
        if not is_whole(term.power[INPUTS + j]) or function == EXP or function == LOG:
            return
        if term.node == j and term.uses and (first < 0 or term.uses < law.term[first].uses):
            first = t
    t = sole_user(law, j)
    if function == ADD and not law.negative & node_bit(j):
        return
    if function == ADD and t >= 0 and law.term[t].odd & node_bit(j):
        first = t
    if first < 0 or law.term[first].coefficient > 0:
        return
    scale_terms(law, j, -1)
    if function != COS:
        for t in range(law.terms):
            if not law.negative & node_bit(j) and is_odd(law.term[t].power[INPUTS + j]):
                law.term[t].odd |= node_bit(j)
        rescale_users(law, j, 0, True)
        if not law.negative & law.positive & node_bit(j):
            law.positive, law.negative = law.positive ^ node_bit(j), law.negative ^ node_bit(j)


cdef inline double burden(double p) noexcept nogil:
    """About what an exponent will cost, once it has been snapped."""
    return min(math.fabs(p) * 6, 1 + 0.05 * math.fabs(p) + 0.03 * (p < 0))


cdef void take_out_factors(const Data* data, Law* law, int j) noexcept nogil:
    """Move the power of each feature that leaves the least to say from a sum to its users."""
    cdef Mask rest = used_by(law, j) & ~law.negative & ~data.zeroed & ~data.flags
    cdef Term common
    cdef Term* term
    cdef double shift, total, least, q
    cdef int f, s, t, best
    while rest:
        f, least, best = pop(&rest), math.INFINITY, -1
        for s in range(law.terms):
            term = &law.term[s]
            if term.node == j:
                shift = term.power[f]
            elif term.power[INPUTS + j]:
                shift = -term.power[f] / term.power[INPUTS + j]
            else:
                continue
            total = 1e-6 * (shift != 0)
            for t in range(law.terms):
                term, q = &law.term[t], law.term[t].power[INPUTS + j]
                if term.node == j or q:
                    q = term.power[f] + (-shift if term.node == j else q * shift)
                    total += burden(q) + 100 * (math.fabs(q) > data.max_exponent)
            if total < least:
                least, best, common.power[f] = total, s, shift
        if best < 0:
            continue
        common.coefficient, common.uses, common.odd = 1, bit(f), 0
        common.free = law.term[best].free & bit(f)
        if law.term[best].node != j and law.term[best].free & node_bit(j):
            common.free = bit(f)
        for t in range(law.terms if common.power[f] else 0):
            term = &law.term[t]
            if term.node == j:
                multiply(term, &common, -1, False, False)
            elif term.uses & node_bit(j):
                q = term.power[INPUTS + j]
                multiply(term, &common, q, False, term.free & node_bit(j) != 0)
        remove_factor(&law.term[best], f)


cdef void fix_scale(Work* w, Law* law, int j) noexcept nogil:
    """A plain sum's greatest term has a fixed coefficient, and a sum of one sign is positive."""
    cdef int t, lead = -1
    cdef double size, most = -1
    for t in range(law.terms):
        if law.term[t].node == j:
            size = law.term[t].coefficient ** 2
            size *= dot(w.products + t * w.n, w.products + t * w.n, w.n)
            if lead < 0 or size > most:
                lead, most = t, size
    law.term[lead].fixed, size = True, math.fabs(law.term[lead].coefficient)
    scale_terms(law, j, 1 / size)
    law.centre[j] -= math.log(size)
    if not law.positive & node_bit(j):
        scale_terms(law, j, -1)
        rescale_users(law, j, 0, True)
        law.positive, law.negative = law.positive | node_bit(j), law.negative & ~node_bit(j)


cdef void fix_parities(const Data* data, Law* law) noexcept nogil:
    """A feature of one sign has it in just its odd powers. A flag has the exponent 1."""
    cdef Term* term
    cdef Mask rest
    cdef int t, f, k
    for t in range(law.terms):
        term = &law.term[t]
        rest = term.uses
        while rest:
            f = pop(&rest)
            if data.flags & bit(f):
                set_factor(term, f, 1, term.odd & bit(f) != 0, False)
                if not (term.odd | data.zeroed) & bit(f):
                    remove_factor(term, f)
            if not term.free & bit(f):  # arithmetic on fractions may have left none
                k = fraction_of(term.power[f])
                if k < 0:
                    term.free |= bit(f)
                else:
                    k = DENOMINATORS[k]
                    term.power[f] = math.round(term.power[f] * k) / k + 0.0  # and never -0
            if not law.negative & bit(f):
                term.odd &= ~bit(f)
            elif not law.positive & bit(f) and is_odd(term.power[f]) != (term.odd & bit(f) != 0):
                term.odd, term.coefficient = term.odd ^ bit(f), -term.coefficient
            if term.power[f] == 0 and not (term.odd | term.free | data.zeroed) & bit(f):
                remove_factor(term, f)


cdef bint fold(Law* law) noexcept nogil:
    """Make all such rewrites, and return whether there were any."""
    cdef int k, nodes = law.nodes, passes = 0
    cdef bint changed = True
    while changed:
        arrange(law)
        fix_exponentials(law)
        changed, passes = False, passes + 1
        if passes > 4 * TERMS:
            break
        for k in range(1, law.nodes):
            changed = changed or fold_node(law, k) or fold_logarithm(law, k)
        for k in range(law.terms):
            changed = changed or fold_term(law, k)
    if not law.terms:
        new_term(law, 0, 1)
    return passes > 1 or law.nodes < nodes


cdef bint canonicalise(Work* w, Law* law) noexcept nogil:
    """It frees all coefficients but one of each plain sum. False if the law is not finite."""
    cdef int j, t
    law.negative = w.data.negative | ~ALL_INPUTS  # until the nodes are measured
    law.positive = w.data.positive | ~ALL_INPUTS
    fix_parities(w.data, law)
    fold(law)
    for _ in range(4):
        for t in range(law.terms):
            law.term[t].fixed, law.term[t].held, law.term[t].price = False, False, 0
            law.term[t].roles = 0
        if law.nodes == 1:
            fix_parities(w.data, law)
            return True
        for j in range(1, law.nodes):
            if law.function[j] == LOG:
                fix_logarithm(law, j)
                anchor_logarithm(w.data, law, j)
            elif is_wave(law.function[j]):
                fix_phase(w.data, law, j)
            if law.function[j] == SIN or law.function[j] == TANH or law.function[j] == ARCSIN:
                take_in_signs(w.data, law, j)
        fold(law)
        if evaluate(w, law) == math.INFINITY:
            return False
        measure(w, law)
        for j in range(law.nodes - 1, 0, -1):
            if law.function[j] == ADD:
                fix_scale(w, law, j)
                take_out_factors(w.data, law, j)
            orient(law, j)
        fix_parities(w.data, law)
        w.spent += 150 * law.terms
        if not fold(law):
            return True
    return False
