"""Finds how a table is written from its first rows, and refuses to guess where that is unclear."""

from __future__ import annotations

import csv
import errno
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NoReturn

from swarmprop.tables.cells import (
    MISSING,
    MISSING_NUMBER,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.delimited import Delimited
from swarmprop.tables.grids import Grid, Row, filled, too_large
from swarmprop.tables.headers import ADVICE, Head, Heading
from swarmprop.tables.marks import (
    HEAD,
    SURVEYED,
    find_decimal,
    open_grid,
    read_head,
    row_with,
)
from swarmprop.tables.options import MAX_CELLS, Notation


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

    def lines(self, rows: Iterable[int]) -> list[int]:
        """The line of each of these rows, which are in order. It reads the file again, once."""
        found, passed, data = [], 0, self.grid.rows(self.head[0][0])
        for row in rows:
            found.append(next(islice(data, row - passed, None))[0])
            passed = row + 1
        return found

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
        grid = open_grid(path, notation, expected)
        rows = read_head(grid, notation.header_line or 1, HEAD)
        if not rows:
            raise ValueError(f"{path} is empty" + " from that line on" * bool(notation.header_line))
        if notation.header_line == 0:
            header, first, notes = Heading(None, 0, [])
        elif notation.header_line:
            header, first, notes = Head(path, rows).at(0, lenient=True)
        elif (k := row_with(expected, rows)) is not None:
            header, first, notes = Head(path, rows).at(k)
        else:
            header, first, notes = Head(path, rows).find()
        if first == len(rows):
            raise ValueError(f"{path} has no rows below its header")
        head = read_head(grid, rows[first][0], SURVEYED)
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
        decimal, grouping = find_decimal(grid.separator, head, usual_decimal)
    return Table(
        grid, names, header is not None, head, decimal, grouping, notation.na, notes, rows_about
    )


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
