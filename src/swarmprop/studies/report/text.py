"""Tables of text, and the ways of writing numbers and verdicts in them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from swarmprop.studies.comparisons import OPPOSITE
from swarmprop.studies.summaries import Row

FLAG = "\N{DAGGER}"
NONE = "\N{EN DASH}"
UNEQUAL = f"{FLAG} Their median evaluations differ by more than 10%."
SIGNS = {"win": "better", "tie": "tie", "loss": "worse"}


class Sheet(NamedTuple):
    """Text for each cell. The first ``labels`` columns name the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1


def as_text(sheet: Sheet) -> str:
    """In columns, with our own signs in ASCII for any terminal."""
    rows = [
        [c.replace("\N{INFINITY}", "inf").replace(NONE, "-") for c in row]
        for row in (sheet.header, *sheet.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n  ".join([sheet.title, *lines]) + "\n"


def number(value: float) -> str:
    if not math.isfinite(value):
        return NONE if math.isnan(value) else "\N{INFINITY}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def mean_of(row: Row, prefix: str) -> str:
    return plus_minus(row[f"{prefix}_mean"], row[f"{prefix}_interval"])


def plus_minus(mean: float, interval: float) -> str:
    known = math.isfinite(mean) and not math.isnan(interval)
    return number(mean) + f" \N{PLUS-MINUS SIGN} {number(interval)}" * known


def percent(share: float) -> str:
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{share:.2%}"


def matrix(rows: list[Row], cell: Callable[[Row, bool], str]) -> tuple[list[str], list[list[str]]]:
    """Each pair in both directions. ``cell`` is told whether its row is the pair's second."""
    cells = {(row["first"], row["second"]): cell(row, False) for row in rows}
    cells |= {(row["second"], row["first"]): cell(row, True) for row in rows}
    names = list({name: None for pair in cells for name in pair})
    return ["", *names], [[a, *(cells.get((a, b), "") for b in names)] for a in names]


def verdict(row: Row, turned: bool = False) -> str:
    result = SIGNS[OPPOSITE[row["result"]] if turned else row["result"]]
    return f"{result} ({row['corrected_p']:.2g})" + FLAG * bool(row["unequal_evaluations"])
