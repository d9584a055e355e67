"""The float64 primitives that optimizers are made of, built once per instruction set."""

from libc cimport math
from libc.string cimport memmove

include "simd/precision.pxi"
include "simd/arrays.pxi"
include "simd/indices.pxi"
include "simd/scalars.pxi"
include "simd/sums.pxi"

include "simd/random.pxi"
include "population/geometry.pxi"
include "population/distances.pxi"
include "population/swarms.pxi"
include "simd/matrices.pxi"
include "population/panels.pxi"
include "population/strategy.pxi"
include "population/surrogate.pxi"
