"""Delimited text, as a grid."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swarmprop.tables.grids import Grid, Row, as_numpy

LONGEST_LINE = 2**20
BLOCK = 2**22  # bytes in a batch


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
