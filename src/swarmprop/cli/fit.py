"""``swarmprop fit``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import swarmprop as sp
from swarmprop._types import Floats
from swarmprop.cli.outputs import open_output
from swarmprop.cli.reports import AsJson, describe_stages, print_json, summarise_stages
from swarmprop.models.samples import hold_out
from swarmprop.models.storage import write_model
from swarmprop.tables import open_table

HELD_OUT = 0.2


def fit(
    file: Annotated[Path, Argument(help="A CSV or TSV file with a row per example.")],
    target: Annotated[
        str | None, Option(help="The column to predict; by default the last.")
    ] = None,
    unit: Annotated[str, Option(help="sum, or product to find a formula.")] = "sum",
    hidden: Annotated[str, Option(help="A number of units, or auto, prune or topology.")] = "auto",
    method: Annotated[str, Option(help="A scheme of optimizers, such as pso+backprop.")] = "auto",
    seed: Annotated[int, Option(min=0, help="Sets the held-out rows and the search.")] = 0,
    out: Annotated[Path | None, Option(help="Save the model to this JSON file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a table, and measure it on held-out rows."""
    table = open_table(file)
    (predicted,) = table.find([table.names[-1] if target is None else target])
    used = [i for i, name in enumerate(table.names) if name and i != predicted]
    if not used:
        raise ValueError(f"{file} has one column; it needs inputs and a target")
    inputs, target = [table.names[i] for i in used], table.names[predicted]
    with open_output(out, file) as output:
        values = table.numbers([*used, predicted])
        X, y = values[:, :-1], values[:, -1]
        test = hold_out(X, HELD_OUT, np.random.default_rng(seed))
        if not test.any():
            raise ValueError(f"{file} needs at least 3 rows with different inputs")
        size = int(hidden) if hidden.isdecimal() else hidden
        model = sp.SwarmRegressor(
            unit, size, method, random_state=seed, progress=sys.stderr.isatty()
        )
        errors = model.fit(X, y, sample_weight=~test).predict(X) - y
        model.name_columns(inputs, [target])
        if output:
            write_model(model.to_saved(), output)
    report = {
        "rows": len(X),
        "inputs": inputs,
        "target": target,
        "train_rows": int((~test).sum()),
        "test_rows": int(test.sum()),
        "train_rmse": _rms(errors[~test]),
        "test_rmse": _rms(errors[test]),
        "hidden": model.hidden_,
        "members": len(model.model_.members),
        "method": model.method_,
        "stages": summarise_stages(model.stages_),
        "formula": model.formula() if unit == "product" else None,
    }
    if as_json:
        print_json(report)
    else:
        print(_describe(report, model.report() if unit == "product" else None, out))


def _rms(errors: Floats) -> float:
    return float(np.hypot.reduce(np.abs(errors)) / np.sqrt(errors.size))


def _describe(report: dict[str, Any], law: str | None, out: Path | None) -> str:
    lines = [
        f"Read {report['rows']:,} rows: {report['target']} from {', '.join(report['inputs'])}",
        f"Trained with {report['method'] or 'nothing, since no input varies'}",
        *describe_stages(report["stages"]),
        law or "The model is the mean of {members} networks of {hidden} units".format(**report),
        "Training RMSE {train_rmse:.4g} on {train_rows:,} rows".format(**report),
        "Held-out RMSE {test_rmse:.4g} on {test_rows:,} rows".format(**report),
    ]
    if out:
        lines.append(f"Saved the model, trained without the held-out rows, to {out}")
    return "\n".join(lines)
