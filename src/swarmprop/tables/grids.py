"""A file's cells as text: row by row with their line numbers, or quickly, as batches of columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from swarmprop.tables.options import MAX_CELLS

CELLS_AT_ONCE = 200_000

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


def as_numpy(array: Any) -> NDArray[Any]:
    """A view of an Arrow array. Arrow's own conversion would spend 0.3 s importing pandas."""
    return np.from_dlpack(array)


def filled(cells: list[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return next(i for i in range(len(cells), 0, -1) if cells[i - 1].strip())


def too_large(path: Path) -> ValueError:
    return ValueError(
        f"{path} has over {MAX_CELLS:,} cells, which is the limit; use a sample of it"
    )
