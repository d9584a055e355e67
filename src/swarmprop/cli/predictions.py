"""A saved model's predictions for a table, and the CSV that holds them."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, TextIO

import numpy as np
import pyarrow as pa

from swarmprop._types import Flags, Floats
from swarmprop.ensembles.model import decide
from swarmprop.estimators.queries import Query
from swarmprop.estimators.storage import Saved
from swarmprop.files import as_cell
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.tables.cells import is_number
from swarmprop.tables.columns import read_columns
from swarmprop.tables.examples import named
from swarmprop.tables.kinds import code_fault, missing_code
from swarmprop.tables.layout import Table
from swarmprop.tables.values import Column, Labels, gaps, rows_of

ROWS_AT_ONCE = 2**15
FLAGS = ({"true"}, {"false"}, {"true", "false"})


def predict_table(
    saved: Saved, table: Table, level: float | None, probabilities: bool, extrapolates: bool
) -> tuple[Floats, list[tuple[str, np.ndarray]], list[str]]:
    """The outputs, which are NaN for a row that has none; any further columns; and notes."""
    notes = _Notes(table)
    query, incomplete = _read_rows(saved, table, notes)
    outputs = query.predict()
    broken = ~np.isfinite(outputs).all(axis=1)
    notes.add(
        broken & ~incomplete, "are at a pole of the model or overflow it, and get no prediction"
    )
    outputs[broken | incomplete] = np.nan
    more: list[tuple[str, np.ndarray]] = []
    if probabilities:
        more += zip((f"probability_{name}" for name in saved.targets), outputs.T, strict=True)
    if level is not None:
        ends = query.margins(outputs, level) + outputs[..., None]
        for k, name in enumerate(saved.targets):
            more += [(f"lower_{name}", ends[:, k, 0]), (f"upper_{name}", ends[:, k, 1])]
    if saved.model.domain or extrapolates:
        outside, hint = query.extrapolates(), "; --extrapolates marks them" * (not extrapolates)
        notes.add(outside, f"are outside the training data, so the model extrapolates{hint}")
        more += [("extrapolates", outside.astype(np.int8))] * extrapolates
    return outputs, more, table.notes + notes.lines


class _Notes:
    def __init__(self, table: Table) -> None:
        self.table, self.lines = table, list[str]()

    def add(self, rows: Flags, what: str) -> None:
        if count := int(rows.sum()):
            line, _ = self.table.locate(int(rows.argmax()))
            self.lines.append(f"{count:,} of {len(rows):,} rows, the first on line {line}, {what}")


def _read_rows(saved: Saved, table: Table, notes: _Notes) -> tuple[Query, Flags]:
    """The model's inputs, and the rows with a gap that it cannot fill."""
    encoding, names, fills = saved.encoding, saved.encoding.columns, bool(saved.model.imputer)
    if not table.has_header and len(table.names) == len(names):
        positions = list(range(len(names)))
        notes.lines.append(f"there is no header, so the columns are taken as {', '.join(names)}")
    else:
        positions = table.find(names)
    if any(after - line > 1 for (line, _), (after, _) in pairwise(table.head)):
        notes.lines.append(
            "empty rows get no row of output; --keep copies a column to match rows by"
        )
    columns = _read(
        table, {i: encoding.categories.get(n) for i, n in zip(positions, names, strict=True)}
    )
    incomplete = np.zeros(rows_of(columns[0]), dtype=bool)
    lacking = "the formula" if isinstance(saved.model, FittedFormula) else "this older model"
    fate = "are predicted without it" if fills else f"{lacking} gives them no prediction"
    for k, name in enumerate(names):
        missing = gaps(column := columns[k])
        incomplete |= missing & (not fills)
        notes.add(missing, f"have no {name!r}, and {fate}")
        if isinstance(column, Labels):
            columns[k] = matched = encoding.match(name, column.filled() if fills else column)
            if new := next(filter(None, matched.levels[len(encoding.categories[name]) :]), None):
                what = f"have an unseen {name!r} like {new!r}, and get the mean over the rest"
                notes.add(encoding.unseen(name, matched) & ~missing, what)
        elif table.na is None and (row := missing_code(column)) is not None:
            table.refuse(row, positions[k], code_fault(column[row]))
    return Query.of_columns(saved.model, encoding, columns), incomplete


def _read(table: Table, wanted: dict[int, Any]) -> list[Column]:
    """A column of TRUE and FALSE may stand for a numeric input, as it does in a data frame."""
    flags = [
        i
        for i, known in wanted.items()
        if known is None and {c.lower() for c in table.sample(i, 30)} in FLAGS
    ]
    columns = read_columns(table, wanted | dict.fromkeys(flags, ()))
    for k, (i, column) in enumerate(zip(wanted, columns, strict=True)):
        if i in flags and isinstance(column, Labels):
            values = [{"false": 0, "true": 1}.get(level.lower(), np.nan) for level in column.levels]
            columns[k] = np.array([*values, np.nan])[column.codes]
    return columns


def write_predictions(
    saved: Saved,
    outputs: Floats,
    more: list[tuple[str, np.ndarray]],
    table: Table,
    keep: Sequence[str],
    file: TextIO,
) -> None:
    """A row for each row of the table. The prefixes also keep names from becoming formulas."""
    kept = named(table, keep)
    header = [as_cell(table.names[i]) for i in kept]
    names = [saved.label or "class"] if saved.classes is not None and saved.flat else saved.targets
    header += [f"predicted_{name}" for name in names]
    header += [name for name, _ in more]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    rows = table.rows() if kept else iter(())
    for first in range(0, len(outputs), ROWS_AT_ONCE):
        some = outputs[first : first + ROWS_AT_ONCE]
        further = [column[first : first + ROWS_AT_ONCE] for _, column in more]
        if saved.classes is None and not kept and np.isfinite(some).all():
            file.write(_lines(np.column_stack([some, *further])))
            continue
        block = some.astype(object) if saved.classes is None else _classes(saved, some)
        block = np.column_stack([block, *(column.astype(object) for column in further)])
        block[np.isnan(some[:, 0])] = ""
        cells: Iterable[list[object]] = block.tolist()
        if kept:
            cells = (
                [*(_copied("".join(row[i : i + 1])) for i in kept), *own]
                for own, (_, row) in zip(cells, rows, strict=False)
            )
        writer.writerows(cells)


def _lines(block: Floats) -> str:
    """Arrow writes numbers exactly, five times as fast as Python does."""
    columns = (
        pa.Array.from_buffers(pa.float64(), len(block), [None, pa.py_buffer(column.tobytes())])
        for column in block.T
    )
    cells = [column.cast(pa.string()).to_pylist() for column in columns]
    return (
        "\n".join(cells[0] if len(cells) == 1 else map(",".join, zip(*cells, strict=True))) + "\n"
    )


def _copied(cell: str) -> object:
    return cell if is_number(cell) else as_cell(cell)


def _classes(saved: Saved, outputs: Floats) -> np.ndarray:
    assert saved.classes is not None
    labels = np.array([as_cell(label) for label in saved.classes.tolist()], dtype=object)
    return decide(outputs, labels, saved.flat).reshape(len(outputs), -1)
