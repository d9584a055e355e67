"""Lays out a study's tables for reading."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from swarmprop.studies.summaries import Outcome, Row

FLAG = "\N{DAGGER}"
NONE = "\N{EN DASH}"
UNEQUAL = f"{FLAG} Their median evaluations differ by more than 10%."
SIGNS = {"win": "better", "tie": "tie", "loss": "worse"}
OPPOSITE = {"win": "loss", "tie": "tie", "loss": "win"}


class Sheet(NamedTuple):
    """Text for each cell. The first ``labels`` columns name the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1


def as_text(sheet: Sheet) -> str:
    """In columns, with our own signs in ASCII for any terminal."""
    rows = [
        [c.replace("\N{INFINITY}", "inf").replace(NONE, "-") for c in row]
        for row in (sheet.header, *sheet.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n  ".join([sheet.title, *lines]) + "\n"


def number(value: float) -> str:
    if not math.isfinite(value):
        return NONE if math.isnan(value) else "\N{INFINITY}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def _mean(row: Row, prefix: str) -> str:
    return _plus_minus(row[f"{prefix}_mean"], row[f"{prefix}_interval"])


def _plus_minus(mean: float, interval: float) -> str:
    known = math.isfinite(mean) and not math.isnan(interval)
    return number(mean) + f" \N{PLUS-MINUS SIGN} {number(interval)}" * known


def _share(share: float) -> str:
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{share:.2%}"


def _runs(row: Row) -> str:
    lost = {
        "overflowed": row["overflows"],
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
        return [t for k in sets for t in (_mean(row, form + k), number(row[f"{form}{k}_median"]))]

    costs = ("evaluations", "iterations", "seconds")
    note = (
        "Means, with 95% confidence intervals, are of the finished runs. Medians are of all runs, "
        "with overflows and failures as the worst. Costs are medians."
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
        return " / ".join(_share(row[key]) for key in ("train_share", "test_share") if key in row)

    header, which = _levels_header(outcome), "training error" if outcome.has_data else "error"
    both = "By the training error / by the test error at the end." if outcome.has_data else ""
    return [
        Sheet("Share of runs that reached each level", header, _pivot(rows, shares), both),
        Sheet(
            "Iterations to each level",
            header,
            _pivot(rows, lambda row: _mean(row, "iterations")),
            f"The mean of the runs whose {which} reached it.",
        ),
        Sheet(
            "Evaluations to each level",
            header,
            _pivot(rows, lambda row: number(row["evaluations_median"])),
            "The median of the same runs.",
        ),
    ]


def _matrix(rows: list[Row], cell: Callable[[Row, bool], str]) -> tuple[list[str], list[list[str]]]:
    """Each pair in both directions. ``cell`` is told whether its row is the pair's second."""
    cells = {(row["first"], row["second"]): cell(row, False) for row in rows}
    cells |= {(row["second"], row["first"]): cell(row, True) for row in rows}
    names = list({name: None for pair in cells for name in pair})
    return ["", *names], [[a, *(cells.get((a, b), "") for b in names)] for a in names]


def _verdict(row: Row, turned: bool = False) -> str:
    result = SIGNS[OPPOSITE[row["result"]] if turned else row["result"]]
    return f"{result} ({row['corrected_p']:.2g})" + FLAG * bool(row["unequal_evaluations"])


def tests(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    note = (
        f"The row against the column, on the {'test ' * outcome.has_data}error: Mann-Whitney "
        "tests at 5%, with p corrected by Holm's method over this table. "
        "A tie means that no difference was found. "
    )
    flagged = any(row["unequal_evaluations"] for row in rows)
    return [Sheet("Rank tests", *_matrix(rows, _verdict), note + UNEQUAL * flagged)]


def tuning(outcome: Outcome, rows: list[Row]) -> list[Sheet]:
    lines = [
        [
            r["method"],
            r["setting"],
            "chosen" * r["chosen"],
            _runs(r),
            _mean(r, "error"),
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
        return (
            "overflow" if overflowed else _plus_minus(row["published"], row["published_interval"])
        )

    def ours(row: Row) -> str:
        return _plus_minus(row["ours"], row["our_interval"])

    def shares(row: Row) -> str:
        known = row["published"] < math.inf
        return f"{_share(row['published']) if known else 'overflow'} / {_share(row['ours'])}"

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
    note = "On data it is the test error. It is infinite where half the runs overflowed or failed."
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
    return Sheet("Wins / ties / losses", *_matrix(rows, counts), note)


def networks(rows: list[Row]) -> Sheet:
    lines = [
        [
            r["method"],
            r["first"],
            r["second"],
            number(r["first_median"]),
            number(r["second_median"]),
            _verdict(r),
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
            _mean(r, "validation"),
            number(r["test_median"]),
        ]
        for r in rows
    ]
    header = ["problem", "method", "", "hidden", "validation median", "mean", "test median"]
    note = "From the largest down, the last size whose median is under 1.2 times the largest's."
    return Sheet("Hidden sizes", header, lines, note, 3)
