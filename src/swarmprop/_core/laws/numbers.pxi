# One law's numbers on a table, for the registry's optimizers and for its statistics.


@cython.final
cdef class Numbers:
    """The sum of a law's squared residuals on a table, as a function of its free numbers.

    `places` has the (product, feature) of each, where a coefficient's feature is -1. `spread` is
    the sum that the mean would have.
    """

    cdef Table table
    cdef Law own
    cdef Work work
    cdef object memory
    cdef readonly list places, bounds
    cdef readonly object values
    cdef readonly double spread

    def __cinit__(self, Table table not None, Skeleton law not None):
        cdef Work* w = &self.work
        cdef const Data* d = &table.data
        cdef int k, f
        self.table, self.memory = table, new_vector(work_size(d.width) + 8)
        table.admit(&self.own, law)
        prepare(w, d, aligned(data(self.memory)))
        if not list_numbers(w, &self.own, False):
            raise ValueError(f"a law may have {NUMBERS} free numbers")
        self.places, self.bounds, self.values = [], [], new_vector(w.count)
        self.spread = d.rows * d.spread[self.own.floor] ** 2
        for k in range(w.count):
            f, data(self.values)[k] = w.feature_of[k], number(w, &self.own, k)[0]
            self.places.append((w.term_of[k], f))
            most = d.max_exponent if f >= 0 else math.INFINITY
            self.bounds.append((least_exponent(d, f) if f >= 0 else -most, most))

    cdef double take(self, const double* values) noexcept:
        cdef int k
        for k in range(self.work.count):
            number(&self.work, &self.own, k)[0] = values[k]
        self.work.spent = 0
        evaluate(&self.work, &self.own)
        self.table.spent += 1e-9 * self.work.spent
        return self.work.loss

    cdef cnp.ndarray column(self, const double* values):
        out = new_vector(self.table.rows)
        memcpy(data(out), values, self.table.rows * sizeof(double))
        return out

    def law(self, values):
        values = vector(values, "values", self.work.count)
        self.take(data(values))
        return sealed(&self.own)

    def losses(self, W):
        W = matrix(W, "candidates", -1, self.work.count)
        cdef Py_ssize_t k
        out = new_vector(len(W))
        for k in range(len(W)):
            data(out)[k] = self.take(data(W) + k * self.work.count)
        return out

    def gauss_newton(self, values):
        cdef Work* w = &self.work
        cdef int i, j, n = w.count
        values, gradient, hessian = vector(values, "values", n), new_vector(n), new_matrix(n, n)
        self.take(data(values))
        cdef bint finite = linearise(w, &self.own)
        for i in range(n):
            data(gradient)[i] = 2 * gram_at(w, n, i)
            for j in range(n):
                data(hessian)[i * n + j] = 2 * gram_at(w, i, j)
        return w.loss if finite else math.INFINITY, gradient, hessian

    def linearise(self):
        """The weighted Jacobian and residuals; the noise's variance, and its degrees of freedom;
        and the sum of squares that is only rounding.
        """
        cdef Work* w = &self.work
        cdef const Data* d = w.data
        cdef Py_ssize_t r, k, n = w.count
        unweigh(w)
        evaluate(w, &self.own)
        if self.own.heavy:
            reweigh(w, d.rows - n, self.own.floor, 8)
        cdef double variance = w.loss + d.grain[self.own.floor], freedom = 1
        if misfit_of(w, &self.own, n) < math.INFINITY:
            variance, freedom = self.own.variance, d.rows - n + d.repeats * self.own.pooled
        differentiate(w, &self.own)
        jacobian = new_matrix(d.rows, n)
        for r in range(d.rows):
            for k in range(n):
                data(jacobian)[r * n + k] = w.jacobian[(r // TILE * (n + 1) + k) * TILE + r % TILE]
        rounding = d.rows * d.grain[self.own.floor]
        return jacobian, self.column(w.residuals), variance, freedom, rounding
