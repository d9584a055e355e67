"""Network kernels, built once per instruction set and floating-point type.

Rows are the innermost axis, in aligned tiles that stay in the cache, so no array of
(candidates, rows, units) ever exists.
"""

cimport cython

include "precision.pxi"
include "arrays.pxi"
include "indices.pxi"
include "scalars.pxi"
include "sums.pxi"
include "matrices.pxi"
include "outer.pxi"

include "layout.pxi"
include "packing.pxi"
include "products.pxi"
include "layers.pxi"
include "outputs.pxi"

include "jobs.pxi"
include "data.pxi"
include "sharing.pxi"
include "losses.pxi"
include "row_sums.pxi"
include "gradient.pxi"
include "squares.pxi"
include "newton.pxi"
include "projection.pxi"
include "epoch.pxi"
include "predict.pxi"
include "table.pxi"
