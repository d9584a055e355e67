# Sums along a vector, which a compiler may not reorder, and so cannot vectorise, itself.


cdef inline real sum_lanes(wide v) noexcept nogil:
    cdef real[LANES] lanes
    cdef real[4] quarter = [0, 0, 0, 0]
    cdef Py_ssize_t i
    memcpy(lanes, &v, sizeof(v))
    for i in range(LANES):
        quarter[i % 4] = lanes[i] if i < 4 else quarter[i % 4] + lanes[i]
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])


cdef inline void add_pairs(unshared_reals numbers, unshared_reals out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = numbers[2 * i] + numbers[2 * i + 1]


cdef inline void sum_each(const wide* v, Py_ssize_t count, real* out) noexcept nogil:
    """`sum_lanes` of several vectors. Halving them all together is work that vectorises."""
    cdef wide[BLOCK] whole, half, quarter, eighth
    cdef real* numbers = <real*>whole
    cdef Py_ssize_t i
    for i in range(count):
        whole[i] = v[i]
    if LANES >= 16:
        add_pairs(numbers, <real*>eighth, 8 * count)
        numbers = <real*>eighth
    if LANES >= 8:
        add_pairs(numbers, <real*>quarter, 4 * count)
        numbers = <real*>quarter
    if LANES >= 4:
        add_pairs(numbers, <real*>half, 2 * count)
        numbers = <real*>half
    if LANES >= 2:
        add_pairs(numbers, out, count)
    else:
        memcpy(out, numbers, count * sizeof(real))


cdef inline real dot(const real* a, const real* b, Py_ssize_t n) noexcept nogil:
    cdef wide lanes = splat(<real>0)
    cdef real total = 0
    cdef Py_ssize_t i, whole = n // LANES
    if whole:
        for i in range(whole):
            lanes += (<const wide*>a)[i] * (<const wide*>b)[i]
        total = sum_lanes(lanes)
    for i in range(n % LANES):
        total += a[whole * LANES + i] * b[whole * LANES + i]
    return total


cdef inline real sum_of(const real* a, Py_ssize_t n) noexcept nogil:
    cdef wide lanes = splat(<real>0)
    cdef Py_ssize_t i, whole = n // LANES
    for i in range(whole):
        lanes += (<const wide*>a)[i]
    cdef real result = sum_lanes(lanes)
    for i in range(whole * LANES, n):
        result += a[i]
    return result
