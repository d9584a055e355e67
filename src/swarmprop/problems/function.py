"""A Python function as a problem."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.checks import as_floats, as_number
from swarmprop.problems.constraints import Constraint, Measured
from swarmprop.problems.least_squares import LeastSquares, SumOfSquares, gauss_newton
from swarmprop.problems.problem import Problem
from swarmprop.problems.space import Space

Arrivals = Iterator[tuple[int, float]]  # rows and their values, as each is finished


class Diverted(BaseException):
    """A run has left the path of its journal, and must begin again from what that holds."""


def most_repeated(x: Floats, values: Iterable[float]) -> tuple[Floats, Floats] | None:
    """Of the points whose finite readings differ, the one with most, and those readings."""
    readings = defaultdict[bytes, list[float]](list)
    for point, value in zip(x, values, strict=True):
        if math.isfinite(value):
            readings[point.tobytes()].append(value)
    noisy = [(k, v) for k, v in readings.items() if max(v) - min(v) > 1e-12 * abs(v[0])]
    if not noisy:
        return None
    point, most = max(reversed(noisy), key=lambda item: len(item[1]))
    return np.frombuffer(point), np.array(most)


class Calls(NamedTuple):
    """How to call the user's function. With ``jac`` True, it returns its gradient too."""

    function: Callable[..., Any]
    jac: Callable[..., Any] | Literal[True] | None = None
    args: tuple[Any, ...] = ()
    vectorized: bool = False
    space: Space | None = None
    constraints: tuple[Constraint, ...] = ()


class Function(Problem):
    """The function only ever sees copies, so it may change or keep its argument."""

    def __init__(self, calls: Calls, bounds: Floats, init: Floats, discrete: Flags | None) -> None:
        super().__init__(bounds, init)
        self.calls, self.discrete = calls, discrete
        self.exact_gradient, self.lazy = calls.jac is not None, not calls.vectorized
        self.has_residuals = isinstance(calls.function, LeastSquares)
        self.unordered = calls.space.unordered if calls.space else None
        self.late = [each for each in calls.constraints if not each.is_early]
        self.kept: list[tuple[Floats, Any]] | None = None
        self._plain = calls.jac is not True and not calls.args and calls.space is None
        self._returned: tuple[bytes, Any] = b"", None  # the last point and gradient, from one call

    def to_user(self, x: Floats) -> Any:
        if (space := self.calls.space) is None:
            return super().to_user(x)
        return space.point(x) if x.ndim == 1 else [space.point(point) for point in x]

    def _call(self, x: Floats) -> Any:
        """On one point, or on several if the function is vectorized."""
        value = self.calls.function(self.to_user(x), *self.calls.args)
        if self.calls.jac is not True:
            return value
        if not (isinstance(value, tuple | list) and len(value) == 2):
            raise ValueError(
                f"with jac=True the function must return (value, gradient), got {value!r}"
            )
        self._returned = x.tobytes(), value[1]
        return value[0]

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

    def constraints_at(self, x: Floats) -> Iterator[list[Floats]]:
        """For each point, the values of those that are evaluated along with the function."""
        return map(list, zip(*(c.values_of_each(x, self.to_user) for c in self.late), strict=True))

    def _values(self, x: Floats) -> Floats | Iterator[float]:
        if not self.late:
            return self._own_values(x)
        # The constraints go first, so that an error in one wastes no call of the function.
        limits: Iterable[list[Floats]] = self.constraints_at(x)
        limits = list(limits) if self.calls.vectorized else limits
        pairs = zip(limits, self._numbers(self._own_values(x)), strict=True)
        return (Measured(value, constraints) for constraints, value in pairs)

    def _numbers(self, values: Iterable[Any]) -> Iterable[float]:
        return values if self.has_residuals else map(as_number, values)

    def _own_values(self, x: Floats) -> Floats | Iterator[float]:
        if not self.calls.vectorized:
            return map(self.calls.function, x.copy()) if self._plain else map(self._call, x)
        values = as_floats("the function's result", self._call(x))
        if values.shape not in ((len(x),), (len(x), 1)):
            raise ValueError(
                f"a vectorized function given shape {x.shape} must return shape "
                f"({len(x)},), got shape {values.shape}"
            )
        return values.flatten()

    def arrivals(self, x: Floats) -> Arrivals:
        values = self._values(x)
        return enumerate(values if self.late else self._numbers(values))

    def slope(self, x: Floats) -> Floats:
        if callable(jac := self.calls.jac):
            self._returned = x.tobytes(), jac(x.copy(), *self.calls.args)
        elif self._returned[0] != x.tobytes():
            self._call(x)
        gradient = as_floats("jac's result", self._returned[1])
        if self.has_residuals:
            if gradient.shape[1:] != (self.dim,) and (gradient.ndim, self.dim) != (1, 1):
                raise ValueError(f"jac must return (residuals, {self.dim}), got {gradient.shape}")
        elif gradient.size != self.dim:
            raise ValueError(f"jac must return shape ({self.dim},), got shape {gradient.shape}")
        if self.discrete is not None:  # along which no descent can move
            gradient = np.where(self.discrete, 0.0, gradient.reshape(-1, self.dim))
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
        super().__init__(inner.calls, inner.bounds, inner.init, inner.discrete)
        self.inner, self.lazy = inner, inner.lazy
        self.trusted, self.has_units = inner.trusted, inner.has_units

    def arrivals(self, x: Floats) -> Arrivals:
        raise NotImplementedError

    def slope(self, x: Floats) -> Floats:
        return self.inner.slope(x)

    def _values(self, x: Floats) -> Iterator[float]:
        """In order, so that ties go the same way as in a plain run."""
        early: dict[int, float] = {}
        arrivals = self.arrivals(x)
        for row in range(len(x)):
            while row not in early:
                early.update([next(arrivals)])
            yield early.pop(row)
