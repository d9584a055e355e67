"""Fills the gaps in inputs, each from the one other input that predicts it best."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.statistics.readings import rows_within
from swarmprop.statistics.scaling import central_range, standardising

MOST_ROWS, MOST_NUMBERS = 4000, 2_000_000
PRIOR_GAPS = 4
COLUMNS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Imputer:
    """A gap gets ``mean + slope * (partner's value - partner's mean)``, within the usual range.

    Attributes:
        flagged: The inputs that had gaps in training. A model is told where those were filled.
        seen: How many gaps each of those had.
    """

    mean: Floats
    partner: Indices
    slope: Floats
    low: Floats
    high: Floats
    flagged: Indices
    seen: Indices

    @property
    def novelty(self) -> Floats:
        """For each input, 1 if training had at most one gap in it, and less the more it had."""
        novelty = np.ones(len(self.mean))
        novelty[self.flagged] = PRIOR_GAPS / (PRIOR_GAPS - 1 + self.seen)
        return novelty

    def _estimate(self, X: Floats, rows: Indices, columns: Indices) -> Floats:
        partner = self.partner[columns]
        moved = np.nan_to_num(self.slope[columns] * (X[rows, partner] - self.mean[partner]))
        return np.clip(self.mean[columns] + moved, self.low[columns], self.high[columns])

    def fill(self, X: Floats) -> tuple[Floats, Floats]:
        """The rows without gaps, and a 0/1 column for each of ``flagged``."""
        if not np.isnan(X.min(initial=0)):
            return X, np.zeros((len(X), len(self.flagged)))
        missing, X = np.isnan(X), X.copy()
        X[missing] = self._estimate(X, *np.nonzero(missing))
        return X, missing[:, self.flagged].astype(float)


def fit_imputer(X: Floats) -> Imputer:
    """``X`` has its rows in no particular order."""
    inputs, flagged = X.shape[1], np.flatnonzero(np.isnan(X.min(axis=0)))
    some = X[: rows_within(MOST_NUMBERS, inputs, 100, MOST_ROWS)].copy()
    known = ~np.isnan(some)
    for i in flagged:
        values = X[~np.isnan(X[:, i]), i]
        some[~known[:, i], i] = np.median(values) if len(values) else 0
    low, high = central_range(some)
    some = np.clip(some, low, high)
    scaling = standardising(some, np.ones(len(some)))
    Z, partner, slope = scaling.apply(some) * known, np.zeros(inputs, np.intp), np.zeros(inputs)
    for first in range(0, inputs, COLUMNS_AT_ONCE):
        block = np.arange(first, min(first + COLUMNS_AT_ONCE, inputs))
        products, squares = Z[:, block].T @ Z, known[:, block].T.astype(float) @ Z**2 + 1e-9
        products[block - first, block] = 0
        partner[block] = best = (products**2 / squares).argmax(axis=1)
        product, square = products[block - first, best], squares[block - first, best]
        # The best of many partners explains about twice the log of their number by chance.
        slope[block] = product / square * (product**2 / square > 4 + 2 * np.log(inputs))
    with np.errstate(over="ignore"):
        slope = np.nan_to_num(slope * scaling.scale / scaling.scale[partner], posinf=0, neginf=0)
    return Imputer(
        scaling.shift, partner, slope, low, high, flagged, np.isnan(X[:, flagged]).sum(axis=0)
    )
