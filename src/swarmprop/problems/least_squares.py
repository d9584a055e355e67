"""A Python function that returns residuals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import as_floats, refuse

TWO_LISTS = ([list] * 2, [np.ndarray] * 2)  # for two variables, they would pass for two pairs


class SumOfSquares(float):
    """A value that brings its residuals with it, through workers and journals."""

    residuals: Floats

    def __new__(cls, residuals: ArrayLike) -> SumOfSquares:
        vector = np.array(as_floats("the residuals", residuals)).ravel()
        if not len(vector):
            raise ValueError("the function must return at least one residual")
        with np.errstate(all="ignore"):
            self = super().__new__(cls, (vector * vector).sum())
        self.residuals = vector
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return SumOfSquares, (self.residuals,)


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The sum of the squares of a function's residuals, which ``lm`` can minimise too.

    Example::

        problem = LeastSquares(lambda p: simulate(p) - measured, [(0, 5), (0, None)])
        result = minimize(problem, method="pso+lm")

    Attributes:
        residuals: A function of one point, which returns an array of any shape.
        bounds: As in ``minimize``. With an ``x0`` there, they may be left out.
        jac: The derivatives at one point, as (residuals, variables). Without it, differences.
    """

    residuals: Callable[..., ArrayLike]
    bounds: Any = None
    jac: Callable[..., ArrayLike] | None = None

    def __post_init__(self) -> None:
        if not callable(self.residuals):
            refuse("LeastSquares", "residuals", "a function of one point", self.residuals)
        if isinstance(self.bounds, tuple) and [type(b) for b in self.bounds] in TWO_LISTS:
            allowed = "a list with a (lower, upper) pair per variable, not SciPy's two lists"
            refuse("LeastSquares", "bounds", allowed, self.bounds)

    def __call__(self, x: Any, *args: Any) -> SumOfSquares:
        return SumOfSquares(self.residuals(x if isinstance(x, dict) else as_floats("x", x), *args))


def gauss_newton(value: SumOfSquares, jacobian: Floats) -> tuple[float, Floats, Floats]:
    """Without BLAS, which would round differently on each number of threads."""
    if len(jacobian) != len(value.residuals):
        raise ValueError(
            f"jac must have a row for each of the {len(value.residuals):,} residuals, "
            f"got shape {jacobian.shape}"
        )
    with np.errstate(all="ignore"):
        gradient = 2 * np.einsum("ki,k->i", jacobian, value.residuals)
        return value, gradient, 2 * np.einsum("ki,kj->ij", jacobian, jacobian)


def jacobian_from(values: list[tuple[Floats, Floats]]) -> Floats:
    """At the first point, from the last one or two of the others that move each variable alone."""
    (x, here), moves = values[0], defaultdict[int, dict[float, Floats]](dict)
    for point, there in values[1:]:
        if len(moved := np.flatnonzero(point != x)) == 1:
            if len(there) != len(here):
                raise ValueError("the function must always return as many residuals")
            moves[int(moved[0])][(point - x)[moved[0]]] = there - here
    jacobian = np.zeros((len(here), len(x)))
    for i, rises in moves.items():
        *_, (a, first), (b, second) = [*rises.items()] * 2
        jacobian[:, i] = first / a if a == b else (first / a * b - second / b * a) / (b - a)
    return jacobian
