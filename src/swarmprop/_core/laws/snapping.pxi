# Rids a fitted law of what does not pay: terms, factors, and numbers near a simple value.
#
# The covariance says what fixing a number would do to the score and to the other numbers, so many
# are fixed for one refit. Only the true score decides.

cdef enum:
    SIMPLE = 9
    MOST_ROUNDS = 16  # the canonical form may undo a snap, so rounds would not always end
    MOST_FAILURES = 5

cdef double[SIMPLE] SIMPLE_VALUES = [1, 2, 0.5, 3, 4, 1 / 3.0, 0.25, math.M_PI, 2 * math.M_PI]
cdef double[SIMPLE] SIMPLE_COSTS = [1.3, 3, 3, 4.5, 4.5, 4.5, 4.5, 4.5, 4.5]
# A simple coefficient comes of quantities in matching units. With just one, it is mostly luck.
cdef double ONE_QUANTITY = 2.5
cdef double COARSEST = 1e-6  # of the targets' spread: below it, rounding would hide redundancy

cdef struct Snap:
    int number
    double value, gain, price


cdef double find_covariance(Work* w, Law* law) noexcept nogil:
    """Of an assessed law's numbers, priors and all. Returns the variance that it rests on."""
    cdef double variance = max(law.variance, (COARSEST * w.data.spread[law.floor]) ** 2)
    cdef int i, j, n = w.count
    cdef const double* row
    cdef double* c = w.covariance
    cdef double rest
    if variance > law.variance and not factorise(w, variance, NULL):
        return 0
    for i in range(n - 1, -1, -1):
        row = w.factor + i * SIDE
        for j in range(n - 1, i - 1, -1):
            rest = variance * (i == j) - dot(row + i + 1, c + j * SIDE + i + 1, n - i - 1)
            c[j * SIDE + i] = c[i * SIDE + j] = rest / row[i]
    w.spent += 4 * n * n
    return variance


cdef inline double gain_of_fixing(const Work* w, int k, double distance) noexcept nogil:
    """In the misfit and the Occam factor, as the cost that it is worth."""
    cdef double variance = w.covariance[k * SIDE + k], freedom = max(1, w.data.rows - w.count)
    cdef double occam = -log(within(variance * w.precision[k], TINY, 1)) / 2
    freedom += w.data.repeats
    occam -= (freedom + 1) / 2 * log(1 + distance * distance / variance / freedom)
    return occam / w.data.strictness


cdef double branch_cost(const Data* data, const Law* law, int node) noexcept nogil:
    cdef double cost = function_cost(law.function[node]) - FURTHER_TERM
    cdef int t, used = members(used_by(law, -1) & ALL_INPUTS)
    for t in range(law.terms):
        if law.term[t].node == node:
            cost += term_cost(data, law, &law.term[t], used)
    return cost


cdef Snap best_exponent(Work* w, Law* law, int k) noexcept nogil:
    cdef Term* term = &law.term[w.term_of[k]]
    cdef int d, f = w.feature_of[k]
    cdef double p = term.power[f], value, gain
    cdef double deviation = math.sqrt(w.covariance[k * SIDE + k]) * w.data.strictness
    cdef double present = factor_cost(w.data, law, term, f, p, True)
    cdef Snap best = Snap(k, 0, 0, 0)
    if math.fabs(p) < 8 * deviation:
        best.gain = present + gain_of_fixing(w, k, p)
        if (term.odd & law.positive | w.data.zeroed) & bit(f):
            best.gain -= MAGNITUDE
        elif f >= INPUTS:
            best.gain += branch_cost(w.data, law, f - INPUTS)
        else:
            best.gain += 0.7
    for d in range(FRACTIONS + 1):
        if d < FRACTIONS:
            value = math.round(p * DENOMINATORS[d]) / DENOMINATORS[d]
        else:  # the whole number on the other side
            value = math.round(p) + math.copysign(1, p - math.round(p))
        if value and math.fabs(p - value) < 6 * deviation:
            if not least_exponent(w.data, f) <= value <= w.data.max_exponent:
                continue
            gain = present + gain_of_fixing(w, k, p - value)
            gain -= factor_cost(w.data, law, term, f, value, False)
            if gain > best.gain:
                best.value, best.gain = value, gain
    return best


cdef double log_units(const Data* data, const Law* law, const Term* term) noexcept nogil:
    """What takes a coefficient to the data's units; NaN while that rests on a free exponent."""
    cdef double total = math.NAN if term.free else 0
    cdef Mask rest = term.uses
    cdef int f
    while rest:
        f = pop(&rest)
        if f < INPUTS:
            total -= term.power[f] * data.log_scale[f]
        else:
            total += term.power[f] * (log_lead(data, law, f - INPUTS) - law.centre[f - INPUTS])
    return total


cdef double log_lead(const Data* data, const Law* law, int node) noexcept nogil:
    """Of the coefficient that is 1 when a plain sum is written."""
    cdef const Term* term
    cdef int t
    for t in range(law.terms if node and law.function[node] == ADD else 0):
        term = &law.term[t]
        if term.node == node and term.fixed and not term.price:
            return math.log(math.fabs(term.coefficient)) + log_units(data, law, term)
    return 0 if node else -data.log_unit


cdef Snap best_coefficient(Work* w, Law* law, int k) noexcept nogil:
    cdef const Term* term = &law.term[w.term_of[k]]
    cdef double one = math.exp(log_lead(w.data, law, term.node) - log_units(w.data, law, term))
    cdef bint in_sum = term.node and law.function[term.node] == ADD
    cdef Mask linked = (used_by(law, term.node) if in_sum else term.uses) & ~w.data.flags
    cdef double value, gain, luck = ONE_QUANTITY * (members(linked) < 2 and linked <= ALL_INPUTS)
    cdef Snap best = Snap(k, 0, 0, 0)
    cdef int s
    for s in range(SIMPLE):
        value = math.copysign(one * SIMPLE_VALUES[s], term.coefficient)
        if (value - term.coefficient) ** 2 < 16 * w.covariance[k * SIDE + k] and value:
            gain = gain_of_fixing(w, k, value - term.coefficient)
            gain += REAL_COEFFICIENT - SIMPLE_COSTS[s] - luck
            if gain > best.gain:
                best = Snap(k, value, gain, SIMPLE_COSTS[s] + luck)
    return best


cdef void condition(Work* w, Law* law, Snap snap, double* moves) noexcept nogil:
    """Fix one number. The others and their covariance follow, and `moves` adds up how."""
    cdef int i, j, k = snap.number, f = w.feature_of[k], n = w.count
    cdef Term* term = &law.term[w.term_of[k]]
    cdef double[NUMBERS] column
    cdef double share, distance = snap.value - number(w, law, k)[0]
    cdef unshared row
    memcpy(column, w.covariance + k * SIDE, n * sizeof(double))
    for i in range(n):
        share, row = column[i] / column[k], w.covariance + i * SIDE
        if row[i] > 0:
            number(w, law, i)[0] += share * distance
            moves[i] += share * distance
            for j in range(n):
                row[j] -= share * column[j]
            row[i] = max(row[i], TINY)
    w.covariance[k * SIDE + k], number(w, law, k)[0] = 0, snap.value
    if f < 0:
        term.fixed, term.price = True, snap.price
    else:
        term.free &= ~bit(f)
    w.spent += n * (20 + 0.2 * n)


cdef int snap_some(
    Work* w, Law* law, int most, bint coefficients, const Mask* refused, Snap* first
) noexcept nogil:
    """Fix up to so many numbers, best first, and return how many."""
    cdef double[NUMBERS] moves
    cdef int[NUMBERS] owner
    cdef Snap snap, best
    cdef int k, f, fixed = 0
    memset(moves, 0, w.count * sizeof(double))
    while fixed < most:
        best.gain = 0
        for k in range(w.count):
            f = w.feature_of[k]
            if (f < 0) != coefficients or not w.covariance[k * SIDE + k] > 0:
                continue
            if not refused[w.term_of[k]] & bit(f + 1):
                snap = best_coefficient(w, law, k) if f < 0 else best_exponent(w, law, k)
                if snap.gain > best.gain:
                    best = snap
                w.spent += 40
        if not best.gain > 0:
            break
        if not fixed:
            first[0] = best
        condition(w, law, best, moves)
        fixed += 1
    # The coefficients take the curved path of a descent's step.
    for k in range(0 if coefficients else w.count):
        if w.feature_of[k] < 0:
            number(w, law, k)[0] -= moves[k]
    if fixed and not coefficients:
        find_owners(w, law, owner)
        advance(w, law, moves, owner, False)
    return fixed


cdef bint review(Work* w, Law* law) noexcept nogil:
    """Bring back the normal equations and the covariance of a law that was scored before."""
    return refit(w, law, 0) < math.INFINITY and find_covariance(w, law) > 0


cdef bint snap_numbers(Work* w, Law* law, bint coefficients) noexcept nogil:
    cdef Law trial
    cdef Mask[TERMS] refused
    cdef Snap first
    cdef int t, f, fixed, most = NUMBERS, failures = 0
    cdef bint changed = False
    memset(refused, 0, sizeof(refused))
    for _ in range(MOST_ROUNDS):
        if failures == MOST_FAILURES or not review(w, law):
            break
        copy_law(&trial, law)
        fixed = snap_some(w, &trial, most, coefficients, refused, &first)
        if not fixed:
            break
        t, f = w.term_of[first.number], w.feature_of[first.number]
        if (coefficients or canonicalise(w, &trial)) and refit(w, &trial, 12) < law.score:
            copy_law(law, &trial)
            changed = True
            if fixed < most and coefficients:
                break
            most = min(NUMBERS, 2 * most)
        else:
            most, failures = max(1, fixed // 3), failures + 1
            refused[t] |= bit(f + 1) if fixed == 1 else 0
    return changed


cdef bint drop_idle_term(Work* w, Law* law) noexcept nogil:
    cdef Law trial
    cdef int k, t, best, used = members(used_by(law, -1) & ALL_INPUTS)
    cdef double gain, most
    cdef Mask tried = 0
    for _ in range(2):
        if law.terms < 2 or not review(w, law):
            return False
        best, most = -1, 0
        for k in range(w.count):
            t = w.term_of[k]
            if w.feature_of[k] >= 0 or tried & bit(t):
                continue
            if count_terms(law, law.term[t].node) > 1:
                gain = gain_of_fixing(w, k, law.term[t].coefficient)
                gain += term_cost(w.data, law, &law.term[t], used) + FANCY * (law.terms == 2)
                if gain > most:
                    best, most = k, gain
        if best < 0:
            return False
        t = w.term_of[best]
        tried |= bit(t)
        copy_law(&trial, law)
        remove_term(&trial, t)
        if canonicalise(w, &trial) and refit(w, &trial, 12) < law.score:
            copy_law(law, &trial)
            return True
    return False


cdef double settle(Work* w, Law* law, bint thoroughly) noexcept nogil:
    """Take a roughly fitted law to the best score that needs no new part."""
    if not canonicalise(w, law) or refit(w, law, 25) == math.INFINITY:
        law.score = math.INFINITY
        return law.score
    choose_noise(w, law, thoroughly)
    for _ in range(MOST_ROUNDS):
        if drop_idle_term(w, law):
            continue
        if not (snap_numbers(w, law, False) and drop_idle_term(w, law)):
            break
    if thoroughly and review(w, law) and choose_noise(w, law, True):
        snap_numbers(w, law, False)
    if w.data.strictness == 1:
        snap_numbers(w, law, True)
    if not is_within_limits(w.data, law):
        law.score = math.INFINITY
    return law.score
