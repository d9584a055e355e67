"""A file's cells as text, in blocks of rows that Arrow holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swarmprop._types import Flags, Indices
from swarmprop.tables.options import MAX_CELLS, MAX_COLUMNS

Row = tuple[int, list[str]]  # the line where it starts, and its cells


class Block(NamedTuple):
    """Each row's ``counts`` cells lie in ``cells`` from its ``starts`` on. The last cell is empty.

    ``misquoted`` marks the rows with a quote out of place, which matters only inside a table.
    """

    lines: Indices
    starts: Indices
    counts: Indices
    misquoted: Flags
    cells: Any

    def select(self, rows: Any) -> Block:
        return Block(*(part[rows] for part in self[:4]), self.cells)  # type: ignore[call-arg]

    def column(self, k: int) -> Any:
        """Empty where a row is too short."""
        return take(self.cells, np.where(k < self.counts, self.starts + k, len(self.cells) - 1))

    def is_empty_from(self, first: int) -> Flags:
        """Whether a row has nothing in this column and the later ones."""
        empty = np.ones(len(self.lines), dtype=bool)
        for k in range(first, self.counts.max(initial=0)):
            if not len(rows := np.flatnonzero(empty & (self.counts > k))):
                break
            trimmed = pc.utf8_trim_whitespace(take(self.cells, self.starts[rows] + k))
            empty[rows] = as_numpy(pc.binary_length(trimmed)) == 0
        return empty

    def rows(self) -> Iterator[Row]:
        for line, start, count in zip(*(part.tolist() for part in self[:3]), strict=True):
            yield line, self.cells[start : start + count].to_pylist()


@dataclass(frozen=True)
class Grid:
    """Rows with nothing in them do not exist, and nor do those after the line ``last``."""

    path: Path
    last: int | None

    def read(self, first: int) -> Iterator[Block]:
        """From the line ``first`` on, with empty rows. The first blocks are small."""
        raise NotImplementedError

    def blocks(self, first: int) -> Iterator[Block]:
        for block in self.read(first):
            if block.counts.max(initial=0) > 2 * MAX_COLUMNS:
                raise too_wide(self.path)
            within = block.lines <= (self.last or np.inf)
            yield block.select(within & ~block.is_empty_from(0))
            if not within.all():
                return

    def rows(self, first: int = 1) -> Iterator[Row]:
        return (row for block in self.blocks(first) for row in block.rows())


def as_numpy(array: Any) -> NDArray[Any]:
    """A view of an Arrow array. Arrow's own conversion would spend 0.3 s importing pandas."""
    return np.from_dlpack(array)


def take(cells: Any, places: Indices) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(places, np.int64))
    return cells.take(pa.Array.from_buffers(pa.int64(), len(places), [None, buffer]))


def matches(cells: Any, pattern: str) -> Flags:
    return as_numpy(pc.match_substring_regex(cells, pattern).cast(pa.int8())).astype(bool)


def filled(cells: list[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def too_wide(path: Path) -> ValueError:
    return ValueError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit")


def too_large(path: Path) -> ValueError:
    return ValueError(
        f"{path} has over {MAX_CELLS:,} cells, which is the limit; use a sample of it"
    )
