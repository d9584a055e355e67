# Work that threads share, with the GIL released. Items are independent of one another, so
# results have the same bits whichever thread takes them.

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdlib cimport free, malloc

from swarmprop._core.threads import together

# In the units of `Plan.cost`, which take about 1.2 ns with AVX-512.
cdef double COST_PER_THREAD = 4e4  # waking a thread for less gains nothing
cdef double COST_PER_POLL = 1e7


cdef struct Worker:
    # One thread's own state.
    real* scratch
    double unpolled


cdef inline real* aligned(void* memory) noexcept nogil:
    return <real*>((<size_t>memory + 63) & ~<size_t>63)


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + TILE - 1) // TILE * TILE


@cython.internal
cdef class Job:
    cdef Py_ssize_t items, taken, threads
    cdef Py_ssize_t scratch  # numbers that each thread needs
    cdef bint evenly  # one share per thread
    cdef bint abandoned
    cdef PyThread_type_lock lock

    def __dealloc__(self):
        if self.lock:
            PyThread_free_lock(self.lock)

    cdef int do(self, Worker* worker, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Do the items from `first` up to `stop`."""
        with gil:
            raise NotImplementedError

    cdef int run(self, Py_ssize_t items, double cost, Py_ssize_t threads) except -1:
        """Do all items, each of about this cost."""
        self.items = items
        self.threads = max(1, <Py_ssize_t>min(threads, items, items * cost / COST_PER_THREAD))
        if self.threads == 1:
            return self.serve()
        self.lock = PyThread_allocate_lock()
        if not self.lock:
            raise MemoryError
        together(self.work, self.threads)
        return 0

    def work(self):
        self.serve()

    cdef int serve(self) except -1:
        cdef void* memory = malloc(self.scratch * sizeof(real) + 64)
        cdef Worker worker = Worker(aligned(memory), 0)
        cdef Py_ssize_t first, stop
        try:
            if not memory:
                raise MemoryError
            with nogil:
                while self.claim(&first, &stop):
                    self.do(&worker, first, stop)
        except BaseException:
            self.abandoned = True
            raise
        finally:
            free(memory)
        return 0

    cdef bint claim(self, Py_ssize_t* first, Py_ssize_t* stop) noexcept nogil:
        """Take the next items. Shares shrink towards the end, so threads finish together."""
        if not self.lock:
            first[0], stop[0], self.taken = self.taken, self.items, self.items
            return first[0] < stop[0]
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        first[0] = self.taken
        if self.evenly:
            self.taken = min(self.items, self.taken + (self.items - 1) // self.threads + 1)
        else:
            self.taken += (self.items - self.taken + 2 * self.threads - 1) // (2 * self.threads)
        stop[0] = self.taken
        PyThread_release_lock(self.lock)
        return first[0] < stop[0]

    @cython.final
    cdef inline int spend(self, Worker* worker, double cost) except -1 nogil:
        """Count work done, and now and then give way to Ctrl-C."""
        worker.unpolled += cost
        if worker.unpolled > COST_PER_POLL:
            worker.unpolled = 0
            with gil:
                PyErr_CheckSignals()
                if self.abandoned:
                    raise InterruptedError
        return 0
