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


def labelled_total(cells: Any) -> int | None:
    """The first such row of a batch, by a column of its labels."""
    for pattern in (ANYWHERE, AT_THE_END):
        found = pc.match_substring_regex(
            cells, rf"^\s*({pattern})\s*(\(.*\))?:?\s*$", ignore_case=True
        )
        rows = pc.indices_nonzero(found)[:2].to_pylist()
        if rows and (pattern == ANYWHERE or (len(rows) == 1 and rows[0] >= len(cells) - LAST)):
            return int(rows[0])
    return None


def ends_in_sums(columns: Sequence[Floats]) -> bool:
    """Whether the last row has the sum of the others, in two columns or more."""
    with np.errstate(all="ignore"):
        close = (abs(c[:-1].sum() - c[-1]) < 1e-4 * abs(c[-1]) for c in columns if _stands_out(c))
        return sum(map(int, close)) >= 2


def _stands_out(column: Floats) -> bool:
    return len(column) > 4 and bool(abs(column[-1]) > 2.1 * np.abs(column[:-1]).max())
