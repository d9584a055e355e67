# Each operation on a column of n rows, and its derivative.

from libc.float cimport DBL_MAX, DBL_MIN

cdef enum Operation:
    CONSTANT
    INPUT
    PARAMETER
    ADD
    SUBTRACT
    MULTIPLY
    DIVIDE
    POWER
    MAXIMUM
    NEGATE
    EXP
    LOG
    SQRT
    ABS
    SIGN
    SIN
    COS
    TANH
    SINH
    ARCSIN
    ARCTAN
    ERF
    ERFC
    EXPM1
    LOG1P

OPERATIONS = (
    "constant", "input", "parameter", "+", "-", "*", "/", "**", "max", "negate", "exp", "log",
    "sqrt", "abs", "sign", "sin", "cos", "tanh", "sinh", "arcsin", "arctan", "erf", "erfc",
    "expm1", "log1p",
)


cdef inline double whole_exp(double z) noexcept nogil:
    """Unlike a network's, it takes infinities, as in exp(-1/x) at zero."""
    cdef Exponential e = exponential(within(z, EXP_MIN, EXP_MAX))
    return (e.even + e.odd) / (e.even - e.odd) * e.scale


cdef inline double sine(double x) noexcept nogil:
    cdef double q = x * x, far = sin_pi(x * math.M_1_PI)
    return x * (1 - q * (1 / 6.0 - q * (1 / 120.0 - q / 5040))) if q < 1e-3 else far


cdef inline double cosine(double x) noexcept nogil:
    return cos_pi(x * math.M_1_PI)


cdef inline bint all_ordinary(const double* a, Py_ssize_t n) noexcept nogil:
    """Whether all are positive, finite and normal, as the vectorised logarithm needs."""
    cdef Py_ssize_t r, ordinary = 1
    for r in range(n):
        ordinary &= (a[r] >= DBL_MIN) & (a[r] <= DBL_MAX)
    return ordinary


cdef void apply(
    Operation op, const double* a, const double* b, const double* log_a, unshared out, Py_ssize_t n
) noexcept nogil:
    """Only a power reads `log_a`, which is a step of its own so that an input's is taken once."""
    cdef Py_ssize_t r
    if op == ADD:
        for r in range(n):
            out[r] = a[r] + b[r]
    elif op == SUBTRACT:
        for r in range(n):
            out[r] = a[r] - b[r]
    elif op == MULTIPLY:
        for r in range(n):
            out[r] = a[r] * b[r]
    elif op == DIVIDE:
        for r in range(n):
            out[r] = a[r] / b[r]
    elif op == POWER:
        for r in range(n):
            out[r] = whole_exp(b[r] * log_a[r])
        for r in range(0 if all_ordinary(a, n) else n):
            if not DBL_MIN <= a[r] <= DBL_MAX:
                out[r] = math.pow(a[r], b[r])
    elif op == MAXIMUM:
        for r in range(n):
            out[r] = a[r] if (a[r] > b[r]) | (a[r] != a[r]) else b[r]
    elif op == NEGATE:
        for r in range(n):
            out[r] = -a[r]
    elif op == EXP:
        for r in range(n):
            out[r] = whole_exp(a[r])
    elif op == LOG:
        for r in range(n):
            out[r] = log(a[r])
        for r in range(0 if all_ordinary(a, n) else n):
            if not DBL_MIN <= a[r] <= DBL_MAX:
                out[r] = math.NAN if a[r] < 0 else math.log(a[r])
    elif op == SQRT:
        for r in range(n):
            out[r] = math.sqrt(a[r])
    elif op == ABS:
        for r in range(n):
            out[r] = math.fabs(a[r])
    elif op == SIGN:
        for r in range(n):
            out[r] = 1.0 if a[r] > 0 else -1.0 if a[r] < 0 else a[r]
    elif op == SIN:
        for r in range(n):
            out[r] = sine(a[r])
    elif op == COS:
        for r in range(n):
            out[r] = cosine(a[r])
    elif op == TANH:
        for r in range(n):
            out[r] = math.copysign(1, a[r]) if math.fabs(a[r]) > DBL_MAX else tanh(a[r])
    else:
        for r in range(n):
            out[r] = rare(op, a[r])


cdef inline double rare(Operation op, double a) noexcept nogil:
    if op == SINH:
        return math.sinh(a)
    if op == ARCSIN:
        return math.asin(a)
    if op == ARCTAN:
        return math.atan(a)
    if op == ERF:
        return math.erf(a)
    if op == ERFC:
        return math.erfc(a)
    return math.expm1(a) if op == EXPM1 else math.log1p(a)


cdef void pull_first(
    Operation op, const double* a, const double* b, const double* v, const double* pull,
    unshared out, Py_ssize_t n,
) noexcept nogil:
    """Add `pull` times the derivative of the value v in its first argument."""
    cdef Py_ssize_t r
    if op == ADD or op == SUBTRACT:
        for r in range(n):
            out[r] += pull[r]
    elif op == MULTIPLY:
        for r in range(n):
            out[r] += pull[r] * b[r]
    elif op == DIVIDE:
        for r in range(n):
            out[r] += pull[r] / b[r]
    elif op == POWER:
        for r in range(n):
            out[r] += pull[r] * b[r] * (v[r] / a[r] if a[r] != 0 else 1.0 if b[r] == 1 else 0.0)
    elif op == MAXIMUM:
        for r in range(n):
            out[r] += pull[r] if a[r] > b[r] else 0.0
    elif op == NEGATE:
        for r in range(n):
            out[r] -= pull[r]
    elif op == EXP:
        for r in range(n):
            out[r] += pull[r] * v[r]
    elif op == LOG:
        for r in range(n):
            out[r] += pull[r] / a[r]
    elif op == SQRT:
        for r in range(n):
            out[r] += pull[r] / (2 * v[r])
    elif op == ABS:
        for r in range(n):
            out[r] += -pull[r] if a[r] < 0 else pull[r]
    elif op == SIN:
        for r in range(n):
            out[r] += pull[r] * cosine(a[r])
    elif op == COS:
        for r in range(n):
            out[r] -= pull[r] * sine(a[r])
    elif op == TANH:
        for r in range(n):
            out[r] += pull[r] * (1 - v[r] * v[r])
    elif op == SINH:
        for r in range(n):
            out[r] += pull[r] * math.sqrt(1 + v[r] * v[r])
    elif op == ARCSIN:
        for r in range(n):
            out[r] += pull[r] / math.sqrt((1 - a[r]) * (1 + a[r]))
    elif op == ARCTAN:
        for r in range(n):
            out[r] += pull[r] / (1 + a[r] * a[r])
    elif op == ERF or op == ERFC:
        for r in range(n):
            out[r] += pull[r] * (1 if op == ERF else -1) * math.M_2_SQRTPI * whole_exp(-a[r] * a[r])
    elif op == EXPM1:
        for r in range(n):
            out[r] += pull[r] * whole_exp(a[r])
    elif op == LOG1P:
        for r in range(n):
            out[r] += pull[r] / (1 + a[r])


cdef inline void pull_second(
    Operation op, const double* a, const double* b, const double* log_a, const double* v,
    const double* pull, unshared out, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t r
    if op == ADD or op == MULTIPLY:
        pull_first(op, b, a, v, pull, out, n)
    elif op == SUBTRACT:
        pull_first(NEGATE, b, a, v, pull, out, n)
    elif op == DIVIDE:
        for r in range(n):
            out[r] -= pull[r] * v[r] / b[r]
    elif op == POWER:
        for r in range(n):
            out[r] += pull[r] * v[r] * log_a[r] if v[r] != 0 else 0.0
    elif op == MAXIMUM:
        for r in range(n):
            out[r] += 0.0 if a[r] > b[r] else pull[r]
