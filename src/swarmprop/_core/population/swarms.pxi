# The steps of a particle swarm.

cdef enum Boundary:
    REFLECT
    CLAMP
    WRAP
    RANDOM

BOUNDARIES = ("reflect", "clamp", "wrap", "random")


cdef struct Box:
    const double* lower
    const double* upper


cdef inline void reflect(unshared x, unshared v, Box box, Py_ssize_t dim) noexcept nogil:
    cdef double wall, turned
    cdef Py_ssize_t i
    for i in range(dim):
        wall = within(x[i], box.lower[i], box.upper[i])
        turned = v[i] if wall == x[i] else -0.5 * v[i]
        x[i] = within(wall + (wall - x[i]), box.lower[i], box.upper[i])
        v[i] = turned


cdef inline void return_inside(
    double* x, double* v, Box box, Py_ssize_t dim, Boundary boundary, uint64_t state
) noexcept nogil:
    """The other boundary rules. With no opposite wall, each of them clamps."""
    cdef double low, high, inside
    cdef Py_ssize_t i
    for i in range(dim):
        low, high = box.lower[i], box.upper[i]
        if not (x[i] < low or x[i] > high):
            continue
        if boundary == CLAMP or not 0 < high - low < math.INFINITY:
            inside, v[i] = x[i], 0
        elif boundary == WRAP:
            inside = x[i] - (high - low) * math.floor((x[i] - low) / (high - low))
        else:
            inside, v[i] = low + (high - low) * unit(scramble(~state + i)), 0
        x[i] = within(inside, low, high)


cdef struct Pulls:
    double inertia, cognitive, social


cdef inline bint fly(
    unshared x, unshared v, const double* own, const double* leader, const double* limit,
    Box box, Py_ssize_t dim, Pulls pulls, uint64_t state,
) noexcept nogil:
    """Move one particle, and say whether it left the box. One draw gives both factors."""
    cdef uint64_t bits, outside = 0
    cdef double step, moved
    cdef Py_ssize_t i
    for i in range(dim):
        state += GAMMA
        bits = scramble(state)
        step = (
            pulls.inertia * v[i]
            + pulls.cognitive * unit(bits << 32) * (own[i] - x[i])
            + pulls.social * unit(bits >> 32 << 32) * (leader[i] - x[i])
        )
        step = within(step, -limit[i], limit[i])
        moved = x[i] + step
        outside |= to_bits(moved) ^ to_bits(within(moved, box.lower[i], box.upper[i]))
        v[i], x[i] = step, moved
    return outside != 0


def move_swarm(
    x, velocity, best, leaders, rng,
    double inertia, double cognitive, double social,
    max_velocity, lower, upper, str boundary="reflect",
):
    """Update `velocity` and then `x`, both in place.

        velocity = inertia velocity + cognitive r1 (best - x) + social r2 (best[leaders] - x)

    `max_velocity`, `lower` and `upper` have a value per variable, which may be infinite.
    At a wall, "reflect" bounces back at half the speed, "clamp" stops there, "wrap" comes
    in at the opposite wall, and "random" stops anywhere between the two.
    """
    cdef cnp.ndarray position = shaped(writable(x, "x"), "x", 2, -1, -1)
    cdef Py_ssize_t p, size = position.shape[0], dim = position.shape[1]
    shaped(writable(velocity, "velocity"), "velocity", 2, size, dim)
    best, leaders = matrix(best, "best", size, dim), indices(leaders, "leaders", 1, size, size)
    max_velocity = vector(max_velocity, "max_velocity", dim)
    lower, upper = vector(lower, "lower", dim), vector(upper, "upper", dim)
    if boundary not in BOUNDARIES:
        raise ValueError(f"boundary must be one of {BOUNDARIES}, got {boundary!r}")
    cdef Boundary rule = BOUNDARIES.index(boundary)
    cdef const Py_ssize_t* leader = <Py_ssize_t*>cnp.PyArray_DATA(leaders)
    cdef Box box = Box(data(lower), data(upper))
    cdef Pulls pulls = Pulls(inertia, cognitive, social)
    cdef uint64_t state = seed_from(rng)
    cdef double* at
    cdef double* v
    for p in range(size):
        at, v = data(position) + p * dim, data(velocity) + p * dim
        if fly(
            at, v, data(best) + p * dim, data(best) + leader[p] * dim, data(max_velocity),
            box, dim, pulls, state,
        ):
            if rule == REFLECT:
                reflect(at, v, box, dim)
            else:
                return_inside(at, v, box, dim, rule, state)
        state += dim * GAMMA


cdef inline bint better(double a, double b) noexcept nogil:
    """Whether a ranks before b. Whatever is not finite ranks last."""
    return math.fabs(a) < math.INFINITY and not -math.INFINITY < b <= a


def find_leaders(fun, neighbours=None):
    """For each member, the index of the best in its row of `neighbours`, or of the best of all."""
    fun = vector(fun, "fun", -1)
    cdef const double* value = data(fun)
    cdef cnp.npy_intp p, k, size = len(fun), best = 0
    out = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INTP, False)
    cdef Py_ssize_t* leader = <Py_ssize_t*>cnp.PyArray_DATA(out)
    if neighbours is None:
        for p in range(size):
            if better(value[p], value[best]):
                best = p
        for p in range(size):
            leader[p] = best
        return out
    neighbours = indices(neighbours, "neighbours", 2, size, size)
    cdef Py_ssize_t count = cnp.PyArray_DIM(neighbours, 1)
    cdef const Py_ssize_t* row = <Py_ssize_t*>cnp.PyArray_DATA(neighbours)
    for p in range(size):
        best = row[p * count] if count else p
        for k in range(p * count, (p + 1) * count):
            if better(value[row[k]], value[best]):
                best = row[k]
        leader[p] = best
    return out


def keep_better(best, best_fun, x, fun):
    """Copy the rows of x that beat their row of `best`, with their values. Returns how many."""
    cdef cnp.ndarray kept = shaped(writable(best, "best"), "best", 2, -1, -1)
    cdef Py_ssize_t p, improved = 0, size = kept.shape[0], dim = kept.shape[1]
    cdef double* record = data(shaped(writable(best_fun, "best_fun"), "best_fun", 1, -1, size))
    x, fun = matrix(x, "x", size, dim), vector(fun, "fun", size)
    for p in range(size):
        if better(data(fun)[p], record[p]):
            memmove(data(kept) + p * dim, data(x) + p * dim, dim * sizeof(double))
            record[p] = data(fun)[p]
            improved += 1
    return improved
