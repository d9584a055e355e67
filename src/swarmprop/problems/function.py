"""A Python function as a problem."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats, as_number
from swarmprop.problems.least_squares import LeastSquares, SumOfSquares, gauss_newton
from swarmprop.problems.problem import Problem

Arrivals = Iterator[tuple[int, float]]  # rows and their values, as each is finished


class Diverted(BaseException):
    """A run has left the path of its journal, and must begin again from what that holds."""


def most_repeated(x: Floats, values: Floats) -> tuple[Floats, Floats] | None:
    """Of the points whose finite readings differ, the one with most, and those readings."""
    readings = defaultdict[bytes, list[float]](list)
    for point, value in zip(x, values.tolist(), strict=True):
        if math.isfinite(value):
            readings[point.tobytes()].append(value)
    noisy = [(k, v) for k, v in readings.items() if max(v) - min(v) > 1e-12 * abs(v[0])]
    if not noisy:
        return None
    point, most = max(reversed(noisy), key=lambda item: len(item[1]))
    return np.frombuffer(point), np.array(most)


class Function(Problem):
    """The function only ever sees copies, so it may change or keep its argument."""

    def __init__(
        self,
        function: Callable[[Floats], Any],
        bounds: Floats,
        init: Floats,
        vectorized: bool,
        jac: Callable[[Floats], Any] | None,
    ) -> None:
        if jac is not None and not callable(jac):
            raise ValueError(f"jac must be a function of one point, or None, got {jac!r}")
        super().__init__(bounds, init)
        self.function, self.vectorized, self.jac = function, vectorized, jac
        self.exact_gradient, self.lazy = jac is not None, not vectorized
        self.has_residuals = isinstance(function, LeastSquares)
        self.kept: list[tuple[Floats, Any]] | None = None

    def lacks(self, capability: str) -> str | None:
        if capability != "least_squares":
            return super().lacks(capability)
        return None if self.has_residuals else "the function is not wrapped in LeastSquares"

    def score(self, x: Floats, cutoff: Floats | None) -> Floats | Iterator[float]:
        values = self._values(x)
        return values if self.kept is None else self._noting(x, values, self.kept)

    @contextmanager
    def keeping(self) -> Iterator[list[tuple[Floats, Any]]]:
        """A list of each point that is scored meanwhile, with its value as it was returned."""
        self.kept = []
        try:
            yield self.kept
        finally:
            self.kept = None

    def _noting(
        self, x: Floats, values: Iterable[float], kept: list[tuple[Floats, Any]]
    ) -> Iterator[float]:
        for point, value in zip(x, values, strict=True):
            kept.append((point, value))
            yield value

    def _values(self, x: Floats) -> Floats | Iterator[float]:
        if not self.vectorized:
            return map(self.function, x.copy())
        values = as_floats("the function's result", self.function(x.copy()))
        if values.shape not in ((len(x),), (len(x), 1)):
            raise ValueError(
                f"a vectorized function given shape {x.shape} must return shape "
                f"({len(x)},), got shape {values.shape}"
            )
        return values.flatten()

    def arrivals(self, x: Floats) -> Arrivals:
        values = self._values(x)
        return enumerate(values if self.has_residuals else map(as_number, values))

    def slope(self, x: Floats) -> Floats:
        assert self.jac is not None
        gradient = as_floats("jac's result", self.jac(x.copy()))
        if self.has_residuals:
            if gradient.shape[1:] != (self.dim,) and (gradient.ndim, self.dim) != (1, 1):
                raise ValueError(f"jac must return (residuals, {self.dim}), got {gradient.shape}")
        elif gradient.size != self.dim:
            raise ValueError(f"jac must return shape ({self.dim},), got shape {gradient.shape}")
        return gradient.flatten()

    def gradient(self, x: Floats) -> tuple[float, Floats]:
        if self.has_residuals:
            return self.gauss_newton(x)[:2]
        (value,) = self.score(x[None], None)
        return value, self.slope(x)

    def gauss_newton(self, x: Floats) -> tuple[float, Floats, Floats]:
        (value,) = self.score(x[None], None)
        assert isinstance(value, SumOfSquares)
        return gauss_newton(value, self.slope(x).reshape(-1, self.dim))


class Wrapper(Function):
    """Gets another function's values by some other route, perhaps out of order."""

    def __init__(self, inner: Function) -> None:
        super().__init__(inner.function, inner.bounds, inner.init, inner.vectorized, inner.jac)
        self.inner, self.lazy = inner, inner.lazy

    def arrivals(self, x: Floats) -> Arrivals:
        raise NotImplementedError

    def _values(self, x: Floats) -> Iterator[float]:
        """In order, so that ties go the same way as in a plain run."""
        early: dict[int, float] = {}
        arrivals = self.arrivals(x)
        for row in range(len(x)):
            while row not in early:
                early.update([next(arrivals)])
            yield early.pop(row)
