"""Compiled steps for optimizers, a plugin's as much as the built-in ones.

Populations are (points, dim) arrays. An array that is changed in place must be writable,
C-contiguous float64; the others are converted as needed.
"""

from swarmprop._core import vectors

BOUNDARIES = vectors.BOUNDARIES
clamp = vectors.clamp
fill_uniform = vectors.fill_uniform
find_leaders = vectors.find_leaders
inside = vectors.inside
keep_better = vectors.keep_better
move_swarm = vectors.move_swarm
norms = vectors.norms
solve_positive = vectors.solve_positive
