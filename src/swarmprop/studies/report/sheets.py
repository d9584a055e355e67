"""Lays out one problem's tables for reading."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from swarmprop.studies.report.text import (
    NONE,
    UNEQUAL,
    Sheet,
    matrix,
    mean_of,
    number,
    percent,
    plus_minus,
    verdict,
)
from swarmprop.studies.summaries import Outcome, Row


def _runs(row: Row) -> str:
    lost = {
        "overflowed": row["overflows"],
        "infeasible": row["infeasible"],
        "failed": row["failures"],
        "recovered": row["recovered"],
    }
    parts = [f"{count:,} {what}" for what, count in lost.items() if count]
    return ", ".join([f"{row['finished']:,} of {row['runs']:,}", *parts])


def _pivot(rows: Iterable[Row], cell: Callable[[Row], str]) -> list[list[str]]:
    """A row for each method, and a column for each level."""
    lines: dict[str, list[str]] = {}
    for row in rows:
        lines.setdefault(row["method"], [row["method"]]).append(cell(row))
    return list(lines.values())


def _levels_header(outcome: Outcome) -> list[str]:
    return ["method", *(f"{level:g}" for level in outcome.about["levels"])]


def errors(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    read_at = outcome.about["read_at"]
    when = f"after {read_at:,} iterations" if read_at else "at the end"
    sets = {"train": "training ", "test": "test "} if outcome.has_data else {"train": ""}
    header = [f"{name}{part}" for name in sets.values() for part in ("mean", "median")]

    def spread(row: Row, form: str = "") -> list[str]:
        return [t for k in sets for t in (mean_of(row, form + k), number(row[f"{form}{k}_median"]))]

    costs = ("evaluations", "iterations", "seconds")
    note = (
        "Means, with 95% confidence intervals, are of the finished runs. Medians are of all runs, "
        "with those that did not finish as the worst. Costs are medians."
    )
    if any(row["recovered"] for row in rows):
        note += " A run recovered if a stage overflowed, but not all did or not by then."
    lines = [[r["method"], _runs(r), *spread(r), *(number(r[c]) for c in costs)] for r in rows]
    title = f"{'Mean squared error' if outcome.has_data else 'Error'} {when}"
    sheets = [Sheet(title, ["method", "finished", *header, *costs], lines, note, 2)]
    if outcome.has_data:
        scaled = outcome.about["scale_targets"]
        title = "The errors " + ("in raw units" if scaled else "for targets scaled to [0, 1]")
        lines = [[row["method"], *spread(row, "raw_" if scaled else "scaled_")] for row in rows]
        sheets.append(Sheet(title, ["method", *header], lines))
    return sheets


def levels(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    def shares(row: Row) -> str:
        return " / ".join(percent(row[key]) for key in ("train_share", "test_share") if key in row)

    header, which = _levels_header(outcome), "training error" if outcome.has_data else "error"
    both = "By the training error / by the test error at the end." if outcome.has_data else ""
    return [
        Sheet("Share of runs that reached each level", header, _pivot(rows, shares), both),
        Sheet(
            "Iterations to each level",
            header,
            _pivot(rows, lambda row: mean_of(row, "iterations")),
            f"The mean of the runs whose {which} reached it.",
        ),
        Sheet(
            "Evaluations to each level",
            header,
            _pivot(rows, lambda row: number(row["evaluations_median"])),
            "The median of the same runs.",
        ),
    ]


def tests(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    note = (
        f"The row against the column, on the {'test ' * outcome.has_data}error: Mann-Whitney "
        "tests at 5%, with p corrected by Holm's method over this table. "
        "A tie means that no difference was found. "
    )
    flagged = any(row["unequal_evaluations"] for row in rows)
    return [Sheet("Rank tests", *matrix(rows, verdict), note + UNEQUAL * flagged)]


def tuning(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    lines = [
        [
            r["method"],
            r["setting"],
            "chosen" * r["chosen"],
            _runs(r),
            mean_of(r, "error"),
            number(r["error_median"]),
        ]
        for r in rows
    ]
    note = f"{'Validation errors' if outcome.has_data else 'Errors'} of runs with their own seeds."
    return [
        Sheet("Tuning", ["method", "setting", "", "finished", "mean", "median"], lines, note, 4)
    ]


def published(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    def theirs(row: Row) -> str:
        overflowed = row["published"] == math.inf
        return "overflow" if overflowed else plus_minus(row["published"], row["published_interval"])

    def ours(row: Row) -> str:
        return plus_minus(row["ours"], row["our_interval"])

    def shares(row: Row) -> str:
        known = row["published"] < math.inf
        return f"{percent(row['published']) if known else 'overflow'} / {percent(row['ours'])}"

    lines = [
        [
            r["method"],
            r["measure"],
            theirs(r),
            ours(r),
            number(r["our_median"]),
            number(r["our_median"] / r["published"]) if 0 < r["published"] < math.inf else NONE,
        ]
        for r in rows
        if r["measure"].endswith("error")
    ]
    header = ["method", "", "published mean", "our mean", "our median", "our median / published"]
    iterations = [row for row in rows if row["measure"] == "iterations"]
    return [
        Sheet("Errors beside the published ones", header, lines, labels=2),
        Sheet(
            "Iterations to each level: published / ours",
            _levels_header(outcome),
            _pivot(iterations, lambda row: f"{theirs(row)} / {ours(row)}"),
        ),
        Sheet(
            "Share of runs that reached each level: published / ours",
            _levels_header(outcome),
            _pivot((row for row in rows if row["measure"] == "share"), shares),
        ),
    ]


def schemes(outcome: Outcome) -> Sheet:
    lines = [[method, cell.scheme] for method, cell in outcome.cells.items()]
    return Sheet("Methods", ["method", "scheme"], lines, labels=2)
