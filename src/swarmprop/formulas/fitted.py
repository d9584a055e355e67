"""A user's formula with its fitted parameters: their statistics, and its predictions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Flags, Floats
from swarmprop.formulas.expression import Expression
from swarmprop.statistics.domain import Domain, fit_domain
from swarmprop.statistics.noise import Noise

STATUSES = ("fitted", "undetermined", "at a bound", "fixed")
WEIGHTINGS = ("none", "given", "known", "noise")
SINGULAR = 1e-12  # a combination of unit columns that is shorter than this changes nothing


class Parameter(NamedTuple):
    """A fixed one has an ``error`` of 0. Where an error would mean nothing, it is NaN.

    Attributes:
        interval: Of 95%, from Student's t.
        status: "fitted", "undetermined", "at a bound" or "fixed".
    """

    value: float
    error: float
    interval: tuple[float, float]
    status: str


class Covariance(NamedTuple):
    """``root`` times its transpose is that under noise of deviation 1, where it is determined."""

    root: Floats
    unresolved: list[bool]
    rank: int


def covariance_root(triangle: Floats) -> Covariance:
    """From the core's triangle. Its columns are scaled alike first, so units do not matter."""
    jacobian, count = triangle[:-1, :-1], len(triangle) - 1
    if (root := kernels.invert_triangle(triangle, SINGULAR)) is not None:
        return Covariance(root, [False] * count, count)
    lengths = np.hypot.reduce(jacobian, axis=0)
    lengths[lengths == 0] = 1
    _, singular, axes = np.linalg.svd(jacobian / lengths)
    seen = singular > SINGULAR
    root = axes.T * np.divide(1, singular, out=np.zeros(count), where=seen) / lengths[:, None]
    unresolved = np.hypot.reduce(axes[~seen], axis=0, initial=0) > math.sqrt(SINGULAR)
    return Covariance(root, unresolved.tolist(), int(seen.sum()))


@dataclass(frozen=True, eq=False)
class FittedFormula:
    """It answers what the estimators ask of a ``Model``. A row with a gap gets NaN.

    Attributes:
        root: Times its transpose, the covariance of the fitted and undetermined parameters.
        deviation: Of the residuals; with weights that were given, that of a row of weight 1.
        scatter: The deviation of a new reading about the curve, unless ``noise`` has that.
        weighting: "none"; weights that were "given", or are "known" inverse variances; or "noise".
        covered: The training domain, or the used inputs of the rows to find it from.
    """

    expression: Expression
    values: Floats
    statuses: tuple[str, ...]
    root: Floats
    rows: int
    dof: int
    r_squared: float
    deviation: float
    scatter: float
    weighting: str
    noise: Noise | None
    converged: bool
    covered: Domain | Floats

    imputer = None

    @cached_property
    def domain(self) -> Domain:
        if isinstance(self.covered, Domain):
            return self.covered
        return fit_domain(np.unique(self.covered, axis=0), np.random.default_rng(0))

    @property
    def free(self) -> list[int]:
        return [i for i, status in enumerate(self.statuses) if status in STATUSES[:2]]

    @cached_property
    def errors(self) -> Floats:
        errors = np.array([0.0 if status == "fixed" else np.nan for status in self.statuses])
        errors[self.free] = np.hypot.reduce(self.root, axis=1, initial=0)
        errors[[status == "undetermined" for status in self.statuses]] = np.nan
        return errors

    @cached_property
    def correlation(self) -> Floats:
        """NaN for a parameter that has no error."""
        axes = np.zeros((len(self.values), len(self.free)))
        axes[self.free] = self.root
        with np.errstate(all="ignore"):
            axes /= self.errors[:, None]
        return np.asarray(np.einsum("ik,jk->ij", axes, axes).clip(-1, 1))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        t, names = self.quantile(0.95), self.expression.parameters
        columns = zip(names, self.values.tolist(), self.errors.tolist(), self.statuses, strict=True)
        return {
            name: Parameter(value, error, (value - t * error, value + t * error), status)
            for name, value, error, status in columns
        }

    def quantile(self, level: float) -> float:
        """How many standard errors an interval of this level reaches each way."""
        from scipy.special import ndtri, stdtrit

        tail = (1 - level) / 2
        return -float(ndtri(tail) if self.weighting == "known" else stdtrit(self.dof, tail))

    def _evaluate(self, X: Floats, root: Floats | None, threads: int | None) -> Floats:
        return self.expression.evaluate(X, self.values, self.free, root, threads or 1)

    def predict(self, X: Floats, threads: int | None = None) -> Floats:
        return self._evaluate(X, None, threads).T

    def band(self, X: Floats, threads: int | None = None) -> Floats:
        """The standard error of the curve itself at each row."""
        size = float(np.nan_to_num(self.scatter)) or 1.0
        return np.asarray(size * np.sqrt(self._evaluate(X, self.root / size, threads)[1]))

    def margins(
        self, X: Floats, mean: Floats, level: float | None, unknown: Floats, threads: int | None
    ) -> Floats:
        """As ``Model.margins``."""
        scatter = self.noise.deviation(mean[:, 0], X[:, :0]) if self.noise else self.scatter
        deviation = np.hypot(scatter, self.band(X, threads)) + 0 * mean[:, 0]
        ends = [1.0, 1.0] if level is None else [-self.quantile(level), self.quantile(level)]
        return np.asarray(deviation[:, None, None] * np.array(ends))

    def for_domain(self, X: Floats) -> Floats:
        """The rows as ``domain`` takes them."""
        return X[:, self.expression.used]

    def extrapolates(self, X: Floats) -> Flags:
        used = self.for_domain(X)
        whole = np.isfinite(used).all(axis=1)
        outside = np.asarray(~whole)
        outside[whole] = self.domain.excess(used[whole]) > 0
        return outside
