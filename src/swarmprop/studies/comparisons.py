"""The tables that compare methods, networks and sizes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from swarmprop.ensembles.sizing import prune
from swarmprop.studies.cells import Cell
from swarmprop.studies.statistics import ALPHA, friedman, holm, mean_with_interval, rank_test
from swarmprop.studies.summaries import Outcome, Row

OPPOSITE = {"win": "loss", "tie": "tie", "loss": "win"}
UNEQUAL = 1.1  # the ratio of median evaluations above which a comparison is flagged


def _pairs(cells: dict[str, Cell], field: str) -> Iterator[Row]:
    """Every pair's rank test, corrected as one family."""
    pairs = list(combinations(cells, 2))
    ranked = {name: cell.ranked(field) for name, cell in cells.items()}
    spent = {name: cell.typical("evaluations") for name, cell in cells.items()}
    tests = [rank_test(ranked[a], ranked[b]) for a, b in pairs]
    for (a, b), test, p in zip(pairs, tests, holm([test.p for test in tests]), strict=True):
        yield {
            "first": a,
            "second": b,
            "result": "tie" if p >= ALPHA else "win" if test.chance > 0.5 else "loss",
            "p": test.p,
            "corrected_p": p,
            "chance": test.chance,
            "first_median": float(np.median(ranked[a])),
            "second_median": float(np.median(ranked[b])),
            "evaluations_ratio": (ratio := spent[a] / spent[b]),
            "unequal_evaluations": ratio > UNEQUAL or ratio < 1 / UNEQUAL,
        }


def _groups(outcomes: list[Outcome], key: Callable[[dict[str, Any]], Any]) -> list[list[Outcome]]:
    groups: dict[Any, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome.about), []).append(outcome)
    return [group for name, group in groups.items() if name]


def _by_method(group: list[Outcome]) -> dict[str, dict[str, Cell]]:
    cells: dict[str, dict[str, Cell]] = {}
    for outcome in group:
        for method, cell in outcome.cells.items():
            cells.setdefault(method, {})[outcome.name] = cell
    return cells


def tests(outcomes: list[Outcome]) -> Iterator[Row]:
    for outcome in outcomes:
        for row in _pairs(outcome.cells, outcome.judged_by):
            yield {"problem": outcome.name} | row


def _independent(outcomes: list[Outcome]) -> list[Outcome]:
    """A sweep's sizes share their data, so it counts once, with each method at its chosen size."""
    merged = []
    for sweep in _sweeps(outcomes):
        chosen = {m: list(cells.values())[_choice(cells)] for m, cells in _by_method(sweep).items()}
        merged.append(Outcome(sweep[0].about, chosen))
    return [outcome for outcome in outcomes if outcome.about["hidden"] is None] + merged


def _sweeps(outcomes: list[Outcome]) -> list[list[Outcome]]:
    groups = _groups(outcomes, lambda about: about["hidden"] and about["entry"])
    return [sorted(group, key=lambda outcome: outcome.about["hidden"]) for group in groups]


def _choice(cells: dict[str, Cell]) -> int:
    """Of sizes in rising order, the smallest before the validation error rises by a fifth."""
    medians = [float(np.median(cell.ranked("validation_loss"))) for cell in cells.values()]
    return prune(lambda count: medians[count - 1], len(medians)) - 1


def wins(outcomes: list[Outcome]) -> Iterator[Row]:
    """For each pair of methods, the results of their tests over all problems."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    for row in tests(_independent(outcomes)):
        pair, result = (row["first"], row["second"]), row["result"]
        if pair[::-1] in counts:
            pair, result = pair[::-1], OPPOSITE[result]
        counts.setdefault(pair, Counter()).update(
            {result: 1, "unequal": row["unequal_evaluations"]}
        )
    for (first, second), count in counts.items():
        yield {
            "first": first,
            "second": second,
            "wins": count["win"],
            "ties": count["tie"],
            "losses": count["loss"],
            "unequal_evaluations": int(count["unequal"]),
        }


def ranks(outcomes: list[Outcome]) -> Iterator[Row]:
    """Friedman's ranks of the median errors, among the problems that have the same methods."""
    for group in _groups(_independent(outcomes), lambda about: frozenset(about["methods"])):
        if len(methods := list(group[0].cells)) > 1:
            medians = [[np.median(o.cells[m].ranked(o.judged_by)) for m in methods] for o in group]
            mean_ranks, p = friedman(np.array(medians))
            spent = np.array([[o.cells[m].typical("evaluations") for m in methods] for o in group])
            unequal = (
                np.fmax.reduce(spent, axis=1) > UNEQUAL * np.fmin.reduce(spent, axis=1)
            ).any()
            for k in np.argsort(mean_ranks, kind="stable"):
                yield {
                    "method": methods[k],
                    "mean_rank": float(mean_ranks[k]),
                    "problems": len(group),
                    "friedman_p": p,
                    "evaluations": float(np.median(spent[:, k])),
                    "unequal_evaluations": bool(unequal),
                }


def networks(outcomes: list[Outcome]) -> Iterator[Row]:
    """Each method against itself, with different networks on the same data."""
    for group in _groups(outcomes, lambda about: about["hidden"] is None and about["data"]):
        for method, cells in _by_method(group).items():
            for row in _pairs(cells, "test_loss"):
                yield {"data": group[0].about["label"], "method": method} | row


def sizes(outcomes: list[Outcome]) -> Iterator[Row]:
    for group in _sweeps(outcomes):
        for method, cells in _by_method(group).items():
            choice = _choice(cells)
            for k, (outcome, cell) in enumerate(zip(group, cells.values(), strict=True)):
                median = float(np.median(cell.ranked("validation_loss")))
                mean, interval = mean_with_interval(cell.finished("validation_loss"))
                yield {
                    "problem": outcome.about["entry"],
                    "method": method,
                    "hidden": outcome.about["hidden"],
                    "chosen": k == choice and median < math.inf,
                    "validation_median": median,
                    "validation_mean": mean,
                    "validation_interval": interval,
                    "test_median": float(np.median(cell.ranked("test_loss"))),
                }
