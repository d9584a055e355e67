"""Stacking (Wolpert 1992, Breiman 1996): shares for several models, from held-out predictions."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.ensembles.model import inverse_link

NETWORKS, KRIGING, LINEAR, MEAN = range(4)
#: A classifier's prior for the shares. Kriging and the line fit 0/1 targets, so theirs are slopes.
LIKELY, LEEWAY = np.array([0.5, 2.5, 0, 0]), np.array([0.5, 2, 2, 0.5])
#: Ever richer sets of parts. A part must earn a price in log-likelihood, since the same held-out
#: rows chose its ridge, its decay or its rates.
NESTED = ([MEAN], [LINEAR, MEAN], [NETWORKS, LINEAR, MEAN], [NETWORKS, KRIGING, LINEAR, MEAN])
PRICES = np.cumsum([0, 1, 3.5, 3])
FAR = 20.0  # times the misses that nine rows in ten stay under
LEAST_WEIGHT = 0.1
LEAST_GAIN = 0.02  # of the loss, for which kriging may slow prediction and enlarge the model


def find_shares(parts: Floats, y: Floats, weight: Floats, output: str) -> Floats:
    """The (parts, outputs) shares, from (parts, rows, outputs) predictions after the link."""
    weight = weight / weight.mean()
    if output == "softmax":
        return np.tile(_choose(parts, y, weight, output)[:, None], y.shape[1])
    columns = [_choose(parts[..., [k]], y[:, [k]], weight, output) for k in range(y.shape[1])]
    return np.column_stack(columns)


def _choose(parts: Floats, y: Floats, weight: Floats, output: str) -> Floats:
    """The best shares for each set of parts, averaged by Akaike's weights."""
    if output == "linear":
        # A row that every part misses by far would otherwise set the shares alone.
        least = np.abs(parts[:MEAN] - y).min(axis=0)[:, 0]
        cap = FAR * np.quantile(least, 0.9) + 1e-12
        weight = weight * (cap / np.maximum(least, cap)) ** 2
    shares, losses = np.zeros((len(NESTED), len(parts))), np.zeros(len(NESTED))
    for k, used in enumerate(NESTED):
        shares[k, used], losses[k] = (
            _convex(parts[used], y, weight)
            if output == "linear"
            else _pool(parts, used, y, weight, output)
        )
    scores = len(y) * (np.log(losses) / 2 if output == "linear" else losses) + PRICES
    scores[-1] += np.inf if losses[-1] > (1 - LEAST_GAIN) * losses[-2] else 0
    odds = np.exp(scores.min() - scores)
    odds[odds < LEAST_WEIGHT] = 0
    return np.asarray(odds @ shares / odds.sum())


def _convex(parts: Floats, y: Floats, weight: Floats) -> tuple[Floats, float]:
    """The shares, positive and adding up to one, with the least squared error; and that error."""
    from scipy.optimize import nnls

    misses = np.nan_to_num((parts - y)[..., 0].T, nan=1e100) * np.sqrt(weight / len(y))[:, None]
    sizes = np.linalg.norm(misses, axis=0) + 1e-16
    # With the sum as one more equation, the solution is the one wanted, times a constant.
    system = np.vstack([np.linalg.qr(misses / sizes, "r"), sizes.min() / sizes])
    shares = nnls(system, np.eye(len(system))[-1], maxiter=100)[0] / sizes
    shares /= shares.sum()
    return shares, float(((misses @ shares) ** 2).sum()) + 1e-32


def _pool(
    parts: Floats, used: list[int], y: Floats, weight: Floats, output: str
) -> tuple[Floats, float]:
    """Logistic regression on the parts: the shares, and the mean cross-entropy."""
    from scipy.optimize import minimize

    flat, likely, precision = parts[used].reshape(len(used), -1), LIKELY[used], LEEWAY[used] ** -2
    if used == [LINEAR, MEAN]:
        likely[0] = LIKELY[KRIGING]
    if KRIGING not in used:
        likely[-1] = 1 - LIKELY[NETWORKS] * (NETWORKS in used)
    if output == "sigmoid":  # one log-odds does the work of two
        steeper = np.isin(used, (KRIGING, LINEAR)) + 1
        likely, precision = likely * steeper, precision / steeper**2
    # As in Platt's scaling, one more row of each class in equal parts bounds the confidence.
    y = (y * len(y) + 1 / max(2, y.shape[1])) / (len(y) + 1)

    def entropy(shares: Floats) -> tuple[float, Floats]:
        p = inverse_link((shares @ flat).reshape(y.shape), output)
        logs = y * np.log(p + 1e-300) + (output == "sigmoid") * (1 - y) * np.log(1 - p + 1e-300)
        return -float(weight @ logs.sum(axis=1)), flat @ (weight[:, None] * (p - y)).ravel()

    def cost(shares: Floats) -> tuple[float, Floats]:
        (loss, slope), off = entropy(shares), shares - likely
        return loss + float(precision @ off**2) / 2, slope + precision * off

    bounds = [(None if part == MEAN else 0, None) for part in used]
    shares = minimize(cost, likely, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return shares, entropy(shares)[0] / len(y)
