# From parents to children, on several threads. Each child has a random stream of its own.

cdef enum:
    TRIAL_STEPS = 14


cdef bint make_ready(Work* w, Law* law) noexcept nogil:
    """Factorise an evaluated law's normal equations, for score tests."""
    measure_signs(w, law)
    return linearise(w, law) and factorise(w, 1e-3 * w.loss, NULL)


cdef bint fit_roughly(Work* w, Law* law, int steps, double goal) noexcept nogil:
    """First with the new parts' shapes held, and then with an exponent for each input in them."""
    cdef int t
    cdef bint holding = False
    arrange(law)
    for t in range(law.terms):
        holding = holding or law.term[t].held
    if holding and not descend(w, law, 2, 1e-2, math.INFINITY, True):
        return False
    for t in range(law.terms):
        law.term[t].held = False
        if law.term[t].roles & (OPEN | HOST) and chance(w, 0.7):
            loosen(w, law, &law.term[t])
    return descend(w, law, steps, 1e-3, goal, False)


cdef bint vary(Work* w, Law* law) noexcept nogil:
    """Make a roughly fitted child of a law, by one move or by one and then a growing one."""
    cdef bint grows = chance(w, 0.45), moved = False
    if chance(w, 0.9):
        free_numbers(w.data, law)
    if not (descend(w, law, 0, 0, 0, False) and make_ready(w, law)):
        return False
    cdef double goal = w.loss if grows else math.INFINITY
    for _ in range(1 if grows else 8):
        moved = moved or (grow(w, law) if grows else reshape(w, law))
    if moved and (term_in_role(law, LONELY) >= 0 or chance(w, 0.12 if grows else 0.6)):
        moved = fit_roughly(w, law, 3, math.INFINITY) and make_ready(w, law) and grow(w, law)
    return moved and fit_roughly(w, law, TRIAL_STEPS, goal)


cdef bint is_promising(Work* w, Law* law) noexcept nogil:
    """Vary a law, and see whether the child may be worth settling.

    That is if it fits clearly better than its parent; or has fewer parts, and fits nearly as well.
    """
    cdef double misfit = law.misfit, strictness = w.data.strictness
    cdef int parts = law.terms + law.nodes, terms = law.terms
    cdef uint64_t niche = niche_of(law)
    if not vary(w, law):
        return False
    cdef double price = 2 * (strictness - 0.8) * (law.terms + law.nodes - parts)
    if niche_of(law) == niche:
        price += 0.5
    elif law.terms <= terms:
        price -= 3 * strictness
    return misfit - misfit_of(w, law, min(w.count, w.data.rows // 4)) > price


@cython.final
@cython.internal
cdef class Brood(Job):
    """Settles each of some laws; or if `varied`, a child of each.

    A series gains a digit with each term, and would crowd out all else. So a child's parts must pay
    their cost again for each hundred nats that its parent explains, times the `strictness`.
    """

    cdef const Data* data
    cdef Law* laws
    cdef double* spent
    cdef uint64_t seed
    cdef bint varied, thoroughly
    cdef double strictness

    def __dealloc__(self):
        free(self.laws)
        free(self.spent)

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Work w
        cdef Law* law
        cdef Py_ssize_t k
        cdef Data data = self.data[0]
        cdef double explained
        for k in range(first, stop):
            law = self.laws + k
            prepare(&w, &data, worker.scratch)
            w.state = scramble(self.seed + k * GAMMA)
            if self.varied:
                explained = data.rows * math.log(data.spread[law.floor] ** 2 / law.variance) / 2
                data.strictness = 1 + self.strictness * max(0, explained) / 100
            if self.varied and not is_promising(&w, law):
                law.score = math.INFINITY
            elif settle(&w, law, self.thoroughly) < math.INFINITY:
                law.score -= data.strictness * law.cost
                law.cost = form_cost(self.data, law)
                law.score += law.cost
            self.spent[k] = w.spent + 3000
            self.spend(worker, w.spent)
        return 0
