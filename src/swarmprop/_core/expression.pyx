"""Kernels for formulas, built once per instruction set.

A program is interpreted a step at a time on a tile of rows, so each step is a plain loop in the
cache. Going back through the steps gives every row's exact derivatives in one pass.
"""

cimport cython
from libc cimport math
from libc.string cimport memset

include "simd/precision.pxi"
include "simd/arrays.pxi"
include "simd/indices.pxi"
include "simd/scalars.pxi"
include "simd/sums.pxi"
include "simd/jobs.pxi"

cdef enum:
    WIDTH = 256  # rows in a tile

include "expression/operations.pxi"
include "expression/triangles.pxi"
include "expression/program.pxi"
include "expression/squares.pxi"
include "expression/residuals.pxi"
