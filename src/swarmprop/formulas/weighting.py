"""How the noise of a formula's rows grows with its predictions."""

from __future__ import annotations

import math

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Floats
from swarmprop.formulas.estimation import Solution
from swarmprop.formulas.expression import Expression
from swarmprop.formulas.fitted import covariance_root
from swarmprop.statistics.metrics import rms
from swarmprop.statistics.noise import Noise

FLOORS = 12  # that are tried, evenly in logarithm
PRICE = 3.0  # of a floor, and of an origin other than zero, in twice the log-likelihood


def likeliest_noise(
    expression: Expression, solution: Solution, X: Floats, y: Floats, m: Floats, error: str
) -> Noise:
    """Its mean variance is 1, in squares of its unit. ``m`` has the predictions.

    The likelihood is the restricted one, which allows for what the fit takes out of the residuals.
    The plain one would give some row no noise, since the fit can then pass through it.
    """
    unit, rank = rms(m) or 1.0, covariance_root(solution.triangle).rank
    lengths = np.hypot.reduce(solution.triangle[:, :-1], axis=0).clip(1e-300)

    def misfit(noise: Noise) -> float:
        root = 1 / noise.deviation(m, X[:, :0])
        rows = kernels.Rows(expression.program, X, y, root)
        triangle = kernels.Squares(rows, solution.values, (), solution.free).triangle(
            solution.values[None]
        )
        if not np.isfinite(triangle).all() or not triangle[-1, -1]:
            return math.inf
        singular = np.linalg.svd(triangle[:-1, :-1] / lengths, compute_uv=False)[:rank]
        logs = np.log(singular.clip(1e-300)).sum() - np.log(root).sum()
        return float(2 * ((len(y) - rank) * math.log(triangle[-1, -1]) + logs))

    # Each is the origin, the coefficients but for the floor, and a price.
    forms = [(0.0, [0.0, 0, 1], 0.0)]
    if error == "auto":
        forms += [(0.0, [1.0, 0, 0], 0.0)] * bool(m.min() >= 0)  # as counts have
        forms += [(float(m.min()) / unit, [0.0, 1, 0], PRICE)]
    rivals = []
    for origin, growth, price in forms:
        bare = Noise(unit, origin, np.array([0, *growth]))
        variances = (bare.deviation(m, X[:, :0]) / unit) ** 2
        seen = variances[variances > 1e-24]
        floors = np.geomspace(seen.min() / 4, seen.mean(), FLOORS) if len(seen) else np.ones(1)
        for floor in (0, *floors) if len(seen) == len(m) else floors:
            coefficients = np.array([floor, *growth]) / (variances.mean() + floor)
            noise = Noise(unit, origin, coefficients)
            rivals.append((misfit(noise) + price + PRICE * (floor > 0), noise))
    return min(rivals, key=lambda rival: rival[0])[1]
