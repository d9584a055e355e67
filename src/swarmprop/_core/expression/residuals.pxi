# The quick looks that every fit takes at its residuals. In NumPy they cost more than a small fit.


def studentise(y, predictions, leverage):
    """Each residual over the root of 1 less its leverage."""
    y = vector(y, "y", -1)
    cdef Py_ssize_t r, n = len(y)
    predictions, leverage = vector(predictions, "predictions", n), vector(leverage, "leverage", n)
    scores = new_vector(n)
    cdef unshared out = data(scores)
    cdef const double* actual = data(y)
    cdef const double* m = data(predictions)
    cdef const double* h = data(leverage)
    for r in range(n):
        out[r] = (actual[r] - m[r]) / math.sqrt(max(1 - h[r], 1e-12))
    return scores


def growth_evidence(predictions, residuals, double unit):
    """Twice the log-likelihood that noise gains by growing in proportion to the prediction.

    That is counted from zero or from the lowest one, whichever is likelier, over a floor.
    """
    predictions = vector(predictions, "predictions", -1)
    cdef Py_ssize_t r, k, n = len(predictions)
    residuals, work = vector(residuals, "residuals", n), new_matrix(3, n)
    cdef const double* m = data(predictions)
    cdef unshared squares = data(work)
    cdef unshared variance = squares + n
    cdef unshared logs = variance + n
    cdef double floor, misfit, lowest = math.INFINITY, best = -math.INFINITY
    for r in range(n):
        squares[r] = data(residuals)[r] / unit * (data(residuals)[r] / unit)
        lowest = min(lowest, m[r])
    for k in range(2):
        for r in range(n):
            variance[r] = (m[r] - k * lowest) / unit * ((m[r] - k * lowest) / unit)
        floor = (0.05 if k else 0.003) * sum_of(variance, n) / n + 1e-300
        for r in range(n):
            logs[r], variance[r] = log(variance[r] + floor), squares[r] / (variance[r] + floor)
        misfit = n * math.log(sum_of(variance, n) / sum_of(squares, n)) + sum_of(logs, n)
        best = max(best, -misfit)
    return best
