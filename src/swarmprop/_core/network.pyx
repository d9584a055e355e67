"""Network kernels, built once per instruction set and floating-point type.

Rows are the innermost axis, in aligned tiles that stay in the cache, so no array of
(candidates, rows, units) ever exists.
"""

cimport cython

include "simd/precision.pxi"
include "simd/arrays.pxi"
include "simd/indices.pxi"
include "simd/scalars.pxi"
include "simd/sums.pxi"
include "simd/matrices.pxi"
include "simd/outer.pxi"

include "network/layout.pxi"
include "network/packing.pxi"
include "network/products.pxi"
include "network/layers.pxi"
include "network/outputs.pxi"

include "simd/jobs.pxi"
include "network/data.pxi"
include "network/sharing.pxi"
include "network/losses.pxi"
include "network/row_sums.pxi"
include "network/gradient.pxi"
include "network/squares.pxi"
include "network/newton.pxi"
include "network/projection.pxi"
include "network/epoch.pxi"
include "network/predict.pxi"
include "network/table.pxi"
