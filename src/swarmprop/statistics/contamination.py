"""A mixture that tells gross errors from noise that is skewed or has heavy tails.

Sound residuals follow one of Johnson's S_U distributions, which range from the normal to the
log-normal. A gross error is either a decimal point one place too far right, or as likely to be of
one order of magnitude as of another. The likeliest mixture gives each reading its odds.
"""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.statistics.noise import fit_noise

#: Where each distribution bends and how gently, in units of the noise. The first is the normal.
SHAPES = np.array([(0, 1e3), *product((0, -0.7, 0.7, -1.5, 1.5, -3, 3), (0.5, 1, 2, 4))])
PARAMETERS = (SHAPES[:, 0] != 0).astype(float) + (np.arange(len(SHAPES)) > 0)
WILD_DENSITY = 1 / (2 * math.log(1e4))  # in asinh(residual): four decades on either side
MOST_GROSS = 0.1  # of each kind; a greater share of the readings is a feature of the process
ODDS = 4.0  # on its being a gross error, for a reading to be set aside
ITERATIONS, MOST_ROWS = 15, 400


def are_gross(y: Floats, prediction: Floats, noise: Floats, gaps: Floats, grain: float) -> Flags:
    """Judged on the target's scale, or on its logarithm's if the readings are likelier there.

    ``noise`` is each reading's, and ``grain`` the least that it can be.
    """
    scale = np.hypot(noise, grain)
    gross, likelihood = _fit((y - prediction) / scale, (y / 10 - prediction) / scale, 0.1)
    if y.min() <= 0:
        return gross
    typical = np.maximum(prediction, np.quantile(y, 0.05))
    logs = np.log(y / typical)
    logs -= np.median(logs)
    level = np.zeros(len(y))
    spread = fit_noise(level, logs, level + 1, gaps, "absolute").deviation(level, gaps)
    spread = np.hypot(spread, np.minimum(grain / typical, 1))
    log_gross, log_likelihood = _fit(logs / spread, (logs - math.log(10)) / spread, 1)
    return log_gross if log_likelihood - np.log(y * spread / scale).sum() > likelihood else gross


def _fit(residuals: Floats, unslipped: Floats, stretch: float) -> tuple[Flags, float]:
    """Which are gross, and the log-likelihood, by expectation-maximisation for all shapes at once.

    ``unslipped`` has each residual with the decimal point put back, and ``stretch`` is its slope.
    """
    z, rows = np.clip(np.nan_to_num([residuals, unslipped]), -1e8, 1e8), len(residuals)
    # Of many readings, the middle ones stand for more of their neighbours than the extreme ones do.
    edges = np.unique(np.rint(rows * (1 - np.cos(np.linspace(0, np.pi, MOST_ROWS))) / 2))
    edges = edges.astype(np.intp) if rows > MOST_ROWS else np.arange(rows + 1)
    some, count = z[:, z[0].argsort()[(edges[:-1] + edges[1:]) // 2]], np.diff(edges)

    normal, slope = _transform(some, SHAPES)
    sound, slipped = np.tile(np.abs(some[0]) < 5, (len(SHAPES), 1)) + 1e-30, None
    for _ in range(ITERATIONS):
        weight = sound * count
        total = weight.sum(axis=1, keepdims=True)
        mean = (weight * normal[0]).sum(axis=1, keepdims=True) / total
        spread = np.sqrt((weight * (normal[0] - mean) ** 2).sum(axis=1, keepdims=True) / total)
        spread = np.maximum(spread, 0.3 / np.hypot(*SHAPES.T)[:, None])
        slips = (rows - total) / 2 if slipped is None else (slipped @ count)[:, None]
        shares = np.clip(np.array([slips, rows - total - slips]) / rows, 0.01 / rows, MOST_GROSS)
        parts = _densities(some[0], normal, slope, mean, spread, shares, stretch)
        sound, slipped, _ = parts / parts.sum(axis=0)
    likelihoods = np.log(parts.sum(axis=0)) @ count - PARAMETERS * math.log(rows) / 2
    best = [likelihoods.argmax()]
    normal, slope = _transform(z, SHAPES[best])
    parts = _densities(z[0], normal, slope, mean[best], spread[best], shares[:, best], stretch)
    return (parts[1] + parts[2] > ODDS * parts[0])[0], float(likelihoods.max())


def _transform(z: Floats, shapes: Floats) -> tuple[Floats, Floats]:
    """The (2, shapes, readings) values that are normal if the shape is right, and their slopes."""
    bend, width = shapes.T[:, :, None]
    return np.arcsinh((z[:, None] - bend) / width), 1 / np.hypot(z[:, None] - bend, width)


def _densities(
    z: Floats,
    normal: Floats,
    slope: Floats,
    mean: Floats,
    spread: Floats,
    shares: Floats,
    stretch: float,
) -> Floats:
    """Of each reading's being sound, slipped or wild, times the share of that kind."""
    sound, slipped = np.exp(-(((normal - mean) / spread) ** 2) / 2) * slope / spread
    return np.array(
        [
            (1 - shares.sum(axis=0)) * sound / math.sqrt(2 * math.pi),
            shares[0] * stretch * slipped / math.sqrt(2 * math.pi),
            shares[1] * WILD_DENSITY / np.hypot(z, 1),
        ]
    )
