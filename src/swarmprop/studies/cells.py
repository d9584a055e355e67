"""The stored runs of one method on one problem, as arrays."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.studies.records import FAILED, FINISHED, GRID, Record, unpack
from swarmprop.studies.store import Store

NUMBERS = Record._fields[Record._fields.index("diverged") : Record._fields.index("reached")]
PROFILED = 1000  # runs; more would cost memory, and not move the quartiles


class Profile(NamedTuple):
    """``quartiles`` is (3, points, sets), where the sets are training and, on data, test."""

    x: Floats
    quartiles: Floats


@dataclass(frozen=True, eq=False)
class Cell:
    """``numbers`` has a value per run for each of ``NUMBERS``.

    Attributes:
        reached: (runs, 2, levels): the iterations and evaluations to each level, or NaN.
        fit: The run with the median test error, and its rows of inputs, target and prediction.
    """

    scheme: str
    setting: str
    outcomes: list[str]
    statuses: list[str]
    numbers: dict[str, Floats]
    reached: Floats
    profiles: dict[str, Profile]
    fit: tuple[int, Floats] | None
    tuning: list[Cell]

    def finished(self, field: str) -> Floats:
        return self.numbers[field][np.equal(self.outcomes, FINISHED)]

    def ranked(self, field: str) -> Floats:
        """A value for every run, in which one that did not finish is the worst of all."""
        return np.where(np.equal(self.outcomes, FINISHED), self.numbers[field], math.inf)

    def typical(self, field: str) -> float:
        """The median over the runs that did not fail."""
        values = self.numbers[field][np.not_equal(self.outcomes, FAILED)]
        return float(np.median(values)) if len(values) else math.nan


def read_cell(store: Store, entry: dict[str, Any], problem: dict[str, Any], runs: int) -> Cell:
    cell, levels = entry["cell"], len(problem["levels"])
    outcomes, statuses = list[str](), list[str]()
    numbers, reached = np.empty((runs, len(NUMBERS))), np.full((runs, 2 * levels), math.nan)
    rows = store.read(cell, runs, ["outcome", "status", "reached", *NUMBERS])
    for run, (outcome, status, packed, *values) in enumerate(rows):
        outcomes.append(sys.intern(outcome))
        statuses.append(sys.intern(status))
        numbers[run] = values
        if packed:
            reached[run] = unpack(packed)
    columns = dict(zip(NUMBERS, numbers.T, strict=True))
    profiles, fit = {}, None
    if "tuning" in entry:  # and so it is a method's own cell, not one of its settings
        profiles = _profiles(store, cell, runs, 2 if problem["data"] else 1)
        if found := store.fit(cell, runs):
            fit = found[0], unpack(found[1]).reshape(-1, problem["drawn_inputs"] + 2)
    tuning = [read_cell(store, e, problem, runs) for e in entry.get("tuning", ()) if e["cell"]]
    shaped = reached.reshape(runs, 2, levels)
    return Cell(
        entry["scheme"],
        entry["setting"],
        outcomes,
        statuses,
        columns,
        shaped,
        profiles,
        fit,
        tuning,
    )


def _profiles(store: Store, cell: int, runs: int, sets: int) -> dict[str, Profile]:
    """A run that has ended keeps its last value."""
    profiles = {}
    for axis in ("iteration", "evaluation"):
        rows = store.read(cell, runs, [f"by_{axis}"])
        curves = [unpack(c).reshape(-1, sets) for (c,) in islice(rows, PROFILED) if c]
        if curves:
            points = np.arange(max(map(len, curves)))
            padded = np.array([curve.take(points, 0, mode="clip") for curve in curves])
            low, high = np.quantile(padded, [0.25, 0.75], axis=0, method="nearest")
            quartiles = np.array([low, np.median(padded, axis=0), high])
            profiles[f"{axis}s"] = Profile(GRID[points].astype(float), quartiles)
    return profiles
