# The floating-point type and vector width of this build, both set by compiler flags.
#
# `wide` is one hardware vector of `real`. Only the matrix kernels use it: compilers
# vectorise element-wise loops reliably, but not a block of accumulators that has to stay
# in registers. Where the compiler has no vector types it is a plain `real`; defining
# SWARMPROP_PLAIN_C builds that form anywhere, so that it can be tested.
#
# Inlining is forced, because it is what turns block sizes and tile widths into constants.

cdef extern from *:
    """
    #include <stdint.h>
    #ifdef SWARMPROP_FLOAT32
    typedef float real;
    typedef uint32_t word;
    #else
    typedef double real;
    typedef uint64_t word;
    #endif
    enum {
        DOUBLE = sizeof(real) == 8,
        MANTISSA = DOUBLE ? 52 : 23,
        EXPONENT_BIAS = DOUBLE ? 1023 : 127,
        TILE = 256 / sizeof(real)
    };

    #ifdef _MSC_VER
    #undef CYTHON_INLINE
    #define CYTHON_INLINE __forceinline
    #endif
    #if !defined(__GNUC__) || defined(SWARMPROP_PLAIN_C)
    typedef real wide;
    #define splat(x) (x)
    #define prefetch(at) ((void)0)
    enum { STRIP = TILE };
    #else
    #if defined(__AVX512F__)
    enum { VECTOR_BYTES = 64, STRIP = 4 };
    #elif defined(__AVX2__)
    enum { VECTOR_BYTES = 32, STRIP = 2 };
    #elif defined(__aarch64__)
    enum { VECTOR_BYTES = 16, STRIP = 4 };
    #else
    enum { VECTOR_BYTES = 16, STRIP = 2 };
    #endif
    typedef real wide
        __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
    #define splat(x) ((x) - (wide){0})
    #define prefetch(at) __builtin_prefetch(at)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    enum { LANES = sizeof(wide) / sizeof(real), SPAN = TILE / LANES, BLOCK = 4 * STRIP };
    """
    ctypedef double real
    ctypedef unsigned long long word  # an integer of the same size as `real`
    ctypedef double wide
    ctypedef double* unshared "double* __restrict"  # spares a loop its checks for overlap
    ctypedef real* unshared_reals "real* __restrict"
    wide splat(real x) nogil
    void prefetch(const real* at) nogil

    enum:
        DOUBLE  # whether `real` is a double
        MANTISSA
        EXPONENT_BIAS
        TILE  # rows in a tile; one column of a tile is four cache lines
        LANES  # numbers in a vector
        SPAN  # vectors in one column of a tile
        STRIP  # vectors per unit that fit in registers, four units at a time
        BLOCK  # those accumulators in all
