# The search's Python face: some rows, and laws on them.

FUNCTIONS = {
    "power": ADD, "exp": EXP, "log": LOG, "sin": SIN, "cos": COS, "tanh": TANH, "arcsin": ARCSIN,
}


@cython.final
cdef class Skeleton:
    """A law with its numbers, and its score on the table that made it. It never changes.

    A node is its function's name, its centre, and whether it is ever negative. A product is its
    node, its coefficient, whether that is fixed, and (feature, exponent, odd, free) tuples.
    """

    cdef Law law
    cdef readonly double score, misfit, cost, variance
    cdef readonly int floor, units, numbers
    cdef readonly bint heavy, exact, is_plain
    cdef readonly uint64_t niche, shape, form

    def __init__(self, nodes, products, int floor, bint heavy):
        cdef Law* law = &self.law
        cdef Term* term
        cdef int j, f
        if not (0 < len(nodes) <= NODES and 0 < len(products) <= TERMS and 0 <= floor < FLOORS):
            raise ValueError(f"a law has 1 to {NODES} nodes, and 1 to {TERMS} products")
        memset(law, 0, sizeof(Law))
        law.floor, law.heavy, law.score = floor, heavy, math.INFINITY
        law.positive = ~ALL_INPUTS
        for name, centre, negative in nodes:
            j = new_node(law, FUNCTIONS[name])
            law.centre[j], law.negative = centre, law.negative | (node_bit(j) if negative else 0)
        for j, coefficient, fixed, powers in products:
            if not (law.term[law.terms - 1].node if law.terms else 0) <= j < law.nodes:
                raise ValueError("products must be in the order of their nodes")
            term = new_term(law, j, coefficient)
            term.fixed = fixed
            for f, exponent, odd, is_free in powers:
                if not (0 <= f < INPUTS or INPUTS + j < f < INPUTS + law.nodes):
                    raise ValueError("a feature must be an input or a later node")
                set_factor(term, f, exponent, odd, is_free)
        for j in range(law.nodes):
            if not count_terms(law, j):
                raise ValueError("each node needs a product")
        self.seal()

    cdef Skeleton seal(self):
        cdef const Law* law = &self.law
        cdef int t
        self.numbers = 0
        self.score, self.misfit, self.cost = law.score, law.misfit, law.cost
        self.variance, self.floor, self.heavy = law.variance, law.floor, law.heavy
        self.exact, self.units = law.exact, count_units(law)
        self.is_plain = law.terms == 1 and self.units == 1
        self.niche, self.shape = niche_of(law), form_of(law, 0, False)
        self.form = form_of(law, 0, True)
        for t in range(law.terms):
            self.numbers += members(law.term[t].free) + (not law.term[t].fixed)
        return self

    @property
    def nodes(self):
        names = {code: name for name, code in FUNCTIONS.items()}
        return [
            (names[self.law.function[j]], self.law.centre[j], self.law.negative & node_bit(j) != 0)
            for j in range(self.law.nodes)
        ]

    @property
    def products(self):
        cdef const Term* term
        cdef int t, f
        products = []
        for t in range(self.law.terms):
            term = &self.law.term[t]
            powers = [
                (f, term.power[f], term.odd & bit(f) != 0, term.free & bit(f) != 0)
                for f in range(FEATURES) if term.uses & bit(f)
            ]
            products.append((term.node, term.coefficient, term.fixed, powers))
        return products

    @property
    def anchors(self):
        """The products inside functions whose coefficients the canonical form has fixed."""
        cdef const Term* term = self.law.term
        return [
            t for t in range(self.law.terms)
            if term[t].fixed and not term[t].price and self.law.function[term[t].node] != ADD
        ]

    @property
    def inputs(self):
        cdef Mask used = used_by(&self.law, -1)
        return tuple([f for f in range(INPUTS) if used & bit(f)])


cdef Skeleton sealed(const Law* law):
    cdef Skeleton made = Skeleton.__new__(Skeleton)
    copy_law(&made.law, law)
    return made.seal()


@cython.final
cdef class Table:
    """Rows for laws to be fitted on. `spent` counts the work done on them, in about seconds.

    X has the scaled inputs. `family` and `noise` have the attributes that are read here.
    """

    cdef Data data
    cdef object memory
    cdef readonly double spent
    cdef readonly Py_ssize_t rows
    cdef Py_ssize_t threads

    def __cinit__(self, family, X, roots, noise, Py_ssize_t threads):
        cdef Data* d = &self.data
        cdef int k
        X = matrix(X, "X", -1, len(family.scale))
        self.rows, self.threads = len(X), threads
        d.rows, d.inputs, d.floors, d.width = len(X), X.shape[1], len(noise.floors), padded(len(X))
        if not (d.rows and d.inputs <= INPUTS and 0 < d.floors <= FLOORS):
            raise ValueError(f"a table needs rows, and at most {INPUTS} inputs and {FLOORS} floors")
        self.pack(X, vector(roots, "roots", d.rows), matrix(noise.targets, "y", d.floors, d.rows))
        for k in range(d.inputs):
            d.log_scale[k], d.least[k] = math.log(family.scale[k]), family.least[k]
            d.low[k], d.high[k] = family.low[k], family.high[k]
            d.live |= bit(k)
            d.negative |= bit(k) if d.low[k] < 0 else 0
            d.positive |= bit(k) if d.high[k] > 0 else 0
            d.zeroed |= bit(k) if family.zeroed[k] else 0
            d.flags |= bit(k) if family.flags[k] else 0
            d.near_zero |= bit(k) if family.near_zero[k] else 0
        for k in range(d.floors):
            d.floor[k], d.offset[k] = noise.floors[k], noise.offsets[k]
            d.spread[k], d.grain[k] = noise.spreads[k], noise.grains[k]
            d.step[k], d.within[k] = noise.steps[k], noise.within[k]
        d.repeats, d.robust, d.log_unit = noise.repeats, noise.robust, math.log(family.unit)
        d.strictness, d.choices, d.designed = 1, max(d.inputs, family.choices), family.designed
        d.max_exponent, d.most_units = family.max_exponent, family.most_units
        for name in family.functions:
            d.functions |= bit(FUNCTIONS[name]) | bit(ADD)

    cdef int pack(self, cnp.ndarray X, cnp.ndarray roots, cnp.ndarray targets) except -1:
        """Rows of no weight, which repeat real ones, fill the last tile."""
        cdef Data* d = &self.data
        cdef Py_ssize_t k, r, n = d.width
        cdef double x
        self.memory = new_vector((2 * d.inputs + 1 + d.floors) * n + 8)
        cdef double* at = aligned(data(self.memory))
        d.logs, d.signs, d.roots = at, at + d.inputs * n, at + 2 * d.inputs * n
        d.targets = d.roots + n
        for r in range(n):
            for k in range(d.inputs):
                x = data(X)[r % d.rows * d.inputs + k]
                at[k * n + r] = math.log(math.fabs(x)) if x else 0
                at[(d.inputs + k) * n + r] = (x > 0) - (x < 0)
            at[2 * d.inputs * n + r] = data(roots)[r] if r < d.rows else 0
            for k in range(d.floors):
                at[(2 * d.inputs + 1 + k) * n + r] = data(targets)[k * d.rows + r % d.rows]
        return 0

    cdef int admit(self, Law* law, Skeleton given) except -1:
        """Copy a law, with noise that this table allows."""
        cdef const Data* d = &self.data
        copy_law(law, &given.law)
        if used_by(law, -1) & ALL_INPUTS & ~d.live:
            raise ValueError("the law has inputs that the table lacks")
        law.floor, law.heavy = min(law.floor, d.floors - 1), law.heavy and d.robust
        for _ in range(d.floors):
            law.floor = (law.floor + d.floors - (d.offset[law.floor] == math.INFINITY)) % d.floors
        return 0

    cdef list run(self, list laws, Brood job):
        cdef Py_ssize_t k, count = len(laws)
        job.data, job.scratch = &self.data, work_size(self.data.width)
        job.laws = <Law*>malloc((count + 1) * sizeof(Law))
        job.spent = <double*>malloc((count + 1) * sizeof(double))
        if not (job.laws and job.spent):
            raise MemoryError
        for k in range(count):
            self.admit(job.laws + k, <Skeleton?>laws[k])
        job.run(count, 3e4 + 300 * self.data.width, self.threads)
        for k in range(count):
            self.spent += 1e-9 * job.spent[k]
        return [sealed(job.laws + k) for k in range(count) if job.laws[k].score < math.INFINITY]

    def breed(self, list parents, rng, double strictness):
        """One child of each, less those that are not worth having."""
        cdef Brood job = Brood.__new__(Brood)
        job.varied, job.seed, job.strictness = True, seed_from(rng), strictness
        return self.run(parents, job)

    def settle(self, list laws, bint thoroughly=False):
        """Each law fitted and simplified here, less those that fail.

        If `thoroughly`, it is fitted under each kind of noise.
        """
        cdef Brood job = Brood.__new__(Brood)
        job.thoroughly = thoroughly
        return self.run(laws, job)

    def loosened(self, Skeleton law not None):
        cdef Law loose
        self.admit(&loose, law)
        free_numbers(&self.data, &loose)
        return sealed(&loose)

    def constant(self):
        """The mean, with a score of 0 if the rows are too few for any."""
        cdef Skeleton law = Skeleton([("power", 0, False)], [(0, 1, False, ())], 0, False)
        law = self.refit(law)
        if not law.score < math.INFINITY:
            law.law.score = law.law.misfit = law.law.cost = 0
            law.law.variance = 1
        return law.seal()

    def refit(self, Skeleton law not None):
        """With its free numbers fitted, and nothing else changed."""
        cdef Numbers numbers = Numbers(self, law)
        cdef Law* own = &numbers.own
        if descend(&numbers.work, own, 50, 1e-7 / self.rows, math.INFINITY, False):
            measure_signs(&numbers.work, own)
            assess(&numbers.work, own)
        else:
            self.admit(own, law)
            own.score = math.INFINITY
        return sealed(own)

    def multiplied_out(self, Skeleton law not None):
        """The same law as a sum of power laws with no more terms, and its own score; or None."""
        cdef Numbers numbers = Numbers(self, law)
        cdef Law* own = &numbers.own
        if not multiply_all_out(own) or own.terms > law.law.terms:
            return None
        if not (settle(&numbers.work, own, False) < math.INFINITY and own.misfit < law.misfit + 1):
            return None
        own.cost -= max(0, own.score - law.score)
        own.score = min(own.score, law.score)
        return sealed(own)

    def is_regular(self, Skeleton law not None):
        cdef Law own
        self.admit(&own, law)
        own.negative = own.negative & ~ALL_INPUTS | self.data.negative
        return is_regular(&self.data, &own)

    def spread(self, Skeleton law not None):
        """The targets' deviation, on the scale of this law's residuals."""
        return self.data.spread[law.floor]

    def sums(self, Skeleton law not None):
        """Each node's sum at each row. The first is the law's value."""
        cdef Numbers numbers = Numbers(self, law)
        evaluate(&numbers.work, &numbers.own)
        sums = numbers.work.sums
        return [numbers.column(sums + j * self.data.width) for j in range(law.law.nodes)]

    def residuals(self, Skeleton law not None):
        cdef Numbers numbers = Numbers(self, law)
        evaluate(&numbers.work, &numbers.own)
        return numbers.column(numbers.work.residuals)
