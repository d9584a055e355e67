"""Prediction intervals from the quantiles of held-out residuals, as in conformal prediction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.statistics.metrics import rms
from swarmprop.statistics.noise import Noise, fit_noise

KNOTS = 101


@dataclass(frozen=True, eq=False)
class Calibration:
    """The distribution of one output's residuals, over their scale.

    The scale joins the noise with the model's own doubt, such as the spread of its members.

    Attributes:
        probabilities: The chance that a new scaled residual is below each of ``quantiles``.
        deviation: The root mean square of the scaled residuals.
    """

    noise: Noise
    probabilities: Floats
    quantiles: Floats
    deviation: float

    def scale(self, prediction: Floats, doubt: Floats, gaps: Floats) -> Floats:
        return np.asarray(np.hypot(self.noise.deviation(prediction, gaps), doubt))

    def quantile(self, probability: float) -> float:
        """Past the most extreme residual seen, the tail is taken to be exponential."""
        p, q = self.probabilities, self.quantiles
        if p[0] <= probability <= p[-1]:
            return float(np.interp(probability, p, q))
        end, last, wanted = (
            (q[0], p[0], probability) if probability < p[0] else (q[-1], 1 - p[-1], 1 - probability)
        )
        rate = np.ptp(q) / 2 / np.log(1 / last)
        return float(end + np.sign(probability - 0.5) * rate * np.log(last / wanted))


def calibrate(
    prediction: Floats,
    y: Floats,
    weight: Floats,
    doubt: Floats,
    gaps: Floats,
    group: Indices,
    error: str,
) -> Calibration:
    """From held-out predictions. Those of one ``group`` may share their errors."""
    noise = fit_noise(prediction, y, weight, gaps, error)
    scale = np.hypot(noise.deviation(prediction, gaps), doubt)
    scores, root = (y - prediction) / scale, np.sqrt(weight)
    order = scores.argsort()
    ranks = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
    # Kish's effective sample size: groups count as one for the share of the variance between them.
    totals = np.bincount(group, weight)
    means = np.bincount(group, weight * scores)[group] / totals[group]
    groups, rows = int(np.count_nonzero(totals)), len(y)
    within = float(weight @ (scores - means) ** 2) * rows / max(rows - groups, 1)
    shared = max(1 - within / (float(weight @ scores**2) or 1), 0)
    independent = rows / (1 + (rows / groups - 1) * shared)
    # A new residual is as likely to fall in each of the n + 1 spaces around n old ones.
    chances = np.clip((ranks * independent + 0.5) / (independent + 1), 1e-9, 1 - 1e-9)
    odds = np.log(chances / (1 - chances))
    knots = np.linspace(odds[0], odds[-1], KNOTS) if len(y) > KNOTS else odds
    deviation = rms(root * (y - prediction)) / rms(root * scale)
    quantiles = np.interp(knots, odds, scores[order])
    return Calibration(noise, 1 / (1 + np.exp(-knots)), quantiles, deviation)
