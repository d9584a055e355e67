# A law as two or more layers of product units, and the edits that keep it well formed.
#
# A node is a function of a sum of terms, and node 0 is the output. A term is a coefficient times
# powers of features, which are the inputs and then the nodes. A power is that of the feature's
# magnitude, times its sign if the factor is odd.

cdef enum:
    INPUTS = 24
    NODES = 12
    FEATURES = INPUTS + NODES
    TERMS = 24
    TERMS_IN_A_SUM = 9
    NUMBERS = 79  # that can be free at once

MOST_INPUTS, MOST_TERMS = INPUTS, TERMS

ctypedef uint64_t Mask  # a set of features

cdef Mask ALL_INPUTS = (<Mask>1 << INPUTS) - 1

cdef enum:  # the roles that a move gives terms, for what follows it
    OPEN = 1  # to get an exponent for each input
    HOST = 2  # to take the next new node
    LONELY = 4  # to get a sibling

cdef struct Term:
    int node
    bint fixed  # whether the coefficient is
    bint held  # whether a descent starts with the term's shape as it is
    int roles
    Mask uses, odd, free
    double coefficient
    double price  # of a fixed coefficient
    double[FEATURES] power

cdef struct Law:
    int terms, nodes
    int floor  # of the noise, as its place in the table's list
    bint heavy  # whether the noise has heavy tails
    bint pooled  # whether the repeats show all of it
    bint exact
    Mask positive, negative  # the features that are ever so on the rows
    double variance
    double misfit, cost, score  # the score is the other two plus the Occam factor
    Operation[NODES] function  # ADD leaves a sum as it is
    double[NODES] centre  # taken off the logarithm of a node where it is a feature
    Term[TERMS] term


cdef inline Mask bit(int f) noexcept nogil:
    return <Mask>1 << f


cdef inline Mask node_bit(int j) noexcept nogil:
    return bit(INPUTS + j)


cdef inline int pop(Mask* rest) noexcept nogil:
    """Remove the lowest member, and return it."""
    cdef Mask lowest = rest[0] & (~rest[0] + 1)
    rest[0] ^= lowest
    return <int>(to_bits(<double><long long>lowest) >> MANTISSA) - EXPONENT_BIAS


cdef inline int members(Mask mask) noexcept nogil:
    cdef int count = 0
    while mask:
        mask, count = mask & (mask - 1), count + 1
    return count


cdef inline bint is_whole(double p) noexcept nogil:
    return p == math.floor(p)


cdef inline bint is_odd(double p) noexcept nogil:
    return is_whole(p) and not is_whole(p / 2)


cdef inline bint is_wave(Operation function) noexcept nogil:
    return function == SIN or function == COS


cdef inline void copy_law(Law* to, const Law* law) noexcept nogil:
    memcpy(to, law, <char*>&law.term[law.terms] - <char*>law)


cdef inline Term* new_term(Law* law, int node, double coefficient) noexcept nogil:
    """The caller has seen to it that there is room."""
    cdef Term* term = &law.term[law.terms]
    memset(term, 0, sizeof(Term))
    term.node, term.coefficient = node, coefficient
    law.terms += 1
    return term


cdef inline int new_node(Law* law, Operation function) noexcept nogil:
    law.function[law.nodes], law.centre[law.nodes] = function, 0
    law.nodes += 1
    return law.nodes - 1


cdef inline void remove_term(Law* law, int t) noexcept nogil:
    law.terms -= 1
    law.term[t] = law.term[law.terms]


cdef inline void set_factor(Term* term, int f, double p, bint odd, bint free) noexcept nogil:
    term.power[f] = p
    term.uses |= bit(f)
    term.odd = term.odd & ~bit(f) | <Mask>(odd != 0) << f
    term.free = term.free & ~bit(f) | <Mask>(free != 0) << f


cdef inline void remove_factor(Term* term, int f) noexcept nogil:
    set_factor(term, f, 0, False, False)
    term.uses &= ~bit(f)


cdef void multiply(Term* term, const Term* by, double q, bint odd, bint free) noexcept nogil:
    """By the power q of another term, and by that one's sign if `odd`."""
    cdef Mask rest = by.uses
    cdef int f
    term.coefficient *= math.pow(math.fabs(by.coefficient), q)
    if odd and by.coefficient < 0:
        term.coefficient = -term.coefficient
    while rest:
        f = pop(&rest)
        set_factor(
            term, f, term.power[f] + q * by.power[f],
            (term.odd ^ (by.odd if odd else 0)) & bit(f) != 0,
            free or (term.free | by.free) & bit(f) != 0,
        )
        if term.power[f] == 0 and not term.odd & bit(f):
            remove_factor(term, f)


cdef inline int count_terms(const Law* law, int node) noexcept nogil:
    cdef int t, count = 0
    for t in range(law.terms):
        count += law.term[t].node == node
    return count


cdef inline int count_units(const Law* law) noexcept nogil:
    """The product units: all terms but the constant ones."""
    cdef int t, count = 0
    for t in range(law.terms):
        count += law.term[t].uses != 0
    return count


cdef inline int first_term(const Law* law, int node) noexcept nogil:
    cdef int t
    for t in range(law.terms):
        if law.term[t].node == node:
            return t
    return -1


cdef inline int constant_term(const Law* law, int node) noexcept nogil:
    cdef int t
    for t in range(law.terms):
        if law.term[t].node == node and not law.term[t].uses:
            return t
    return -1


cdef inline int term_in_role(const Law* law, int role) noexcept nogil:
    cdef int t
    for t in range(law.terms):
        if law.term[t].roles & role:
            return t
    return -1


cdef inline int sole_user(const Law* law, int node) noexcept nogil:
    """The term that has this node as a factor, or -1 if there are several or none."""
    cdef int t, user = -1
    for t in range(law.terms):
        if law.term[t].uses & node_bit(node):
            if user >= 0:
                return -1
            user = t
    return user


cdef inline Mask used_by(const Law* law, int node) noexcept nogil:
    """The features of a node's own terms; or with -1, of all terms."""
    cdef Mask mask = 0
    cdef int t
    for t in range(law.terms):
        if node < 0 or law.term[t].node == node:
            mask |= law.term[t].uses
    return mask


cdef Mask usable_in(const Law* law, int node) noexcept nogil:
    """The nodes that can be factors in this one without a cycle."""
    cdef Mask above = node_bit(node) | node_bit(0), before = 0
    cdef int t
    while above != before:
        before = above
        for t in range(law.terms):
            if law.term[t].uses & above:
                above |= node_bit(law.term[t].node)
    return (node_bit(law.nodes) - node_bit(0)) & ~above


cdef void visit(const Law* law, int node, Mask* seen, int* order, int* count) noexcept nogil:
    cdef Mask rest = used_by(law, node) & ~ALL_INPUTS
    cdef int f
    seen[0] |= node_bit(node)
    while rest:
        f = pop(&rest)
        if not seen[0] & bit(f):
            visit(law, f - INPUTS, seen, order, count)
    order[count[0]] = node
    count[0] += 1


cdef void arrange(Law* law) noexcept nogil:
    """Forget unused nodes, number each node before its factors, and sort the terms by node."""
    cdef int[NODES] order, place
    cdef int j, t, f, count = 0
    cdef Mask rest, seen = 0
    cdef Law old
    cdef Term* term
    cdef const Term* was
    visit(law, 0, &seen, order, &count)
    copy_law(&old, law)
    law.nodes, law.terms = count, 0
    law.positive, law.negative = old.positive & ALL_INPUTS, old.negative & ALL_INPUTS
    for j in range(count):
        place[order[j]] = count - 1 - j
        law.positive |= node_bit(count - 1 - j) if old.positive & node_bit(order[j]) else 0
        law.negative |= node_bit(count - 1 - j) if old.negative & node_bit(order[j]) else 0
    for j in range(count):
        law.function[j] = old.function[order[count - 1 - j]]
        law.centre[j] = old.centre[order[count - 1 - j]]
        for t in range(old.terms):
            was = &old.term[t]
            if was.node != order[count - 1 - j]:
                continue
            term = &law.term[law.terms]
            term[0] = was[0]
            term.node, law.terms = j, law.terms + 1
            rest = was.uses & ~ALL_INPUTS
            while rest:
                remove_factor(term, pop(&rest))
            rest = was.uses & ~ALL_INPUTS
            while rest:
                f = pop(&rest)
                set_factor(
                    term, INPUTS + place[f - INPUTS], was.power[f], was.odd & bit(f) != 0,
                    was.free & bit(f) != 0,
                )


cdef void rescale_users(Law* law, int node, double log_size, bint negated) noexcept nogil:
    """Make up for a node's value as a feature having been divided by this size, and by -1."""
    cdef Term* term
    cdef int t
    for t in range(law.terms):
        term = &law.term[t]
        if term.uses & node_bit(node):
            term.coefficient *= math.exp(term.power[INPUTS + node] * log_size)
            if negated and term.odd & node_bit(node):
                term.coefficient = -term.coefficient


cdef void scale_terms(Law* law, int node, double factor) noexcept nogil:
    cdef int t
    for t in range(law.terms):
        if law.term[t].node == node:
            law.term[t].coefficient *= factor


cdef bint distribute(Law* law, int t, int node) noexcept nogil:
    """Multiply out a term that has a plain sum as a factor, if there is room."""
    cdef Term rest = law.term[t]
    cdef int s, terms = law.terms
    if terms + count_terms(law, node) > TERMS:
        return False
    remove_factor(&rest, INPUTS + node)
    rest.coefficient *= math.exp(-law.centre[node])
    rest.fixed = False
    for s in range(terms):
        if law.term[s].node == node:
            law.term[law.terms] = rest
            multiply(&law.term[law.terms], &law.term[s], 1, True, False)
            law.terms += 1
    remove_term(law, t)
    return True


cdef bint multiply_all_out(Law* law) noexcept nogil:
    """Whether that leaves a sum of power laws, where there was none."""
    cdef int f, t = 0
    cdef Mask rest
    if law.nodes == 1:
        return False
    while t < law.terms:
        rest = law.term[t].uses & ~ALL_INPUTS
        if law.term[t].node or not rest:
            t += 1
            continue
        f = pop(&rest)
        if law.function[f - INPUTS] != ADD or law.term[t].power[f] != 1:
            return False
        if law.negative & bit(f) & ~law.term[t].odd or not distribute(law, t, f - INPUTS):
            return False
    arrange(law)
    return True


cdef inline uint64_t niche_of(const Law* law) noexcept nogil:
    """A hash of each node's function and number of terms, whatever their order."""
    cdef uint64_t key = 0
    cdef int j
    for j in range(law.nodes):
        key += scramble(1 + (j > 0) + 2 * law.function[j] + 64 * count_terms(law, j))
    return key + (law.terms == 1 and not law.term[0].uses)


cdef uint64_t form_of(const Law* law, int node, bint exponents) noexcept nogil:
    """A hash of all but the numbers; or with `exponents`, but the free ones."""
    cdef uint64_t product, power, key = law.function[node]
    cdef Mask rest
    cdef const Term* term
    cdef int t, f
    for t in range(law.terms):
        term = &law.term[t]
        if term.node == node:
            product, rest = term.odd & ALL_INPUTS, term.uses
            while rest:
                f = pop(&rest)
                power = to_bits(term.power[f]) if exponents and not term.free & bit(f) else 0
                power += f + 1 if f < INPUTS else form_of(law, f - INPUTS, exponents)
                product += scramble(power)
            key += scramble(product + GAMMA)
    return scramble(key)
