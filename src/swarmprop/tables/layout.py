"""Finds how a table is written from its first rows, and refuses to guess where that is unclear."""

from __future__ import annotations

import csv
import errno
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

from swarmprop.tables.cells import (
    GROUPED,
    MISSING,
    MISSING_NUMBER,
    THOUSANDS,
    UNIT,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.grids import WORKBOOKS, Delimited, Grid, Row, filled, open_sheet, too_large
from swarmprop.tables.options import MAX_CELLS, MAX_COLUMNS, Notation

SEPARATORS = "\t;|, "
HEAD, SURVEYED = 100, 1000  # rows that the layout, and then the columns, are judged from
HEAD_CELLS = 20_000
HEADER = "say which line has the names with --header-line, or 0 for none"


@dataclass(frozen=True, eq=False)
class Table:
    """``head`` has the first rows of data, and ``notes`` what was passed over above them.

    Attributes:
        decimal: The decimal mark, or None if a number such as 1,234 cannot be read.
        grouping: Whether the other mark is known to set off thousands.
    """

    grid: Grid
    names: tuple[str, ...]
    has_header: bool
    head: list[Row]
    decimal: str | None
    grouping: bool
    na: Sequence[str] | None
    notes: list[str]

    @property
    def path(self) -> Path:
        return self.grid.path

    def find(self, names: Sequence[str]) -> list[int]:
        """The position of each named column."""
        folded = [fold(name) or None for name in self.names]
        if missing := [name for name in names if fold(name) not in folded]:
            known = [repr(name) for name in self.names if name]
            raise ValueError(
                f"{self.path} has no column {', '.join(map(repr, missing))}; "
                f"its columns are {', '.join(known[:30])}{' and more' * (len(known) > 30)}"
            )
        for name in names:
            if name not in self.names and folded.count(fold(name)) > 1:
                raise ValueError(f"{self.path} has several columns that {name!r} could mean")
        return [self.names.index(n) if n in self.names else folded.index(fold(n)) for n in names]

    def missing_words(self, numeric: bool) -> list[str]:
        """In lower case."""
        usual = MISSING + MISSING_NUMBER * numeric
        return ["", *(usual if self.na is None else (plain(word).lower() for word in self.na))]

    def sample(self, column: int) -> list[str]:
        """The first values of a column, less the missing ones."""
        cells = (plain(cells[column]) for _, cells in self.head if column < len(cells))
        missing = set(self.missing_words(False))
        return [cell for cell in cells if cell.lower() not in missing]

    def locate(self, row: int) -> Row:
        """A row of data, counted from 0. It reads the file again, so it is for messages."""
        return next(islice(self.grid.rows(self.head[0][0]), row, None))

    def refuse(self, row: int, column: int, fault: str) -> NoReturn:
        line, cells = self.locate(row)
        hint = f"; if that line is not data, {HEADER}" * (row == 0)
        value = f"the value {cells[column][:40]!r}" if cells[column].strip() else "the value"
        raise ValueError(
            f"{self.path}, line {line}, column {self.names[column]!r}: {value} {fault}{hint}"
        )


def open_table(path: Path, notation: Notation | None = None) -> Table:
    notation = notation or Notation()
    if not path.is_file():
        path.stat()
        raise OSError(
            errno.EINVAL, "not a file; a folder or a pipe cannot be read", os.fspath(path)
        )
    try:
        grid = (
            open_sheet(path, notation.sheet)
            if path.suffix.lower() in WORKBOOKS
            else _delimited(path, notation)
        )
        rows = _head(grid, notation.header_line or 1, HEAD)
        if not rows:
            raise ValueError(f"{path} is empty" + " from that line on" * bool(notation.header_line))
        header, first, notes = _find_header(path, rows, notation.header_line)
        if first == len(rows):
            raise ValueError(f"{path} has no rows below its header")
        head = _head(grid, rows[first][0], SURVEYED)
    except csv.Error as error:
        raise ValueError(str(error)) from None
    names = _names(path, header, head)
    if isinstance(grid, Delimited):
        characters = sum(len(cell) + 1 for _, cells in head for cell in cells)
        if path.stat().st_size * len(head) * len(names) > 1.5 * MAX_CELLS * characters:
            raise too_large(path)
    decimal, grouping = (notation.decimal, True) if notation.decimal else _decimal(grid, head)
    return Table(grid, names, header is not None, head, decimal, grouping, notation.na, notes)


def _head(grid: Grid, first: int, most: int) -> list[Row]:
    rows, cells = list[Row](), 0
    for row in islice(grid.rows(first), most):
        if filled(row[1]) > MAX_COLUMNS:
            raise ValueError(f"{grid.path} has over {MAX_COLUMNS:,} columns, which is the limit")
        rows.append(row)
        if (cells := cells + len(row[1])) > HEAD_CELLS and len(rows) >= 20:
            break
    return rows


def _delimited(path: Path, notation: Notation) -> Delimited:
    if notation.separator:
        return Delimited(path, notation.separator)
    fits, errors = {}, {}
    for separator in SEPARATORS:
        try:
            rows = _head(Delimited(path, separator), notation.header_line or 1, HEAD)
            fits[separator] = _fit([cells for _, cells in rows], separator)
        except csv.Error as error:
            errors[separator] = error
    best = max(fits, key=fits.__getitem__, default=",")
    if errors and not fits.get(best, [False])[0]:  # a stray quote may hide the true separator
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(4096)
        if text.count(likeliest := max(SEPARATORS[:-1], key=text.count)) and likeliest in errors:
            raise errors[likeliest]
    return Delimited(path, best)


def _fit(rows: list[list[str]], separator: str) -> tuple[bool, ...]:
    """Whether it splits most rows; and the first row of that width, which names the columns."""
    widths = Counter(map(len, rows))
    usual, count = widths.most_common(1)[0] if rows else (0, 0)
    cells = [cell for row in rows for cell in row if cell.strip()]
    if separator == " ":  # only numbers are ever set apart by spaces alone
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


def _find_header(
    path: Path, rows: list[Row], line: int | None
) -> tuple[Row | None, int, list[str]]:
    """The header, the position of the first row of data, and notes on what lies above that."""
    if line == 0:
        return None, 0, []
    numbers = [[is_number(cell) for cell in cells] for _, cells in rows]
    later = numbers[len(rows) // 2 :]
    counts = Counter(i for row in later for i, number in enumerate(row) if number)
    numeric = [i for i, count in counts.items() if 2 * count > len(later)]
    width = Counter(filled(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    if line:
        units = (
            len(rows) > 2 and _is_wordy(rows[1][1], numeric) and _is_units(rows, 1, numeric, True)
        )
        return rows[0], 1 + units, [f"line {rows[1][0]} was skipped as units"] if units else []
    if not numeric:
        first = next(k for k, (_, cells) in enumerate(rows) if filled(cells) >= width)
        columns = zip(*(cells for _, cells in rows[first:]), strict=False)
        repeated = [column[0] in column[1:] for column in columns if column[0].strip()]
        first += not any(repeated)
        above = rows[: first - 1] if not any(repeated) else rows[:first]
        return None if any(repeated) else rows[first - 1], first, _skipped(above)

    first = next(k for k, (_, cells) in enumerate(rows) if _is_data(cells, numeric, width))
    if (
        first == 0
        and len(rows) > 1
        and [c for c in rows[0][1] if c]
        == list(map(str, range(max(2, filled(rows[0][1]) - (not rows[0][1][0])))))
    ):
        first = 1  # the names that a data frame gives to unnamed columns
    headers = [k for k in range(first) if filled(rows[k][1]) >= width]
    if not headers:
        if first and filled(rows[first - 1][1]) > 1:
            at, cells = rows[first - 1]
            raise ValueError(
                f"{path}, line {at}: {filled(cells)} names for {width} columns; {HEADER}"
            )
        return None, first, _skipped(rows[:first])
    wordy = [k for k in headers if _is_wordy(rows[k][1], numeric)]
    *others, k = wordy or headers  # a row of gaps, or with a stray word, is data
    if others and _is_units(rows, k, numeric, False):
        k = others.pop()
    elif others and _is_complete(rows[others[-1]][1], width):
        lines = f"lines {rows[others[-1]][0]} and {rows[k][0]}"
        raise ValueError(f"{path}: {lines} both look like headers; {HEADER}")
    below = rows[k + 1 : first]
    if len(below) > 1 or (below and not _is_units(rows, k + 1, numeric, False)):
        return rows[k], k + 1, _skipped(rows[:k])  # as data, whose fault is then named
    return (
        rows[k],
        first,
        _skipped(rows[:k]) + [f"line {at} was skipped as units" for at, _ in below],
    )


def _is_wordy(cells: list[str], numeric: list[int]) -> bool:
    """Whether the columns that are usually numeric have some words here, and no numbers."""
    here = [plain(cells[i]).lower() for i in numeric if i < len(cells)]
    words = [cell for cell in here if cell not in ("", *MISSING, *MISSING_NUMBER)]
    return bool(words) and not any(is_number(cell) and cell != "1" for cell in words)


def _is_data(cells: list[str], numeric: list[int], width: int) -> bool:
    here = sum(i < len(cells) and is_number(cells[i]) for i in numeric)
    return 2 * here > len(numeric) and 2 * len(cells) > width


def _is_units(rows: list[Row], k: int, numeric: list[int], lenient: bool) -> bool:
    """Whether a row reads as units. When ``lenient``, any words that the data lacks will do."""
    cells = [plain(cell) for cell in rows[k][1]]
    for i, cell in enumerate(cells):
        if (
            i not in numeric
            and cell.strip("-")
            and any(cell == plain(r[i]) for _, r in rows[k + 1 :] if i < len(r))
        ):
            return False
    known = [bool(UNIT.fullmatch(cell)) for cell in cells if cell]
    return _is_wordy(cells, numeric) and (lenient or 3 * sum(known) >= 2 * len(known))


def _is_complete(cells: list[str], width: int) -> bool:
    """Whether each column has a name of its own, which a row of group names does not give."""
    return len({cell.strip() for cell in cells} - {""}) >= width


def _skipped(rows: list[Row]) -> list[str]:
    if not rows:
        return []
    return [f"the text up to line {rows[-1][0]} was skipped as a title"]


def _names(path: Path, header: Row | None, head: list[Row]) -> tuple[str, ...]:
    if header is None:
        return tuple(
            f"column_{i + 1}" for i in range(max(filled(cells) for _, cells in head[:HEAD]))
        )
    line, cells = header
    names = tuple(" ".join(name.split()) for name in cells[: filled(cells)])
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{path}, line {line}: {count} columns are named {name!r}")
    return names


def _decimal(grid: Grid, head: list[Row]) -> tuple[str | None, bool]:
    """The decimal mark, and whether the other mark is known to set off thousands."""
    clear, doubtful = Counter[str](), dict[str, set[int]]()
    for _, cells in head:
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
    semicolons = isinstance(grid, Delimited) and grid.separator == ";"
    usual = "," if semicolons else "."
    if set(doubtful) <= {usual}:
        return usual if doubtful else ".", False
    # A whole number beside 1.234 in one column suggests thousands; otherwise all have three places.
    whole = any(
        i < len(cells) and cells[i].strip().isdigit()
        for _, cells in head
        for i in doubtful.get(".", ())
    )
    return "." if set(doubtful) == {"."} and not whole else None, False
