# A generation of active CMA-ES. Equation numbers are those of Hansen's tutorial (2016).
#
# Samples come from the Cholesky factor of the covariance, and not from its eigenvectors, as in
# Krause, Arbones and Igel (2016). The diagonal form has the rates of Ros and Hansen (2008).

cimport cython
import numpy as np

cdef double PENALTY = 1.5  # spreads of the values, for being a deviation outside in every variable
cdef double WIDEST = 0.4  # standard deviation between two walls, as a share of their distance
cdef double NARROWEST = 0.14  # that of a discrete variable, in its steps


cdef void fill_normal(unshared out, Py_ssize_t pairs, uint64_t state) noexcept nogil:
    """Box and Muller's method."""
    cdef Py_ssize_t i
    cdef double radius, turn
    for i in range(pairs):
        radius = math.sqrt(math.fabs(2 * log(1 - unit(scramble(state + (2 * i + 1) * GAMMA)))))
        turn = 2 * unit(scramble(state + (2 * i + 2) * GAMMA))
        out[i], out[pairs + i] = radius * cos_pi(turn), radius * sin_pi(turn)


cdef cnp.ndarray ranking(cnp.ndarray values):
    """Stable. A call of NumPy's sort costs more than inserting a few values does."""
    cdef cnp.npy_intp i, k, n = values.shape[0]
    if n > 24:
        return cnp.PyArray_ArgSort(values, 0, cnp.NPY_MERGESORT)
    cdef cnp.ndarray order = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INTP, False)
    cdef Py_ssize_t* ranked = <Py_ssize_t*>cnp.PyArray_DATA(order)
    for i in range(n):
        k = i
        while k and data(values)[ranked[k - 1]] > data(values)[i]:
            ranked[k] = ranked[k - 1]
            k -= 1
        ranked[k] = i
    return order


@cython.final
cdef class Strategy:
    """A normal distribution about `start`, with deviations of `sigma` times `width`.

    Its variables must have room between their bounds.
    """

    cdef readonly Py_ssize_t n, size, generations
    cdef readonly bint diagonal
    cdef public double sigma
    cdef readonly cnp.ndarray mean, weights
    cdef cnp.ndarray lower, upper, width
    cdef cnp.ndarray outside  # what `place` returned for each sample
    cdef cnp.ndarray variances, deviations  # the diagonal of the covariance, and its roots
    cdef cnp.ndarray step_path, covariance_path, z, scratch
    cdef Panels covariance, factor, update, y, weighted
    cdef list memory, samples_memory
    cdef Py_ssize_t parents, factored
    cdef double mass, c_sigma, damping, c_path, c_one, c_mu, total_weight
    cdef bint singular, asked, injected
    cdef cnp.ndarray injection
    cdef uint64_t state
    cdef cnp.ndarray steps, anchors  # of the discrete variables' values; or None

    def __cinit__(self, start, width, lower, upper, double sigma, size, bint diagonal, rng):
        self.mean = vector(start, "start", -1).copy()
        cdef Py_ssize_t i, n = len(self.mean)
        self.n, self.sigma, self.diagonal, self.state = n, sigma, diagonal, seed_from(rng)
        self.lower, self.upper = vector(lower, "lower", n), vector(upper, "upper", n)
        self.deviations = vector(width, "width", n).copy()
        self.variances, self.width = self.deviations**2, self.deviations.copy()
        self.step_path, self.covariance_path = np.zeros(n), np.zeros(n)
        self.injection, self.scratch, self.memory = np.zeros(n), np.zeros(3 * n), []
        if not diagonal:
            self.covariance = new_panels(n, n, self.memory)
            self.factor, self.update = new_panels(n, n, self.memory), new_panels(n, n, self.memory)
            for i in range(n):
                entry(self.covariance, i, i)[0] = data(self.variances)[i]
                entry(self.factor, i, i)[0] = data(self.deviations)[i]
        self.resize(size)

    def set_lattice(self, steps, anchors):
        """A variable with a step takes the values anchor + k step.

        Its deviation keeps a floor, so that it cannot freeze (Marty and others, 2024).
        """
        self.steps = vector(steps, "steps", self.n)
        self.anchors = vector(anchors, "anchors", self.n)

    def resize(self, Py_ssize_t size):
        """Set the number of samples, and the weights and rates that follow from it."""
        if size < 4:
            raise ValueError(f"a strategy needs 4 samples, got {size}")
        cdef double n = self.n, mass
        weights = math.log((size + 1) / 2.0) - np.log(np.arange(1, size + 1))  # 49
        better, worse = weights[: size // 2], weights[size // 2 :]
        better /= better.sum()
        self.mass = mass = 1 / (better * better).sum()
        self.c_sigma = (mass + 2) / (n + mass + 3)  # 55, with the 3 of Hansen's code
        self.damping = 1 + self.c_sigma + 2 * max(0.0, math.sqrt((mass - 1) / (n + 1)) - 1)
        self.c_path = (4 + mass / n) / (n + 4 + 2 * mass / n)  # 56
        cdef double faster = (n + 2) / 3 if self.diagonal else 1
        self.c_one = faster * 2 / ((n + 1.3) ** 2 + mass)  # 57
        self.c_mu = faster * 2 * (mass - 1.75 + 1 / mass) / ((n + 2) ** 2 + mass)  # 58
        self.c_mu = min(self.c_mu, 1 - self.c_one)
        worse *= min(  # 50 to 53
            1 + self.c_one / self.c_mu,
            1 + 2 * worse.sum() ** 2 / (worse * worse).sum() / (mass + 2),
            (1 - self.c_one - self.c_mu) / (n * self.c_mu),
        ) / -worse.sum()
        self.weights, self.total_weight = weights, weights.sum()
        self.size, self.parents, self.asked, self.samples_memory = size, size // 2, False, []
        self.z, self.outside = np.zeros(size * self.n + 1), np.zeros(size)
        self.y = new_panels(size + 1, self.n, self.samples_memory)  # the last row is the path
        self.weighted = new_panels(size + 1, self.n, self.samples_memory)

    def ask(self):
        """New samples, inside the bounds."""
        cdef Py_ssize_t i, p, s, n = self.n, pairs = (self.size * n + 1) // 2
        cdef double* z = data(self.z)
        cdef double* row
        fill_normal(z, pairs, self.state)
        self.state += 2 * pairs * GAMMA
        if self.injected:
            memcpy(z, data(self.injection), n * sizeof(double))
        self.asked, self.injected = True, False
        for p in range(panels_of(n)):
            if not self.diagonal:
                multiply(
                    z, n, 1, strip(self.factor, 0, p), min(n, (p + 1) * TILE), strip(self.y, 0, p),
                    self.size,
                )
                continue
            for s in range(self.size):
                row = strip(self.y, s, p)
                for i in range(p * TILE, min(n, (p + 1) * TILE)):
                    row[i - p * TILE] = z[s * n + i] * data(self.deviations)[i]
        x = new_matrix(self.size, n)
        for s in range(self.size):
            data(self.outside)[s] = self.place(s, data(x) + s * n)
        return x

    cdef inline double place(self, Py_ssize_t sample, unshared x) noexcept:
        """Write a sample, clipped. Return the squared length of what was cut, in deviations."""
        cdef const double* mean = data(self.mean)
        cdef const double* lower = data(self.lower)
        cdef const double* upper = data(self.upper)
        cdef Py_ssize_t i, outside = 0
        cdef double clipped, cut, step, total = 0, sigma = self.sigma
        read_row(self.y, sample, x, self.n)
        for i in range(self.n):
            x[i] = mean[i] + sigma * x[i]
            outside |= (x[i] < lower[i]) | (x[i] > upper[i])
        for i in range(self.n if outside else 0):
            clipped = min(max(x[i], lower[i]), upper[i])
            cut, x[i] = (x[i] - clipped) / (sigma * data(self.deviations)[i]), clipped
            total += cut * cut
        for i in range(0 if self.steps is None else self.n):
            if step := data(self.steps)[i]:
                x[i] -= math.remainder(x[i] - data(self.anchors)[i], step)
        return total

    cdef cnp.ndarray rank(self, cnp.ndarray values):
        """Best first. A clipped sample pays for its distance, in units of the values' spread."""
        order = ranking(values)
        if not sum_of(data(self.outside), self.size):
            return order
        cdef const Py_ssize_t* ranked = <Py_ssize_t*>cnp.PyArray_DATA(order)
        cdef const double* fun = data(values)
        cdef Py_ssize_t s, last = 3 * self.size // 4
        while last and not fun[ranked[last]] < math.INFINITY:
            last -= 1
        cdef double least = fun[ranked[0]], spread = fun[ranked[last]] - fun[ranked[last // 3]]
        if not least < math.INFINITY:
            return order
        penalised = new_vector(self.size)
        for s in range(self.size):
            data(penalised)[s] = fun[s] - least
            data(penalised)[s] += PENALTY / self.n * max(spread, 1e-290) * data(self.outside)[s]
        return ranking(penalised)

    cdef void whiten(self, const double* point, double* z) noexcept:
        """The normal deviates that would have given this point."""
        cdef Py_ssize_t i
        for i in range(self.n):
            z[i] = (point[i] - data(self.mean)[i]) / self.sigma
            if self.diagonal:
                z[i] /= data(self.deviations)[i]
        if not self.diagonal:
            solve_lower(self.factor, self.n, z)

    cdef void inject(self, const double* point) noexcept:
        """Make the next sample head for this point, at a likely length (Hansen, 2011)."""
        cdef double* z = data(self.injection)
        cdef Py_ssize_t i, n = self.n
        self.whiten(point, z)
        cdef double length = math.sqrt(dot(z, z, n)), most = math.sqrt(n) + 2.0 * n / (n + 2)
        self.injected = 0 < length < math.INFINITY
        for i in range(n if length > most else 0):
            z[i] *= most / length

    def tell(self, values):
        """Learn from the values of the last samples. Only their order counts."""
        values = vector(values, "values", self.size)
        if not self.asked:
            raise RuntimeError("tell must follow ask")
        order = self.rank(values)
        cdef const Py_ssize_t* ranked = <Py_ssize_t*>cnp.PyArray_DATA(order)
        cdef const double* fun = data(values)
        self.asked = False
        if fun[ranked[0]] < math.INFINITY:
            self.generations += 1
            self.learn(ranked)
        if fun[ranked[0]] == fun[ranked[self.size - 1]]:  # a plateau, so look further
            self.sigma *= 1.5
        cdef Py_ssize_t i
        for i in range(self.n):
            self.sigma = min(
                self.sigma,
                WIDEST * (data(self.upper)[i] - data(self.lower)[i]) / data(self.deviations)[i],
            )
        cdef double floor
        for i in range(0 if self.steps is None else self.n):
            floor = NARROWEST * data(self.steps)[i] / self.sigma
            if data(self.deviations)[i] < floor:
                self.stretch(i, floor / data(self.deviations)[i])

    cdef void stretch(self, Py_ssize_t i, double factor) noexcept:
        cdef Py_ssize_t k
        data(self.deviations)[i] *= factor
        data(self.variances)[i] *= factor * factor
        for k in range(0 if self.diagonal else self.n):
            entry(self.covariance, min(i, k), max(i, k))[0] *= factor * factor if k == i else factor
            if k <= i:
                entry(self.factor, k, i)[0] *= factor

    cdef void learn(self, const Py_ssize_t* ranked) noexcept:
        cdef Py_ssize_t i, k, p, s, n = self.n
        cdef double* mean_z = data(self.scratch)
        cdef double* mean_y = mean_z + n
        cdef double* step_path = data(self.step_path)
        cdef double* path = data(self.covariance_path)
        cdef const double* z
        cdef const double* y
        cdef double* weighted
        cdef double w
        for i in range(2 * n):
            mean_z[i] = 0
        for k in range(self.size):
            s, w = ranked[k], data(self.weights)[k]
            z = data(self.z) + s * n
            if k < self.parents:
                for i in range(n):
                    mean_z[i] += w * z[i]
            else:
                w *= n / max(dot(z, z, n), 1e-300)  # 46
            for p in range(panels_of(n)):
                y, weighted = strip(self.y, s, p), strip(self.weighted, s, p)
                for i in range(TILE):
                    weighted[i] = self.c_mu * w * y[i]
                for i in range(min(TILE, n - p * TILE) if k < self.parents else 0):
                    mean_y[p * TILE + i] += w * y[i]

        cdef double c = self.c_sigma, gain = math.sqrt(c * (2 - c) * self.mass)
        for i in range(n):
            data(self.mean)[i] += self.sigma * mean_y[i]  # 42
            step_path[i] = (1 - c) * step_path[i] + gain * mean_z[i]  # 43
        cdef double length = math.sqrt(dot(step_path, step_path, n))
        length /= math.sqrt(n) * (1 - 1 / (4.0 * n) + 1 / (21.0 * n * n))
        self.sigma *= math.exp(min(1.0, c / self.damping * (length - 1)))  # 44
        cdef double warm = math.sqrt(1 - math.pow(1 - c, 2.0 * self.generations))
        cdef bint steady = length / warm < 1.4 + 2.0 / (n + 1)

        c = self.c_path
        gain = math.sqrt(c * (2 - c) * self.mass) if steady else 0
        for i in range(n):
            path[i] = (1 - c) * path[i] + gain * mean_y[i]  # 45
            mean_y[i] = self.c_one * path[i]
        write_row(self.y, self.size, path, n)
        write_row(self.weighted, self.size, mean_y, n)
        cdef double lost = self.c_one * (1 if steady else 1 - c * (2 - c))
        self.adapt(1 - lost - self.c_mu * self.total_weight)

    cdef void adapt(self, double kept) noexcept:
        """47. Factoring waits until the covariance has changed by enough to matter."""
        cdef Py_ssize_t i, p, s, n = self.n
        cdef double* variances = data(self.variances)
        cdef double* covariance
        cdef const double* a
        cdef const double* b
        if self.diagonal:
            for i in range(n):
                variances[i] *= kept
            for p in range(panels_of(n)):
                for s in range(self.size + 1):
                    a, b = strip(self.weighted, s, p), strip(self.y, s, p)
                    for i in range(min(TILE, n - p * TILE)):
                        variances[p * TILE + i] += a[i] * b[i]
        else:
            gram(self.weighted, self.y, self.size + 1, n, self.update)
            for p in range(panels_of(n)):
                covariance, a = strip(self.covariance, 0, p), strip(self.update, 0, p)
                for i in range(min(n, (p + 1) * TILE) * TILE):
                    covariance[i] = kept * covariance[i] + a[i]
            if (self.generations - self.factored) * n * (self.c_one + self.c_mu) < 0.5:
                return
            self.factored = self.generations
            self.singular |= not cholesky(self.covariance, n, n, self.factor)
            for i in range(n):
                variances[i] = entry(self.covariance, i, i)[0]
        for i in range(n):
            self.singular |= not 1e-280 < variances[i] < 1e280
            data(self.deviations)[i] = math.sqrt(variances[i])

    def is_spent(self, double tolerance):
        """Whether its numbers have broken down, or every variable is settled.

        A variable is settled to within this share of its size, or that share squared of its width.
        """
        cdef Py_ssize_t i
        cdef double deviation, size
        cdef bint settled = True
        for i in range(self.n):
            deviation, size = self.sigma * data(self.deviations)[i], math.fabs(data(self.mean)[i])
            if not size + deviation < 1e290:
                return True
            if self.steps is not None and data(self.steps)[i]:
                settled &= deviation <= 1.01 * NARROWEST * data(self.steps)[i]
                continue
            settled &= deviation <= tolerance * max(size, tolerance * data(self.width)[i])
        return settled or self.singular
