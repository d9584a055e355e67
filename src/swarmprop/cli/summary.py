"""What ``swarmprop fit`` says about a fit."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from swarmprop.cli.reports import describe_stages, summarise_stages
from swarmprop.estimators import baselines
from swarmprop.estimators.holdout import Tested
from swarmprop.estimators.storage import Saved
from swarmprop.statistics.metrics import relative_error, rms
from swarmprop.tables.examples import Examples
from swarmprop.tables.values import Labels

MOST_LISTED = 30


def summarise(examples: Examples, tested: Tested) -> dict[str, Any]:
    """The object that ``--json`` prints. A classifier's RMSE is that of its probabilities."""
    X, y, test, model = examples.X, examples.y, tested.test, tested.saved.model
    report = {
        "rows": len(X),
        "inputs": examples.encoding.columns,
        "target": examples.target,
        "categories": {name: list(levels) for name, levels in examples.encoding.categories.items()},
        "ignored": examples.ignored,
        "dropped_rows": examples.dropped_rows,
        "train_rows": int((~test).sum()),
        "test_rows": int(test.sum()),
        "train_rmse": rms((tested.outputs - tested.targets)[~test]),
        "test_rmse": rms((tested.outputs - tested.targets)[test]),
        "hidden": model.network.sizes[1],
        "members": len(model.members),
        "method": tested.trainer.scheme,
        "stages": summarise_stages(tested.trainer.stages),
        "formula": None,
    }
    if isinstance(y, Labels):
        right = tested.outputs.argmax(axis=1) == y.codes
        simple = baselines.logistic(X, y.codes, ~test).argmax(axis=1) == y.codes
        return report | {
            "task": "classify",
            "classes": y.levels,
            "train_accuracy": float(right[~test].mean()),
            "test_accuracy": float(right[test].mean()),
            "linear_test_accuracy": float(simple[test].mean()),
        }
    report["task"], report["target_values"] = "regress", min(3, len(np.unique(y)))
    report["linear_test_rmse"] = rms((baselines.linear(X, y, ~test) - y)[test])
    if model.laws:
        report["formula"] = model.laws[0].formula().write(examples.encoding.inputs, model.signed)
        report["test_relative_error"] = relative_error(tested.outputs[test, 0], y[test])
        power = baselines.log_log(X, y, ~test)
        report["log_log_test_rmse"] = None if power is None else rms((power - y)[test])
        report["log_log_test_relative_error"] = (
            None if power is None else relative_error(power[test], y[test])
        )
    return report


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def describe(report: dict[str, Any], saved: Saved, out: Path | None) -> str:
    levels, model = report["categories"], saved.model
    inputs = [f"{n} ({len(levels[n])} categories)" if n in levels else n for n in report["inputs"]]
    target = report["target"]
    if "classes" in report:
        target += f" (the classes {_listed(report['classes'])})"
    elif report["target_values"] == 2:
        target += " (two values, taken as numbers; --task classify takes them as classes)"
    lines = [
        f"Read {report['rows']:,} rows",
        f"  inputs: {_listed(inputs)}",
        f"  target: {target}",
        f"Trained with {report['method'] or 'nothing, since no input varies'}",
        *describe_stages(report["stages"]),
    ]
    if model.laws:
        lines.append(
            f"{report['target']} = {model.laws[0].describe(saved.encoding.inputs, model.signed)}"
        )
    else:
        lines.append(
            "The model is the mean of {members} networks of {hidden} units".format(**report)
        )
    if "classes" in report:
        errors = [
            "Training accuracy {train_accuracy:.1%} on {train_rows:,} rows",
            "Held-out accuracy {test_accuracy:.1%} on {test_rows:,} rows",
            "  a linear model gets {linear_test_accuracy:.1%}",
        ]
    else:
        errors = [
            "Training RMSE {train_rmse:.4g} on {train_rows:,} rows",
            "Held-out RMSE {test_rmse:.4g} on {test_rows:,} rows"
            + ", and median relative error {test_relative_error:.2%}" * bool(model.laws),
            "  a linear model gets {linear_test_rmse:.4g}",
        ]
    if report.get("log_log_test_rmse") is not None:
        errors.append(
            "  a log-log line gets {log_log_test_rmse:.4g}, and {log_log_test_relative_error:.2%}"
        )
    elif model.laws:
        errors.append("  a log-log line needs positive values")
    lines += [line.format(**report) for line in errors]
    if out:
        trained = f"trained on the {report['train_rows']:,} rows and not the held-out ones"
        lines.append(f"Saved the model, {trained}, to {out}")
    return "\n".join(lines)
