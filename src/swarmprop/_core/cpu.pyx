"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #if !SWARMPROP_X86  /* only the baseline was built */
    static void ask_cpu(unsigned leaf, unsigned* r) { r[0] = r[1] = r[2] = r[3] = 0; }
    static unsigned saved_registers(void) { return 0; }
    #elif defined(_MSC_VER)
    #include <intrin.h>
    static void ask_cpu(unsigned leaf, unsigned* r) { __cpuidex((int*)r, leaf, 0); }
    static unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
    #else
    #include <cpuid.h>
    static void ask_cpu(unsigned leaf, unsigned* r) {
        __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]);
    }
    static unsigned saved_registers(void) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return low;
    }
    #endif
    """
    void ask_cpu(unsigned leaf, unsigned* registers)
    unsigned saved_registers()


cdef bint has(unsigned flags, tuple bits):
    return all(flags >> bit & 1 for bit in bits)


def supported():
    """The names of the builds that can run here, slowest first."""
    cdef unsigned[4] leaves, basic, extended  # EAX, EBX, ECX and EDX
    ask_cpu(0, leaves)
    ask_cpu(1, basic)
    ask_cpu(7, extended)
    # FMA, OSXSAVE and AVX; then AVX2; then whether the system saves XMM and YMM registers.
    if not (
        leaves[0] >= 7
        and has(basic[2], (12, 27, 28))
        and has(extended[1], (5,))
        and has(saved_registers(), (1, 2))
    ):
        return ("baseline",)
    # AVX-512 F, DQ, CD, BW and VL; then whether it saves mask and ZMM registers.
    if not (has(extended[1], (16, 17, 28, 30, 31)) and has(saved_registers(), (5, 6, 7))):
        return ("baseline", "avx2")
    return ("baseline", "avx2", "avx512")
