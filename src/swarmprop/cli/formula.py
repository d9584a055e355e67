"""``swarmprop fit --formula``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.cli import reading
from swarmprop.cli.reports import describe_stages, summarise_stages
from swarmprop.cli.summary import list_importances, list_suspects, rank_inputs
from swarmprop.ensembles.settings import Settings, read_jobs
from swarmprop.estimators.storage import Saved
from swarmprop.formulas import report
from swarmprop.formulas.expression import read_formula, split_target
from swarmprop.formulas.regression import Options, Regression, read_guesses
from swarmprop.statistics.records import keep_records
from swarmprop.tables.cells import fold
from swarmprop.tables.examples import Examples, read_examples
from swarmprop.tables.layout import Table
from swarmprop.tables.options import Roles
from swarmprop.tables.values import Encoding


class Request(NamedTuple):
    """The options as they were typed."""

    text: str
    start: list[str]
    bounds: list[str]
    sigma: str | None
    absolute_sigma: bool


class FormulaFit:
    def __init__(
        self, request: Request, table: Table, roles: Roles, settings: Settings, seed: int
    ) -> None:
        start = {name: low for name, (low, _) in _ranges("start", request.start).items()}
        bounds = _ranges("bound", request.bounds)
        declared = [*start, *bounds]
        self.examples, columns = _read(request, table, roles, declared)
        examples, y = self.examples, np.asarray(self.examples.y)
        reading.tell(examples.notes)
        expression = read_formula(request.text, columns, declared)
        self.X, self.y = examples.X[:, : len(columns)], y
        options = Options(
            *read_guesses(expression, start, bounds),
            settings.method,
            settings.error,
            settings.robust,
            request.absolute_sigma,
            read_jobs(None),
            seed,
        )
        weight = None if request.sigma is None else _weights(examples, request.sigma)
        regression = Regression(expression, self.X, y, weight, options)
        self.model, self.suspects = regression.fit()
        self.stages = [stage for search in regression.searches for stage in search.stages]
        parameters = {"text": request.text, "start": start or None, "bounds": bounds or None}
        self.saved = Saved(
            self.model,
            Encoding(columns),
            (examples.target,),
            named=True,
            flat=True,
            classes=None,
            parameters=parameters
            | {
                key: getattr(options, key)
                for key in ("method", "error", "robust", "absolute_sigma")
            }
            | {"random_state": seed},
            suspects=tuple(np.flatnonzero(examples.kept)[self.suspects].tolist()),
            notation=examples.notation,
            records=keep_records(self.X, y[:, None], np.flatnonzero(examples.kept), self.suspects),
        )

    def summarise(self) -> dict[str, Any]:
        """The object that ``--json`` prints."""
        model, examples = self.model, self.examples
        return {
            "task": "regress",
            "rows": len(self.y),
            "train_rows": model.rows,
            "dropped_rows": examples.dropped_rows,
            "suspect_lines": examples.lines(self.suspects),
            "inputs": model.expression.inputs,
            "target": examples.target,
            "formula": model.expression.write(model.values.tolist()),
            "parameters": {name: each._asdict() for name, each in model.parameters.items()},
            "correlation": model.correlation.tolist(),
            "r2": model.r_squared,
            "residual_std": model.deviation,
            "dof": model.dof,
            "weighting": model.weighting,
            "importances": rank_inputs(self.saved),
            "doubts": report.doubts(model),
            "stages": summarise_stages(self.stages),
        }

    def describe(self, summary: dict[str, Any], out: Path | None, verbose: bool) -> str:
        rows = self.suspects
        lines = [report.describe(self.model, self.examples.target, len(rows))]
        lines += list_suspects(summary, self.y[rows], self.model.predict(self.X[rows])[:, 0])
        lines += list_importances(summary)
        lines += describe_stages(summary["stages"]) if verbose else []
        return "\n".join(lines + [f"Saved the model to {out}"] * bool(out))

    def draw(self, file: BinaryIO, form: str) -> None:
        from swarmprop.cli.picture import draw
        from swarmprop.estimators.pictures import Rows

        suspect = np.isin(np.arange(len(self.y)), self.suspects)
        rows = Rows(self.X, self.y[:, None], self.model.predict(self.X), suspect, "as fitted")
        draw(self.saved, rows, (), file, form)


def _read(
    request: Request, table: Table, roles: Roles, declared: list[str]
) -> tuple[Examples, tuple[str, ...]]:
    """The rows, and the inputs as the formula spells them. Any errors follow those in X."""
    target, tokens = split_target(request.text)
    if target and roles.target and table.find([target]) != table.find([roles.target]):
        raise ValueError(f"the formula is for {target!r}, and --target is {roles.target!r}")
    target = target or roles.target
    last = max(i for i, name in enumerate(table.names) if name)
    at = table.find([target])[0] if target else last
    # As elsewhere, a name may be written in another letter case; but a and A may be two things.
    words = [word for kind, word in tokens if kind in ("name", "quoted") and word not in declared]
    spelt = {fold(word): word for word in words if len(word) > 1 and word not in table.names}
    names = [name if name in words else spelt.get(fold(name), name) for name in table.names]
    if names[at] in words:
        raise ValueError(
            f"the formula uses {table.names[at]!r}, which is the target; "
            "name another before an =, as in 'rate = vmax*conc/(km + conc)'"
        )
    errors = table.find([request.sigma]) if request.sigma is not None else []
    others = [name for i, name in enumerate(names) if name and i != at]
    columns = read_formula(request.text, others, declared).inputs
    inputs = [table.names[i] for i in (*map(names.index, columns), *errors)]
    missing = "error" if roles.missing == "error" else "drop"
    roles = replace(roles, target=table.names[at], inputs=inputs, task="regress", missing=missing)
    examples = read_examples(table, roles)
    for name in examples.encoding.categories:
        raise ValueError(f"{table.path}: {name!r} has text, and a formula takes only numbers")
    return examples, columns


def _weights(examples: Examples, name: str) -> Floats:
    table = examples.table
    sigma = examples.X[:, examples.encoding.columns.index(table.names[table.find([name])[0]])]
    for line in examples.lines(np.flatnonzero(sigma <= 0)[:1]):
        raise ValueError(f"{examples.table.path}, line {line}: --sigma must be above zero")
    return sigma**-2.0


def _ranges(option: str, entries: list[str]) -> dict[str, tuple[float | None, float | None]]:
    """From NAME=VALUE, or for a bound NAME=LOW:HIGH. An entry may have several, with commas."""
    ranges = {}
    for entry in (part for several in entries for part in several.split(",")):
        name, _, text = entry.partition("=")
        try:
            sides = [float(side) if side.strip() else None for side in text.split(":")]
            if sides[0] == np.inf or sides[-1] == -np.inf:
                raise ValueError
            if sides == [None] or len(sides) > 1 + (option == "bound"):
                raise ValueError
        except ValueError:
            form = "k=0.1" + ", k=0:5 or k=0:" * (option == "bound")
            raise ValueError(f"--{option} must be like {form}, got {entry!r}") from None
        low, high = (None if s is None or np.isinf(s) else s for s in (sides[0], sides[-1]))
        ranges[name.strip()] = low, high
    return ranges
