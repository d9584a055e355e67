"""A finished study, in memory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from swarmprop.files import replacing
from swarmprop.studies import comparisons, summaries
from swarmprop.studies.cells import read_cell
from swarmprop.studies.report import overview
from swarmprop.studies.report.sections import sections_of
from swarmprop.studies.report.text import as_text
from swarmprop.studies.store import Store
from swarmprop.studies.summaries import Outcome, Row

PER_PROBLEM = ("errors", "levels", "tuning", "published", "failures")
ACROSS = ("tests", "wins", "ranks", "networks", "sizes")
LONG = ("runs", "profiles", "fits")
OUTPUTS = ("report.html", "tables.tex", *(f"{name}.csv" for name in (*PER_PROBLEM, *ACROSS, *LONG)))
OURS = re.compile(  # how each of them starts
    rb"(problem,method,(run|runs|level|setting|measure|tuning|hidden|set),|problem,first,second,"
    rb"|first,second,wins,|method,mean_rank,|data,method,first,"
    rb"|% swarmprop|<!doctype html><!-- swarmprop)"
)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Every table is a list of dictionaries, which ``pandas.DataFrame`` takes as it is.

    Attributes:
        computed, reused: How many runs were done for this result, and how many were in the store.
    """

    layout: dict[str, Any]
    outcomes: list[Outcome]
    computed: int
    reused: int

    def rows(self, name: str) -> Iterator[Row]:
        """The rows of one of the CSV files, such as "runs" or "profiles", one at a time."""
        if name not in LONG:
            return iter(self.tables[name])
        return (row for outcome in self.outcomes for row in getattr(summaries, name)(outcome))

    @property
    def runs(self) -> list[Row]:
        return list(self.rows("runs"))

    @property
    def failures(self) -> list[Row]:
        """The runs that raised, or whose worker died, with the reason."""
        return self.tables["failures"]

    @cached_property
    def tables(self) -> dict[str, list[Row]]:
        tables = {
            name: [row for outcome in self.outcomes for row in getattr(summaries, name)(outcome)]
            for name in PER_PROBLEM
        }
        return tables | {name: list(getattr(comparisons, name)(self.outcomes)) for name in ACROSS}

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the CSV files, ``tables.tex`` and ``report.html``."""
        from swarmprop.studies.report.formats import write_csv, write_html, write_latex

        prepare_folder(Path(folder), [])
        for name in (*LONG, *self.tables):
            path = Path(folder, f"{name}.csv")
            if columns := self._columns(name):
                with replacing(path) as file:
                    write_csv(columns, self.rows(name), file)
            else:
                path.unlink(missing_ok=True)  # an earlier study's
        sections = sections_of(self.outcomes, self.tables)
        with replacing(Path(folder, "tables.tex")) as file:
            write_latex(sections, file)
        with replacing(Path(folder, "report.html")) as file:
            write_html(self.layout, sections, file)

    def _columns(self, name: str) -> list[str]:
        """The rows of one problem have the same keys, but those of two problems may not."""
        rows: list[Row]
        if name in LONG:
            rows = [next(getattr(summaries, name)(outcome), {}) for outcome in self.outcomes]
        else:
            rows = self.tables[name]
        return list({key: None for row in sorted(rows, key=len, reverse=True) for key in row})

    def __str__(self) -> str:
        """The median errors and the ranks."""
        parts = (
            overview.medians(self.outcomes, self.tables["errors"]),
            overview.ranks(self.tables["ranks"]),
        )
        return "\n".join(as_text(sheet) for sheet in parts if sheet.rows)

    def __repr__(self) -> str:
        methods = {method for outcome in self.outcomes for method in outcome.cells}
        return (
            f"<Study {self.layout['title']!r}: {len(self.outcomes)} problems, {len(methods)} "
            f"methods, {self.layout['runs']} runs each, {len(self.failures)} failed>"
        )


def prepare_folder(folder: Path, inputs: list[Path]) -> None:
    """Make the folder, and refuse it if a study's files would replace anything else."""
    folder.mkdir(parents=True, exist_ok=True)
    for output in filter(Path.exists, (folder / name for name in OUTPUTS)):
        if any(output.samefile(source) for source in inputs):
            raise ValueError(f"{output} is an input of this study; write to another folder")
        with output.open("rb") as file:
            if not OURS.match(file.read(100)):
                raise ValueError(f"{output} is not as a study wrote it, and would be lost; move it")


def read_study(store: Store, computed: int = 0, reused: int = 0) -> Study:
    if (layout := store.layout()) is None:
        raise ValueError("no study has run to its end here; run it again to finish it")
    outcomes = [
        Outcome(
            about,
            {m: read_cell(store, e, about, layout["runs"]) for m, e in about["methods"].items()},
        )
        for about in layout["problems"]
    ]
    return Study(layout, outcomes, computed, reused)
