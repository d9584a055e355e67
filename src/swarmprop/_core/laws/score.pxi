# The one score: minus the logarithm of a law's posterior probability, in nats.
#
# It has three parts. The misfit is that of the noise model. The cost is the length of a code for
# the form, in which simple fractions are short. The Occam factor, by Laplace's method, is the share
# of the free numbers' priors that the rows rule out.

cdef double ANY_LAW = 0.4  # against a constant
cdef double FANCY = 1.8  # against one power law
cdef double FURTHER_TERM = 1.2, CONSTANT_TERM = 0.7, FURTHER_USE = 1.5
cdef double MAGNITUDE = 3.5  # for abs or sign, where a plain power would have done
cdef double POWER_OF_FUNCTION = 1.0
cdef double POLE_NEARBY = 3.0  # for a pole at zero, in an input that may reach it
cdef double REAL_EXPONENT = 1.7, REAL_COEFFICIENT = 0.4, SAME_EXPONENT = 1.3
cdef double HEAVY_TAILS = 1.5
cdef double MOST_UNEXPLAINED = 12.0  # for errors of settings that their repeats do not show

cdef double[FRACTIONS] FRACTION_COSTS = [1.1, 2.8, 4.2, 4.4, 4.6, 5.8]
cdef double[INPUTS + 1] LOG_FACTORIAL = [math.lgamma(k + 1) for k in range(INPUTS + 1)]


cdef inline double function_cost(Operation function) noexcept nogil:
    if function == ADD or function == EXP:
        return 1.2 if function == ADD else 1.4
    if function == LOG or function == SIN or function == COS:
        return 2.4 if function == LOG else 3.0
    return 3.8 if function == TANH else 4.5


cdef inline double log_choose(int n, int k) noexcept nogil:
    return LOG_FACTORIAL[n] - LOG_FACTORIAL[k] - LOG_FACTORIAL[n - k]


cdef double exponent_cost(const Data* data, double p, bint free) noexcept nogil:
    cdef int k = -1 if free else fraction_of(p)
    if k >= 0:
        return FRACTION_COSTS[k] + 0.5 * (p < 0) + (2 * log(math.fabs(p)) if p * p > 1 else 0)
    # Strictness leaves the Occam factor alone, so a little of that is charged here.
    return REAL_EXPONENT + log(1 + p * p / 4) + 1.5 * (1 - 1 / data.strictness)


cdef inline bint needs_magnitude(const Law* law, const Term* term, int f, double p) noexcept nogil:
    if not law.negative & bit(f):
        return False
    return not is_whole(p) or (law.positive & bit(f) and is_odd(p) != (term.odd & bit(f) != 0))


cdef double factor_cost(
    const Data* data, const Law* law, const Term* term, int f, double p, bint free
) noexcept nogil:
    """Of the exponent p, with all that goes with it but the choice of the feature."""
    if data.flags & bit(f) or (f >= INPUTS and law.function[f - INPUTS] == EXP and p == 1):
        return 0
    cdef double cost = exponent_cost(data, p, free)
    cdef Mask rest = term.uses & ~term.free & (bit(f) - 1) & ~data.flags
    while rest and not free:
        if math.fabs(term.power[pop(&rest)]) == math.fabs(p):
            cost = min(cost, SAME_EXPONENT + 0.5 * (p < 0))
    if f >= INPUTS and law.function[f - INPUTS] != ADD and p != 1:
        cost += POWER_OF_FUNCTION
    return cost + MAGNITUDE * needs_magnitude(law, term, f, p)


cdef double term_cost(const Data* data, const Law* law, const Term* term, int used) noexcept nogil:
    """Its inputs are among the `used` ones of the whole law."""
    cdef Mask rest = term.uses
    cdef double cost = term.price if term.fixed else REAL_COEFFICIENT
    cdef int f, inputs = members(rest & ALL_INPUTS)
    if not rest:
        return cost + CONSTANT_TERM
    cost += FURTHER_TERM + (log_choose(used, inputs) + log(used) if inputs else 0)
    while rest:
        f = pop(&rest)
        cost += factor_cost(data, law, term, f, term.power[f], term.free & bit(f) != 0)
        cost += FURTHER_USE if f >= INPUTS else 0
    return cost


cdef double order_at_zero(const Law* law, int node, int f) noexcept nogil:
    """The power of an input that a node goes as, where that input nears zero."""
    cdef double order, least = math.INFINITY, sign = 0
    cdef const Term* term
    cdef Mask rest
    cdef int t, j
    for t in range(law.terms):
        term = &law.term[t]
        order, rest = term.power[f], term.uses & ~ALL_INPUTS
        while rest and term.node == node:
            j = pop(&rest)
            order += term.power[j] * order_at_zero(law, j - INPUTS, f)
        if term.node == node and order < least:
            least, sign = order, term.coefficient
    if law.function[node] == ADD or not least:
        return least
    if law.function[node] == EXP:
        return -math.copysign(1e3, sign) if least < 0 else 0
    return -1e-3 if law.function[node] == LOG else 0 if law.function[node] == COS else max(least, 0)


cdef double form_cost(const Data* data, const Law* law) noexcept nogil:
    cdef int t, j, used = members(used_by(law, -1) & data.live)
    if not used:
        return REAL_COEFFICIENT
    cdef double cost = ANY_LAW + log(min(data.choices, 2 * used)) - LOG_FACTORIAL[used]
    for j in range(used):
        cost += log(data.choices - j)
    if law.terms > 1:
        cost += FANCY
    if count_units(law) == 1:
        cost -= log(used)  # the one term has them all
    for t in range(law.terms):
        cost += term_cost(data, law, &law.term[t], used)
    for j in range(1, law.nodes):
        cost += function_cost(law.function[j]) - FURTHER_USE
    cdef Mask rest = used_by(law, -1) & data.near_zero
    while rest:
        cost += POLE_NEARBY * (order_at_zero(law, 0, pop(&rest)) < 0)
    return cost - FURTHER_TERM * law.nodes


cdef double tails_misfit(Work* w, int floor, double variance) noexcept nogil:
    """What heavy tails leave of the misfit, beside the logarithm of each row's deviation."""
    cdef Tails tails = tails_of(w.data, floor, variance)
    cdef unshared logs = w.spare
    cdef Py_ssize_t r
    cdef double square, size = math.sqrt(2 * math.M_PI * variance)
    for r in range(w.n):
        square = (w.residuals[r] * w.data.roots[r] / (w.roots[r] + TINY)) ** 2
        logs[r] = log(size * (sound_density(tails, square) + gross_density(tails, square)) + TINY)
    w.spent += 100 + 1.5 * w.n
    return HEAVY_TAILS - sum_of(logs, w.data.rows)


cdef bint is_arithmetic(const Law* law) noexcept nogil:
    """Whether it could give short decimals exactly. Other laws give those by being rounded."""
    cdef int t
    for t in range(law.terms):
        if law.term[t].free or law.term[t].node:
            return False
    return True


cdef double misfit_of(Work* w, Law* law, double numbers) noexcept nogil:
    """Of the present residuals, after so many numbers were fitted. It sets the law's variance."""
    cdef const Data* data = w.data
    cdef double freedom = data.rows - numbers, within = data.within[law.floor]
    if freedom < (0 if data.repeats and not law.heavy else 1) or w.loss == math.INFINITY:
        return math.INFINITY
    if law.heavy:
        reweigh(w, freedom, law.floor, 4)
    law.exact = w.loss <= 100 * data.rows * data.grain[law.floor]
    law.variance = max(w.loss / max(freedom, 1), data.step[law.floor])
    if law.exact:  # where rounding is all that is left, less of it is no merit
        law.variance = 100 * data.grain[law.floor]
        if not (freedom >= 2 and is_arithmetic(law)):
            law.variance = max(law.variance, data.step[law.floor])
    cdef double misfit = data.offset[law.floor] + math.log(freedom + 1) / 2
    cdef double alone = data.rows / 2.0 * math.log(law.variance)
    if law.heavy:
        misfit += tails_misfit(w, law.floor, law.variance) + freedom / 2 * law.exact
    elif not law.exact:
        misfit += w.loss / law.variance / 2
    law.pooled = False
    if not data.repeats:
        return misfit + alone
    # Either each setting has an error of its own, or the repeats show all the noise that there is.
    alone += 1 + min(math.log(law.variance / within) / 2, MOST_UNEXPLAINED)
    cdef double pooled = max(freedom, 1) * law.variance + data.repeats * within
    pooled /= freedom + data.repeats
    cdef double shared = data.rows / 2.0 * math.log(pooled)
    shared += data.repeats / 2 * math.log(pooled / within)
    if freedom and not data.designed and law.variance > within and alone < shared:
        return misfit + alone
    law.variance, law.pooled = pooled, True
    return misfit + shared


cdef double assess(Work* w, Law* law) noexcept nogil:
    """Score an evaluated law in canonical form. Its normal equations are left in place."""
    cdef int k
    cdef double ratio
    law.score = math.INFINITY
    if not list_numbers(w, law, False):
        return law.score
    law.misfit, law.cost = misfit_of(w, law, w.count), form_cost(w.data, law)
    if law.misfit < math.INFINITY and linearise(w, law) and factorise(w, law.variance, NULL):
        law.score = law.misfit + w.data.strictness * law.cost
        for k in range(w.count):
            ratio = w.factor[k * SIDE + k] / w.precision[k] / law.variance
            law.score += math.log(max(1, ratio)) / 2
    w.spent += 60 * law.terms + 20 * w.count
    return law.score


cdef bint is_within_limits(const Data* data, const Law* law) noexcept nogil:
    cdef int j, f
    cdef double p
    cdef Mask rest
    for j in range(law.nodes):
        if count_terms(law, j) > TERMS_IN_A_SUM and data.most_units >= TERMS:
            return False
    for j in range(law.terms):
        rest = law.term[j].uses
        while rest:
            f = pop(&rest)
            p = law.term[j].power[f]
            if not (least_exponent(data, f) <= p <= data.max_exponent or data.flags & bit(f)):
                return False
    return count_units(law) <= data.most_units


cdef double refit(Work* w, Law* law, int steps) noexcept nogil:
    """Descend until a step gains a small part of a nat, and score."""
    law.score = math.INFINITY
    if descend(w, law, steps, 0.1 / w.data.rows, math.INFINITY, False):
        assess(w, law)
    return law.score


cdef bint choose_noise(Work* w, Law* law, bint thoroughly) noexcept nogil:
    """Take a likelier floor and tails, if there are any. The law has been assessed.

    The residuals as they are point to the one to try, unless each is to have a fit of its own.
    """
    cdef Law trial
    cdef int floor, heavy, best = -1, numbers = w.count
    cdef double misfit, least = law.misfit - 0.5, before = law.score
    copy_law(&trial, law)
    for floor in range(w.data.floors):
        for heavy in range(1 + w.data.robust if w.data.offset[floor] < math.INFINITY else 0):
            if thoroughly:
                copy_law(&trial, law)
            trial.floor, trial.heavy = floor, heavy
            if thoroughly:
                if refit(w, &trial, 20) < law.score:
                    copy_law(law, &trial)
                continue
            if not heavy:
                unweigh(w)
                compare(w, floor)
            misfit = misfit_of(w, &trial, numbers)
            if misfit < least:
                best, least = 2 * floor + heavy, misfit
    if best >= 0:
        trial.floor, trial.heavy = best // 2, best % 2
        if refit(w, &trial, 10) < law.score:
            copy_law(law, &trial)
    return law.score < before
