"""Fits laws to a table: one for each target, with what it takes to say how sure each is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Flags, Floats
from swarmprop.ensembles.trainer import Trainer
from swarmprop.formulas.formula import Formula
from swarmprop.formulas.law import LawReport
from swarmprop.formulas.model import Laws, compiled, compute
from swarmprop.formulas.search.archive import Archive
from swarmprop.formulas.search.evidence import Evidence
from swarmprop.formulas.search.evolution import Search
from swarmprop.formulas.search.family import Family, distinct_quantities, most_alike, survey
from swarmprop.formulas.search.shortlist import FINAL_ROWS, report, write_up
from swarmprop.statistics.outliers import WILD, HeldOut, measure_remoteness
from swarmprop.statistics.readings import Readings, Sample
from swarmprop.statistics.scaling import normalising

SCREENINGS = 3
KEPT = 40  # laws, for the next search
GLANCE = 0.05  # of the effort, for a search that only screens a wide table's columns
AGAIN = 0.25  # and for one that goes on from another, with a few rows more or less


class LawFinder:
    """Finds laws in one table's readings, each time going on from those that it found before."""

    def __init__(self, trainer: Trainer, names: Sequence[str]) -> None:
        self.trainer, self.names = trainer, names
        self.earlier: dict[int, tuple[Family, list[kernels.Skeleton]]] = {}

    def find(self, readings: Readings, output: int) -> LawReport:
        sample, settings = readings.sample, self.trainer.settings
        kept = np.flatnonzero(sample.weight)
        X, rows = sample.X[kept], replace(sample, y=sample.y[:, [output]])[kept[:FINAL_ROWS]]
        if output in self.earlier:
            like, laws = self.earlier[output]
            family = survey(X, rows.y, like.columns, like.choices, settings, like)
        else:
            family, laws = self._screened(readings, output, X, rows), []
        archive = self._search(readings, output, family, rows, AGAIN if laws else 1, laws)
        self.earlier[output] = family, archive.offers()[:KEPT]
        ranges = zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
        return report(archive, rows, tuple(ranges))

    def _screened(self, readings: Readings, output: int, X: Floats, rows: Sample) -> Family:
        """Of a wide table: the columns that a quick search uses, and those like its errors."""
        every, used, errors = distinct_quantities(X), list[int](), rows.y[:, 0]

        def family_of(columns: list[int]) -> Family:
            return survey(X, rows.y, sorted(columns), len(every), self.trainer.settings)

        if len(every) <= kernels.MOST_INPUTS:
            return family_of(every)
        for screenings_left in reversed(range(SCREENINGS)):
            others = [column for column in every if column not in used]
            alike = most_alike(rows.X[: len(errors)], errors, others)
            family = family_of([*used, *alike][: kernels.MOST_INPUTS])
            if screenings_left:
                archive = self._search(readings, output, family, rows, GLANCE, [])
                used = [family.columns[i] for i in archive.leader.inputs]
                if archive.leader.exact:
                    return family_of(used)
                errors = archive.table.residuals(archive.leader)
        return family

    def _search(
        self,
        readings: Readings,
        output: int,
        family: Family,
        rows: Sample,
        share: float,
        earlier: list[kernels.Skeleton],
    ) -> Archive:
        """With this share of the effort."""
        trainer, shown = self.trainer, dict[kernels.Skeleton, str]()

        def show(search: Search) -> None:
            archive = search.archive
            if trainer.settings.progress:
                if (law := archive.leader) not in shown:
                    formula = write_up(law, archive.table, archive, rows)
                    shown[law] = f"best so far: {formula.write(self.names)}" if formula else ""
                trainer.show("searching", min(search.spent / (search.end or 1), 1), shown[law])

        evidence = Evidence(readings, output, family, trainer.settings, trainer.threads)
        return Search(evidence, trainer, share * trainer.settings.effort, show).run(earlier)


class LawFit:
    """The laws of some readings, with their errors at each setting."""

    def __init__(self, readings: Readings, gaps: Floats, finder: LawFinder) -> None:
        self.sample, complete = readings.sample, ~gaps.any(axis=1)
        # A filled gap would blur a law, so such rows are used only if they are most of the table.
        self.used: Flags = (self.sample.weight > 0) & complete
        if 2 * self.used.sum() < np.count_nonzero(self.sample.weight):
            self.used = self.sample.weight > 0
        readings = readings.without(~self.used[readings.setting])
        with np.errstate(all="ignore"):  # a candidate that overflows gets an infinite score
            self.model = Laws(tuple(finder.find(readings, k) for k in range(readings.y.shape[1])))
        self.smooth = np.nan_to_num(self.model.predict(self.sample.X, finder.trainer.threads))
        formulas = [law.formula() for law in self.model.laws]
        points = normalising(self.sample.X[self.used]).apply_bounded(self.sample.X)
        self.held_out = HeldOut(
            np.column_stack([self.unseen(f, k) for k, f in enumerate(formulas)]),
            np.zeros(self.smooth.shape),
            points,
            np.ones(points.shape[1]),
            # A law does not level off, so a remote row that agrees with it is sound.
            np.minimum(measure_remoteness(points, self.used), WILD),
        )

    def unseen(self, formula: Formula, output: int, settings: int | None = None) -> Floats:
        """As if each setting were new. A law is nearer to its own rows, by its numbers."""
        X, y = self.sample.X[:settings], self.sample.y[:settings, output]
        used = self.used[:settings]
        values, rows = np.nan_to_num(compute(compiled(formula, X.shape[1]), X)), self.used.sum()
        return np.asarray(
            values + used * (rows / max(rows - max(formula.numbers, 1), 1) - 1) * (values - y)
        )

    def must_repeat(self, change: float) -> bool:
        return True

    def finish(self, readings: Readings) -> Laws:
        return self.model
