# Sums along a vector, which a compiler may not reorder, and so cannot vectorise, itself.


cdef inline real sum_lanes(wide v) noexcept nogil:
    cdef real[LANES] lanes
    cdef real[4] quarter = [0, 0, 0, 0]
    cdef Py_ssize_t i
    memcpy(lanes, &v, sizeof(v))
    for i in range(LANES):
        quarter[i % 4] = lanes[i] if i < 4 else quarter[i % 4] + lanes[i]
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])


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
