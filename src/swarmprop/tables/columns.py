"""Turns columns of cells into numbers or labels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmprop._core.threads import usable_cpus
from swarmprop._types import Floats, Indices
from swarmprop.tables.cells import GROUPED, NUMBER, QUANTITY, THOUSANDS, as_label, is_number, plain
from swarmprop.tables.grids import as_numpy, too_large
from swarmprop.tables.layout import Table
from swarmprop.tables.options import MAX_CELLS
from swarmprop.tables.totals import Summaries
from swarmprop.tables.values import Column, Labels

NO_MARK = "\n"  # stands in for the decimal mark while that is unknown, and is in no number


class Fault(NamedTuple):
    row: int  # of the batch
    text: str


def read_columns(
    table: Table, wanted: Mapping[int, Iterable[str] | None], unsummed: Sequence[int] = ()
) -> list[Column]:
    """``wanted`` gives None for a column of numbers, and for one of labels any that are known.

    A label such as "Total" in one of the ``unsummed`` columns is an error.
    """
    levels = {
        c: {v: k for k, v in enumerate(known)} for c, known in wanted.items() if known is not None
    }
    room = table.rows_about + table.rows_about // 8  # what is never written takes no memory
    done, values = 0, {c: np.empty(room, np.intp if c in levels else float) for c in wanted}
    summaries = {column: Summaries() for column in unsummed}

    def convert(column: int, cells: Any) -> tuple[int, int, str] | None:
        part = _codes(table, cells, levels[column]) if column in levels else _numbers(table, cells)
        if isinstance(part, Fault):
            return done + part.row, column, part.text
        if done + len(part) > len(values[column]):
            values[column].resize(2 * (done + len(part)), refcheck=False)
        values[column][done : done + len(part)] = part
        return None

    with ThreadPoolExecutor(min(usable_cpus(), 8)) as pool:
        for batch in table.batches():
            for column, summary in summaries.items():
                summary.add(batch[column])
            faults = list(filter(None, pool.map(convert, wanted, [batch[c] for c in wanted])))
            if faults:
                table.refuse(*min(faults))
            done += len(batch[0])
            if done * len(table.names) > MAX_CELLS:
                raise too_large(table.path)
    for column, summary in summaries.items():
        if (row := summary.first()) is not None:
            table.refuse(row, column, "marks a summary; delete the row, or pass --categorical")
    pa.default_memory_pool().release_unused()
    return [
        Labels(v[:done], list(levels[c])) if c in levels else v[:done] for c, v in values.items()
    ]


def _codes(table: Table, cells: Any, levels: dict[str, int]) -> Indices:
    encoded, missing = cells.dictionary_encode(), table.missing_words(False)
    texts = (as_label(cell) for cell in encoded.dictionary.to_pylist())
    codes = [
        -1 if t.lower() in missing and t not in levels else levels.setdefault(t, len(levels))
        for t in texts
    ]
    return np.array(codes, dtype=np.intp).take(as_numpy(encoded.indices))


def _numbers(table: Table, cells: Any) -> Floats | Fault:
    if table.decimal and not (table.decimal == "," and _has(cells, b".")):
        with suppress(pa.ArrowInvalid):
            pointed = pc.replace_substring(cells, ",", ".") if table.decimal == "," else cells
            values = as_numpy(pointed.cast(pa.float64()))
            if np.isfinite(values).all():
                return _without_codes(table, values)
    return _untidy_numbers(table, cells)


def _has(cells: Any, mark: bytes) -> bool:
    return mark in cells.buffers()[2].to_pybytes()


def _untidy_numbers(table: Table, cells: Any) -> Floats | Fault:
    def where(pattern: str) -> Any:
        return pc.match_substring_regex(cells, f"^({pattern})$")

    cells = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), "[\u00a0\u202f]", " ")
    cells = pc.replace_substring(pc.replace_substring(cells, "\u2212", "-"), "\u2019", "'")
    missing = pc.is_in(pc.utf8_lower(cells), pa.array(table.missing_words(True)))
    mark = table.decimal or "."
    valid = where(NUMBER.pattern.replace("[.,]", re.escape(mark) if table.decimal else NO_MARK))
    grouped = where(THOUSANDS[mark])
    if not table.grouping:  # spaces and apostrophes can mean nothing else
        grouped = pc.and_(grouped, pc.match_substring_regex(cells, "[' ]"))
    valid = pc.or_(valid, grouped)
    if len(invalid := pc.indices_nonzero(pc.invert(pc.or_(valid, missing)))):
        row = invalid[0].as_py()
        return Fault(row, _diagnose(cells[row].as_py()))
    digits = pc.replace_substring_regex(cells, "[,' ]" if mark == "." else "[.' ]", "")
    values = pc.if_else(missing, "nan", pc.replace_substring(digits, ",", ".")).cast(pa.float64())
    numbers: Floats = as_numpy(values)
    if (infinite := np.isinf(numbers)).any():
        return Fault(int(infinite.argmax()), "is too large")
    return _without_codes(table, numbers)


def _without_codes(table: Table, values: Floats) -> Floats:
    """A number that stands for a missing value does so in any spelling."""
    for code in _numeric_codes(table.na or ()):
        values = np.where(values == code, np.nan, values)
    return values


def _numeric_codes(words: Sequence[str]) -> list[float]:
    return [float(plain(word).replace(",", ".")) for word in words if NUMBER.fullmatch(plain(word))]


def _diagnose(cell: str) -> str:
    if GROUPED.fullmatch(cell) or (is_number(cell) and not NUMBER.fullmatch(cell)):
        return (
            "may have a thousands separator; give the decimal mark with --decimal . or --decimal ,"
        )
    if is_number(cell):
        return "has another decimal mark than the rest; correct it, or give --decimal"
    if QUANTITY.fullmatch(cell):
        return (
            "is not a plain number; remove any unit or sign, or pass --categorical if it is a label"
        )
    return "is not a number; correct it, or pass --na if it marks a missing value"
