# Random numbers in bulk. NumPy's generators give one number per call, in sequence. Here one
# draw from the caller's generator seeds SplitMix64 (Steele, Lea and Flood, 2014), whose
# i-th output depends on i alone, so loops over it vectorise and every build agrees.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from numpy.random cimport bitgen_t

cdef uint64_t GAMMA = 0x9E3779B97F4A7C15ULL  # the step from one state to the next


cdef uint64_t seed_from(object rng) except? 0:
    try:
        generator = rng.bit_generator
        capsule = generator.capsule
    except AttributeError:
        raise TypeError(f"rng must be a numpy.random.Generator, got {rng!r}") from None
    cdef bitgen_t* bits = <bitgen_t*>PyCapsule_GetPointer(capsule, "BitGenerator")
    with generator.lock:  # which NumPy's own draws hold, having let go of the GIL
        return bits.next_uint64(bits.state)


cdef inline uint64_t scramble(uint64_t state) noexcept nogil:
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline double unit(uint64_t bits) noexcept nogil:
    """A number in [0, 1) from the top 52 bits."""
    cdef double one_to_two
    bits = bits >> 12 | 0x3FF0000000000000ULL
    memcpy(&one_to_two, &bits, sizeof(bits))
    return one_to_two - 1


cdef inline double draw(uint64_t* state) noexcept nogil:
    state[0] += GAMMA
    return unit(scramble(state[0]))
