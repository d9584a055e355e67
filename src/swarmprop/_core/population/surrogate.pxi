# The linear-quadratic surrogate of lq-CMA-ES (Hansen, 2019). A model of the latest evaluations
# ranks a generation, and samples are evaluated, best first, only until it ranks them well.

cdef double AGREEMENT = 0.8  # Kendall's tau; the paper has 0.85
cdef double KEPT = 0.75  # the share of the points, best first, that the model is fitted to
cdef double HEAVIEST = 20  # the weight of the best of them, where the worst has 1
cdef double MEMORY = 1.7  # evaluations that are kept, per term of the model; the paper has 2
cdef double RIDGE = 1e-12


@cython.final
cdef class Surrogate:
    """Call `begin` after each `ask`, `record` the samples that it names, and then `tell`."""

    cdef Strategy strategy
    cdef Py_ssize_t n, capacity, count, terms, evaluated
    cdef cnp.ndarray points, values  # a ring of `count` evaluations
    cdef cnp.ndarray samples  # as they are evaluated, and whitened
    cdef cnp.ndarray whitened, coefficients, features, known, predicted
    cdef Panels design, normal, factor
    cdef list memory
    cdef bint fitted

    def __cinit__(self, Strategy strategy not None):
        cdef Py_ssize_t n = strategy.n
        cdef Py_ssize_t most = 2 * n + 1 if strategy.diagonal else (n + 1) * (n + 2) // 2
        self.strategy, self.n = strategy, n
        self.capacity = max(strategy.size, <Py_ssize_t>(MEMORY * most), 15)
        self.points, self.whitened = np.zeros((self.capacity, n)), np.zeros((self.capacity, n))
        self.values, self.memory = np.zeros(self.capacity), []
        self.coefficients, self.features = np.zeros(most), np.zeros(most + 1)
        self.known, self.predicted = np.zeros(strategy.size), np.zeros(strategy.size)
        self.samples = np.zeros((strategy.size, n))
        self.design = new_panels(self.capacity, most + 1, self.memory)
        self.normal = new_panels(most + 1, most + 1, self.memory)
        self.factor = new_panels(most + 1, most + 1, self.memory)

    def begin(self):
        """The numbers of the samples to evaluate first."""
        cdef Py_ssize_t r, n = self.n, size = self.strategy.size
        if size != len(self.known):
            raise ValueError("the strategy has been resized")
        for r in range(min(self.count, self.capacity)):
            self.strategy.whiten(data(self.points) + r * n, data(self.whitened) + r * n)
        for r in range(size):
            data(self.known)[r] = math.NAN
            self.strategy.place(r, data(self.features))
            self.strategy.whiten(data(self.features), data(self.samples) + r * n)
        self.evaluated = 0
        self.fit()
        return self.choose(1 + max(size // 50, 4 - self.count))

    def record(self, rows, values):
        """Take those samples' values, and return the next numbers; or None if that is enough."""
        values = vector(values, "values", -1)
        rows = indices(rows, "rows", 1, len(values), len(self.known))
        cdef Py_ssize_t k, s, at, n = self.n
        for k in range(len(values)):
            s = (<Py_ssize_t*>cnp.PyArray_DATA(rows))[k]
            data(self.known)[s] = data(values)[k]
            if data(values)[k] < math.INFINITY:
                at, self.count = self.count % self.capacity, self.count + 1
                self.strategy.place(s, data(self.points) + at * n)
                memcpy(data(self.whitened) + at * n, data(self.samples) + s * n, n * sizeof(real))
                data(self.values)[at] = data(values)[k]
        self.evaluated += len(values)
        self.fit()
        if self.evaluated >= len(self.known):
            return None
        if self.fitted and np.inf not in self.known and self.agreement() >= AGREEMENT:
            return None
        return self.choose((self.evaluated + 1) // 2)

    def tell(self):
        """Update the strategy, whose next samples then include the model's own minimum."""
        cdef Py_ssize_t i, n = self.n
        cdef bint whole = self.evaluated >= len(self.known)
        least = np.empty(n)
        cdef bint found = self.fitted and self.minimum(data(least))
        self.strategy.tell(self.known if whole else self.predicted)
        if found:
            self.strategy.inject(data(least))

    cdef choose(self, Py_ssize_t wanted):
        order = self.strategy.rank(self.predicted)
        return order[np.isnan(self.known)[order]][:wanted]

    cdef void expand(self, const double* z, unshared out) noexcept:
        """One, the variables, their squares and their products, as far as the model goes."""
        cdef Py_ssize_t i, j, n = self.n, at = 2 * n + 1
        out[0] = 1
        memcpy(out + 1, z, n * sizeof(double))
        for i in range(n if self.terms > n + 1 else 0):
            out[n + 1 + i] = z[i] * z[i]
        for i in range(n if self.terms > 2 * n + 1 else 0):
            for j in range(i):
                out[at + j] = z[i] * z[j]
            at += i

    cdef double predict(self, const double* z) noexcept:
        self.expand(z, data(self.features))
        return dot(data(self.features), data(self.coefficients), self.terms)

    cdef int fit(self) except -1:
        cdef Py_ssize_t i, k, r, n = self.n, held = min(self.count, self.capacity)
        cdef Py_ssize_t most = len(self.coefficients)
        self.terms = most if held >= 1.1 * most else 2 * n + 1 if held >= 2.2 * n + 1.1 else n + 1
        cdef Py_ssize_t terms = self.terms
        cdef Py_ssize_t rows = min(held, <Py_ssize_t>max(KEPT * held, 1.1 * terms + 1))
        self.fitted = False
        if rows < 3:
            return 0
        order = ranking(self.values[:held])
        cdef const Py_ssize_t* ranked = <Py_ssize_t*>cnp.PyArray_DATA(order)
        cdef double* features = data(self.features)
        cdef double weight, least = data(self.values)[ranked[0]]
        cdef double span = data(self.values)[ranked[rows - 1]] - least
        for k in range(rows):
            r, weight = ranked[k], HEAVIEST - (HEAVIEST - 1) * k / (rows - 1)
            self.expand(data(self.whitened) + r * n, features)
            features[terms] = (data(self.values)[r] - least) / span
            for i in range(terms + 1):
                features[i] *= weight
            write_row(self.design, k, features, terms + 1)
        gram(self.design, self.design, rows, terms + 1, self.normal)
        for i in range(terms):
            entry(self.normal, i, i)[0] *= 1 + RIDGE
        if not (0 < span < math.INFINITY and cholesky(self.normal, terms, terms + 1, self.factor)):
            return 0
        for i in range(terms):
            data(self.coefficients)[i] = entry(self.factor, i, terms)[0]
        solve_upper(self.factor, terms, data(self.coefficients))
        for k in range(len(self.predicted)):
            data(self.predicted)[k] = self.predict(data(self.samples) + k * n)
        self.fitted = True
        return 0

    cdef double agreement(self) except -2:
        """Kendall's tau between the model and the latest values."""
        cdef Py_ssize_t i, j, r, size = len(self.known), score = 0
        cdef Py_ssize_t count = max(15, min(6 * self.evaluated // 5, 3 * size // 4))
        count = min(count, self.count, self.capacity)
        pairs = new_matrix(2, count)
        cdef double* true = data(pairs)
        cdef double* model = true + count
        for i in range(count):
            r = (self.count - 1 - i) % self.capacity
            true[i] = data(self.values)[r]
            model[i] = self.predict(data(self.whitened) + r * self.n)
            for j in range(i):
                if true[i] != true[j]:
                    score += 1 if (true[i] > true[j]) == (model[i] > model[j]) else -1
        return 2.0 * score / (count * (count - 1))

    cdef bint minimum(self, double* point) except -1:
        """The model's least point, or one downhill if it has none."""
        cdef Strategy strategy = self.strategy
        cdef Py_ssize_t i, j, n = self.n, at = 2 * n + 1
        cdef const double* c = data(self.coefficients)
        cdef double* z = data(self.features)
        for i in range(n):
            z[i] = -c[1 + i]
            for j in range(i):
                entry(self.normal, j, i)[0] = c[at + j] if self.terms > 2 * n + 1 else 0
            entry(self.normal, i, i)[0] = 2 * c[n + 1 + i] if self.terms > n + 1 else 0
            at += i
        cdef double length = math.sqrt(dot(z, z, n))
        if cholesky(self.normal, n, n, self.factor):
            solve_lower(self.factor, n, z)
            solve_upper(self.factor, n, z)
        else:
            for i in range(n):
                z[i] *= 2 * math.sqrt(n) / length
        for i in range(n):
            point[i] = z[i] * data(strategy.deviations)[i] if strategy.diagonal else 0
            for j in range(0 if strategy.diagonal else i + 1):
                point[i] += z[j] * entry(strategy.factor, j, i)[0]
            point[i] = data(strategy.mean)[i] + strategy.sigma * point[i]
            point[i] = min(max(point[i], data(strategy.lower)[i]), data(strategy.upper)[i])
        return length > 0
