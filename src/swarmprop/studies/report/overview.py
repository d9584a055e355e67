"""Lays out the tables that span a study's problems."""

from __future__ import annotations

from collections import Counter

from swarmprop.studies.report.text import (
    FLAG,
    UNEQUAL,
    Sheet,
    matrix,
    mean_of,
    number,
    verdict,
)
from swarmprop.studies.summaries import Outcome, Row


def failures(rows: list[Row]) -> Sheet:
    counts = Counter((r["problem"], r["method"], r["tuning"], r["reason"]) for r in rows)
    lines = [
        [problem, f"{method} {setting}".strip(), reason, f"{count:,}"]
        for (problem, method, setting, reason), count in counts.items()
    ]
    return Sheet("Failed runs", ["problem", "method", "reason", "runs"], lines, labels=3)


def medians(outcomes: list[Outcome], rows: list[Row]) -> Sheet:
    methods = list({row["method"]: None for row in rows})
    cells = {
        (row["problem"], row["method"]): number(
            row["test_median" if "test_median" in row else "train_median"]
        )
        for row in rows
    }
    lines = [[o.name, *(cells.get((o.name, m), "") for m in methods)] for o in outcomes]
    note = "On data it is the test error. It is infinite where half the runs did not finish."
    return Sheet("Median error", ["problem", *methods], lines, note)


def ranks(rows: list[Row]) -> Sheet:
    keys = ("mean_rank", "evaluations", "problems", "friedman_p")
    unequal = any(row["unequal_evaluations"] for row in rows)
    return Sheet(
        "Friedman ranks" + ", at unequal evaluations" * unequal,
        ["method", "mean rank", "median evaluations", "problems", "p"],
        [[row["method"], *(number(row[key]) for key in keys)] for row in rows],
        "Methods are ranked by median error on each problem, from 1 for the best. "
        "A small p says that they are not all alike.",
    )


def wins(rows: list[Row]) -> Sheet:
    def counts(row: Row, turned: bool) -> str:
        keys = ("wins", "ties", "losses")[:: -1 if turned else 1]
        return " / ".join(str(row[key]) for key in keys) + FLAG * bool(row["unequal_evaluations"])

    note = "The row against the column, by each problem's rank test. "
    if any(row["unequal_evaluations"] for row in rows):
        note += f"{UNEQUAL[:-1]} on at least one problem."
    return Sheet("Wins / ties / losses", *matrix(rows, counts), note)


def networks(rows: list[Row]) -> Sheet:
    lines = [
        [
            r["method"],
            r["first"],
            r["second"],
            number(r["first_median"]),
            number(r["second_median"]),
            verdict(r),
        ]
        for r in rows
    ]
    header = ["method", "first", "second", "first's median", "second's median", "the first is"]
    note = "Test errors, with a Holm-corrected rank test. "
    note += UNEQUAL * any(row["unequal_evaluations"] for row in rows)
    return Sheet("Networks on the same data", header, lines, note, 3)


def sizes(rows: list[Row]) -> Sheet:
    lines = [
        [
            r["problem"],
            r["method"],
            "chosen" * r["chosen"],
            str(r["hidden"]),
            number(r["validation_median"]),
            mean_of(r, "validation"),
            number(r["test_median"]),
        ]
        for r in rows
    ]
    header = ["problem", "method", "", "hidden", "validation median", "mean", "test median"]
    note = "From the largest down, the last size whose median is under 1.2 times the largest's."
    return Sheet("Hidden sizes", header, lines, note, 3)
