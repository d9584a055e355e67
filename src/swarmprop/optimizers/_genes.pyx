"""Bit work for the genetic algorithm.

A chromosome is a row of genes, each in the low `bits` bits of an integer. As a string it
reads gene by gene, the most significant bit first.
"""

from libc.math cimport log, log1p

include "simd/random.pxi"

CROSSOVERS = ("one_point", "two_point", "uniform")


cdef int check_bits(int bits) except -1:
    if not 1 <= bits <= 52:
        raise ValueError(f"bits must be from 1 to 52, got {bits}")
    return 0


cdef inline uint64_t low_bits(Py_ssize_t count) noexcept nogil:
    return (<uint64_t>1 << count) - 1


cdef inline void exchange(uint64_t* a, uint64_t* b, uint64_t mask) noexcept nogil:
    mask &= a[0] ^ b[0]
    a[0] ^= mask
    b[0] ^= mask


cdef inline void exchange_tails(
    uint64_t* a, uint64_t* b, Py_ssize_t genes, int bits, uint64_t* state
) noexcept nogil:
    """Cut between two bits, and exchange all that follows. Twice gives two-point crossover."""
    cdef Py_ssize_t i, cut = 1 + <Py_ssize_t>(draw(state) * (genes * bits - 1))
    if cut < genes * bits:
        exchange(a + cut // bits, b + cut // bits, low_bits(bits - cut % bits))
    for i in range(cut // bits + 1, genes):
        a[i], b[i] = b[i], a[i]


def cross(uint64_t[:, ::1] genes not None, int bits, str crossover, double rate, rng):
    """Cross rows 0 and 1, 2 and 3, and so on, in place, each pair with probability `rate`."""
    check_bits(bits)
    cdef int cuts = (1, 2, 0)[CROSSOVERS.index(crossover)]
    cdef uint64_t state = seed_from(rng)
    cdef Py_ssize_t p, i, n = genes.shape[1]
    for p in range(0, genes.shape[0] - 1 if n else 0, 2):
        if not draw(&state) < rate:
            continue
        for _ in range(cuts):
            exchange_tails(&genes[p, 0], &genes[p + 1, 0], n, bits, &state)
        if not cuts:
            for i in range(n):
                state += GAMMA
                exchange(&genes[p, i], &genes[p + 1, i], scramble(state) & low_bits(bits))


def mutate(uint64_t[:, ::1] genes not None, int bits, double rate, rng):
    """Flip each bit with probability `rate`, by drawing the geometric gaps between flips."""
    check_bits(bits)
    if not 0 < rate <= 1 or not genes.shape[0] * genes.shape[1]:
        return
    cdef uint64_t state = seed_from(rng)
    cdef uint64_t* gene = &genes[0, 0]
    cdef Py_ssize_t at = -1, length = genes.shape[0] * genes.shape[1] * bits
    cdef double gap, scale = 1 / log1p(-rate)
    while True:
        gap = log(1 - draw(&state)) * scale
        if not gap < length - at - 1:
            return
        at += 1 + <Py_ssize_t>gap
        gene[at // bits] ^= <uint64_t>1 << (at % bits)


def decode(
    const uint64_t[:, ::1] genes, double centre,
    const double[::1] step, const double[::1] middle, double[:, ::1] out,
):
    """out = (genes - centre) * step + middle, with a step and a middle for each gene."""
    cdef Py_ssize_t r, i, rows = genes.shape[0], n = genes.shape[1]
    if not (step.shape[0] == middle.shape[0] == out.shape[1] == n and out.shape[0] == rows):
        raise ValueError("the arrays to decode do not match")
    cdef uint64_t bits
    cdef double value
    for r in range(rows):
        for i in range(n):
            bits = genes[r, i] | 0x4330000000000000ULL  # 2**52 plus the gene, which vectorises
            memcpy(&value, &bits, sizeof(value))
            out[r, i] = (value - 2.0 ** 52 - centre) * step[i] + middle[i]
