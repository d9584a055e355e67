"""A model as a workbook, in which live formulas predict from the inputs that someone types.

Users' text is written as strings alone. Formulas refer to it, and never contain it.
"""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from swarmprop._types import Floats
from swarmprop.estimators.export.cells import HUGE, Cell, Translation, lay_out, number
from swarmprop.estimators.export.tracing import trace
from swarmprop.estimators.storage import Saved

ROWS = 20  # that are ready to be typed in
MOST_COLUMNS, LONGEST_FORMULA, LONGEST_TEXT = 16_384, 8192, 32_767
ABOUT = (
    "Type a case's inputs in a row of the first sheet, and its prediction appears beside them.",
    "For more cases, copy a whole row, since the working is in hidden columns to the right.",
    "A prediction far from the rows that the model learned from is a guess. The note says when an "
    "input is outside their range, but it cannot see an unusual combination of inputs.",
    "The model was fitted by swarmprop. Its numbers are on the last sheet, and may include rows of "
    "the table that it learned from.",
)


class _Numbers:
    """The sheet of the model's own columns."""

    def __init__(self, sheet: Any) -> None:
        self.sheet, self.ranges = sheet, dict[object, str]()

    def stored(self, values: Floats | Sequence[str]) -> str:
        key = values.tobytes() if isinstance(values, np.ndarray) else tuple(values)
        if key not in self.ranges:
            letters = xl_col_to_name(column := len(self.ranges))
            for row, value in enumerate(values):
                _write(self.sheet, row, column, value)
            self.ranges[key] = f"Model!${letters}$1:${letters}${len(values)}"
        return self.ranges[key]


def _write(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    if not isinstance(value, str):
        sheet.write_number(row, column, value, style)
    elif len(value) > LONGEST_TEXT:
        raise ValueError(
            f"a cell holds {LONGEST_TEXT:,} characters, and {value[:30]!r}... has more"
        )
    else:
        # XlsxWriter takes a string between these tags for rich text, and writes it as XML.
        is_tagged = value.startswith("<r>") and value.endswith("</r>")
        sheet.write_string(row, column, value + " " * is_tagged, style)


def write(saved: Saved) -> bytes:
    content = io.BytesIO()
    book = Workbook(content, {"in_memory": True})
    sheet, about, model = map(book.add_worksheet, ("Predict", "About", "Model"))
    headers, formulas, working = _formulas(saved, numbers := _Numbers(model))
    columns, shown = saved.encoding.columns, len(saved.encoding.columns) + len(headers)
    if (needed := max(shown + len(working), len(numbers.ranges))) > MOST_COLUMNS:
        raise ValueError(
            f"the model needs {needed:,} columns, and a sheet has {MOST_COLUMNS:,}; "
            "fit it with fewer inputs or units, or export it to .c, .py or .onnx"
        )
    if max(map(len, formulas + working)) * 1.1 > LONGEST_FORMULA:
        raise ValueError(
            f"with so many inputs, a formula would be longer than a cell's {LONGEST_FORMULA:,} "
            "characters; fit it without the stack, or export it to .c, .py or .onnx"
        )
    bold = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
    for column, name in enumerate((*columns, *headers)):
        _write(sheet, 0, column, name, bold)
        sheet.set_column(column, column, min(max(len(name) + 2, 12), 30))
    sheet.set_column(shown - 1, shown - 1, 45)
    sheet.freeze_panes(1, 0)
    if working:
        sheet.set_column(shown, shown + len(working) - 1, None, None, {"hidden": True})
    cached = _fill_inputs(book, sheet, saved, numbers)
    for row in range(1, ROWS + 1):
        for k, formula in enumerate(formulas + working):
            # With no value stored, any program computes the cell when it opens the file.
            value = cached[k] if row == 1 and k < len(cached) else ""
            text = formula.replace("@", str(row + 1))
            sheet.write_formula(row, len(columns) + k, f"={text}", None, value)
    about.set_column(0, 0, 110, book.add_format({"text_wrap": True}))
    for row, line in enumerate((*ABOUT, *saved.equations())):
        _write(about, row, 0, line[:LONGEST_TEXT])
    book.close()
    return content.getvalue()


def _formulas(saved: Saved, numbers: _Numbers) -> tuple[list[str], list[str], list[str]]:
    """The headers after the inputs, their formulas, and those of the working."""
    encoding, count = saved.encoding, len(saved.encoding.columns)
    typed = [f"${xl_col_to_name(k)}@" for k in range(count)]
    inputs = [
        _code(cell, list(levels), numbers) if levels else Cell(f"IF(ISNUMBER({cell}),{cell},NA())")
        for cell, levels in zip(typed, map(encoding.categories.get, encoding.columns), strict=True)
    ]
    translation = Translation(numbers.stored)
    outputs = translation.outputs(trace(saved), inputs)
    checks = _checks(saved, typed, inputs, translation.averaged)
    everything, has_text = f"{typed[0]}:{typed[-1]}", next(iter(checks.values()))

    def if_typed(pattern: str, *arguments: Cell) -> Cell:
        return Cell(f'IF(COUNTA({everything})=0,"",{pattern})', arguments)

    finite = f"IF({{1}}+(ABS({{0}})>{HUGE})>0,NA(),{{0}})"
    wanted = [if_typed(finite, output, has_text) for output in outputs]
    headers = [f"predicted {name}" for name in saved.targets]
    if saved.classes is not None:
        headers = [f"probability of {name}" for name in saved.targets]
    if saved.classes is not None and saved.flat:
        own = f"{xl_col_to_name(count + 1)}@:{xl_col_to_name(count + len(outputs))}@"
        likeliest = f"INDEX({numbers.stored(saved.targets)},MATCH(MAX({own}),{own},0))"
        wanted, headers = (
            [if_typed(likeliest), *wanted],
            [f"predicted {saved.label or 'class'}", *headers],
        )
    note = "".join(f'IF({{{k}}}>0,"{words}",' for k, words in enumerate(checks))
    wanted.append(if_typed(note + '""' + ")" * len(checks), *checks.values()))
    first = count + len(wanted)
    return [*headers, "note"], *lay_out(wanted, lambda k: xl_col_to_name(first + k))


def _code(cell: str, levels: list[str], numbers: _Numbers) -> Cell:
    """A category's place among the levels, in any letter case if that is clear; or else -1."""
    known, places = numbers.stored(levels), numbers.stored(np.arange(len(levels), dtype=float))
    code = Cell("-1")
    for tidied in ("LOWER(TRIM({}))", "TRIM({})", "{}"):
        alike = "EXACT({},{})".format(*(tidied.format(f'{each}&""') for each in (known, cell)))
        code = Cell(f"IF(SUMPRODUCT(--{alike})=1,SUMPRODUCT({alike}*{places}),{{0}})", (code,))
    return code


def _checks(
    saved: Saved, typed: list[str], inputs: list[Cell], averaged: list[Cell]
) -> dict[str, Cell]:
    """What the note may say, each with a count of its causes."""
    encoding = saved.encoding
    numeric = [k for k, name in enumerate(encoding.columns) if name not in encoding.categories]

    def total(cells: list[Cell]) -> Cell:
        result = Cell("0")
        for cell in cells:
            result = Cell("({0}+{1})", (result, cell))
        return result

    def each(pattern: str) -> Cell:
        return total([Cell(pattern.replace("#", typed[k])) for k in numeric])

    checks = {
        "an input is not a number": each('IF(ISNUMBER(#),0,IF(TRIM(#)="",0,1))'),
        "fill in every input, and choose categories from their lists": total(averaged),
        "an input is empty" + ", and was filled in" * bool(saved.model.imputer): each(
            "IF(ISNUMBER(#),0,1)"
        ),
    }
    if saved.records:
        ends = saved.records.ranges[:, [own[0] for own in encoding.places]].T.tolist()
        outside = (
            Cell(f"IFERROR(IF(OR({{0}}<{number(low)},{{0}}>{number(high)}),1,0),0)", (inputs[k],))
            for k in numeric
            for low, high in [ends[k]]
        )
        checks["an input is outside the range of the training data"] = total(list(outside))
    return checks


def _fill_inputs(book: Any, sheet: Any, saved: Saved, numbers: _Numbers) -> list[Any]:
    """Mark the cells to type in, with a typical case in the first row. Returns its predictions."""
    encoding, look = saved.encoding, {"bg_color": "#FFF9E5", "border": 1, "border_color": "#D9D9D9"}
    plain, text = book.add_format(look), book.add_format(look | {"num_format": "@"})
    example = saved.typical_row() if saved.records else None
    values = {} if example is None else encoding.decode(example)
    for column, name in enumerate(encoding.columns):
        levels = list(encoding.categories.get(name, ()))
        for row in range(1, ROWS + 1):
            sheet.write_blank(row, column, None, text if levels else plain)
        if name in values:
            _write(sheet, 1, column, values[name], text if levels else plain)
        if levels:
            rule = {"validate": "list", "source": f"={numbers.stored(levels)}"}
            sheet.data_validation(1, column, ROWS, column, rule)
    if example is None or not np.isfinite(outputs := saved.model.predict(example[None])[0]).all():
        return []
    is_choice = saved.classes is not None and saved.flat
    return [*[""] * is_choice, *outputs.tolist()]
