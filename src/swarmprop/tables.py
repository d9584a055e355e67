"""Reads people's delimited text files. Every command that takes a table reads it here."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from swarmprop._types import Floats

SEPARATORS = "\t;|, "
HEAD = 100  # lines that the layout is judged from
CELLS_AT_ONCE = 100_000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be a thousand or about one

Row = tuple[int, list[str]]  # a line number, and the cells


def fold(name: str) -> str:
    """Names that differ only in letter case or spacing are the same name."""
    return "_".join(name.casefold().split())


@dataclass(frozen=True)
class Table:
    """A file's layout. Only the columns that are asked for are read as numbers."""

    path: Path
    separator: str
    names: tuple[str, ...]
    first_line: int
    has_header: bool

    def find(self, names: Sequence[str]) -> list[int]:
        """The position of each named column."""
        folded = [fold(name) for name in self.names]
        if missing := [name for name in names if fold(name) not in folded]:
            raise ValueError(
                f"{self.path} has no column {', '.join(map(repr, missing))}; "
                f"its columns are {', '.join(map(repr, self.names))}"
            )
        for name in names:
            if name not in self.names and folded.count(fold(name)) > 1:
                raise ValueError(f"{self.path} has several columns that {name!r} could mean")
        return [self.names.index(n) if n in self.names else folded.index(fold(n)) for n in names]

    def numbers(self, columns: Sequence[int]) -> Floats:
        """These columns, as (rows, columns)."""
        rows = (row for row in _rows(self.path, self.separator) if row[0] >= self.first_line)
        blocks = []
        marks: dict[str, tuple[Row, int]] = {}  # a cell with each decimal mark, unambiguous if any
        while block := list(islice(rows, max(1, CELLS_AT_ONCE // len(self.names)))):
            self._check_widths(block)
            blocks.append(np.column_stack([self._column(block, c, marks) for c in columns]))
        if "," in marks:
            row, column = marks[","]
            if "." in marks or (
                self.separator != ";" and GROUPED.fullmatch(row[1][column].strip())
            ):
                self._refuse(row, column, "may have a thousands separator; save it without one")
        return np.concatenate(blocks)

    def _check_widths(self, block: list[Row]) -> None:
        width = len(self.names)
        for line, cells in block:
            if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
                raise ValueError(
                    f"{self.path}, line {line}: expected {width} values, got {len(cells)}"
                )

    def _column(self, block: list[Row], column: int, marks: dict[str, tuple[Row, int]]) -> Floats:
        cells = [row[column] for _, row in block]
        text = "".join(cells)
        for mark in ".,":
            if mark in text:
                for row in block:
                    if mark in (cell := row[1][column].strip()):
                        if not GROUPED.fullmatch(cell):
                            marks[mark] = row, column
                            break
                        marks.setdefault(mark, (row, column))
        if "," in text or not text.isascii():
            cells = [_plain(cell).replace(",", ".") for cell in cells]
        try:
            values = np.array(cells, dtype=float)
            if np.isfinite(values).all() and "_" not in text:
                return values
        except ValueError:
            pass
        row = next(r for r, cell in zip(block, cells, strict=True) if not _is_finite(cell))
        self._refuse(row, column, "is not a number" if row[1][column].strip() else "is missing")

    def _refuse(self, row: Row, column: int, fault: str) -> NoReturn:
        place = f"{self.path}, line {row[0]}, column {self.names[column]!r}"
        raise ValueError(f"{place}: the value {row[1][column]!r} {fault}")


def open_table(path: Path) -> Table:
    """Find the separator and the header. Empty rows, and titles above the header, are skipped."""
    heads = {separator: list(islice(_rows(path, separator), HEAD)) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: _fit(heads[separator]))
    rows = heads[separator]
    if not rows:
        raise ValueError(f"{path} is empty")
    width = Counter(_width(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    # The data starts at the first full row with numbers in it; the header is just above.
    numeric = Counter(i for _, cells in rows for i, cell in enumerate(cells) if _is_number(cell))
    usual = [i for i, count in numeric.items() if 2 * count > max(numeric.values())]
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells, usual)), None)
    if first is None:
        raise ValueError(f"{path} has no rows of numbers")
    if first == 0 and len(rows) > 1 and rows[0][1] == [str(i) for i in range(max(2, width))]:
        first = 1  # the names that a data frame gives to unnamed columns
    headers = [row for row in rows[:first] if _width(row[1]) >= width]
    if len(headers) > 1:
        lines = " and ".join(str(line) for line, _ in headers[-2:])
        raise ValueError(f"{path}: lines {lines} both look like headers; keep one of them")
    if not headers:
        if first and _width(rows[first - 1][1]) > 1:
            line, cells = rows[first - 1]
            raise ValueError(f"{path}, line {line}: {_width(cells)} names for {width} columns")
        names = [f"column_{i + 1}" for i in range(width)]
        return Table(path, separator, tuple(names), rows[first][0], False)
    line, cells = headers[0]
    names = [" ".join(name.split()) for name in cells[: _width(cells)]]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{path}, line {line}: {count} columns are named {name!r}")
    return Table(path, separator, tuple(names), line + 1, True)


def _rows(path: Path, separator: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield reader.line_num, cells
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}") from None


def _plain(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-").strip()


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(_plain(cell)) is not None


def _is_finite(cell: str) -> bool:
    return _is_number(cell) and bool(np.isfinite(float(cell)))


def _width(cells: list[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return max(i for i, cell in enumerate(cells) if cell.strip()) + 1


def _fit(rows: list[Row]) -> tuple[bool, float]:
    """How well a separator does: whether it splits most rows, and the share of numeric cells."""
    cells = [cell for _, row in rows for cell in row if cell.strip()]
    split = sum(_width(row) > 1 for _, row in rows)
    return 2 * split > len(rows), round(sum(map(_is_number, cells)) / max(1, len(cells)), 1)


def _is_data(cells: list[str], numeric: list[int]) -> bool:
    """Whether most of the usually numeric columns are numeric here."""
    here = sum(i < len(cells) and _is_number(cells[i]) for i in numeric)
    return 2 * here > len(numeric)
