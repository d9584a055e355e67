"""Tells inputs from the columns that must not be learned from by accident."""

from __future__ import annotations

import re

import numpy as np

from swarmprop.tables.cells import DATE, MISSING_NUMBER, QUANTITY, is_number
from swarmprop.tables.layout import Table
from swarmprop.tables.values import Column, Labels

IDS = {"id", "uuid", "guid"}
COUNTERS = {"", "no", "nr", "num", "number", "index", "idx", "row", "key", "serial", "record"}
COUNTERS |= {"run", "sample", "specimen", "test", "trial", "case", "obs", "order", "unnamed"}
DATES = {"date", "datetime", "timestamp"}
LEAST_COUNTED = 10  # rows that must count up by one before that alone marks an identifier
CODES = (-999, -999.25, -999.9, -9999, -99999)  # that instruments write for a missing value


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def holds_labels(table: Table, column: int) -> bool:
    """Numbers with units beside them count as numbers, so that they are refused."""
    cells = [cell for cell in table.sample(column) if cell.lower() not in MISSING_NUMBER]
    numeric = [is_number(c) or bool(QUANTITY.fullmatch(c) and not DATE.fullmatch(c)) for c in cells]
    return 2 * sum(numeric) < len(cells)


def unfit_by_head(table: Table, column: int) -> str | None:
    """Why a column is no input, if its name and its first values show that."""
    words, cells = _words(table.names[column]), table.sample(column)
    if words[-1] in DATES or words[0] in DATES or _mostly([bool(DATE.fullmatch(c)) for c in cells]):
        return "dates or times"
    measured = any(is_number(cell) and re.search(r"[.,]\d*[1-9]", cell) for cell in cells)
    if (words[-1] in IDS and not measured) or (
        len(cells) > 4
        and 2 * len(set(cells)) > len(cells) + 4
        and holds_labels(table, column)
        and not _mostly(list(map(is_number, cells)))
    ):
        return "identifiers" if words[-1] in IDS else "text that rarely repeats"
    return None


def unfit_by_values(name: str, column: Column, alone: bool) -> str | None:
    """``alone`` says that there is no other input, so a column that counts up must be one."""
    values = (
        column.codes[column.codes >= 0] if isinstance(column, Labels) else column[~np.isnan(column)]
    )
    if not len(values):
        return "no values"
    if alone or isinstance(column, Labels) or len(values) < 3 or (values[:100] % 1).any():
        return None
    named = _words(name)[-1] in COUNTERS and not name[0].isdigit()
    if named and not (values % 1).any() and len(np.unique(values)) == len(values):
        return "identifiers"
    return "row numbers" if len(values) >= LEAST_COUNTED and (np.diff(values) == 1).all() else None


def missing_code(values: np.ndarray) -> int | None:
    """The first row with a value such as -999, if that lies far below all the rest."""
    least = np.fmin.reduce(values)
    if least in CODES and not ((least < values) & (values < least / 4)).any():
        return int(np.argmax(values == least))
    return None


def code_fault(code: float) -> str:
    return f"looks like a code for a missing value; pass --na={code:g}, or --na= if it is real"
