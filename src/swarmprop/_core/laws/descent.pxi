# Damped Gauss-Newton steps on a law's numbers. A step's length is measured by their priors, so
# an exponent of a faint term moves no further than one of a strong term.

cdef double EXPONENT_WIDTH = 1.5  # the prior deviation of an exponent
cdef double JITTER = 1e-14  # of the normal equations' diagonal, which rounding may have taken


cdef bint linearise(Work* w, const Law* law) noexcept nogil:
    """The normal equations and priors of the listed numbers. False if they are not finite.

    A coefficient's prior is as wide as itself, or as it would take to explain the targets.
    """
    cdef int k, side = w.count + 1
    cdef Columns all = Columns(w.jacobian, side, side * TILE)
    cdef double c, reach = w.data.rows * w.data.spread[law.floor] ** 2, total = 0
    differentiate(w, law)
    for k in range(side):
        memset(w.gram + k * SIDE, 0, min(side, k + 4) * sizeof(double))
    for k in range(0, side, 4):
        outer(
            some(all, k, min(4, side - k)), some(all, 0, min(side, k + 4)), w.n // TILE, TILE,
            w.gram + k * SIDE, SIDE,
        )
    for k in range(w.count):
        total += w.gram[k * SIDE + k]
        if w.feature_of[k] < 0:
            c = law.term[w.term_of[k]].coefficient
            w.precision[k] = 1 / (c * c + reach / (w.gram[k * SIDE + k] + TINY))
        else:
            w.precision[k] = 1 / EXPONENT_WIDTH ** 2
    w.spent += 100 + side * side * (1 + 0.015 * w.n)
    return total + w.loss <= 1e250


cdef bint factorise(Work* w, double damping, const bint* stopped) noexcept nogil:
    """L D L' of the normal equations plus `damping` times the priors, with the gradient beside it.

    Row k of the factor has D at k, and then column k of L D.
    """
    cdef Py_ssize_t i, j, k, v, n = w.count, vectors = n // LANES + 1
    cdef double* a = w.factor
    cdef wide* row
    cdef const wide* pivot
    cdef double inverse
    cdef wide share
    for i in range(n):
        memset(a + i * SIDE, 0, vectors * sizeof(wide))
        for j in range(i, n + 1):
            a[i * SIDE + j] = w.gram[j * SIDE + i]
        a[i * SIDE + i] += JITTER * a[i * SIDE + i] + damping * w.precision[i] + TINY
        if stopped and stopped[i]:
            a[i * SIDE + i] *= 1e30
    for k in range(n):
        if not a[k * SIDE + k] > 0:
            return False
        pivot, inverse = <wide*>(a + k * SIDE), 1 / a[k * SIDE + k]
        for i in range(k + 1, n):
            row, share = <wide*>(a + i * SIDE), splat(a[k * SIDE + i] * inverse)
            for v in range(i // LANES, vectors):
                row[v] -= share * pivot[v]
    w.spent += 50 + n * n * (1.5 + 0.015 * n)
    return True


cdef void substitute(const Work* w, double* step) noexcept nogil:
    cdef int k, n = w.count
    cdef const double* row
    for k in range(n - 1, -1, -1):
        row = w.factor + k * SIDE
        step[k] = -(row[n] + dot(row + k + 1, step + k + 1, n - k - 1)) / row[k]


cdef double eliminate(Work* w, const double* column, double* b) noexcept nogil:
    """Take a column's products with the Jacobian through the factor. Returns the part explained.

    The last of them becomes that with what the numbers cannot explain of the residuals.
    """
    cdef int i, k, n = w.count
    cdef double share, explained = 0
    cdef const double* row
    cdef Columns jacobian = Columns(w.jacobian, n + 1, (n + 1) * TILE)
    memset(b, 0, (n + 1) * sizeof(double))
    outer(jacobian, Columns(column, 1, TILE), w.n // TILE, TILE, b, 1)
    for k in range(n):
        row = w.factor + k * SIDE
        share = b[k] / row[k]
        explained += share * b[k]
        for i in range(k + 1, n + 1):
            b[i] -= share * row[i]
    w.spent += 30 + n * (8 + 0.04 * w.n)
    return explained


cdef inline double gram_at(const Work* w, int i, int j) noexcept nogil:
    return w.gram[max(i, j) * SIDE + min(i, j)]


cdef inline double least_exponent(const Data* data, int f) noexcept nogil:
    return 0 if data.zeroed & bit(f) else -data.max_exponent


cdef void advance(
    Work* w, Law* law, const double* step, const int* owner, bint exponents
) noexcept nogil:
    """A term's size follows the straight line of the step, though its exponents move as well.

    That does most of what solving for the coefficients would, and does it inside nodes too.
    """
    cdef double[NUMBERS] drift
    cdef double* value
    cdef double share
    cdef int k, c
    memset(drift, 0, w.count * sizeof(double))
    for k in range(w.count):
        if owner[k] >= 0:
            drift[owner[k]] += gram_at(w, owner[k], k) * step[k]
    for k in range(w.count):
        value, c = number(w, law, k), w.feature_of[k]
        if c >= 0:
            value[0] += step[k] if exponents else 0
            value[0] = within(value[0], least_exponent(w.data, c), w.data.max_exponent)
        elif drift[k] and value[0]:
            share = within(drift[k] / (gram_at(w, k, k) * value[0]), -30, 30)
            value[0] = (value[0] * (1 + share) + step[k]) * math.exp(-share)
        else:
            value[0] += step[k]


cdef void find_owners(const Work* w, const Law* law, int* owner) noexcept nogil:
    """For each number, the coefficient whose term it scales exponentially, or -1."""
    cdef int[TERMS] coefficient
    cdef int k, t
    for t in range(law.terms):
        coefficient[t] = -1
    for k in range(w.count):
        t = w.term_of[k]
        if w.feature_of[k] < 0:
            coefficient[t] = k
            t = sole_user(law, law.term[t].node) if law.function[law.term[t].node] == EXP else -1
        owner[k] = coefficient[t] if t >= 0 else -1


cdef void correct(Work* w, Law* law, const int* owner, double goal) noexcept nogil:
    """A straight step leaves a curved valley. Further ones on the same Jacobian go back into it."""
    cdef double[SIDE] step
    cdef double before = math.INFINITY
    cdef int k
    for _ in range(3):
        if not goal <= w.loss < before / 2:
            return
        before = w.loss
        eliminate(w, w.residuals, step)
        for k in range(w.count):
            w.factor[k * SIDE + w.count] = step[k]
        substitute(w, step)
        advance(w, law, step, owner, True)
        evaluate(w, law)


cdef bint descend(
    Work* w, Law* law, int steps, double tolerance, double goal, bint holding
) noexcept nogil:
    """Go downhill until the loss falls by under this share, or too slowly to reach the goal.

    The law is left evaluated. False if it has no finite value.
    """
    cdef double[NUMBERS] step, start
    cdef bint[NUMBERS] stopped
    cdef int[NUMBERS] owner
    cdef double before, slope, predicted, fall, growth, damping = 0.02
    cdef double rounding = 1e-5 * w.data.rows * w.data.grain[law.floor]
    cdef int k, taken, slow = 0
    unweigh(w)
    if not list_numbers(w, law, holding) or evaluate(w, law) == math.INFINITY:
        return False
    find_owners(w, law, owner)
    if law.heavy:
        reweigh(w, w.data.rows - w.count, law.floor, 3)
    for taken in range(steps if w.count else 0):
        if law.heavy and taken:
            reweigh(w, w.data.rows - w.count, law.floor, 1)
        if w.loss <= rounding:
            break
        if not linearise(w, law):
            return False
        before, growth = w.loss, 4
        for k in range(w.count):
            start[k], slope = number(w, law, k)[0], gram_at(w, w.count, k)
            stopped[k] = w.feature_of[k] >= 0 and start[k] == (
                w.data.max_exponent if slope < 0 else least_exponent(w.data, w.feature_of[k])
            )
        while True:
            predicted = before
            if factorise(w, damping * before, stopped):
                substitute(w, step)
                predicted = 0
                for k in range(w.count):
                    slope = damping * before * w.precision[k] * step[k] - gram_at(w, w.count, k)
                    predicted += step[k] * slope
                advance(w, law, step, owner, True)
                evaluate(w, law)
                correct(w, law, owner, before)
                if w.loss < before:
                    break
                for k in range(w.count):
                    number(w, law, k)[0] = start[k]
            if predicted <= tolerance * before or growth > 100 or before <= 1e5 * rounding:
                return evaluate(w, law) < math.INFINITY
            damping, growth = damping * growth, growth * 2
        fall = 1 - w.loss / before
        damping *= max(0.15, 1 - (2 * min(1, fall * before / predicted) - 1) ** 3)
        slow = slow + 1 if fall < tolerance or w.loss * (1 - fall) ** (steps - taken) > goal else 0
        if slow > 1 or (slow and fall < tolerance / 30):
            break
    return True
