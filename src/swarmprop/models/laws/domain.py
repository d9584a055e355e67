"""The inputs as product units see them, and the exponents that each may take.

An input with both signs is split into its magnitude and its sign, whose exponent is 0 or 1. The
cosine of a plain product unit would tie the two together, with a false minimum at every other
whole exponent, and could not write x * abs(x).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats
from swarmprop.models.model import split_signs
from swarmprop.models.scaling import varying

# An input may reach zero if its least magnitude is under this share of its eighth least. Uniform
# inputs that start at zero fail that test 1 time in 600, whatever the number of rows.
NEAR_ZERO, NEIGHBOUR = 0.6, 8


@dataclass(frozen=True, eq=False)
class Domain:
    """Features are the inputs' magnitudes over ``scale``, then the signs of the ``signed`` ones."""

    scale: Floats
    signed: tuple[int, ...]
    lower: Floats  # per feature
    upper: Floats
    near_zero: NDArray[np.bool_]  # per feature: no zero was seen, but one could come

    @property
    def inputs(self) -> int:
        return len(self.scale)

    def features(self, X: Floats) -> Floats:
        """Only division keeps a power law a power law."""
        return split_signs(X / self.scale, self.signed)

    def without_poles(self) -> Domain:
        return replace(self, lower=np.where(self.near_zero, 0.0, self.lower))


def survey(X: Floats, max_exponent: float) -> Domain:
    inputs = X.shape[1]
    signed = tuple(np.flatnonzero(X.min(axis=0) < 0).tolist())
    scale, near_zero = np.ones(inputs), np.zeros(inputs + len(signed), dtype=bool)
    lower, upper = np.zeros((2, inputs + len(signed)))
    for i in np.flatnonzero(varying(X)):
        sizes = np.unique(np.abs(X[:, i]))
        if sizes[0] > 0:
            lower[i] = -max_exponent
            near_zero[i] = sizes[0] < NEAR_ZERO * sizes[:NEIGHBOUR][-1]
        scale[i], upper[i] = np.exp(np.log(sizes[sizes > 0]).mean()), max_exponent
    upper[inputs:] = X.max(axis=0)[list(signed)] > 0  # a sign that never changes says nothing
    return Domain(scale, signed, lower, upper, near_zero)
