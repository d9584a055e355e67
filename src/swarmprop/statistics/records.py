"""Real rows that a model keeps, to show and to search from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.statistics.readings import rows_within

MOST_ROWS, MOST_NUMBERS = 2000, 100_000
EXTREME = 0.02  # the share of the kept rows that have the lowest or highest targets


@dataclass(frozen=True, eq=False)
class Records:
    """All training rows; or of many, a sample and those with the most extreme targets.

    Attributes:
        X: In the model's inputs, with NaN for a gap.
        numbers: Each row's in the training table.
        suspects: The places here of those that were set aside as gross errors.
        extras: The places of those that were kept for their targets, and not by chance.
        extremes: The lowest and highest value of each input, if these are not all rows.
    """

    X: Floats
    y: Floats
    numbers: Indices
    suspects: Indices
    extras: Indices
    extremes: Floats | None = None

    @cached_property
    def sound(self) -> Flags:
        return np.isin(np.arange(len(self.X)), self.suspects, invert=True)

    @cached_property
    def sample(self) -> Floats:
        """The inputs of sound rows that stand for the table."""
        return np.delete(self.X, np.append(self.suspects, self.extras), axis=0)

    @cached_property
    def ranges(self) -> Floats:
        """Of the sound rows, as (2, inputs)."""
        return _extremes(self.X[self.sound]) if self.extremes is None else self.extremes

    @cached_property
    def whole(self) -> Flags:
        """The inputs that have been whole numbers alone."""
        return np.asarray((np.nan_to_num(self.X[self.sound]) % 1 == 0).all(axis=0))


def keep_records(X: Floats, y: Floats, numbers: Indices, suspects: Indices) -> Records:
    """``suspects`` are places among these rows. The arrays are copied."""
    if len(X) <= (most := rows_within(MOST_NUMBERS, X.shape[1] + y.shape[1], 50, MOST_ROWS)):
        return Records(X.copy(), y.copy(), numbers, suspects, suspects[:0])
    sound = np.delete(np.arange(len(X)), suspects)
    count = min(max(1, int(EXTREME * most / y.shape[1])), len(sound) // 2)
    ends = [column[sound].argpartition([count, -count - 1]) for column in y.T]
    extreme = sound[np.concatenate([[*order[:count], *order[-count:]] for order in ends])]
    rows = np.union1d(extreme, drawn := np.random.default_rng(0).choice(len(X), most, False))
    places = np.flatnonzero(np.isin(rows, suspects)), np.flatnonzero(~np.isin(rows, drawn))
    extremes = _extremes(X[sound] if len(suspects) else X)
    return Records(X[rows], y[rows], numbers[rows], *places, extremes)


def _extremes(X: Floats) -> Floats:
    """Zero for an input that has only gaps."""
    return np.asarray(np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)]))
