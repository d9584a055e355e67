# Branch-free elementary functions. Calls into libm would keep loops from vectorising.
#
# An infinite argument gives NaN. It comes from a sum that overflowed, so even its sign is
# in doubt, and a saturated result would turn the overflow into a plausible loss.
#
# Literals are cast to `real`, or a float32 build would compute in double.

from libc.math cimport M_LN2, M_LOG2E, M_PI, M_SQRT1_2
from libc.string cimport memcpy

# Variables, not constants: against constants GCC emits blends in place of min and max.
cdef real EXP_MIN = -EXPONENT_BIAS * M_LN2  # exp gives 0 here
cdef real EXP_MAX = (EXPONENT_BIAS + 1) * M_LN2  # and infinity here
cdef real TAME = EXP_MAX * <real>0.9
cdef real TANH_MIN = -20
cdef real TANH_MAX = 20


cdef inline word to_bits(real x) noexcept nogil:
    cdef word bits
    memcpy(&bits, &x, sizeof(x))
    return bits


cdef inline real from_bits(word bits) noexcept nogil:
    cdef real x
    memcpy(&x, &bits, sizeof(x))
    return x


cdef inline real rounder() noexcept nogil:
    """Adding this rounds to an integer, and leaves the integer in the low bits."""
    return <real>(<word>3 << (MANTISSA - 1))


cdef inline real taint(real z) noexcept nogil:
    """Zero for a finite z, and NaN otherwise."""
    return z * <real>0


cdef inline real within(real z, real low, real high) noexcept nogil:
    z = high if high < z else z
    return low if low > z else z


cdef struct Exponential:
    # exp(z) = scale * (even + odd) / (even - odd). Left as a ratio, it shares its one
    # division with the sigmoid or tanh around it.
    real scale, even, odd
    word shift  # added to the bits of a number, it multiplies by the scale


cdef inline Exponential exponential(real z) noexcept nogil:
    """Split off a power of two, then take a rational function of the rest, r.

    In float32 it is the [3/3] Pade approximant. In float64 it is of degree [5/5], fitted to
    agree with exp at Chebyshev nodes of |r| <= ln(2) / 2, and within 2e-18 between them.
    """
    cdef Exponential e
    cdef real offset = rounder() + <real>EXPONENT_BIAS
    cdef real shifted = z * <real>M_LOG2E + offset
    cdef real r = z - (shifted - offset) * <real>M_LN2
    cdef real q = r * r
    e.scale = from_bits(to_bits(shifted) << MANTISSA)
    e.shift = to_bits(e.scale) - to_bits(1)
    if DOUBLE:
        e.even = (q * <real>30.01460891093775 + <real>3362.630718131554) * q
        e.even += <real>30264.554112633796
        e.odd = ((q + <real>420.2922710394116) * q + <real>15132.277056316898) * r
    else:
        e.even = q * <real>12 + <real>120
        e.odd = (q + <real>60) * r
    return e


cdef inline real exp(real z) noexcept nogil:
    cdef Exponential e = exponential(within(z, EXP_MIN, EXP_MAX))
    return (e.even + e.odd + taint(z)) / (e.even - e.odd) * e.scale


cdef inline real sigmoid(real z) noexcept nogil:
    cdef Exponential e = exponential(-within(z, EXP_MIN, -EXP_MIN))
    cdef real below = e.even - e.odd
    return (below + taint(z)) / (below + e.scale * (e.even + e.odd))


cdef inline real tame_exp(real z) noexcept nogil:
    """The same bits as `exp` in fewer steps, for |z| <= TAME."""
    cdef Exponential e = exponential(z)
    return from_bits(to_bits((e.even + e.odd) / (e.even - e.odd)) + e.shift)


cdef inline real tame_sigmoid(real z) noexcept nogil:
    cdef Exponential e = exponential(-z)
    cdef real below = e.even - e.odd
    return below / (below + from_bits(to_bits(e.even + e.odd) + e.shift))


cdef inline real tanh(real z) noexcept nogil:
    cdef Exponential e = exponential(<real>2 * within(z, TANH_MIN, TANH_MAX))
    cdef real less = e.scale - <real>1, more = e.scale + <real>1
    return (less * e.even + more * e.odd + taint(z)) / (more * e.even + less * e.odd)


cdef inline real log(real x) noexcept nogil:
    """For a positive normal x: split off a power of two, then sum the atanh series."""
    cdef word low = to_bits(<real>M_SQRT1_2)
    cdef word bits = to_bits(x) + to_bits(1) - low
    cdef real power = from_bits(to_bits(rounder()) + (bits >> MANTISSA)) - rounder()
    cdef real m = from_bits((bits & ((<word>1 << MANTISSA) - 1)) + low)
    cdef real s = (m - <real>1) / (m + <real>1), q = s * s, p = <real>(2.0 / 9)
    if DOUBLE:
        p += q * (
            <real>(2.0 / 11) + q * (<real>(2.0 / 13) + q * (
                <real>(2.0 / 15) + q * (<real>(2.0 / 17) + q * <real>(2.0 / 19))
            ))
        )
    p = <real>2 + q * (<real>(2.0 / 3) + q * (<real>(2.0 / 5) + q * (<real>(2.0 / 7) + q * p)))
    return (power - <real>EXPONENT_BIAS) * <real>M_LN2 + s * p + taint(x)


cdef inline real cos_pi(real x) noexcept nogil:
    """cos(pi x) for |x| < 2**(MANTISSA - 1): drop the nearest integer, then sum the series."""
    cdef real shifted = x + rounder()
    cdef real r = (x - (shifted - rounder())) * <real>M_PI, q = -r * r
    cdef real p = <real>(1 / 479001600.0)
    if DOUBLE:
        p += q * (
            <real>(1 / 87178291200.0) + q * (<real>(1 / 20922789888000.0) + q * (
                <real>(1 / 6402373705728000.0) + q * <real>(1 / 2432902008176640000.0)
            ))
        )
    p = <real>(1 / 720.0) + q * (<real>(1 / 40320.0) + q * (<real>(1 / 3628800.0) + q * p))
    p = <real>1 + q * (<real>0.5 + q * (<real>(1 / 24.0) + q * p))
    return from_bits(to_bits(p) ^ (to_bits(shifted) << (8 * sizeof(real) - 1)))


cdef inline real sin_pi(real x) noexcept nogil:
    return cos_pi(x - <real>0.5)
