"""Kernels for the search for laws, built once per instruction set.

A child is made from its parent by a move, fitted, put in canonical form, rid of what does not pay,
and scored, all without the GIL. The functions and their derivatives are the expression kernel's.
"""

cimport cython
from libc cimport math
from libc.string cimport memset

include "simd/precision.pxi"
include "simd/arrays.pxi"
include "simd/scalars.pxi"
include "simd/sums.pxi"
include "simd/matrices.pxi"
include "simd/outer.pxi"
include "simd/random.pxi"
include "simd/jobs.pxi"
include "expression/operations.pxi"

include "laws/skeleton.pxi"
include "laws/evaluation.pxi"
include "laws/descent.pxi"
include "laws/canonical.pxi"
include "laws/score.pxi"
include "laws/snapping.pxi"
include "laws/poles.pxi"
include "laws/proposals.pxi"
include "laws/growth.pxi"
include "laws/reshaping.pxi"
include "laws/breeding.pxi"
include "laws/table.pxi"
include "laws/numbers.pxi"
