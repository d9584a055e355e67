# A law's values, residuals and Jacobian on some rows.
#
# Residuals are those of asinh(value / floor), under which noise that is relative above the floor
# and absolute below it has one size. Floor 0 of a table's list is infinite, and changes nothing.

cdef enum:
    FLOORS = 8
    TAILS = 4  # Student's degrees of freedom
    SIDE = NUMBERS + 1  # of the normal equations, whose last row has the gradient

cdef double TINY = 1e-300
cdef double GROSS = 0.02  # the share of gross errors, where tails are heavy

cdef struct Data:
    Py_ssize_t rows, width  # the width is whole tiles
    int inputs, floors
    int choices  # the columns that the inputs were picked from
    # Inputs that vary; that are ever negative, positive or zero; that have one magnitude but for
    # zero; and that come so near to zero that it may be in their range.
    Mask live, negative, positive, zeroed, flags, near_zero
    double[INPUTS] log_scale, low, high, least  # the last three are scaled; `least` is a magnitude
    double log_unit  # of the target
    const double* logs
    const double* signs
    const double* roots  # of the weights
    const double* targets  # for each floor
    double[FLOORS] floor
    double[FLOORS] offset  # the part of the misfit that no law changes, or infinity
    double[FLOORS] spread, grain  # the targets' deviation, and the variance of a float's rounding
    double[FLOORS] step  # the variance at which a target's last written digit is certain
    double[FLOORS] within  # the variance of repeated readings
    double repeats  # its degrees of freedom
    bint designed  # whether each input has two values, so that no setting is new
    bint robust  # whether the noise may have heavy tails
    double max_exponent
    double strictness  # how many times its cost a form is charged
    int most_units
    Mask functions  # by operation

cdef struct Work:
    const Data* data
    Py_ssize_t n
    const double* logs[FEATURES]
    const double* signs[FEATURES]
    double* products  # a column for each term
    double* sums  # and for each node: these, its value, its logarithm, its sign and its pull
    double* values
    double* node_logs
    double* node_signs
    double* pulls
    double* residuals  # weighted
    double* slopes  # of those in the output
    double* roots  # of the weights, with those of heavy tails
    double* spare  # six columns
    double* carrier  # the slopes in whatever a new node would multiply
    double* jacobian  # tile by tile, with the residuals as the last column
    double* gram
    double* factor
    double* covariance
    int count  # of the numbers
    int[NUMBERS] term_of, feature_of  # a coefficient's feature is -1
    double[NUMBERS] precision  # of each number's prior
    double loss
    double spent  # about nanoseconds, but the same on every machine
    uint64_t state
    Term hint  # the product that the last move took out


cdef inline Py_ssize_t work_size(Py_ssize_t width) noexcept nogil:
    return (TERMS + 5 * NODES + 10 + SIDE) * width + 3 * SIDE * SIDE


cdef void prepare(Work* w, const Data* data, double* memory) noexcept nogil:
    cdef Py_ssize_t f, n = data.width
    w.data, w.n, w.spent, w.hint.uses = data, n, 0, 0
    w.gram, w.factor, w.covariance = memory, memory + SIDE * SIDE, memory + 2 * SIDE * SIDE
    w.residuals = memory + 3 * SIDE * SIDE
    w.slopes, w.roots, w.spare = w.residuals + n, w.residuals + 2 * n, w.residuals + 3 * n
    w.carrier, w.sums = w.spare + 6 * n, w.spare + 7 * n
    w.values, w.node_logs = w.sums + NODES * n, w.sums + 2 * NODES * n
    w.node_signs, w.pulls = w.sums + 3 * NODES * n, w.sums + 4 * NODES * n
    w.products = w.sums + 5 * NODES * n
    w.jacobian = w.products + TERMS * n
    for f in range(data.inputs):
        w.logs[f], w.signs[f] = data.logs + f * n, data.signs + f * n
    for f in range(NODES):
        w.logs[INPUTS + f], w.signs[INPUTS + f] = w.node_logs + f * n, w.node_signs + f * n
    unweigh(w)


cdef inline Mask smooth_inputs(const Data* data) noexcept nogil:
    """Those whose exponent can start at zero. The power 0 of a zero is a step."""
    return data.live & ~data.zeroed & ~data.flags


cdef void evaluate_product(Work* w, const Term* term, unshared out) noexcept nogil:
    """Without the coefficient."""
    cdef Py_ssize_t r, n = w.n
    cdef Mask rest = term.uses
    cdef const double* column
    cdef double p
    cdef int f
    if not rest:
        for r in range(n):
            out[r] = 1
        return
    f = pop(&rest)
    column, p = w.logs[f], term.power[f]
    for r in range(n):
        out[r] = p * column[r]
    while rest:
        f = pop(&rest)
        column, p = w.logs[f], term.power[f]
        for r in range(n):
            out[r] += p * column[r]
    for r in range(n):
        out[r] = exp(out[r])
    rest = term.odd | term.uses & w.data.zeroed
    while rest:
        f = pop(&rest)
        column = w.signs[f]
        if term.odd & bit(f):
            for r in range(n):
                out[r] *= column[r]
        else:
            for r in range(n):
                out[r] *= math.fabs(column[r])
    w.spent += 20 + n * (0.35 + 0.05 * members(term.uses))


cdef void evaluate_node(Work* w, const Law* law, int j) noexcept nogil:
    """Its factors have been evaluated."""
    cdef Py_ssize_t r, n = w.n
    cdef unshared total = w.sums + j * n
    cdef double* product
    cdef double c
    cdef int t
    memset(total, 0, n * sizeof(double))
    for t in range(law.terms):
        if law.term[t].node == j:
            product, c = w.products + t * n, law.term[t].coefficient
            evaluate_product(w, &law.term[t], product)
            for r in range(n):
                total[r] += c * product[r]
    if j:
        activate(w, law, j)


cdef void activate(Work* w, const Law* law, int j) noexcept nogil:
    """From a node's sum to the feature that it is."""
    cdef Py_ssize_t r, n = w.n
    cdef const double* total = w.sums + j * n
    cdef double* value = w.values + j * n
    cdef unshared logs = w.node_logs + j * n
    cdef unshared signs = w.node_signs + j * n
    cdef double size, centre = law.centre[j]
    if law.function[j] == EXP:
        for r in range(n):
            logs[r], signs[r] = total[r] - centre, 1
        return
    if law.function[j] == ADD:
        memcpy(value, total, n * sizeof(double))
    else:
        apply(law.function[j], total, total, total, value, n)
        w.spent += n * (4 if law.function[j] == ARCSIN else 0.4)
    for r in range(n):
        size = math.fabs(value[r])
        logs[r] = log(TINY if size < TINY else size) - centre
        signs[r] = -1.0 if value[r] < 0 else 1.0
    w.spent += 20 + 0.5 * n


cdef double compare(Work* w, int floor) noexcept nogil:
    """Set the residuals of the output under this floor, and return the sum of their squares."""
    cdef Py_ssize_t r, n = w.n
    cdef const double* value = w.sums
    cdef const double* target = w.data.targets + floor * n
    cdef const double* root = w.roots
    cdef unshared residual = w.residuals
    cdef unshared slope = w.slopes
    cdef double u, length, inverse = 1 / w.data.floor[floor]
    if floor:
        for r in range(n):
            u = value[r] * inverse
            length = math.sqrt(1 + u * u)
            residual[r] = (math.copysign(log(math.fabs(u) + length), u) - target[r]) * root[r]
            slope[r] = root[r] * inverse / length
        w.spent += 0.9 * n
    else:
        for r in range(n):
            residual[r], slope[r] = (value[r] - target[r]) * root[r], root[r]
    u = dot(residual, residual, n)
    w.loss = u if u <= 1e200 else math.INFINITY
    return w.loss


cdef double evaluate(Work* w, const Law* law) noexcept nogil:
    """The law has been arranged."""
    cdef int j
    for j in range(law.nodes - 1, -1, -1):
        evaluate_node(w, law, j)
    return compare(w, law.floor)


cdef inline void unweigh(Work* w) noexcept nogil:
    memcpy(w.roots, w.data.roots, w.n * sizeof(double))


cdef struct Tails:
    # Noise with heavy tails is Student's t, but for a few gross errors. Those are Cauchy's, and as
    # wide as the targets. Each density is its height over a power of 1 + r**2 * its precision.
    double height, precision, gross_height, gross_precision


cdef inline Tails tails_of(const Data* data, int floor, double variance) noexcept nogil:
    cdef double wide = data.spread[floor] ** 2 + variance
    return Tails(
        0.375 * (1 - GROSS) / math.sqrt(variance), 1 / (TAILS * variance),
        GROSS / math.M_PI / math.sqrt(wide), 1 / wide,
    )


cdef inline double sound_density(Tails tails, double square) noexcept nogil:
    cdef double u = 1 / (1 + square * tails.precision)
    return tails.height * u * u * math.sqrt(u)


cdef inline double gross_density(Tails tails, double square) noexcept nogil:
    return tails.gross_height / (1 + square * tails.gross_precision)


cdef void reweigh(Work* w, double freedom, int floor, int rounds) noexcept nogil:
    """Give the rows the weights of heavy tails, after some steps towards their likeliest scale."""
    cdef Py_ssize_t r, n = w.n
    cdef const double* given = w.data.roots
    cdef unshared root = w.roots
    cdef unshared residual = w.residuals
    cdef unshared slope = w.slopes
    cdef double change, square, sound, share
    cdef Tails tails
    for _ in range(rounds):
        tails = tails_of(w.data, floor, max(w.loss / max(freedom, 1), w.data.step[floor]))
        for r in range(n):
            change = given[r] / (root[r] + TINY)
            square = residual[r] * change * (residual[r] * change)
            sound = sound_density(tails, square)
            share = sound / (sound + gross_density(tails, square)) + 1e-100
            change *= math.sqrt(share * (1 + 1.0 / TAILS) / (1 + square * tails.precision))
            root[r] *= change
            residual[r] *= change
            slope[r] *= change
        w.loss = dot(residual, residual, n)
        w.spent += 40 + 2.2 * n


cdef bint list_numbers(Work* w, const Law* law, bint holding) noexcept nogil:
    """The free ones; or if `holding`, less those that shape a held term. False if too many."""
    cdef const Term* term
    cdef Mask rest
    cdef int t
    w.count = 0
    for t in range(law.terms):
        term = &law.term[t]
        rest = 0 if holding and term.held else term.free
        if w.count + 1 + members(rest) > NUMBERS:
            return False
        if not term.fixed and not (holding and term.held and term.node):
            w.term_of[w.count], w.feature_of[w.count] = t, -1
            w.count += 1
        while rest:
            w.term_of[w.count], w.feature_of[w.count] = t, pop(&rest)
            w.count += 1
    return True


cdef inline double* number(const Work* w, Law* law, int k) noexcept nogil:
    cdef Term* term = &law.term[w.term_of[k]]
    return &term.coefficient if w.feature_of[k] < 0 else &term.power[w.feature_of[k]]


cdef inline void write_column(
    Work* w, int k, const double* a, const double* b, double factor
) noexcept nogil:
    cdef Py_ssize_t tile, r
    cdef unshared out
    for tile in range(w.n // TILE):
        out = w.jacobian + (tile * (w.count + 1) + k) * TILE
        for r in range(TILE):
            out[r] = factor * a[tile * TILE + r] * (b[tile * TILE + r] if b else 1)


cdef void differentiate(Work* w, const Law* law) noexcept nogil:
    """The Jacobian in the listed numbers; and each node's pull, which is the slope in its sum."""
    cdef Py_ssize_t r, n = w.n
    cdef unshared along = w.spare
    cdef double* pull
    cdef double* below
    cdef const double* column
    cdef const Term* term
    cdef Mask rest
    cdef double c
    cdef int t, f, j = -1, k = 0
    memcpy(w.pulls, w.slopes, n * sizeof(double))
    memset(w.pulls + n, 0, (law.nodes - 1) * n * sizeof(double))
    for t in range(law.terms):
        term = &law.term[t]
        pull = w.pulls + term.node * n
        if term.node != j and term.node and law.function[term.node] != EXP:
            # So far it is the slope in the logarithm of the node's value.
            column, below = w.values + term.node * n, w.sums + term.node * n
            for r in range(n):
                along[r] = pull[r] / (column[r] if math.fabs(column[r]) > TINY else TINY)
                pull[r] = 0
            pull_first(law.function[term.node], below, below, column, along, pull, n)
        j, column = term.node, w.products + t * n
        for r in range(n):
            along[r] = pull[r] * column[r]
        while k < w.count and w.term_of[k] == t:
            if w.feature_of[k] < 0:
                write_column(w, k, along, NULL, 1)
            else:
                write_column(w, k, along, w.logs[w.feature_of[k]], term.coefficient)
            k += 1
        rest = term.uses & ~ALL_INPUTS
        while rest:
            f = pop(&rest)
            below, c = w.pulls + (f - INPUTS) * n, term.coefficient * term.power[f]
            for r in range(n):
                below[r] += c * along[r]
    write_column(w, w.count, w.residuals, NULL, 1)
    w.spent += n * (0.1 * law.terms + 0.4 * law.nodes + 0.06 * w.count)


cdef inline void note_signs(const Work* w, Law* law, int j) noexcept nogil:
    cdef double balance = sum_of(w.node_signs + j * w.n, w.n)
    law.positive = law.positive & ~node_bit(j) | (node_bit(j) if balance > -w.n else 0)
    law.negative = law.negative & ~node_bit(j) | (node_bit(j) if balance < w.n else 0)


cdef void measure_signs(const Work* w, Law* law) noexcept nogil:
    cdef int j
    law.positive, law.negative = w.data.positive, w.data.negative
    for j in range(1, law.nodes):
        note_signs(w, law, j)


cdef void measure(Work* w, Law* law) noexcept nogil:
    """Find which nodes are ever positive or negative, and centre each node's logarithm."""
    cdef Py_ssize_t r, n = w.n
    cdef unshared clipped = w.spare
    cdef double* logs
    cdef double mean, least
    cdef int j
    measure_signs(w, law)
    for j in range(1, law.nodes):
        logs = w.node_logs + j * n
        least = extreme(logs, n, 1) - 20
        for r in range(n):
            clipped[r] = least if logs[r] < least else logs[r]
        mean = sum_of(clipped, n) / n
        law.centre[j] += mean
        rescale_users(law, j, mean, False)
    w.spent += 0.5 * n * law.nodes


cdef inline double extreme(const double* a, Py_ssize_t n, double sign) noexcept nogil:
    """The greatest of whole tiles; or with a sign of -1, the least."""
    cdef double[TILE] most
    cdef Py_ssize_t tile, r
    for r in range(TILE):
        most[r] = sign * a[r]
    for tile in range(1, n // TILE):
        for r in range(TILE):
            most[r] = max(most[r], sign * a[tile * TILE + r])
    for r in range(1, TILE):
        most[0] = max(most[0], most[r])
    return sign * most[0]
