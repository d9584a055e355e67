"""Keeps false poles out of a law: they fit the training rows, and explode on a row nearer zero."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from swarmprop.formulas.search.domain import NEIGHBOUR
from swarmprop.formulas.search.fitter import Fitter
from swarmprop.formulas.search.law import Law
from swarmprop.formulas.search.stepwise import Search

# A pole near the data must make the variance this many times smaller, and gain this much score;
POLE_GAIN, POLE_MARGIN = 10.0, 30.0
POLE_ERROR = 0.12  # or else belong to a short law with this relative error near the pole


def search_safely(fitter: Fitter, most: int) -> Search:
    """A pole where an input may reach zero has to be plainly real, or the law must do without."""
    search, near_zero = Search(fitter), fitter.domain.near_zero
    search.run(most)
    best = search.best
    poles = near_zero & (best.exponents < 0).any(axis=0)
    if poles.any() and not best.is_exact:
        safe = Search(replace(fitter, domain=fitter.domain.without_poles(near_zero)))
        safe.run(most)
        gain, rows = safe.best.score - best.score, fitter.rows
        clear = gain > (3 * rows.price if len(safe.best) else 0)
        plain = len(best) <= 2 and clear and _follows(best, poles)
        if not (plain or gain > max(len(rows) * math.log(POLE_GAIN), POLE_MARGIN)):
            return safe
    search.confine(fitter.domain.without_poles(near_zero & ~poles))  # no later refit may add one
    return search


def _follows(law: Law, poles: NDArray[np.bool_]) -> bool:
    """Whether it is accurate, in relative terms, on the rows nearest each pole."""
    rows, count = law.rows, min(max(len(law.rows) // 4, NEIGHBOUR), len(law.rows))
    nearest = np.argsort(rows.X[:, poles], axis=0)[:count]
    misses = (law.predictions[nearest] / rows.y[nearest] - 1) ** 2
    return bool(
        misses.mean(axis=0).max() * len(rows) / (len(rows) - law.parameters) < POLE_ERROR**2
    )
