"""A table's rows as evidence: readings, grouped by the setting of the inputs they were taken at."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmprop._types import Flags, Floats, Indices

MOST_COUNT = 1e9  # every larger weight is a whole number, or nearly so


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct settings ``X``, their mean targets ``y`` as (settings, outputs), and weights."""

    X: Floats
    y: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Indices | Flags) -> Sample:
        return Sample(self.X[rows], self.y[rows], self.weight[rows])

    def at_most(self, rows: int, rng: np.random.Generator) -> Sample:
        return self if len(self) <= rows else self[rng.choice(len(self), rows, replace=False)]

    def shares_of_rest(self) -> Floats:
        """Each row's weight over that of all the others, as (rows, 1)."""
        rest = np.maximum(self.weight.sum() - self.weight, 1e-9 * self.weight)
        return np.asarray(self.weight / rest)[:, None]

    def mean(self, per_row: Floats) -> float:
        return float((per_row * self.weight).sum() / self.weight.sum())


@dataclass(frozen=True, eq=False)
class Readings:
    """Each distinct pair of a setting and a target, with the readings of a setting side by side.

    Attributes:
        X: The distinct settings.
        setting: Each reading's row of ``X``.
        y: (readings, outputs).
        weight: Each reading's total weight in a loss.
        count: How often each was seen.
    """

    X: Floats
    setting: Indices
    y: Floats
    weight: Floats
    count: Floats

    def __len__(self) -> int:
        return len(self.y)

    def without(self, dropped: Flags) -> Readings:
        """All settings stay, so one with no reading left has a weight of zero."""
        if not dropped.any():
            return self
        kept = ~dropped
        return Readings(
            self.X, self.setting[kept], self.y[kept], self.weight[kept], self.count[kept]
        )

    def total(self, per_reading: Floats) -> Floats:
        """The sum at each setting."""
        return np.asarray(np.bincount(self.setting, per_reading, len(self.X)), dtype=float)

    @cached_property
    def sample(self) -> Sample:
        """The means. On these, squared error and cross-entropy change only by a constant."""
        total, mean = self.total(self.weight), np.zeros((len(self.X), self.y.shape[1]))
        mean[self.setting] = self.y  # sums of differences from one reading keep more digits
        for k, y in enumerate(self.y.T):
            share = self.weight / total[self.setting]
            mean[:, k] += self.total(share * (y - mean[self.setting, k]))
        return Sample(self.X, mean, total / total[total > 0].mean())

    def medians(self, y: Floats) -> Floats:
        """The median of one output at each reading's setting."""
        order = np.lexsort((y, self.setting))
        seen, counts = np.cumsum(self.count[order]), self.total(self.count)
        middle = (np.cumsum(counts) - counts / 2)[self.setting]
        below, above = (seen.searchsorted(middle, side) for side in ("left", "right"))
        return np.asarray(y[order[below]] / 2 + y[order[above]] / 2)


def merge_repeats(X: Floats, y: Floats, weight: Floats) -> tuple[Readings, Indices]:
    """The readings, and the one that each row became, or -1 for a row of weight zero.

    Whole weights are counts, so the result has the same bits whether a row is repeated or given
    such a weight, and whatever the order of the rows.
    """
    rows = np.flatnonzero(weight)
    inputs, targets = hash_rows(X)[rows], hash_rows(y)[rows]
    order = np.lexsort((targets, inputs))
    rows, inputs, targets = rows[order], inputs[order], targets[order]
    new_setting = np.append(True, inputs[1:] != inputs[:-1])
    new_reading = new_setting | np.append(True, targets[1:] != targets[:-1])
    reading = np.cumsum(new_reading) - 1
    of_row = np.full(len(X), -1)
    of_row[rows] = reading
    total = np.asarray(np.bincount(reading, weight[rows]), dtype=float)
    counted = not (weight % 1).any() and weight.max() < MOST_COUNT
    count = total if counted else np.bincount(reading).astype(float)
    setting = (np.cumsum(new_setting) - 1)[new_reading]
    merged = Readings(
        X[rows[new_setting]], setting, y[rows[new_reading]], total / total.max(), count
    )
    return merged, of_row


def rows_within(numbers: int, inputs: int, least: int, most: int) -> int:
    """How many rows of this many inputs hold about that many numbers, within limits."""
    return min(max(numbers // inputs, least), most)


def hash_rows(X: Floats) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    """A 64-bit hash of each row. Sorting whole rows is far slower, and copies them twice."""
    keys = np.zeros(len(X), dtype=np.uint64)
    for column in X.T:
        plain = column + 0.0  # the sum turns -0.0 into 0.0
        plain[np.isnan(plain)] = np.nan  # which has many patterns of bits
        keys ^= plain.view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            keys ^= keys >> np.uint64(31)
            keys *= np.uint64(factor)
    return keys
