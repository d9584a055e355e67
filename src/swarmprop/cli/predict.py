"""``swarmprop predict``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swarmprop.checks import check_number
from swarmprop.cli import reading
from swarmprop.cli.outputs import open_output


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model that fit saved.")],
    file: Annotated[Path, Argument(help="A table with the model's input columns.")],
    out: Annotated[Path | None, Option(help="Write to this CSV file, not the screen.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Copy these, such as an ID, to the output."),
    ] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's.")] = False,
    interval: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Add the ends of a prediction interval, such as 0.9."),
    ] = None,
    extrapolates: Annotated[
        bool, Option("--extrapolates", help="Add 1 for each row unlike the training data, or 0.")
    ] = False,
    na: reading.Na = None,
    sheet: reading.Sheet = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    header_line: reading.HeaderLine = None,
    last_line: reading.LastLine = None,
    encoding: reading.Encoding = None,
) -> None:
    """Predict a value for each row of a table."""
    from swarmprop.cli.predictions import predict_table, write_predictions
    from swarmprop.estimators.storage import read_model
    from swarmprop.tables.layout import open_table
    from swarmprop.tables.options import Notation

    saved = read_model(model_file)
    if probabilities and saved.classes is None:
        raise ValueError(f"--probabilities is for classifiers, and {model_file} predicts numbers")
    if interval is not None:
        check_number("predict", "--interval", interval, "(0, 1)")
    if interval and saved.classes is not None:
        raise ValueError(
            f"--interval is for numbers; {model_file} classifies, so try --probabilities"
        )
    if out and out.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"predictions are written as CSV, so {out} should end in .csv")
    notation = Notation(
        sheet, separator, decimal, header_line, na or saved.notation.get("na"), last_line, encoding
    )
    table = open_table(file, notation, saved.encoding.columns, saved.notation.get("decimal"))
    with open_output(out, model_file, file) as output:
        outputs, more, notes = predict_table(saved, table, interval, probabilities, extrapolates)
        reading.tell(notes)
        write_predictions(saved, outputs, more, table, keep or [], output or sys.stdout)
