"""The float64 primitives that optimizers are made of, built once per instruction set."""

from libc cimport math
from libc.string cimport memmove

include "precision.pxi"
include "arrays.pxi"
include "indices.pxi"
include "scalars.pxi"
include "sums.pxi"

include "random.pxi"
include "geometry.pxi"
include "distances.pxi"
include "swarms.pxi"
include "matrices.pxi"
include "panels.pxi"
include "strategy.pxi"
include "surrogate.pxi"
