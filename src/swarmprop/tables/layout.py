"""Finds how a table is written from its first rows, and refuses to guess where that is unclear."""

from __future__ import annotations

import csv
import errno
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NoReturn

from swarmprop.tables.cells import (
    GROUPED,
    MISSING,
    MISSING_NUMBER,
    THOUSANDS,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.grids import WORKBOOKS, Delimited, Grid, Row, filled, open_sheet, too_large
from swarmprop.tables.headers import ADVICE, Head, Heading
from swarmprop.tables.options import MAX_CELLS, MAX_COLUMNS, Notation

SEPARATORS = "\t;|, "
HEAD, SURVEYED = 100, 1000  # rows that the layout, and then the columns, are judged from
HEAD_CELLS = 20_000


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
    rows_about: int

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

    def sample(self, column: int, most: int | None = None) -> list[str]:
        """The first values of a column, less the missing ones."""
        cells = (plain(cells[column]) for _, cells in self.head if column < len(cells))
        missing = set(self.missing_words(False))
        return list(islice((cell for cell in cells if cell.lower() not in missing), most))

    @cached_property
    def least(self) -> int:
        """How many cells a row must have: it may stop short of columns of remarks."""
        numeric = (
            i for i in reversed(range(len(self.names))) if any(map(is_number, self.sample(i, 20)))
        )
        return next(numeric, len(self.names) - 1) + 1

    def locate(self, row: int) -> Row:
        """A row of data, counted from 0. It reads the file again, so it is for messages."""
        return next(islice(self.grid.rows(self.head[0][0]), row, None))

    def refuse(self, row: int, column: int, fault: str) -> NoReturn:
        line, cells = self.locate(row)
        hint = f"; if that line is not data, {ADVICE}" * (row == 0)
        value = (
            f"the value {cells[column][:40]!r}"
            if "".join(cells[column : column + 1]).strip()
            else "the value"
        )
        raise ValueError(
            f"{self.path}, line {line}, column {self.names[column]!r}: {value} {fault}{hint}"
        )


def open_table(
    path: Path, notation: Notation, expected: Sequence[str] = (), usual_decimal: str | None = None
) -> Table:
    """A line that has all the ``expected`` names is the header.

    A doubtful number such as 1,234 is read only if that agrees with ``usual_decimal``.
    """
    if not path.is_file():
        path.stat()
        raise OSError(errno.EINVAL, "not a file; a folder or a pipe cannot be read", str(path))
    try:
        grid = _grid(path, notation, expected)
        rows = _head(grid, notation.header_line or 1, HEAD)
        if not rows:
            raise ValueError(f"{path} is empty" + " from that line on" * bool(notation.header_line))
        if notation.header_line == 0:
            header, first, notes = Heading(None, 0, [])
        elif notation.header_line:
            header, first, notes = Head(path, rows).at(0, lenient=True)
        elif (k := _row_with(expected, rows)) is not None:
            header, first, notes = Head(path, rows).at(k)
        else:
            header, first, notes = Head(path, rows).find()
        if first == len(rows):
            raise ValueError(f"{path} has no rows below its header")
        head = _head(grid, rows[first][0], SURVEYED)
    except csv.Error as error:
        raise ValueError(str(error)) from None
    names = _names(path, header, head)
    rows_about = len(head)
    if isinstance(grid, Delimited):
        characters = sum(len(cells) + len("".join(cells)) for _, cells in head)
        rows_about = path.stat().st_size * len(head) // characters
        if rows_about * len(names) > 1.5 * MAX_CELLS:
            raise too_large(path)
    decimal: str | None
    decimal, grouping = notation.decimal or ".", bool(notation.decimal)
    if isinstance(grid, Delimited) and not notation.decimal:
        decimal, grouping = _decimal(grid.separator, head, usual_decimal)
    return Table(
        grid, names, header is not None, head, decimal, grouping, notation.na, notes, rows_about
    )


def _head(grid: Grid, first: int, most: int) -> list[Row]:
    rows, cells = list[Row](), 0
    for row in islice(grid.rows(first), most):
        if filled(row[1]) > MAX_COLUMNS:
            raise ValueError(f"{grid.path} has over {MAX_COLUMNS:,} columns, which is the limit")
        rows.append(row)
        if (cells := cells + len(row[1])) > HEAD_CELLS and len(rows) >= 20:
            break
    return rows


def _row_with(names: Sequence[str], rows: list[Row]) -> int | None:
    wanted = set(map(fold, names))
    found = (k for k, (_, cells) in enumerate(rows) if wanted <= set(map(fold, cells)))
    return next(found, None) if wanted else None


def _grid(path: Path, notation: Notation, expected: Sequence[str]) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        return open_sheet(path, notation.sheet, notation.decimal or ".")
    if notation.separator:
        return Delimited(path, notation.separator)
    fits, errors = dict[str, tuple[bool, ...]](), {}
    with path.open("rb") as file:
        start = file.read(2**16)
    for separator in (s for s in SEPARATORS if s == "\t" or s.encode() in start):
        try:
            rows = _head(Delimited(path, separator), notation.header_line or 1, HEAD)
            k = _row_with(expected, rows)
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


def _decimal(separator: str, head: list[Row], usual: str | None) -> tuple[str | None, bool]:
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
