"""The inputs as product units see them, and the exponents that each may take.

An input with both signs is split into its magnitude and its sign, whose exponent is 0 or 1. The
cosine of a plain product unit would tie the two together, with a false minimum at every other
whole exponent, and could not write x * abs(x).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats
from swarmprop.formulas.model import split_signs
from swarmprop.statistics.scaling import varying

# An input may reach zero if its least magnitude is under this share of its eighth least. Uniform
# inputs that start at zero fail that test 1 time in 600, whatever the number of rows.
NEAR_ZERO, NEIGHBOUR = 0.6, 8
MOST_INPUTS = 24


@dataclass(frozen=True, eq=False)
class Domain:
    """Features are the inputs' magnitudes over ``scale``, then the signs of the ``signed`` ones."""

    columns: list[int]  # of the table, that are inputs here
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
        return split_signs(X[:, self.columns] / self.scale, self.signed)

    def without_poles(self, features: NDArray[np.bool_]) -> Domain:
        return replace(self, lower=np.where(features, 0.0, self.lower))


def screen(X: Floats, y: Floats) -> list[int]:
    """The columns to search: of a wide table, those that best follow the target."""
    if X.shape[1] <= MOST_INPUTS:
        return list(range(X.shape[1]))
    from scipy.stats import rankdata

    def agreement(X: Floats, y: Floats) -> Floats:
        a, b = (rankdata(values, axis=0) - (len(y) + 1) / 2 for values in (X, y))
        return np.asarray(np.nan_to_num(abs(b @ a) / np.linalg.norm(a, axis=0) / np.linalg.norm(b)))

    strength = np.maximum(agreement(X, y), agreement(np.abs(X), np.abs(y - np.median(y))))
    return sorted(np.argsort(-strength, kind="stable")[:MOST_INPUTS].tolist())


def survey(X: Floats, columns: list[int], max_exponent: float) -> Domain:
    low, high, live = X.min(axis=0)[columns], X.max(axis=0)[columns], varying(X)[columns]
    inputs, signed = len(columns), tuple(np.flatnonzero(low < 0).tolist())
    scale, near_zero = np.ones(inputs), np.zeros(inputs + len(signed), dtype=bool)
    lower, upper = np.zeros((2, inputs + len(signed)))
    for i in np.flatnonzero(live):
        sizes = np.unique(np.abs(X[:, columns[i]]))
        if sizes[0] > 0:
            lower[i] = -max_exponent
            near_zero[i] = sizes[0] < NEAR_ZERO * sizes[:NEIGHBOUR][-1]
        scale[i], upper[i] = np.exp(np.log(sizes[sizes > 0]).mean()), max_exponent
    upper[inputs:] = high[low < 0] > 0  # a sign that never changes says nothing
    for i, j in combinations(np.flatnonzero(live), 2):
        # The same quantity again, perhaps in other units, would split its exponent at random.
        a, b = X[:, columns[i]], X[:, columns[j]]
        if all(np.allclose(a[:n] / scale[i], b[:n] / scale[j], 1e-9, 0) for n in (4, len(X))):
            twin = [int(j), *(inputs + k for k, s in enumerate(signed) if s == j)]
            lower[twin] = upper[twin] = 0
    return Domain(columns, scale, signed, lower, upper, near_zero)
