"""The classic test functions and their gradients, built once per instruction set.

Each has its least value, 0, at z = 0. A kernel reads z, which is padded with zeros to whole
vectors, may overwrite `spare`, and fills `gradient` unless that is NULL.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc cimport math
from libc.string cimport memset

include "simd/precision.pxi"
include "simd/arrays.pxi"
include "simd/scalars.pxi"
include "simd/sums.pxi"

cdef real WHOLE = 2.0 ** 50  # `cos_pi` holds up to here
cdef real EDGE = 500  # of Schwefel's usual box

ctypedef double (*Kernel)(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef inline real cos_turns(real x) noexcept nogil:
    return cos_pi(within(2 * x, -WHOLE, WHOLE))


cdef inline real sin_turns(real x) noexcept nogil:
    return sin_pi(within(2 * x, -WHOLE, WHOLE))


cdef inline double ripple(const real* z, Py_ssize_t n, real* spare) noexcept nogil:
    """The sum of 1 - cos(2 pi z)."""
    cdef Py_ssize_t i
    for i in range(padded(n)):
        spare[i] = 1 - cos_turns(z[i])
    return sum_of(spare, padded(n))


cdef double sphere(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef Py_ssize_t i
    if gradient:
        for i in range(n):
            gradient[i] = 2 * z[i]
    return dot(z, z, padded(n))


cdef double rosenbrock(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n - 1):  # x[i + 1] - x[i] ** 2, with x = z + 1
        spare[i] = z[i + 1] - z[i] * (z[i] + 2)
    if gradient:
        gradient[0] = 0
        for i in range(n - 1):
            gradient[i] += 2 * z[i] - 400 * spare[i] * (z[i] + 1)
            gradient[i + 1] = 200 * spare[i]
    return 100 * dot(spare, spare, n - 1) + dot(z, z, n - 1)


cdef double rastrigin(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef Py_ssize_t i
    if gradient:
        for i in range(n):
            gradient[i] = 2 * z[i] + 20 * M_PI * sin_turns(z[i])
    return dot(z, z, padded(n)) + 10 * ripple(z, n, spare)


cdef double ackley(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef double radius = math.sqrt(dot(z, z, padded(n)) / n)
    cdef double funnel = math.expm1(-0.2 * radius), bumps = math.expm1(-ripple(z, n, spare) / n)
    cdef double pull = 4 * (funnel + 1) / radius if radius > 0 else 0
    cdef Py_ssize_t i
    if gradient:
        for i in range(n):
            gradient[i] = (pull * z[i] + 2 * M_PI * math.M_E * (bumps + 1) * sin_turns(z[i])) / n
    return 0 - 20 * funnel - math.M_E * bumps


cdef double griewank(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef double rate, product = 1, after = 1
    cdef Py_ssize_t i
    cdef int k  # converting an int vectorises on every build
    for k in range(<int>padded(n)):
        spare[k] = cos_turns(z[k] / (2 * M_PI * math.sqrt(k + 1)))
    for i in range(n):
        if gradient:
            gradient[i] = product
        product *= spare[i]
    if gradient:
        for i in range(n - 1, -1, -1):
            rate = 1 / math.sqrt(i + 1)
            gradient[i] = z[i] / 2000 + gradient[i] * after * rate * math.sin(z[i] * rate)
            after *= spare[i]
    return dot(z, z, padded(n)) / 4000 + (1 - product)


cdef double schwefel(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    """Outside its usual box it would fall below its optimum, so there it rises as a square."""
    cdef double best = 420.9687463599821, height = 418.9828872724338, x, excess, root, turns
    cdef Py_ssize_t i
    for i in range(padded(n)):
        x = within(z[i] + best, -EDGE, EDGE)
        excess = z[i] + best - x
        spare[i] = height - x * sin_turns(math.sqrt(math.fabs(x)) / (2 * M_PI)) + excess * excess
    if gradient:
        for i in range(n):
            excess = z[i] + best - within(z[i] + best, -EDGE, EDGE)
            root = math.sqrt(math.fabs(z[i] + best))
            turns = root / (2 * M_PI)
            gradient[i] = 2 * excess if excess else -sin_turns(turns) - root / 2 * cos_turns(turns)
    return math.fabs(sum_of(spare, n))


cdef double schaffer_f6(const real* z, Py_ssize_t n, real* spare, real* gradient) noexcept nogil:
    cdef double square = dot(z, z, padded(n)), radius = math.sqrt(square)
    cdef double wave = math.sin(radius) ** 2 - 0.5, damping = 1 / (1 + 0.001 * square), pull
    cdef Py_ssize_t i
    if gradient:
        pull = (math.sin(2 * radius) / radius if radius else 2) - 0.004 * wave * damping
        for i in range(n):
            gradient[i] = pull * damping * damping * z[i]
    return 0.5 + wave * damping * damping


NAMES = ("sphere", "rosenbrock", "rastrigin", "ackley", "griewank", "schwefel", "schaffer_f6")
cdef Kernel[7] KERNELS = [sphere, rosenbrock, rastrigin, ackley, griewank, schwefel, schaffer_f6]


def evaluate(str name, x, optimum, rotation, bint derive=False):
    """The values at z = rotation (x - optimum) for each row of x; and, if asked, the gradients.

    The rotation is not left to BLAS, whose rounding would depend on the number of rows.
    """
    cdef Kernel kernel = KERNELS[NAMES.index(name)]
    optimum = vector(optimum, "optimum", -1)
    cdef Py_ssize_t p, i, j, n = len(optimum)
    if not 0 < n < 2 ** 30:
        raise ValueError(f"cannot evaluate {name} in {n} dimensions")
    x = matrix(x, "x", -1, n)
    if rotation is not None:
        rotation = matrix(rotation, "rotation", n, n)
    cdef const real* turn = NULL if rotation is None else <real*>data(rotation)
    cdef const double* centre = data(optimum)
    values, scratch = new_vector(len(x)), new_matrix(3, padded(n))
    gradients = new_matrix(len(x) if derive else 0, n)
    cdef real* z = <real*>data(scratch)
    cdef real* spare = z + padded(n)
    cdef real* slope = spare + padded(n)
    cdef real* moved = spare if turn else z
    cdef real* row
    memset(z, 0, padded(n) * sizeof(real))
    for p in range(len(x)):
        row = <real*>data(x) + p * n
        for i in range(n):
            moved[i] = row[i] - centre[i]
        if turn:
            PyErr_CheckSignals()
            for i in range(n):
                z[i] = dot(turn + i * n, moved, n)
        data(values)[p] = kernel(z, n, spare, slope if derive else NULL)
        if derive:
            row = <real*>data(gradients) + p * n
            for i in range(n):
                row[i] = 0 if turn else slope[i]
            for j in range(n if turn else 0):
                for i in range(n):
                    row[i] += turn[j * n + i] * slope[j]
    return (values, gradients) if derive else values
