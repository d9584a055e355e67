"""Levenberg-Marquardt's step. In NumPy, its dozen small calls cost more than a small Jacobian."""

from libc.math cimport NAN, isfinite
from scipy.linalg.cython_lapack cimport dposv

include "simd/arrays.pxi"


def damped_step(x, gradient, hessian, scales, double damping, lower, upper):
    """Solve (hessian + damping diag(scales)) step = -gradient, inside the bounds.

    A variable is held if its descent would leave the box, or if it has no curvature.
    Returns the new point as (1, dim), and the fall in the loss that the model predicts there.
    The fall is NaN if the system could not be solved.
    """
    x = vector(x, "x", -1)
    cdef Py_ssize_t i, j, n = len(x)
    gradient, hessian = vector(gradient, "gradient", n), matrix(hessian, "hessian", n, n)
    scales = vector(scales, "scales", n)
    lower, upper = vector(lower, "lower", n), vector(upper, "upper", n)
    cdef const double* at = data(x)
    cdef const double* g = data(gradient)
    cdef const double* H = data(hessian)
    cdef const double* low = data(lower)
    cdef const double* high = data(upper)
    trial, scratch = new_matrix(1, n), new_matrix(n + 2, n)
    cdef double* step = data(scratch)
    cdef Py_ssize_t* free = <Py_ssize_t*>(step + n)
    cdef double* system = step + 2 * n
    cdef double* moved = data(trial)
    cdef int size = 0, one = 1, failed = 0

    for i in range(n):
        moved[i] = at[i]
        if H[i * n + i] != 0 and (at[i] > low[i] if g[i] > 0 else at[i] < high[i]):
            free[size] = i
            size += 1
    for i in range(size):
        step[i] = -g[free[i]]
        for j in range(i, size):
            system[i * size + j] = H[free[i] * n + free[j]]
        system[i * size + i] += damping * data(scales)[free[i]]
    if size:
        with nogil:
            dposv("L", &size, &one, system, &size, step, &size, &failed)
    for i in range(size):
        j = free[i]
        if failed or not isfinite(at[j] + step[i]):
            return trial, NAN
        moved[j] = min(max(at[j] + step[i], low[j]), high[j])

    cdef double fall = 0
    cdef double* curved = system
    for i in range(n):
        step[i], curved[i] = moved[i] - at[i], 0
    for i in range(n):
        for j in range(n):
            curved[j] += step[i] * H[i * n + j]
    for i in range(n):
        fall -= step[i] * (g[i] + curved[i] / 2)
    return trial, fall
