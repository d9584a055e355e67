"""Finds a file's kind, separator and decimal mark from its first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from swarmprop.tables.cells import (
    GROUPED,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.delimited import Delimited
from swarmprop.tables.grids import Grid, Row
from swarmprop.tables.headers import largest_block
from swarmprop.tables.options import Notation
from swarmprop.tables.workbooks import WORKBOOKS, open_sheet

SEPARATORS = "\t;|, "
HEAD, SURVEYED = 100, 1000  # rows that a separator, and the table, are judged from
HEAD_CELLS, FEW = 20_000, 4


def read_head(grid: Grid, first: int) -> list[Row]:
    rows, cells = list[Row](), 0
    for row in islice(grid.rows(first), SURVEYED):
        rows.append(row)
        if (cells := cells + len(row[1])) > HEAD_CELLS and len(rows) >= 20:
            break
    return rows


def row_with(names: Sequence[str], rows: list[Row]) -> int | None:
    wanted = set(map(fold, names))
    found = (k for k, (_, cells) in enumerate(rows) if wanted <= set(map(fold, cells)))
    return next(found, None) if wanted else None


def open_grid(path: Path, notation: Notation, expected: Sequence[str]) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        return open_sheet(path, notation.last_line, notation.sheet, notation.decimal or ".")

    def fit(grid: Delimited) -> Fit:
        return _fit(read_head(grid, notation.header_line or 1), grid.separator, expected)

    separators = notation.separator or SEPARATORS
    grids = [Delimited(path, notation.last_line, each, notation.encoding) for each in separators]
    return max(grids, key=fit) if len(grids) > 1 else grids[0]


class Fit(NamedTuple):
    """How well a separator does. An earlier field counts for more."""

    has_names: bool  # all that are expected, in one row
    keeps_whole: bool  # the values below a single name
    splits: bool  # most rows
    evenly: bool
    unlike_a_decimal_mark: bool


def _fit(head: list[Row], separator: str, expected: Sequence[str]) -> Fit:
    rows, named = [cells for _, cells in head], row_with(expected, head)
    whole = named is not None and all(len(row) == 1 for row in rows[named:])
    if any(len(row) > 1 for row in rows):
        body = largest_block(head, [sum(map(is_number, row[:FEW])) for row in rows])
        rows = rows[body.start : body.stop][-HEAD:]
    usual, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    splits = usual > 1
    if separator == " ":  # only numbers are ever set apart by spaces alone
        cells = [cell for row in rows for cell in row if cell.strip()]
        splits = splits and 2 * sum(map(is_number, cells)) > len(cells)
    elif separator == "," and usual == 2 and len(rows[0]) == 1:  # or one column of decimal commas
        splits = not all(re.fullmatch(r"[-+]?\d+(,\d+)?", ",".join(row)) for row in rows[1:])
    evenly = splits and separator != " " and 10 * count > 8 * len(rows)
    return Fit(named is not None, whole, splits, evenly, splits and separator not in ", ")


def find_decimal(separator: str, head: list[Row], usual: str | None) -> tuple[str | None, bool]:
    """The decimal mark, and whether the other mark is known to set off thousands."""
    clear, doubtful = Counter[str](), dict[str, set[int]]()
    for _, cells in head:
        if clear["."] > HEAD and "," not in "".join(cells):
            continue
        for i, cell in enumerate(map(plain, cells)):
            marks = [character for character in cell if character in ".,"]
            if not marks or not is_number(cell):
                continue
            if len(marks) > 1:  # as in 1,234.5 and 1,234,567
                return "." if marks[0] == "," else ",", True
            if GROUPED.fullmatch(cell):
                doubtful.setdefault(marks[0], set()).add(i)
            else:
                clear[marks[0]] += 1
    if clear:
        return clear.most_common(1)[0][0], False
    native = "," if separator == ";" else "."
    if not doubtful:
        return ".", False
    # Only numbers such as 1.234 are left. Beside whole numbers, they may well be thousands.
    beside = (cells[i] for _, cells in head for i in doubtful.get(native, ()) if i < len(cells))
    unsure = separator not in ",;" and any(cell.strip().isdigit() for cell in beside)
    agreed = set(doubtful) == {native} and usual in (None, native)
    return native if agreed and not unsure else None, False
