"""The order of a report."""

from __future__ import annotations

from typing import NamedTuple

from swarmprop.studies.report import overview, sheets
from swarmprop.studies.report.text import Sheet
from swarmprop.studies.summaries import Outcome, Row

BUDGETS = {"max_evals": "evaluations", "max_iter": "iterations", "max_time": "seconds"}


class Section(NamedTuple):
    title: str
    text: str
    sheets: list[Sheet]
    outcome: Outcome | None = None


def sections_of(outcomes: list[Outcome], tables: dict[str, list[Row]]) -> list[Section]:
    across = [
        overview.failures(tables["failures"]),
        overview.medians(outcomes, tables["errors"]),
        overview.ranks(tables["ranks"]),
        overview.wins(tables["wins"]),
        overview.sizes(tables["sizes"]),
        overview.networks(tables["networks"]),
    ]
    sections = [Section("Overview", "", across), *(_problem(o, tables) for o in outcomes)]
    return [s._replace(sheets=[sheet for sheet in s.sheets if sheet.rows]) for s in sections]


def _problem(outcome: Outcome, tables: dict[str, list[Row]]) -> Section:
    about, own = outcome.about, list[Sheet]()
    for name in ("errors", "tests", "levels", "published", "tuning"):
        rows = [row for row in tables[name] if row["problem"] == outcome.name]
        own += getattr(sheets, name)(outcome, rows)
    budget = " or ".join(f"{limit:,.10g} {BUDGETS[key]}" for key, limit in about["limits"].items())
    stop = "" if about["target"] is None else f", and stops at an error of {about['target']:g}"
    text = f"{about['label']}: {about['detail']}. Each run has {budget}{stop}."
    return Section(outcome.name, text, [*own, sheets.schemes(outcome)], outcome)
