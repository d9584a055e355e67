"""Finds rows that sum up the others, and so are no examples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from swarmprop._types import Floats

ANYWHERE = r"(grand |sub[- ]?)?totals?|summe|gesamt"
AT_THE_END = r"sum|mean|average|avg|median|mittelwert"  # which may also be categories
LAST = 6


class Summaries:
    """Looks through a column of labels, a batch at a time, for the first row that sums up."""

    def __init__(self) -> None:
        self.rows = 0
        self.totals: list[int] = []
        self.means: list[int] = []

    def add(self, cells: Any) -> None:
        for words, found in ((ANYWHERE, self.totals), (AT_THE_END, self.means)):
            pattern = rf"^\s*({words})\s*(\(.*\))?:?\s*$"
            rows = pc.indices_nonzero(pc.match_substring_regex(cells, pattern, ignore_case=True))
            found += [self.rows + row for row in rows[:2].to_pylist()]
        self.rows += len(cells)

    def first(self) -> int | None:
        if self.totals:
            return self.totals[0]
        return self.means[0] if len(self.means) == 1 and self.means[0] >= self.rows - LAST else None


def ends_in_sums(columns: Sequence[Floats]) -> bool:
    """Whether the last row has the sum of the others, in two columns or more."""
    with np.errstate(all="ignore"):
        close = (abs(c[:-1].sum() - c[-1]) < 1e-4 * abs(c[-1]) for c in columns if _stands_out(c))
        return sum(map(int, close)) >= 2


def _stands_out(column: Floats) -> bool:
    return len(column) > 4 and bool(abs(column[-1]) > 2.1 * np.abs(column[:-1]).max())
