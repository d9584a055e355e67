"""Tests an optimizer's claim to have converged, by looking for a lower point near its best."""

from __future__ import annotations

import math

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._differences import Differences, score_all
from swarmprop.engine.objective import Objective
from swarmprop.problems.units import origin_and_scale

SHARE = 1e-3  # a gain under this share of the value, or of the run's fall, refutes nothing
FAR = 0.01  # natural units
CLEAR = 10  # times the resolution, for a gain to be real
COARSE = 1e-3  # of a variable's reach: a step that passes over ripples
MOST_VARIABLES = 200  # in which a run that had a gradient pays for differences
LENGTHS = 10.0 ** -np.arange(12)[:, None]


def refutes_convergence(whole: Objective) -> bool:
    """It raises ``Stop`` if the budget ends first."""
    x, value, fall = whole.best, whole.best_fun, whole.first_fun - whole.best_fun
    unit = origin_and_scale(whole.problem.init)[1]
    gain = _search(whole, unit)
    assert x is not None
    assert whole.best is not None
    if (np.abs(whole.best / 2 - x / 2) > FAR / 2 * unit).any():
        return gain > max(SHARE * min(abs(value), fall), SHARE**4 * fall)
    # So near, it matters only if the value had much to give, and the search did not get it all.
    return gain > SHARE * max(abs(value), SHARE * fall) and _search(whole, unit) > SHARE**2 * gain


def _search(whole: Objective, unit: Floats) -> float:
    """What a search around the best point gains, if that is clear of the function's resolution."""
    x, value, differences = whole.best, whole.best_fun, Differences(whole)
    assert x is not None
    if whole.problem.exact_gradient and whole.dim > MOST_VARIABLES:
        gradient = whole.gradient(x)[1]  # which may be wrong, so both ways along it are tried
        lines = [sign * line * unit for sign in (1, -1) for line in (np.sign(gradient), 1)]
        steps = np.concatenate([LENGTHS * line for line in lines])
    else:
        fits = differences.central(x, value), differences.parabolas(x, value, COARSE)
        steps = np.concatenate([LENGTHS[:3] * _downhill(*fit, unit) for fit in fits])
        if (lengths := differences.steps) is not None:
            _follow_straightest(whole, x, *fits[0], lengths)
    _try(whole, x, steps)
    gain = value - whole.best_fun
    return gain if gain > CLEAR * max(differences.resolution, 1e-14 * abs(value)) else 0.0


def _try(whole: Objective, x: Floats, steps: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return score_all(whole, np.nan_to_num(x + steps))


def _follow_straightest(
    whole: Objective, x: Floats, slopes: Floats, bends: Floats, steps: Floats
) -> None:
    """No parabola can place the bottom of a straight slope, so it is followed while it falls."""
    with np.errstate(all="ignore"):
        i = np.nan_to_num(np.abs(slopes) / np.abs(bends * steps)).argmax()
    step, last = np.zeros((1, len(x))), math.inf
    step[0, i] = -math.copysign(steps[i], slopes[i])
    for _ in LENGTHS:
        with np.errstate(over="ignore"):
            step *= 10
        if not (value := _try(whole, x, step)[0]) < last:
            return
        last = value


def _downhill(slopes: Floats, bends: Floats, unit: Floats) -> Floats:
    """To the bottom of each variable's parabola, or a unit along it if it has none."""
    with np.errstate(all="ignore"):
        along = np.where(slopes > 0, -unit, unit) * ((bends < 0) | (slopes != 0))
        return np.nan_to_num(np.where(bends > 0, -slopes / bends, along))
