"""A file's cells as text: row by row with their line numbers, or quickly, as batches of columns."""

from __future__ import annotations

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from swarmprop.tables.options import MAX_CELLS

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
LONGEST_LINE = 2**20
BLOCK = 2**22  # bytes in a batch
CELLS_AT_ONCE = 200_000
MAX_SHEET_CELLS, MAX_UNPACKED = 100_000_000, 2**32

Row = tuple[int, list[str]]  # the line where it starts, and its cells


@dataclass(frozen=True)
class Grid:
    """Rows with nothing in them do not exist."""

    path: Path

    def rows(self, first: int = 1) -> Iterator[Row]:
        """From the line ``first`` on."""
        raise NotImplementedError

    def batches(self, first: int, width: int, least: int, done: int = 0) -> Iterator[Sequence[Any]]:
        """The same rows, less ``done`` of them, as Arrow arrays: one for each column.

        A row may have as few as ``least`` cells, and the rest are then empty.
        """
        rows = islice(self.rows(first), done, None)
        while block := list(islice(rows, CELLS_AT_ONCE // width)):
            for line, cells in block:
                if len(cells) < least or "".join(cells[width:]).strip():
                    got = max(len(cells[:width]), filled(cells))
                    raise ValueError(
                        f"{self.path}, line {line}: expected {width} values, got {got}"
                    )
            columns = zip(
                *((cells + [""] * (width - len(cells)))[:width] for _, cells in block), strict=True
            )
            yield [pa.array(column, pa.string()) for column in columns]


@dataclass(frozen=True)
class Delimited(Grid):
    separator: str

    def rows(self, first: int = 1) -> Iterator[Row]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            lines, line = islice(self._lines(file), first - 1, None), first
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    if any(map(str.strip, cells)):
                        yield line, cells
                    line = first + reader.line_num
            except UnicodeDecodeError:
                raise ValueError(f"{self.path} is not UTF-8 text; save it as CSV UTF-8") from None
            except csv.Error as error:
                raise csv.Error(
                    f"{self.path}, line {line}: a quote is out of place: {error}"
                ) from None

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise ValueError(f"{self.path} has a line of over {LONGEST_LINE:,} characters")
            yield line.lstrip(" #") if self.separator == " " else line

    def batches(self, first: int, width: int, least: int, done: int = 0) -> Iterator[Sequence[Any]]:
        """Arrow reads for as long as the file is regular. Rows take over from there."""
        with suppress(pa.ArrowInvalid):
            for batch in self._regular_batches(first, width):
                done += len(batch[0])
                yield batch
            return
        try:
            yield from super().batches(first, width, least, done)
        except csv.Error as error:
            raise ValueError(str(error)) from None

    def _regular_batches(self, first: int, width: int) -> Iterator[Sequence[Any]]:
        names = list(map(str, range(len(next(self.rows(first))[1]))))
        if self.separator == " " or len(names) < width:
            raise pa.ArrowInvalid
        with self.path.open(encoding="utf-8", newline="") as file:
            start = sum(len(line.encode()) for line in islice(file, first - 1))
        with pa.OSFile(str(self.path)) as file:
            file.seek(start)
            for batch in pa.csv.open_csv(
                file,
                pa.csv.ReadOptions(column_names=names, block_size=BLOCK),
                pa.csv.ParseOptions(delimiter=self.separator),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                columns = _without_blank_rows(batch.columns)
                # Arrow would take a quote after a space as text, and let an open one swallow rows.
                if any(map(_has_quote_or_break, columns)) or not all(
                    _blank(c).all() for c in columns[width:]
                ):
                    raise pa.ArrowInvalid
                if len(columns[0]):
                    yield columns[:width]


def as_numpy(array: Any) -> NDArray[Any]:
    """A view of an Arrow array. Arrow's own conversion would spend 0.3 s importing pandas."""
    return np.from_dlpack(array)


def _blank(column: Any) -> Any:
    return as_numpy(pc.binary_length(pc.utf8_trim_whitespace(column))) == 0


def _without_blank_rows(columns: list[Any]) -> list[Any]:
    blank = True
    for column in columns:
        if not (blank := blank & _blank(column)).any():
            return columns
    return [column.filter(~blank) for column in columns]


def _has_quote_or_break(column: Any) -> bool:
    text = column.buffers()[2].to_pybytes()
    return b'"' in text or b"\n" in text or b"\r" in text


@dataclass(frozen=True)
class Sheet(Grid):
    """A line is a row of the sheet. A formula gives the value that was saved with it."""

    sheet: Any
    decimal: str  # that of the numbers typed as text, which real numbers are written to match

    def rows(self, first: int = 1) -> Iterator[Row]:
        for line, values in islice(enumerate(self.sheet.iter_rows(), 1), first - 1, None):
            cells = [self._as_text(value) for value in values]
            if any(map(str.strip, cells)):
                yield line, cells

    def _as_text(self, value: object) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", self.decimal)
        return str(value)


def open_sheet(path: Path, name: str | None, decimal: str) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [name] if name in book.sheet_names else book.sheet_names
            hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
            sheets = {
                n: book.get_sheet_by_name(n, load_merged_cells=False)
                for n in names
                if n == name or n not in hidden
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from None
    used = [n for n, sheet in sheets.items() if sheet.height]
    tables = [n for n in used if min(sheets[n].height, sheets[n].width) > 1] or used
    chosen = tables if name is None else [n for n in used if n.casefold() == name.casefold()]
    if not used:
        raise ValueError(f"{path} is empty")
    if len(chosen) != 1:
        raise ValueError(
            f"{path} has the sheets {', '.join(map(repr, used))}; pick one with --sheet"
        )
    return Sheet(path, sheets[chosen[0]], decimal)


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, with every cell up to its furthest one."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise ValueError(f"{path} unpacks to over 4 GiB; save the table as CSV")
        for name in filter(re.compile(r"xl/worksheets/.*\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as part:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                columns = sum((c - 64) * 26**k for k, c in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > MAX_SHEET_CELLS:
                    raise ValueError(
                        f"{path} has a sheet that reaches {(corner[1] + corner[2]).decode()}, over "
                        f"{MAX_SHEET_CELLS:,} cells; delete the unused ones, or save it as CSV"
                    )


def filled(cells: list[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return next(i for i in range(len(cells), 0, -1) if cells[i - 1].strip())


def too_large(path: Path) -> ValueError:
    return ValueError(
        f"{path} has over {MAX_CELLS:,} cells, which is the limit; use a sample of it"
    )
