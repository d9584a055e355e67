"""``swarmprop fit``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from swarmprop._types import Floats
from swarmprop.cli.outputs import open_output
from swarmprop.cli.reports import AsJson, describe_stages, print_json, summarise_stages
from swarmprop.models.fitting import fit_model
from swarmprop.models.splits import hold_out
from swarmprop.models.storage import write_model
from swarmprop.tables import open_table

HELD_OUT = 0.2


def fit(
    file: Annotated[Path, Argument(help="A CSV or TSV file with a row per example.")],
    target: Annotated[
        str | None, Option(help="The column to predict; by default the last.")
    ] = None,
    unit: Annotated[str, Option(help="The kind of hidden unit: sum or product.")] = "sum",
    hidden: Annotated[int, Option(min=1, help="The number of hidden units.")] = 16,
    method: Annotated[str, Option(help="A scheme of optimizers.")] = "pso+backprop",
    seed: Annotated[int, Option(min=0, help="Sets the held-out rows and the search.")] = 0,
    out: Annotated[Path | None, Option(help="Save the model to this JSON file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a network on a table, and measure it on held-out rows."""
    table = open_table(file)
    (predicted,) = table.find([table.names[-1] if target is None else target])
    used = [i for i, name in enumerate(table.names) if name and i != predicted]
    if not used:
        raise ValueError(f"{file} has one column; it needs inputs and a target")
    names = tuple(table.names[i] for i in used), (table.names[predicted],)
    with open_output(out, file) as output:
        values = table.numbers([*used, predicted])
        X, y = values[:, :-1], values[:, -1:]
        rng = np.random.default_rng(seed)
        test = hold_out(X, HELD_OUT, rng)
        if not test.any():
            raise ValueError(f"{file} needs at least 3 rows with different inputs")
        model, result = fit_model(
            X[~test],
            y[~test],
            names,
            unit=unit,
            hidden=hidden,
            method=method,
            rng=rng,
            progress=sys.stderr.isatty(),
        )
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if not result.success:
            raise ValueError(f"training failed. {result.message}")
        errors = model.predict(X) - y
        if output:
            write_model(model, output)
    report = {
        "rows": len(X),
        "inputs": list(model.inputs),
        "target": model.targets[0],
        "train_rows": int((~test).sum()),
        "test_rows": int(test.sum()),
        "train_rmse": _rms(errors[~test]),
        "test_rmse": _rms(errors[test]),
        "stages": summarise_stages(result.stages),
    }
    print_json(report) if as_json else print(_describe(report, out))


def _rms(errors: Floats) -> float:
    return float(np.hypot.reduce(errors.ravel()) / np.sqrt(errors.size))


def _describe(report: dict[str, Any], out: Path | None) -> str:
    lines = [f"Read {report['rows']:,} rows: {report['target']} from {', '.join(report['inputs'])}"]
    lines += describe_stages(report["stages"])
    lines.append("Training RMSE {train_rmse:.4g} on {train_rows:,} rows".format(**report))
    lines.append("Held-out RMSE {test_rmse:.4g} on {test_rows:,} rows".format(**report))
    if out:
        lines.append(f"Saved the model, trained without the held-out rows, to {out}")
    return "\n".join(lines)
