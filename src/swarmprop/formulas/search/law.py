"""A candidate law on some rows: how well it fits, and how well its numbers are known."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats
from swarmprop.formulas.search.noise import Noise
from swarmprop.problems.network import Network
from swarmprop.statistics.readings import Sample

LIKELY_EXPONENT = 2.5  # an exponent's prior deviation
GRAIN = 1e-12  # of the terms' sizes; a residual below this is only rounding
# The terms' sizes may add up to this many times the target's, in spread and in level.
MOST_SPREAD, MOST_LEVEL = 10.0, 30.0


class Rows:
    """A sample of features and one target, with what every candidate needs of it."""

    def __init__(self, sample: Sample, inputs: int, error: str) -> None:
        self.sample, self.inputs = sample, inputs
        self.X, self.y, self.weight = sample.X, sample.y[:, 0], sample.weight / sample.weight.mean()
        magnitudes = self.X[:, :inputs]
        self.logs = np.log(np.where(magnitudes > 0, magnitudes, 1))
        self.has_zero = (magnitudes == 0).any(axis=0)
        self.is_flag = np.abs(self.logs).max(axis=0) < 1e-12  # so its exponent says nothing
        self.noise = Noise(self.y, self.weight, error)
        #: Twice what BIC charges for a parameter, because exponents are picked from many.
        self.price = 2 * math.log(max(len(self.y), 3))

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True, eq=False)
class Law:
    """``sum(coefficients * prod(features ** exponents)) + intercept``.

    ``free`` marks the exponents of magnitudes that a refit may change. An intercept of None has
    been dropped.
    """

    rows: Rows
    exponents: Floats  # (terms, features)
    free: NDArray[np.bool_]
    coefficients: Floats
    intercept: float | None

    def __len__(self) -> int:
        return len(self.exponents)

    @cached_property
    def products(self) -> Floats:
        """(rows, terms), from a network whose outputs are its units."""
        terms, features = self.exponents.shape
        if not terms:
            return np.empty((len(self.rows), 0))
        weights = np.append(
            np.column_stack([self.exponents, np.zeros(terms)]), np.eye(terms, terms + 1)
        )
        return Network([features, terms, terms], "product").predict(weights, self.rows.X, threads=1)

    @cached_property
    def predictions(self) -> Floats:
        return self.products @ self.coefficients + (self.intercept or 0.0)

    @cached_property
    def _squares(self) -> tuple[Floats, Floats]:
        """Squared residuals, and the squares of their rounding."""
        size = np.abs(self.products) @ np.abs(self.coefficients) + abs(self.intercept or 0.0)
        return (self.predictions - self.rows.y) ** 2, (GRAIN * size) ** 2 + 1e-200

    @cached_property
    def _likelihood(self) -> tuple[float, float]:
        squares, rounding = self._squares
        return self.rows.noise.likeliest(squares + rounding, self.predictions, self.rows.price)

    @property
    def floor(self) -> float:
        return self._likelihood[1]

    @cached_property
    def weights(self) -> Floats:
        return self.rows.noise.weights(self.predictions, self.floor)

    @cached_property
    def powers(self) -> int:
        return int(np.count_nonzero(self.exponents[:, : self.rows.inputs][:, ~self.rows.is_flag]))

    @property
    def parameters(self) -> int:
        return self.powers + len(self) + (self.intercept is not None)

    @property
    def excess(self) -> int:
        """Parameters too many for the rows to test. A table of flags may have a mean per row."""
        return max(0, self.parameters + (self.powers > 0) - len(self.rows))

    @cached_property
    def score(self) -> float:
        """Minus twice the log-likelihood, plus the price of the parameters. Lower is better."""
        if self.excess:
            return 1e9 * self.excess
        rows, count = len(self.rows), self.parameters
        # The last factor matters on few rows, where a law could otherwise pass through them all.
        price = self.rows.price * count * rows / max(rows - count - 1, 0.5)
        total = self._likelihood[0] + price + float((self.exponents**2).sum()) / LIKELY_EXPONENT**2
        return total if math.isfinite(total) else math.inf

    @cached_property
    def variance(self) -> float:
        """Of the weighted residuals."""
        total = float(self.weights @ np.add(*self._squares))
        return total / max(len(self.rows) - self.parameters, 1)

    @cached_property
    def is_exact(self) -> bool:
        squares, rounding = self._squares
        tight = self.weights @ squares <= 100 * (self.weights @ rounding)
        return bool(tight and not self.excess)

    def _cancels(self) -> bool:
        """Whether large terms undo one another."""
        terms, y = self.products * self.coefficients, self.rows.y
        level = np.sqrt((terms**2).mean(axis=0)).sum() + abs(self.intercept or 0.0)
        modest = terms.std(axis=0).sum() <= MOST_SPREAD * y.std() and level <= MOST_LEVEL * np.sqrt(
            (y**2).mean()
        )
        return not modest

    @cached_property
    def is_sound(self) -> bool:
        """Whether it can be offered.

        The likelihood also rewards a law that only says where the noise is large, or whose term
        rests on a single row. So it must beat the mean in plain squared error too, with each
        row left out in turn (to first order).
        """
        if not len(self) or self.is_exact:
            return True
        if self.score >= 1e9:
            return False
        rows, J = self.rows, self.jacobian()
        leverage = ((J @ self.covariance) * J).sum(axis=1) / self.variance
        squares = np.add(*self._squares) / np.clip(1 - leverage, 1e-6, 1) ** 2
        spread = (rows.y - rows.sample.mean(rows.y)) ** 2
        gain = len(rows) * np.log(rows.sample.mean(spread) / rows.sample.mean(squares))
        # Under relative noise a few large rows can hide the gain, which the median still shows.
        clear = gain > rows.price * self.parameters or np.median(squares) < np.median(spread) / 4
        return bool(gain > 0 and clear) and not self._cancels()

    def jacobian(self) -> Floats:
        """Weighted, in the free exponents, the coefficients and any intercept."""
        term, column = np.nonzero(self.free)
        slopes = self.products[:, term] * self.coefficients[term] * self.rows.logs[:, column]
        ones = np.ones((len(self.rows), int(self.intercept is not None)))
        J: Floats = np.hstack([slopes, self.products, ones]) * np.sqrt(self.weights)[:, None]
        return J

    @cached_property
    def covariance(self) -> Floats:
        """In the order of ``jacobian``. An undetermined parameter gets a huge variance."""
        J = self.jacobian()
        size = np.sqrt((J * J).sum(axis=0))
        size = np.where(size > 0, size, 1e-100)
        J /= size
        values, vectors = np.linalg.eigh(J.T @ J)
        root = vectors / np.sqrt(np.maximum(values, 1e-15)) / size[:, None]
        covariance: Floats = root @ root.T * self.variance
        return covariance

    def standard_errors(self) -> Floats:
        """Of the free exponents: the larger of the usual one and the sandwich estimate.

        Repeated rows have been merged, so the sandwich is the cluster-robust one.
        """
        spread = self.jacobian() @ self.covariance / self.variance
        spread *= np.sqrt(self.weights * self._squares[0])[:, None]
        sandwich = (
            (spread**2).sum(axis=0) * len(self.rows) / max(len(self.rows) - self.parameters, 1)
        )
        errors = np.zeros(self.exponents.shape)
        errors[self.free] = np.sqrt(np.maximum(sandwich, self.covariance.diagonal()))[
            : self.free.sum()
        ]
        return errors
