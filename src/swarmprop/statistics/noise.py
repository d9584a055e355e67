"""How large the noise of a reading is: it may grow with the prediction, and with gaps in a row."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats
from swarmprop.statistics.metrics import rms

TAILS = 4.0  # the degrees of freedom of Student's t, under which no one residual has much pull
ITERATIONS, MOST_ROWS = 30, 4000
MOST_GROWTH = 5.0
GRAIN = 1e-13  # of the targets' size; noise below this is rounding
#: For each setting of ``error``, the sets of terms in ``Noise.coefficients`` to choose among.
FORMS = {"auto": ([0], [0, 1, 2, 3]), "absolute": ([0],), "relative": ([0, 3],)}


@dataclass(frozen=True, eq=False)
class Noise:
    """The variance of one output's noise, in squares of ``unit``.

    It is ``coefficients`` times 1, u, u**2, m**2 and a 0/1 flag for each input that can have gaps,
    where m is the prediction in that unit, and u is how far m lies above ``origin``.
    """

    unit: float
    origin: float
    coefficients: Floats

    def deviation(self, prediction: Floats, gaps: Floats) -> Floats:
        variance = _terms(_bounded(prediction / self.unit), self.origin, gaps) @ self.coefficients
        return np.asarray(self.unit * np.sqrt(variance + GRAIN**2))


def _bounded(m: Floats) -> Floats:
    """A mistyped input can give a prediction whose square would overflow."""
    return np.clip(m, -1e50, 1e50)


def _terms(m: Floats, origin: float, gaps: Floats) -> Floats:
    above = np.maximum(m - origin, 0)
    return np.column_stack([np.ones(len(m)), above, above**2, m**2, gaps])


def fit_noise(
    prediction: Floats, y: Floats, weight: Floats, gaps: Floats, error: str = "auto"
) -> Noise:
    """By maximum likelihood, from held-out predictions. Growth must pay BIC's price."""
    unit = rms(y) or 1.0
    origin = max(float(prediction.min()), float(y.min())) / unit
    some = slice(None, None, 1 + len(y) // MOST_ROWS)
    m, weight = _bounded(prediction[some] / unit), weight[some] / weight[some].mean()
    terms, squares = _terms(m, origin, gaps[some]), (y[some] / unit - m) ** 2 + GRAIN**2
    best, least = np.zeros(terms.shape[1]), math.inf
    for form in FORMS[error]:
        used = [*form, *range(4, terms.shape[1])]
        found, misfit = _fit_variance(terms[:, used], squares, weight)
        if (score := misfit + 2 * math.log(len(m) + 1) * (len(form) > 1)) < least:
            best, least = np.zeros(terms.shape[1]), score
            best[used] = found
    return Noise(unit, origin, best)


def precisions(predictions: Floats, y: Floats, weight: Floats, gaps: Floats, error: str) -> Floats:
    """The weights over each row's variance, from held-out predictions of all outputs."""
    if error == "absolute" and not gaps.size:
        return weight
    variance, used = np.zeros(len(y)), weight > 0
    for prediction, target in zip(predictions.T, y.T, strict=True):
        noise = fit_noise(prediction[used], target[used], np.ones(used.sum()), gaps[used], error)
        complete = noise.deviation(prediction, 0 * gaps)
        typical = rms(complete[used])
        growth = (complete / typical) ** 2
        variance += (noise.deviation(prediction, gaps) / typical) ** 2 - growth
        # A misfit passes for noise, and less weight would only confirm it. So unless the user says
        # that the noise is relative, its growth moves the weights within narrow limits.
        variance += np.minimum(1 + growth, MOST_GROWTH) if error == "auto" else growth
    precision = weight / np.maximum(variance, 1e-12)
    return np.asarray(precision / precision[used].mean())


def _fit_variance(terms: Floats, squares: Floats, weight: Floats) -> tuple[Floats, float]:
    """The coefficients, and minus twice the log-likelihood.

    The updates multiply, so the coefficients stay positive and can cross many decades.
    """
    coefficients = np.zeros(terms.shape[1])
    for k in np.flatnonzero(terms.any(axis=0)):
        rows = terms[:, k] > 0
        coefficients[k] = np.median(squares[rows]) / terms[rows, k].mean() / len(coefficients)
    for _ in range(ITERATIONS):
        variance = terms @ coefficients + GRAIN**2
        pull = weight / variance
        seen = (TAILS + 1) * squares / (TAILS * variance + squares)
        coefficients *= (pull * seen) @ terms / np.maximum(pull @ terms, 1e-300)
    variance = terms @ coefficients + GRAIN**2
    misfit = np.log(variance) + (TAILS + 1) * np.log1p(squares / variance / TAILS)
    return coefficients, float(weight @ misfit)
