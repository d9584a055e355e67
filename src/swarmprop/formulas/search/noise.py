"""Between absolute and relative error: the noise of a row is s * hypot(prediction, floor).

An infinite floor is absolute error, and a floor below every target is relative error. Plain
squared error sees only the largest rows of data that spans decades, and finds wrong laws there.
"""

from __future__ import annotations

import math

import numpy as np

from swarmprop._types import Floats


class Noise:
    def __init__(self, y: Floats, weight: Floats, error: str) -> None:
        self.weight = weight
        sizes = np.abs(y[y != 0]) if y.any() else np.ones(1)
        # Targets of zero would make a floor of zero infinitely likely.
        least = max(np.quantile(sizes, 0.02) / 10, 1e-14 * sizes.max())
        steps = np.geomspace(least, sizes.max(), math.ceil(2 * math.log10(sizes.max() / least)) + 1)
        self.floors = {
            "auto": np.append(steps, math.inf),
            "absolute": np.array([math.inf]),
            "relative": steps[:1],
        }[error]

    def weights(self, predictions: Floats, floor: float) -> Floats:
        return self.weight / (1 + (predictions / floor) ** 2)

    def likeliest(self, squares: Floats, predictions: Floats, price: float) -> tuple[float, float]:
        """Minus twice the log-likelihood at the best floor, and that floor.

        A finite floor is a parameter, and pays its ``price``.
        """
        spreads = 1 + np.outer(self.floors**-2, predictions**2)
        misfit = len(squares) * np.log((1 / spreads) @ (squares * self.weight) / len(squares))
        misfit += np.log(spreads).sum(axis=1) + price * (self.floors < math.inf)
        best = np.argmin(misfit)
        return float(misfit[best]), float(self.floors[best])

    def nearest(self, floor: float) -> float:
        """The least allowed floor from this one up, or else the greatest."""
        return float(self.floors[np.searchsorted(self.floors[:-1], floor)])
