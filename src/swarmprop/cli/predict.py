"""``swarmprop predict``."""

from __future__ import annotations

import csv
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from swarmprop.cli.outputs import open_output
from swarmprop.files import as_cell
from swarmprop.models.model import decide
from swarmprop.models.storage import read_model
from swarmprop.tables import Table, open_table


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model that fit saved.")],
    file: Annotated[Path, Argument(help="A table with the model's input columns.")],
    out: Annotated[Path | None, Option(help="Write to this CSV file, not the screen.")] = None,
) -> None:
    """Predict a value for each row of a table."""
    saved, table = read_model(model_file), open_table(file)
    with open_output(out, model_file, file) as output:
        predictions = saved.model.predict(table.numbers(_input_columns(saved.inputs, table)))
        for row in np.flatnonzero(~np.isfinite(predictions).all(axis=1)):
            raise ValueError(f"the model has no finite value for data row {row + 1} of {file}")
        names = saved.targets
        if saved.classes is not None:
            labels = np.array([as_cell(label) for label in saved.classes.tolist()], dtype=object)
            predictions = decide(predictions, labels, saved.flat).reshape(len(predictions), -1)
            names = ("class",) if saved.flat else names
        writer = csv.writer(output or sys.stdout, lineterminator="\n")
        # The prefix also keeps a name that starts with = from becoming a spreadsheet formula.
        writer.writerow(f"predicted_{name}" for name in names)
        writer.writerows(map(np.ndarray.tolist, predictions))


def _input_columns(inputs: tuple[str, ...], table: Table) -> list[int]:
    if not table.has_header and len(table.names) == len(inputs):
        return list(range(len(inputs)))
    return table.find(inputs)
