"""Finds a file's kind, separator and decimal mark from its first rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from swarmprop.tables.cells import (
    GROUPED,
    THOUSANDS,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.delimited import Delimited
from swarmprop.tables.grids import Grid, Row, filled
from swarmprop.tables.options import MAX_COLUMNS, Notation
from swarmprop.tables.workbooks import WORKBOOKS, open_sheet

SEPARATORS = "\t;|, "
HEAD, SURVEYED = 100, 1000  # rows that the layout, and then the columns, are judged from
HEAD_CELLS = 20_000


def read_head(grid: Grid, first: int, most: int) -> list[Row]:
    rows, cells = list[Row](), 0
    for row in islice(grid.rows(first), most):
        if filled(row[1]) > MAX_COLUMNS:
            raise ValueError(f"{grid.path} has over {MAX_COLUMNS:,} columns, which is the limit")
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
        return open_sheet(path, notation.sheet, notation.decimal or ".")
    if notation.separator:
        return Delimited(path, notation.separator)
    fits, errors = dict[str, tuple[bool, ...]](), {}
    with path.open("rb") as file:
        start = file.read(2**16)
    for separator in (s for s in SEPARATORS if s == "\t" or s.encode() in start):
        try:
            rows = read_head(Delimited(path, separator), notation.header_line or 1, HEAD)
            k = row_with(expected, rows)
            fit = _fit([cells for _, cells in rows], separator)
            alone = k is not None and len(rows[k][1]) == 1  # then no value may be split either
            whole = alone and all(len(cells) == 1 for _, cells in rows[k:])
            fits[separator] = (k is not None or fit[0], k is not None, whole, *fit)
        except csv.Error as error:
            errors[separator] = error
    best = max(fits, key=fits.__getitem__, default=",")
    if errors and not fits.get(best, [False])[0]:  # a stray quote may hide the true separator
        counts = {separator: start.count(separator.encode()) for separator in SEPARATORS[:-1]}
        if counts[likeliest := max(counts, key=counts.__getitem__)] and likeliest in errors:
            raise errors[likeliest]
    return Delimited(path, best)


def _fit(rows: list[list[str]], separator: str) -> tuple[bool, ...]:
    """Whether it splits most rows; and the first row of that width, which names the columns."""
    widths = Counter(map(len, rows))
    usual, count = widths.most_common(1)[0] if rows else (0, 0)
    if separator == " ":  # only numbers are ever set apart by spaces alone
        cells = [cell for row in rows for cell in row if cell.strip()]
        splits = 2 * sum(len(row) > 1 for row in rows) > len(rows)
        return splits and 2 * sum(map(is_number, cells)) > len(cells), False, False
    if (
        separator == ","
        and usual == 2
        and len(rows[0]) == 1
        and all(re.fullmatch(r"[-+]?\d+(,\d+)?", ",".join(row)) for row in rows[1:])
    ):
        return (False,)  # one column, with decimal commas
    return usual > 1, usual > 1 and 10 * count > 8 * len(rows), usual > 1 and separator != ","


def find_decimal(separator: str, head: list[Row], usual: str | None) -> tuple[str | None, bool]:
    """The decimal mark, and whether the other mark is known to set off thousands."""
    clear, doubtful = Counter[str](), dict[str, set[int]]()
    for _, cells in head:
        if clear["."] > HEAD and "," not in "".join(cells):
            continue
        for i, cell in enumerate(map(plain, cells)):
            if "," in cell and "." in cell:
                if re.fullmatch(THOUSANDS[mark := max(".,", key=cell.rfind)], cell):
                    return mark, True
            elif (mark := "," * ("," in cell) + "." * ("." in cell)) and is_number(cell):
                if GROUPED.fullmatch(cell):
                    doubtful.setdefault(mark, set()).add(i)
                else:
                    clear[mark] += 1
    if clear:
        return clear.most_common(1)[0][0], False
    native = "," if separator == ";" else "."
    if not doubtful:
        return ".", False
    # Only numbers such as 1.234 are left. Beside whole numbers, they may well be thousands.
    beside = (cells[i] for _, cells in head for i in doubtful.get(native, ()) if i < len(cells))
    unsure = separator not in ",;" and any(cell.strip().isdigit() for cell in beside)
    return native if set(doubtful) == {native} and usual in (
        None,
        native,
    ) and not unsure else None, False
