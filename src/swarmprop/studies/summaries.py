"""The tables that describe each method on each problem. A table is a list of flat rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from swarmprop.studies.cells import Cell
from swarmprop.studies.records import FAILED, FINISHED, INFEASIBLE, OVERFLOW
from swarmprop.studies.statistics import mean_with_interval
from swarmprop.studies.trials import seeds_of

Row: TypeAlias = dict[str, Any]

SETS = {"train": "loss", "test": "test_loss"}


@dataclass(frozen=True, eq=False)
class Outcome:
    """A problem's part of the layout, and its cell for each method."""

    about: dict[str, Any]
    cells: dict[str, Cell]

    @property
    def name(self) -> str:
        return str(self.about["name"])

    @property
    def has_data(self) -> bool:
        return self.about["data"] is not None

    @property
    def judged_by(self) -> str:
        return "test_loss" if self.has_data else "loss"

    @property
    def selected_by(self) -> str:
        return "validation_loss" if self.has_data else "loss"

    def each(self) -> Iterator[tuple[Row, Cell]]:
        for method, cell in self.cells.items():
            yield {"problem": self.name, "method": method}, cell


def runs(outcome: Outcome) -> Iterator[Row]:
    levels = [
        f"{unit}_to_{v!r}"
        for unit in ("iterations", "evaluations")
        for v in outcome.about["levels"]
    ]
    for names, cell in outcome.each():
        numbers = cell.numbers
        columns = {"loss": numbers["loss"]}
        if outcome.has_data:
            columns |= {key: numbers[key] for key in ("test_loss", "validation_loss")}
            with np.errstate(over="ignore"):
                for form in ("raw", "scaled"):
                    columns |= {
                        f"{form}_{k}": numbers[k] * numbers[f"to_{form}"] for k in SETS.values()
                    }
        columns["seconds"] = numbers["seconds"]
        counts = ["iterations", "evaluations", "diverged", *levels]
        counted = np.column_stack(
            [*(numbers[k] for k in counts[:3]), cell.reached.reshape(len(cell.outcomes), -1)]
        )
        values = np.column_stack(list(columns.values()))
        for run, (kind, status) in enumerate(zip(cell.outcomes, cell.statuses, strict=True)):
            seeds = seeds_of(outcome.about["stream"], run)
            yield {
                **names,
                "run": run,
                "outcome": kind,
                **dict(zip(columns, values[run].tolist(), strict=True)),
                **{
                    k: int(n) if n == n else n
                    for k, n in zip(counts, counted[run].tolist(), strict=True)
                },
                "status": status,
                "data_seed": seeds.data,
                "search_seed": seeds.search,
            }


def errors(outcome: Outcome) -> Iterator[Row]:
    """Means cover the finished runs. Medians cover all, with the lost ones as the worst."""
    for names, cell in outcome.each():
        row = names | _counts(cell)
        for kind, field in list(SETS.items())[: 1 + outcome.has_data]:
            row |= _spread(kind, cell, field)
            for form in ("raw", "scaled") if outcome.has_data else ():
                row |= _spread(f"{form}_{kind}", cell, field, f"to_{form}")
        row |= {field: cell.typical(field) for field in ("iterations", "evaluations", "seconds")}
        yield row | {"scheme": cell.scheme}


def _counts(cell: Cell) -> Row:
    return {
        "runs": len(cell.outcomes),
        "finished": cell.outcomes.count(FINISHED),
        "overflows": cell.outcomes.count(OVERFLOW),
        "infeasible": cell.outcomes.count(INFEASIBLE),
        "failures": cell.outcomes.count(FAILED),
        "recovered": int(np.count_nonzero(cell.finished("diverged"))),
    }


def _spread(prefix: str, cell: Cell, field: str, factor: str | None = None) -> Row:
    with np.errstate(over="ignore"):
        mean, interval = mean_with_interval(
            cell.finished(field) * (cell.finished(factor) if factor else 1)
        )
        median = float(np.median(cell.ranked(field) * (cell.ranked(factor) if factor else 1)))
    return {f"{prefix}_mean": mean, f"{prefix}_interval": interval, f"{prefix}_median": median}


def levels(outcome: Outcome) -> Iterator[Row]:
    """Shares are of all runs. Iterations and evaluations are of those that reached the level."""
    for names, cell in outcome.each():
        for k, level in enumerate(outcome.about["levels"]):
            hit = ~np.isnan(cell.reached[:, 0, k])
            iterations, evaluations = cell.reached[hit, :, k].T
            mean, interval = mean_with_interval(iterations)
            spent = evaluations.sum() + np.nansum(cell.numbers["last_evaluations"][~hit])
            row = names | {"level": level, "train_share": float(hit.mean())}
            if outcome.has_data:
                row["test_share"] = float(np.mean(cell.numbers["last_test_loss"] <= level))
            yield row | {
                "iterations_mean": mean,
                "iterations_interval": interval,
                "evaluations_median": float(np.median(evaluations)) if hit.any() else math.nan,
                "evaluations_per_success": float(spent / hit.sum()) if hit.any() else math.inf,
            }


def tuning(outcome: Outcome) -> Iterator[Row]:
    for names, cell in outcome.each():
        for tried in cell.tuning:
            chosen = {
                "setting": tried.setting,
                "chosen": tried.setting == cell.setting and FINISHED in tried.outcomes,
            }
            yield names | chosen | _counts(tried) | _spread("error", tried, outcome.selected_by)


def failures(outcome: Outcome) -> Iterator[Row]:
    for names, cell in outcome.each():
        for part in (cell, *cell.tuning):
            for run, (kind, reason) in enumerate(zip(part.outcomes, part.statuses, strict=True)):
                if kind == FAILED:
                    setting = "" if part is cell else part.setting
                    yield names | {"tuning": setting, "run": run, "reason": reason}


def published(outcome: Outcome) -> Iterator[Row]:
    """A row for each published number. Infinity is published where every run overflowed."""
    ours = {row["method"]: row for row in errors(outcome)} if outcome.about["published"] else {}
    for method, given in outcome.about["published"].items():
        names, row = {"problem": outcome.name, "method": method}, ours[method]
        for kind in filter(given.__contains__, list(SETS)[: 1 + outcome.has_data]):
            measured = [row[f"{kind}_{part}"] for part in ("mean", "interval", "median")]
            yield names | _beside(f"{kind} error", math.nan, given[kind], *measured)
        for k, row in enumerate(r for r in levels(outcome) if r["method"] == method):
            if "iterations" in given:
                pair = [*given["iterations"][k : k + 1], [math.nan, math.nan]][0]
                measured = [row["iterations_mean"], row["iterations_interval"], math.nan]
                yield names | _beside("iterations", row["level"], pair, *measured)
            if "reached" in given:
                pair = [round(given["reached"][k] / 100, 12), math.nan]
                share = row.get("test_share", row["train_share"])
                yield names | _beside("share", row["level"], pair, share, math.nan, math.nan)


def _beside(measure: str, level: float, pair: list[float], *ours: float) -> Row:
    keys = ("published", "published_interval", "ours", "our_interval", "our_median")
    return {"measure": measure, "level": level, **dict(zip(keys, (*pair, *ours), strict=True))}


def profiles(outcome: Outcome) -> Iterator[Row]:
    for names, cell in outcome.each():
        for axis, (x, quartiles) in cell.profiles.items():
            for kind, curves in zip(SETS, quartiles.transpose(2, 1, 0).tolist(), strict=False):
                for at, (low, median, high) in zip(x.tolist(), curves, strict=True):
                    spread = {"lower_quartile": low, "median": median, "upper_quartile": high}
                    yield names | {"set": kind, "axis": axis, "at": int(at)} | spread


def fits(outcome: Outcome) -> Iterator[Row]:
    for names, cell in outcome.each():
        if cell.fit:
            run, points = cell.fit
            keys = [*(f"x{i}" for i in range(points.shape[1] - 2)), "target", "prediction"]
            for point in points.tolist():
                yield names | {"run": run} | dict(zip(keys, point, strict=True))
