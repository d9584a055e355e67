"""What ``swarmprop fit`` says about a fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.cli.reports import describe_stages, summarise_stages
from swarmprop.estimators import baselines
from swarmprop.estimators.assessment import Assessment, Validation
from swarmprop.estimators.importance import importances
from swarmprop.estimators.storage import Saved
from swarmprop.formulas.model import Laws
from swarmprop.statistics.metrics import auc, r_squared, relative_error, rms
from swarmprop.tables.examples import Examples
from swarmprop.tables.values import Labels

MOST_LISTED, MOST_SUSPECTS, MOST_RANKED, LEAST_RANKED = 30, 10, 10, 0.005
METHODS = {
    "folds": "by cross-validation on {test_rows:,} rows",
    "stretches": "on stretches of the file, {test_rows:,} rows in all, since neighbouring rows "
    "are not independent",
    "repeats": "by cross-validation on {test_rows:,} rows, at settings that the table repeats",
}
BY_FOLDS = {
    "stretches": "  between rows that it has seen, where its intervals hold, it gets {}",
    "repeats": "  at settings that it has not seen, it gets {}",
}


def summarise(examples: Examples, assessment: Assessment) -> dict[str, Any]:
    """The object that ``--json`` prints. A classifier's RMSE is that of its probabilities."""
    fitted, validation, targets = assessment.fitted, assessment.validation, assessment.targets
    model, sound = fitted.model.predictor, assessment.sound
    test, by_folds = validation.tested & sound, assessment.by_folds
    report = {
        "rows": len(targets),
        "inputs": examples.encoding.columns,
        "target": examples.target,
        "categories": {name: list(levels) for name, levels in examples.encoding.categories.items()},
        "ignored": examples.ignored,
        "dropped_rows": examples.dropped_rows,
        "suspect_lines": examples.lines(fitted.suspects),
        "validation": validation.kind,
        "train_rows": int(sound.sum()),
        "test_rows": int(test.sum()),
        "train_rmse": rms((assessment.outputs - targets)[sound]),
        "test_rmse": rms((validation.outputs - targets)[test]),
        "folds_rmse": rms((by_folds.outputs - targets)[by_folds.tested & sound]),
        "hidden": model.hidden,
        "members": 1 if isinstance(model, Laws) else len(model.members),
        "method": fitted.trainer.scheme,
        "stages": summarise_stages(fitted.trainer.stages),
        "formula": None,
        "importances": rank_inputs(assessment.saved),
    }
    assert fitted.model.imputer
    X, y, held_out = fitted.model.imputer.fill(examples.X)[0], examples.y, validation.outputs[test]
    if isinstance(y, Labels):
        actual = y.codes[test]
        simple = _held_out(partial(baselines.logistic, X, y.codes), validation, sound)
        right_by_folds = (by_folds.outputs.argmax(axis=1) == y.codes)[by_folds.tested]
        return report | {
            "task": "classify",
            "classes": y.levels,
            "train_accuracy": float(np.mean(assessment.outputs.argmax(axis=1) == y.codes)),
            "test_accuracy": float(np.mean(held_out.argmax(axis=1) == actual)),
            "test_auc": auc(held_out, actual),
            "folds_accuracy": float(right_by_folds.mean()),
            "majority_accuracy": float(np.mean(actual == np.bincount(y.codes).argmax())),
            "linear_test_accuracy": float(np.mean(simple[test].argmax(axis=1) == actual)),
        }
    line = _held_out(partial(baselines.linear, X, y), validation, sound)[test, 0]
    report |= {
        "task": "regress",
        "test_r2": r_squared(held_out[:, 0], y[test]),
        "test_rmse_with_suspects": rms((validation.outputs - targets)[validation.tested]),
        "linear_test_rmse": rms(line - y[test]),
        "linear_test_r2": r_squared(line, y[test]),
    }
    if isinstance(model, Laws):
        law, names = model.laws[0], examples.encoding.inputs
        report |= {
            "formula": law.formula().write(names),
            "law_found": law.found,
            "entry": law.entry,
        }
        report["short_list"] = [
            {"formula": f.write(names), "size": f.size, "rmse": f.rmse, "score": f.score}
            for f in law.formulas
        ]
        report["test_relative_error"] = relative_error(held_out[:, 0], y[test])
        report["log_log_test_rmse"] = report["log_log_test_relative_error"] = None
        if baselines.has_logarithms(X, y):
            power = _held_out(partial(baselines.log_log, X, y), validation, sound)[test, 0]
            report["log_log_test_rmse"] = rms(power - y[test])
            report["log_log_test_relative_error"] = relative_error(power, y[test])
    return report


def rank_inputs(saved: Saved) -> dict[str, float]:
    """The most important first."""
    pairs = zip(saved.encoding.columns, importances(saved).tolist(), strict=True)
    return dict(sorted(pairs, key=lambda pair: -pair[1]))


def list_importances(report: dict[str, Any]) -> list[str]:
    if len(ranked := report["importances"]) < 2 or not any(ranked.values()):
        return []
    shown = [pair for pair in ranked.items() if pair[1] >= LEAST_RANKED][:MOST_RANKED]
    if len(rest := list(ranked.items())[len(shown) :]) > 1:
        rest = [(f"the other {len(rest):,}", sum(share for _, share in rest))]
    lines = [f"  {share:4.0%}  {name}" for name, share in shown + rest]
    return ["Which inputs matter to the model", *lines]


def _held_out(
    baseline: Callable[[Flags, Flags], Floats], validation: Validation, sound: Flags
) -> Floats:
    """A simple model's predictions, from folds of the same kind."""
    outputs = np.zeros(validation.outputs.shape)
    for held in validation.folds:
        outputs[held] = baseline(~held & sound, held).reshape(held.sum(), -1)
    return outputs


def describe(
    report: dict[str, Any], assessment: Assessment, out: Path | None, verbose: bool
) -> str:
    """The answer first, then what it rests on."""
    model, levels = assessment.fitted.model.predictor, report["categories"]
    law = None
    if isinstance(model, Laws):
        law = model.laws[0].describe(assessment.saved.encoding.inputs).splitlines()
    lines = [f"{report['target']} = {law[0]}"] if law else []
    compared = assessment.validation is not assessment.by_folds
    lines += (_accuracy if "classes" in report else _errors)(report, compared)
    if isinstance(model, Laws) and model.laws[0].formula() != model.laws[0].best:
        lines.append(
            f"  these errors are of the search's own choice, not of entry {report['entry']}"
        )
    lines += _suspects(report, assessment)
    lines += law[1:] if law else []
    lines += list_importances(report)
    inputs = [f"{n} ({len(levels[n])} categories)" if n in levels else n for n in report["inputs"]]
    classes = f" (the classes {_listed(report['classes'])})" if "classes" in report else ""
    lines += [
        f"Read {report['rows']:,} rows",
        f"  inputs: {_listed(inputs)}",
        f"  target: {report['target']}{classes}",
    ]
    if verbose:
        lines += [] if isinstance(model, Laws) else [f"The model is {model.describe()}"]
        lines.append(
            f"Training accuracy {report['train_accuracy']:.1%}"
            if "classes" in report
            else f"Training RMSE {report['train_rmse']:.4g}"
        )
        lines.append(f"Trained with {report['method'] or 'nothing, since no input varies'}")
        lines += describe_stages(report["stages"])
    if out:
        rows = "the other" if report["suspect_lines"] else "all"
        lines.append(f"Saved the model, trained on {rows} {report['train_rows']:,} rows, to {out}")
    return "\n".join(lines)


def _accuracy(report: dict[str, Any], compared: bool) -> list[str]:
    lines = [
        "Held-out accuracy {test_accuracy:.1%} and AUC {test_auc:.3f}, "
        + METHODS[report["validation"]],
        "  always guessing the majority class gets {majority_accuracy:.1%}",
        "  a linear model gets {linear_test_accuracy:.1%}",
    ]
    if other := BY_FOLDS.get(report["validation"] if compared else ""):
        lines.append(other.format("{folds_accuracy:.1%}"))
    return [line.format(**report) for line in lines]


def _errors(report: dict[str, Any], compared: bool) -> list[str]:
    lines = [
        "Held-out RMSE {test_rmse:.4g} and R² {test_r2:.4f}, " + METHODS[report["validation"]],
        "  a linear model gets {linear_test_rmse:.4g} and R² {linear_test_r2:.4f}",
    ]
    if report["formula"]:
        lines.insert(1, "  its median relative error is {test_relative_error:.2%}")
        lines.append(
            "  a log-log line needs positive values"
            if report["log_log_test_rmse"] is None
            else "  a log-log line gets {log_log_test_rmse:.4g}, "
            "and {log_log_test_relative_error:.2%}"
        )
    if other := BY_FOLDS.get(report["validation"] if compared else ""):
        lines.append(other.format("{folds_rmse:.4g}"))
    return [line.format(**report).replace(" and R² nan", "") for line in lines]


def _suspects(report: dict[str, Any], assessment: Assessment) -> list[str]:
    rows, found = assessment.fitted.suspects, report["suspect_lines"]
    if not found:
        return []
    lines = list_suspects(report, assessment.targets[rows, 0], assessment.outputs[rows, 0])
    return [
        *lines,
        f"  with all rows, the held-out RMSE is {report['test_rmse_with_suspects']:.4g}",
    ]


def list_suspects(report: dict[str, Any], targets: Floats, predictions: Floats) -> list[str]:
    if not (found := report["suspect_lines"]):
        return []
    count = "1 suspect row" if len(found) == 1 else f"{len(found):,} suspect rows"
    lines = [f"Left out {count}, whose target or inputs may be mistyped (--no-robust keeps all):"]
    for line, actual, expected in zip(found[:MOST_SUSPECTS], targets, predictions, strict=False):
        # Enough digits to show the difference, however far both are from zero.
        digits = int(
            np.clip(3 + np.log10(1 + abs(expected) / (abs(actual - expected) or np.inf)), 4, 15)
        )
        values = f"{actual:.15g}, where its inputs suggest {expected:.{digits}g}"
        lines.append(f"  line {line}: {report['target']} is {values}")
    if rest := found[MOST_SUSPECTS:]:
        lines.append(f"  and lines {_listed(list(map(str, rest)))}; --json lists all")
    return lines


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more
