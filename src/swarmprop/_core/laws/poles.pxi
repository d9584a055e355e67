# Proves by interval arithmetic that a law is real and finite wherever each input is in its range.

cdef enum:
    MOST_BOXES = 2000
    MOST_SPLITS = 30

cdef struct Interval:
    double low, high

cdef double MARGIN = 1e-6  # of each term: a sum that cancels further is as good as zero
cdef Interval UNDEFINED = Interval(math.NAN, math.NAN)


cdef inline Interval times(Interval a, Interval b) noexcept nogil:
    cdef double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high
    return UNDEFINED if math.isnan(p + q + r + s) else Interval(min(p, q, r, s), max(p, q, r, s))


cdef Interval power_range(Interval x, double least, double p, bint odd) noexcept nogil:
    """No magnitude is under `least`."""
    cdef double small = max(least, x.low, -x.high), large = max(least, -x.low, x.high)
    cdef double a = math.pow(small, p) if small or p else 0, b = math.pow(large, p)
    if not odd or x.low >= 0:
        return Interval(min(a, b), max(a, b))
    return Interval(-max(a, b), -min(a, b) if x.high <= 0 else max(a, b))


cdef Interval function_range(Operation function, Interval x) noexcept nogil:
    cdef double a = function_value(function, x.low), b = function_value(function, x.high)
    if not is_wave(function):
        return Interval(a, b)
    cdef double start = math.M_PI_2 * (function == SIN), turn = 2 * math.M_PI
    cdef double low = (x.low - start) / turn, high = (x.high - start) / turn
    return Interval(
        -1 if math.ceil(low - 0.5) <= high - 0.5 else min(a, b),
        1 if math.ceil(low) <= high else max(a, b),
    )


cdef bint is_finite_in(const Data* data, const Law* law, Interval* box) noexcept nogil:
    """The box has a place for each feature, and the nodes' are filled in here."""
    cdef Interval total, product
    cdef const Term* term
    cdef Mask rest
    cdef int f, j, t
    cdef double p, size
    cdef bint odd
    for j in range(law.nodes - 1, -1, -1):
        total = Interval(0, 0)
        for t in range(law.terms):
            term = &law.term[t]
            product, rest = Interval(term.coefficient, term.coefficient), term.uses
            while rest and term.node == j:
                f = pop(&rest)
                p, size = term.power[f], data.least[f] if f < INPUTS else 0
                odd = term.odd & bit(f) != 0
                if box[f].low < 0 and not law.negative & bit(f):  # so it is written without abs
                    if not is_whole(p):
                        return False
                    odd = is_odd(p)
                product = times(product, power_range(box[f], size, p, odd))
            if term.node == j:
                total.low += product.low - MARGIN * math.fabs(product.low)
                total.high += product.high + MARGIN * math.fabs(product.high)
        if not total.high - total.low < math.INFINITY:
            return False
        size = math.exp(-law.centre[j])
        if law.function[j] == EXP:
            total, size = Interval(total.low - law.centre[j], total.high - law.centre[j]), 1
        total = function_range(law.function[j], total)
        if not total.high - total.low < math.INFINITY:
            return False
        box[INPUTS + j] = Interval(total.low * size, total.high * size)
    return True


cdef bint prove(
    const Data* data, const Law* law, Interval* box, Mask turn, Mask inner, int depth, int* boxes
) noexcept nogil:
    """Halve the box in each of the `inner` inputs by turns, until each part is shown finite."""
    boxes[0] += 1
    if is_finite_in(data, law, box):
        return True
    if depth == MOST_SPLITS or boxes[0] > MOST_BOXES or not inner:
        return False
    turn = turn if turn else inner
    cdef int f = pop(&turn)
    cdef Interval whole = box[f]
    cdef double middle = (whole.low + whole.high) / 2
    if whole.low > 0:
        middle = math.sqrt(whole.low * whole.high)
    box[f].high = middle
    if not prove(data, law, box, turn, inner, depth + 1, boxes):
        return False
    box[f] = Interval(middle, whole.high)
    if not prove(data, law, box, turn, inner, depth + 1, boxes):
        return False
    box[f] = whole
    return True


cdef bint is_regular(const Data* data, const Law* law) noexcept nogil:
    """It has no pole, no root or logarithm of a negative number, and no function's magnitude."""
    cdef Interval[FEATURES] box
    cdef Mask rest, inner = 0
    cdef int f, t, boxes = 0
    for t in range(law.terms):
        inner |= law.term[t].uses & ALL_INPUTS if law.term[t].node else 0
        rest = law.term[t].uses & ~ALL_INPUTS
        while rest:
            f = pop(&rest)
            if needs_magnitude(law, &law.term[t], f, law.term[t].power[f]):
                if law.function[f - INPUTS] != ADD:
                    return False
    for f in range(data.inputs):
        box[f] = Interval(data.low[f], data.high[f])
    return prove(data, law, box, 0, inner, 0, &boxes)
