"""A table's columns as values, and the encoding that turns them into a network's inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats, Indices
from swarmprop.tables.cells import fold

MAX_LEVELS = 100
GUESSES = 64
EMPTY = ""


class Labels(NamedTuple):
    """Each row's position in ``levels``, or -1 where the value is missing."""

    codes: Indices
    levels: list[str]

    def select(self, rows: NDArray[np.bool_]) -> Labels:
        return Labels(self.codes[rows], self.levels)

    def filled(self) -> Labels:
        """With the missing values as a level of their own, which is the empty text."""
        levels = self.levels if EMPTY in self.levels else [*self.levels, EMPTY]
        missing = self.codes < 0
        return (
            Labels(np.where(missing, levels.index(EMPTY), self.codes), levels)
            if missing.any()
            else self
        )

    def tidied(self, merge: bool) -> Labels:
        """With just the levels that occur, in order. ``merge`` keeps one spelling of each."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        keys = [fold(level) if merge else level for level in self.levels]
        spellings = {keys[k]: self.levels[k] for k in counts.argsort(kind="stable") if counts[k]}
        order = {
            key: k for k, key in enumerate(sorted(spellings, key=lambda key: (fold(key), key)))
        }
        moved = np.array([*(order.get(key, -1) for key in keys), -1])
        return Labels(moved[self.codes], [spellings[key] for key in order])

    def shares(self) -> dict[str, float]:
        counts = np.bincount(self.codes, minlength=len(self.levels))
        return dict(zip(self.levels, (counts / counts.sum()).tolist(), strict=True))


#: A missing number is NaN.
Column: TypeAlias = Floats | Labels


def gaps(column: Column) -> NDArray[np.bool_]:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def rarely_repeat(levels: int, rows: int) -> bool:
    """Whether labels are too many to be categories."""
    return 2 * levels > rows + 4


def rows_of(column: Column) -> int:
    return len(column.codes if isinstance(column, Labels) else column)


@dataclass(frozen=True)
class Encoding:
    """A numeric column is one input. A column of categories is a 0/1 input for each of them.

    Attributes:
        categories: For each such column, each level's share of the training rows.
    """

    columns: tuple[str, ...]
    categories: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(
            name if level is None else f"{name}={level}"
            for name in self.columns
            for level in self.categories.get(name, [None])
        )

    @cached_property
    def places(self) -> list[list[int]]:
        """Those of each column's inputs."""
        widths = (len(self.categories.get(name, [None])) for name in self.columns)
        return [list(range(*ends)) for ends in pairwise(accumulate(widths, initial=0))]

    def decode(self, row: Floats) -> dict[str, Any]:
        """Each column's value, from a row of inputs."""
        return {
            name: list(self.categories[name])[row[places].argmax()]
            if name in self.categories
            else float(row[places[0]])
            for name, places in zip(self.columns, self.places, strict=True)
        }

    def match(self, name: str, labels: Labels) -> Labels:
        """With this encoding's levels first, in any letter case, and unseen ones after them."""
        known = {level: k for k, level in enumerate(self.categories[name])}
        counts = Counter(map(fold, known))
        near = {fold(level): k for level, k in known.items() if counts[fold(level)] == 1}
        moved = [
            near[fold(level)]
            if level not in known and fold(level) in near
            else known.setdefault(level, len(known))
            for level in labels.levels
        ]
        return Labels(np.array([*moved, -1])[labels.codes], list(known))

    def unseen(self, name: str, column: Column) -> NDArray[np.bool_]:
        """Which rows of a matched column have a category that training did not."""
        if isinstance(column, Labels):
            return column.codes >= len(self.categories[name])
        return np.zeros(len(column), dtype=bool)

    def encode(self, columns: list[Column]) -> Floats:
        """From matched columns. The list is emptied as it goes, so that they can be freed."""
        X, at = np.empty((rows_of(columns[0]), len(self.inputs)), order="F"), 0
        for name in self.columns:
            column, width = columns.pop(0), len(self.categories.get(name, [None]))
            X[:, at : at + width] = (
                column.codes[:, None] == np.arange(width)
                if isinstance(column, Labels)
                else column[:, None]
            )
            at += width
        return X

    def draws(self) -> dict[int, Indices]:
        """For each column of categories, by its place, some levels in their shares."""
        rng, draws = np.random.default_rng(0), {}
        for k, name in enumerate(self.columns):
            if name in self.categories:
                edges = np.cumsum(list(self.categories[name].values()))[:-1]
                draws[k] = edges.searchsorted((rng.permutation(GUESSES) + 0.5) / GUESSES)
        return draws

    def guesses(self, columns: Sequence[Column], rows: NDArray[np.bool_]) -> Iterator[Floats]:
        """These rows again and again, with known categories for unseen ones, in their shares."""
        some = [c.select(rows) if isinstance(c, Labels) else c[rows] for c in columns]
        draws = self.draws()
        for turn in range(GUESSES):
            yield self.encode(
                [
                    c._replace(codes=np.where(self.unseen(n, c), draws[k][turn], c.codes))
                    if isinstance(c, Labels)
                    else c
                    for k, (n, c) in enumerate(zip(self.columns, some, strict=True))
                ]
            )
