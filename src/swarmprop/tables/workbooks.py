"""A sheet of a workbook, as a grid."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from swarmprop.tables.grids import Grid, Row

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_SHEET_CELLS, MAX_UNPACKED = 100_000_000, 2**32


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
