"""A sheet of a workbook, as a grid."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from swarmprop.tables.grids import Block, Grid

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
CELLS_AT_ONCE = 20_000
MAX_SHEET_CELLS, MAX_UNPACKED = 100_000_000, 2**32


@dataclass(frozen=True)
class Sheet(Grid):
    """A line is a row of the sheet. A formula gives the value that was saved with it."""

    sheet: Any
    merges: list[Any]
    decimal: str  # that of the numbers typed as text, which real numbers are written to match

    def read(self, first: int) -> Iterator[Block]:
        rows = islice(enumerate(self._rows(), 1), first - 1, None)
        while some := list(islice(rows, max(1, CELLS_AT_ONCE // self.sheet.width))):
            lines, cells = zip(*some, strict=True)
            counts, flat = np.array(list(map(len, cells))), [*chain.from_iterable(cells), ""]
            starts, misquoted = np.cumsum(counts) - counts, np.zeros(len(lines), dtype=bool)
            yield Block(np.array(lines), starts, counts, misquoted, pa.array(flat, pa.string()))

    def _rows(self) -> Iterator[list[str]]:
        """A value that is merged down several rows stands in each."""
        below: dict[int, list[int]] = {}  # for a row, the columns that it takes from above
        for (top, left), (bottom, right) in self.merges:
            for row in range(top + 1, min(bottom, self.sheet.end[0]) + 1) if left == right else ():
                below.setdefault(row, []).append(left - self.sheet.start[1])
        above: list[str] = []
        for row, values in enumerate(self.sheet.iter_rows(preserve_errors=True)):
            is_void = row not in below and values.count("") == len(values)
            cells = [] if is_void else [self._as_text(value) for value in values]
            for column in (k for k in below.get(row, ()) if 0 <= k < len(cells)):
                cells[column] = above[column] if above else ""
            yield (above := cells)

    def _as_text(self, value: object) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", self.decimal)
        return str(getattr(value, "value", value))  # which an error has


def open_sheet(path: Path, last: int | None, name: str | None, decimal: str) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    has_merges = path.suffix.lower() != ".ods"  # that Calamine can read
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [name] if name in book.sheet_names else book.sheet_names
            hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
            sheets = {
                n: book.get_sheet_by_name(n, load_merged_cells=has_merges)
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
    sheet = sheets[chosen[0]]
    return Sheet(path, last, sheet, sheet.merged_cell_ranges if has_merges else [], decimal)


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
