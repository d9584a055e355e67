"""Finds how a table is written from its first rows, and refuses to guess where that is unclear."""

from __future__ import annotations

import errno
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from swarmprop._types import Flags, Indices
from swarmprop.tables.cells import (
    MISSING,
    MISSING_NUMBER,
    fold,
    is_number,
    plain,
)
from swarmprop.tables.delimited import Delimited
from swarmprop.tables.grids import Block, Grid, Row, filled, matches, too_large, too_wide
from swarmprop.tables.headers import ADVICE, Head
from swarmprop.tables.marks import (
    HEAD,
    find_decimal,
    open_grid,
    read_head,
    row_with,
)
from swarmprop.tables.options import MAX_CELLS, MAX_COLUMNS, Notation

SHEET_ERROR = r"^\s*#(N/A|[A-Z/0]+[!?])\s*$"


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
    notation: Notation
    notes: list[str]
    rows_about: int

    @property
    def path(self) -> Path:
        return self.grid.path

    @property
    def na(self) -> Sequence[str] | None:
        return self.notation.na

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

    def blocks(self) -> Iterator[tuple[Block, Flags]]:
        """The rows from the first of data on, and which of them are comments."""
        starts_with_number = sum(map(is_number, first := self.sample(0, 20))) * 2 > len(first)
        for block in self.grid.blocks(self.head[0][0]):
            marked = matches(cells := block.column(0), r"^\s*#")
            if marked.any():
                marked &= ~matches(cells, SHEET_ERROR)
            yield block, marked & (starts_with_number | (block.counts < self.least))

    def batches(self) -> Iterator[list[Any]]:
        """The data as Arrow arrays, one for each column. It notes any comments."""
        width, comments = len(self.names), list[int]()
        for block, skipped in self.blocks():
            data = block.select(~skipped)
            comments += block.lines[skipped].tolist()
            wrong = data.misquoted | (data.counts < self.least) | ~data.is_empty_from(width)
            for k in np.flatnonzero(wrong)[:1].tolist():
                line, cells = next(data.select([k]).rows())
                got = max(len(cells[:width]), filled(cells))
                fault = f"expected {width} values, got {got}"
                fault = "a quote is out of place" if data.misquoted[k] else fault
                raise ValueError(f"{self.path}, line {line}: {fault}{self._if_no_data(line)}")
            if len(data.lines):
                yield [data.column(k) for k in range(width)]
        if comments:
            count = f"{len(comments):,} comment line{'s' * (len(comments) > 1)}"
            self.notes.append(f"skipped {count} in the table, the first on line {comments[0]}")

    def rows(self) -> Iterator[Row]:
        return (row for block, skipped in self.blocks() for row in block.select(~skipped).rows())

    def _lines(self) -> Indices:
        """It reads the file again, so it is for messages."""
        return np.concatenate([block.lines[~skipped] for block, skipped in self.blocks()])

    def _if_no_data(self, line: int) -> str:
        """The option that would leave this line out, unless that has been given."""
        if line == self.head[0][0]:
            return f"; if that line is not data, {ADVICE}" * (self.notation.header_line is None)
        lines = self._lines()
        gaps = lines[:-1][(np.diff(lines) > 1) & (lines[1:] <= line) & (lines[1:] > line - 5)]
        if self.notation.last_line or not (len(gaps) or line > lines[-min(len(lines), 3)] > 0):
            return ""
        last = gaps[-1] if len(gaps) else line - 1
        where = f"at the empty line {last + 1}" if len(gaps) else "above it"
        return f"; if the table ends {where}, give --last-line {last}"

    def locate(self, row: int) -> Row:
        """A row of data, counted from 0."""
        return next(self.grid.rows(int(self._lines()[row])))

    def lines(self, rows: Iterable[int]) -> list[int]:
        """The line of each of these rows."""
        return list(self._lines()[wanted].tolist()) if (wanted := list(rows)) else []

    def refuse(self, row: int, column: int, fault: str) -> NoReturn:
        line, cells = self.locate(row)
        hint = self._if_no_data(line)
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
    grid = open_grid(path, notation, expected)
    if not (rows := read_head(grid, notation.header_line or 1)):
        raise ValueError(f"{path} is empty" + " from that line on" * bool(notation.header_line))
    if max(filled(cells) for _, cells in rows) > MAX_COLUMNS:
        raise too_wide(path)
    found = Head(path, rows, is_whole=not any(islice(grid.rows(rows[-1][0]), 1, 2)))
    if notation.header_line == 0:
        header, first, stop, notes = found.unnamed()
    elif notation.header_line:
        header, first, stop, notes = found.at(0, lenient=True)
    elif (k := row_with(expected, rows)) is not None:
        header, first, stop, notes = found.at(k)
    else:
        header, first, stop, notes = found.find()
    if first == len(rows):
        raise ValueError(f"{path} has no rows below its header")
    grid = replace(grid, last=rows[stop - 1][0]) if stop < len(rows) else grid
    head = read_head(grid, rows[first][0])
    names = _names(grid, header, head)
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
        grid, names, header is not None, head, decimal, grouping, notation, notes, rows_about
    )


def _names(grid: Grid, header: Row | None, head: list[Row]) -> tuple[str, ...]:
    data = [cells for _, cells in head[:HEAD] if not cells[0].startswith("#")] or [head[0][1]]
    width, path = max(map(filled, data)), grid.path
    if header is None:
        return tuple(f"column_{i + 1}" for i in range(width))
    line, cells = header
    if isinstance(grid, Delimited) and grid.separator == " ":  # where no cell can be empty
        has_label = len(cells) == width + 1 and cells[0].endswith((":", "#"))
        cells = cells[1:] if has_label else [cells[0].lstrip("#"), *cells[1:]]
        if len(cells) > width:
            raise ValueError(
                f"{path}, line {line}: {len(cells)} names for {width} columns; "
                "put quotes around a name with spaces"
            )
    names = tuple(" ".join(name.split()) for name in cells[: filled(cells)])
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{path}, line {line}: {count} columns are named {name!r}")
    return names
