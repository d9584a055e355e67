"""Makes a law as plain as the data allows: fewer factors, simple exponents, short numbers."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.formulas.formula import STEP
from swarmprop.formulas.search.fitter import Fitter
from swarmprop.formulas.search.law import Law

# An exponent moves to a fraction if the chi-square rises by less than the limit of its denominator.
FRACTIONS = {1: 9.0, 2: 9.0, 3: 4.0, 4: 4.0, 5: 4.0, 10: 4.0}
ONE_BY_ONE = 8  # trials, when changing all at once fails


def drop_idle(fitter: Fitter, law: Law) -> Law:
    """Drop each factor, and the intercept, that does not earn its price."""
    while len(law) and law.score < math.inf:
        if (plainer := _plainer(fitter, law)) is None:
            break
        law = plainer
    return law


def _plainer(fitter: Fitter, law: Law) -> Law | None:
    if law.excess:  # it passes through every row, so no test can tell what is idle
        rivals = [_without(fitter, law, [i]) for i in _droppable(law)[::-1][:ONE_BY_ONE]]
        return min(rivals, key=lambda rival: rival.score, default=None)
    idle = _idle(law)
    trials = [idle] * (len(idle) > 1) + [[i] for i in idle[:ONE_BY_ONE]]
    # Near a zero input the curvature says nothing of what dropping would do.
    jumps = np.flatnonzero(law.rows.has_zero[np.nonzero(law.free)[1]]).tolist()
    trials += [[i] for i in jumps[:ONE_BY_ONE] if i not in idle]
    laws = (_without(fitter, law, trial) for trial in trials)
    return next((plain for plain in laws if plain.score <= law.score), None)


def _parameters(law: Law) -> Floats:
    intercept = [] if law.intercept is None else [law.intercept]
    return np.concatenate([law.exponents[law.free], law.coefficients, intercept])


def _condition(values: Floats, covariance: Floats, i: int, value: float) -> None:
    """What a refit would give with parameter i fixed, to first order, in place."""
    gain = covariance[i] / covariance[i, i]
    values += gain * (value - values[i])
    covariance -= np.outer(gain, covariance[i])


def _droppable(law: Law) -> list[int]:
    """The places of the free exponents and of the intercept among the parameters."""
    count = int(law.free.sum())
    return list(range(count)) + [count + len(law)] * (law.intercept is not None)


def _idle(law: Law) -> list[int]:
    """Parameters that could be zero together, by Wald tests, the most idle first."""
    values, covariance = _parameters(law), law.covariance.copy()
    waiting, idle = _droppable(law), []
    while waiting:
        chi = values[waiting] ** 2 / np.maximum(covariance.diagonal()[waiting], 1e-300)
        if not chi.min() < law.rows.price:
            break
        idle.append(waiting.pop(chi.argmin()))
        if covariance[idle[-1], idle[-1]] > 0:
            _condition(values, covariance, idle[-1], 0.0)
    return idle


def _fixed(law: Law, places: Indices, values: dict[int, float]) -> tuple[Floats, np.ndarray]:
    """The exponents and their freedom, with those at some of these places set."""
    exponents, free = law.exponents.copy(), law.free.copy()
    for i, value in values.items():
        exponents[*places[i]], free[*places[i]] = value, False
    return exponents, free


def _without(fitter: Fitter, law: Law, idle: list[int]) -> Law:
    count = int(law.free.sum())
    exponents, free = _fixed(law, np.argwhere(law.free), {i: 0.0 for i in idle if i < count})
    live = exponents.any(axis=1)  # a term with no factor left is an intercept
    intercept = (law.intercept is not None and max(idle) < count) or not live.all()
    return fitter.refit(law, exponents[live], free[live], intercept)


def snap(fitter: Fitter, law: Law) -> Law:
    """Move exponents to simple fractions, where the fit is no worse for it."""
    fractions = _fractions(fitter, law) if law.free.any() else {}
    places = np.argwhere(law.free)

    def moved(law: Law, chosen: list[int]) -> Law:
        exponents, free = _fixed(law, places, {i: fractions[i] for i in chosen})
        trial = fitter.refit(law, exponents, free, law.intercept is not None)
        allowance = FRACTIONS[1] + 2 * (len(chosen) - 1)
        return trial if trial.score <= law.score + allowance and trial.is_sound else law

    if fractions and (together := moved(law, list(fractions))) is not law:
        return together
    for i in fractions if len(fractions) > 1 else ():
        law = moved(law, [i])
    return law


def _fractions(fitter: Fitter, law: Law) -> dict[int, float]:
    """The best-known exponent goes first, and sharpens the others."""
    values, covariance = _parameters(law), law.covariance.copy()
    columns = np.nonzero(law.free)[1]
    waiting, fractions = list(range(len(columns))), {}
    while waiting:
        i = waiting.pop(covariance.diagonal()[waiting].argmin())
        lower, upper = fitter.domain.lower[columns[i]], fitter.domain.upper[columns[i]]
        variance = max(covariance[i, i], 1e-300)
        choices = [
            ((round(values[i] * denominator) or math.copysign(1, values[i])) / denominator, limit)
            for denominator, limit in FRACTIONS.items()
        ]
        if law.rows.is_flag[columns[i]]:
            choices = [(1.0, math.inf)]
        elif law.rows.has_zero[columns[i]]:
            choices.insert(1, (STEP, FRACTIONS[1]))
        for fraction, limit in choices:
            if (fraction - values[i]) ** 2 < limit * variance and lower <= fraction <= upper:
                fractions[i] = fraction
                _condition(values, covariance, i, fraction)
                break
    return fractions


def shorten(
    fitter: Fitter, law: Law, units: Floats, target_unit: float
) -> tuple[Floats, Floats, float]:
    """The exponents, coefficients and intercept in the data's units, with no idle digits."""
    for digits in range(2, 13) if law.free.any() else ():
        exponents = np.where(law.free, _rounded(law.exponents, digits), law.exponents)
        exponents = np.clip(exponents, fitter.domain.lower, fitter.domain.upper)
        trial = fitter.refit(law, exponents, law.free & False, law.intercept is not None)
        if trial.score <= law.score + 0.5:
            law = trial
            break
    factors = conversion(law, units, target_unit)
    numbers = np.append(law.coefficients * factors, (law.intercept or 0.0) * target_unit)
    for digits in range(2, 16) if len(law) else ():  # a lone mean stays as it is
        short = _rounded(numbers, digits)
        intercept = None if law.intercept is None else short[-1] / target_unit
        if (
            replace(law, coefficients=short[:-1] / factors, intercept=intercept).score
            <= law.score + 0.5
        ):
            numbers = short
            break
    return law.exponents, numbers[:-1], float(numbers[-1])


def conversion(law: Law, units: Floats, target_unit: float) -> Floats:
    """What each coefficient is multiplied by in the data's units."""
    factors: Floats = np.exp(math.log(target_unit) - law.exponents[:, : len(units)] @ np.log(units))
    return factors


def _rounded(values: Floats, digits: int) -> Floats:
    return np.reshape([float(f"{value:.{digits}g}") for value in values.flat], values.shape)
