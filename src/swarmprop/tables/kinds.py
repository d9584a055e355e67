"""Tells inputs from the columns that must not be learned from by accident."""

from __future__ import annotations

import re

import numpy as np

from swarmprop.tables.cells import DATE, MISSING_NUMBER, fold, is_number, is_quantity
from swarmprop.tables.layout import Table
from swarmprop.tables.values import Column, Labels, gaps, rarely_repeat

IDS = {"id", "uuid", "guid"}
COUNTERS = {"", "no", "nr", "num", "number", "index", "idx", "row", "key", "serial", "record"}
COUNTERS |= {"run", "sample", "specimen", "test", "trial", "case", "obs", "order", "unnamed"}
DATES = {"date", "datetime", "timestamp"}
FEW = 30  # values that are enough to see what kind a column is
LEAST_COUNTED = 10  # rows that must count up by one before that alone marks an identifier
FAR, SURVEYED = 10, 1000  # ranges of the other values, from which on a repeated one is a code
CODES = (-999, -999.25, -999.9, -9999, -99999)  # that instruments write for a missing value


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def holds_labels(table: Table, column: int) -> bool:
    """Numbers with units beside them count as numbers, so that they are refused."""
    cells = [cell for cell in table.sample(column, FEW) if cell.lower() not in MISSING_NUMBER]
    numeric = [is_number(c) or is_quantity(c) for c in cells]
    return 2 * sum(numeric) < len(cells)


def _is_date(cell: str, words: list[str]) -> bool:
    """A number is a date if it is spelt as one, or if its name says so and its size agrees."""
    if DATE.fullmatch(cell) or re.fullmatch(
        r"(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])", cell
    ):
        return True
    if DATES.isdisjoint(words) and words[-1] not in ("at", "time"):
        return False
    seconds = re.fullmatch(r"1\d{9}(\d{3}){0,3}([.,]\d+)?", cell)  # since 1970
    days = re.fullmatch(r"[345]\d{4}([.,]\d+)?", cell)  # as a spreadsheet counts them
    return bool(seconds or (not DATES.isdisjoint(words) and (days or not is_number(cell))))


def unfit_by_head(table: Table, column: int) -> str | None:
    """Why a column is no input, if its name and its first values show that."""
    words, cells = _words(table.names[column]), table.sample(column, FEW)
    if _mostly([_is_date(cell, words) for cell in cells]):
        return "dates or times"
    numbers = list(filter(is_number, cells))
    if IDS & {words[0], words[-1]} and not any(re.search(r"[.,]\d*[1-9]", n) for n in numbers):
        return "identifiers"
    if 2 * len(numbers) < len(cells) and holds_labels(table, column):
        cells = table.sample(column)
        return "text that rarely repeats" if rarely_repeat(len(set(cells)), len(cells)) else None
    return None


def _is_counter(name: str) -> bool:
    last = _words(name)[-1]
    return (last in COUNTERS and not name[:1].isdigit()) or last.endswith("id")


def counts_rows(table: Table, column: int) -> bool:
    cells = table.sample(column)
    return (
        _is_counter(table.names[column])
        and len(cells) > 2
        and cells == [str(k + 1) for k in range(len(cells))]
    )


def unfit_by_values(name: str, column: Column, alone: bool) -> str | None:
    """``alone`` says that there is no other input, so a column that counts up must be one."""
    if gaps(column).all():
        return "no values"
    if isinstance(column, Labels) or (column[:FEW] % 1 > 0).any():
        return None
    values = column[~np.isnan(column)]
    if len(values) < 3 or (values % 1).any():
        return None
    # A Reynolds number, or an amount of acid, has such a name too, but is far more spread out.
    dense = np.ptp(values) < 4 * len(values) or fold(name) in COUNTERS
    if _is_counter(name) and dense and len(np.unique(values)) == len(values):
        return "identifiers"
    steps, starts = np.diff(values), values[0] in (0, 1, 100, 101) or values[0] >= 1000
    counts = (
        starts and len(values) >= LEAST_COUNTED and steps.min() > 0 and np.mean(steps == 1) >= 0.8
    )
    return "row numbers" if counts and not alone else None


def missing_code(values: np.ndarray) -> int | None:
    """The first row with a value that lies far from all the rest, and repeats or is like -999."""
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    if least in CODES and not ((least < values) & (values < least / 4)).any():
        return int(np.argmax(values == least))
    for end in (least, most):
        if end and 1 < np.count_nonzero(same := values == end) < len(values) / 2:
            rest = values[~same & ~np.isnan(values)]
            is_varied = len(np.unique(rest[:SURVEYED])) >= LEAST_COUNTED
            if is_varied and np.abs(rest / 2 - end / 2).min() / FAR > np.ptp(rest / 2):
                return int(same.argmax())
    return None


def code_fault(code: float) -> str:
    return f"looks like a code for a missing value; pass --na={code:.15g}, or --na= if it is real"
