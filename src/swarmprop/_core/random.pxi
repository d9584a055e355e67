# Random numbers in bulk. NumPy's generators give one number per call, in sequence. Here one
# draw from the caller's generator seeds SplitMix64 (Steele, Lea and Flood, 2014), whose
# i-th output depends on i alone, so loops over it vectorise and every build agrees.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint64_t
from numpy.random cimport bitgen_t

cdef uint64_t GAMMA = 0x9E3779B97F4A7C15ULL  # the step from one state to the next


cdef uint64_t seed_from(object rng) except? 0:
    try:
        generator = rng.bit_generator
        capsule = generator.capsule
    except AttributeError:
        raise TypeError(f"rng must be a numpy.random.Generator, got {rng!r}") from None
    cdef bitgen_t* bits = <bitgen_t*>PyCapsule_GetPointer(capsule, "BitGenerator")
    return bits.next_uint64(bits.state)


cdef inline uint64_t scramble(uint64_t state) noexcept nogil:
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline double unit(uint64_t bits) noexcept nogil:
    """A number in [0, 1) from the top 52 bits."""
    return from_bits(bits >> 12 | to_bits(1)) - 1


def fill_uniform(out, low, high, rng):
    """Fill the (points, dim) array `out` uniformly between two vectors, and return it."""
    cdef cnp.ndarray x = shaped(writable(out, "out"), "out", 2, -1, -1)
    cdef Py_ssize_t p, i, dim = x.shape[1]
    low, high = vector(low, "low", dim), vector(high, "high", dim)
    cdef const double* a = data(low)
    cdef const double* b = data(high)
    cdef uint64_t state = seed_from(rng)
    cdef double* row
    cdef double u
    for p in range(x.shape[0]):
        row = data(x) + p * dim
        for i in range(dim):
            state += GAMMA
            u = unit(scramble(state))
            row[i] = within((1 - u) * a[i] + u * b[i], a[i], b[i])  # b - a could overflow
    return out
