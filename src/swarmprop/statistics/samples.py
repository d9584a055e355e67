"""Rows to learn from. Rows with the same inputs are merged, so none can leak into validation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats, Indices

FOLDS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows ``X``, their mean targets ``y`` as (rows, outputs), and their total weights."""

    X: Floats
    y: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> Sample:
        return Sample(self.X[rows], self.y[rows], self.weight[rows])

    def at_most(self, rows: int, rng: np.random.Generator) -> Sample:
        return self if len(self) <= rows else self[rng.choice(len(self), rows, replace=False)]

    def folds(self, count: int, rng: np.random.Generator) -> list[NDArray[np.bool_]]:
        """The rows that each fold holds out."""
        fold = rng.permutation(len(self)) % count
        return [fold == k for k in range(count)]

    def is_small_grid(self) -> bool:
        """Whether these few rows are every combination of a few levels, as in a truth table."""
        if len(self) > 32:
            return False
        levels = [len(np.unique(column)) for column in self.X.T]
        return max(levels) <= 4 and math.prod(levels) == len(self)

    def mean(self, per_row: Floats) -> float:
        return float((per_row * self.weight).sum() / self.weight.sum())


def merge_repeats(X: Floats, y: Floats, weight: Floats) -> Sample:
    """Squared error and cross-entropy change only by a constant.

    The result has the same bits whatever the order of the rows, and whether a row is repeated or
    given a whole weight, as long as repeats agree on their targets.
    """
    kept = np.flatnonzero(weight)
    _, first, groups = np.unique(_keys(X)[kept], return_index=True, return_inverse=True)
    weight, y = weight[kept], y[kept]
    total, mean = np.bincount(groups, weight), y[first]
    for k in range(y.shape[1]):
        mean[:, k] += np.bincount(groups, weight * (y[:, k] - mean[groups, k])) / total
    return Sample(X[kept[first]], mean, total / total.mean())


def hold_out(X: Floats, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark about this share of the distinct rows, with all their repeats."""
    return np.asarray(deal(X, [share], rng) == 1)


def deal(X: Floats, shares: Sequence[float], rng: np.random.Generator) -> Indices:
    """Number about these shares of the distinct rows 1, 2 and so on, and the rest 0."""
    _, first, groups = np.unique(_keys(X), return_index=True, return_inverse=True)
    hands, edges = (
        np.empty(len(first), dtype=np.intp),
        np.cumsum(np.rint(np.multiply(shares, len(first)))),
    )
    # By first appearance, so that the order of the columns makes no difference.
    hands[first.argsort()] = edges.searchsorted(rng.permutation(len(first)), "right") + 1
    return hands[groups] % (len(shares) + 1)


def _keys(X: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Sorting whole rows is far slower, and copies them twice."""
    keys = np.zeros(len(X), dtype=np.uint64)
    for column in X.T:
        keys ^= (column + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            keys ^= keys >> np.uint64(31)
            keys *= np.uint64(factor)
    return keys
