"""A formula's sum of squares as a problem for the optimizers, over all plausible magnitudes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Floats
from swarmprop.formulas.starts import Draws
from swarmprop.problems.problem import Problem

if TYPE_CHECKING:
    from swarmprop.formulas.estimation import Estimation

DRAWS = 1000  # that a search is handed; four times as many where there is a wave


class Valleys(Problem):
    """The sum of squares over the parameters that are not linear, as any scheme can search it.

    A variable is the inverse hyperbolic sine of its parameter over that one's least likely size. So
    it covers both signs and many magnitudes evenly. Its samples are plausible values.
    """

    exact_gradient = trusted = True
    has_units = False

    def __init__(
        self,
        estimation: Estimation,
        rows: int,
        start: Floats,
        linear: tuple[int, ...],
        searched: tuple[int, ...],
        rng: np.random.Generator,
    ) -> None:
        """``rows`` counts those of the whole table, which ``estimation`` may have a part of."""
        given = np.tile(start, (4 * DRAWS, 1))
        given[1::2, estimation.movable] = np.nan  # a start may be wrong
        draws = Draws(estimation.expression, estimation.X, estimation.y, rows, given, rng)
        walls = estimation.walls
        pool = _inside(draws.values[:, searched], walls[:, searched], rng)
        self.size = np.quantile(np.abs(pool), 0.05, axis=0).clip(1e-300)
        low, high = np.quantile(np.arcsinh(pool / self.size), [0.002, 0.998], axis=0)
        self.middle, self.reach = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
        with np.errstate(over="ignore"):
            limits = self._variables(walls[:, searched])
        # A phase gains nothing from more turns, and would lose its digits.
        waving = {i for step in draws.waves for i in draws.inside[step]}
        margin = np.array([1.1 if i in waving else 2 for i in searched])
        bounds = np.clip(limits, -margin, margin)
        super().__init__(bounds.T, np.clip(bounds, -1, 1).T)
        self.pool = np.clip(self._variables(pool), *bounds)
        self.drawn = self.pool[: len(self.pool) if draws.waves else DRAWS]
        values = np.nan_to_num(start)
        self.squares = kernels.Squares(
            estimation.rows, values, linear, searched, estimation.threads
        )
        self.searched, self.walls = searched, walls[:, searched]
        # A wave of over half a turn between rows has an alias that fits them just as well.
        unhinted = np.isnan(start) & np.isinf(walls).all(axis=0)
        self.phases = [
            (_phase_range(estimation, step, along, values, searched), math.tau * turns)
            for step, (along, turns) in draws.waves.items()
            if unhinted[list(draws.inside[step])].all()
        ]

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Each parameter from the same draw, since they may depend on one another."""
        points: Floats = self.pool[rng.integers(len(self.pool), size=count)]
        return points

    def crossed(self, values: Floats, rng: np.random.Generator) -> Floats:
        """These values; copies with half from other draws; and copies a fringe or so away."""
        x = self._variables(values.take(self.searched))
        points = np.where(rng.random(self.pool.shape) < 0.5, self.pool, x)
        nudges = rng.normal(size=(DRAWS, self.dim)) * 10 ** rng.uniform(-4, -1, (DRAWS, 1))
        points = np.vstack([x, points[: len(self.drawn)], x + nudges])
        return np.asarray(points.clip(self.lower, self.upper))

    def _variables(self, values: Floats) -> Floats:
        x: Floats = (np.arcsinh(values / self.size) - self.middle) / self.reach
        return x

    def _parameters(self, x: Floats) -> Floats:
        values: Floats = self.size * np.sinh(self.middle + self.reach * x)
        return values

    def score(self, x: Floats, cutoff: Floats | None) -> Floats:
        sums = self.squares.losses(values := self._parameters(x))
        for phase, most in self.phases:
            sums[phase.losses(values) > most**2 / 2] = math.inf
        return sums

    def gauss_newton(self, x: Floats) -> tuple[float, Floats, Floats]:
        values = self._parameters(x)
        loss, gradient, hessian = self.squares.gauss_newton(values)
        slope = self.reach * np.hypot(self.size, values)
        with np.errstate(all="ignore"):
            return loss, gradient * slope, hessian * slope * slope[:, None]

    def gradient(self, x: Floats) -> tuple[float, Floats]:
        return self.gauss_newton(x)[:2]

    def lacks(self, capability: str) -> str | None:
        return None if capability == "least_squares" else super().lacks(capability)

    def to_user(self, x: Floats) -> Floats:
        wholes = self.squares.solve(np.clip(self._parameters(np.atleast_2d(x)), *self.walls))[1]
        return wholes if x.ndim == 2 else wholes.ravel()


def _phase_range(
    estimation: Estimation, step: int, along: int, values: Floats, searched: tuple[int, ...]
) -> kernels.Squares:
    """Its losses are half the square of how far this step's value moves between the rows' ends."""
    expression, X, offset = estimation.expression, estimation.X, len(values)
    steps = [*expression.steps[: step + 1], ("parameter", offset, 0, 0), ("+", step, step + 1, 0)]
    column = X[:, along]
    program = kernels.Program(steps, X.shape[1], offset + 1)
    ends = kernels.Rows(program, X[[column.argmin(), column.argmax()]])
    return kernels.Squares(ends, [*values, 0], [offset], searched)


def _inside(pool: Floats, walls: Floats, rng: np.random.Generator) -> Floats:
    """A draw outside its bounds takes another's value; and a closed range gets even draws too."""
    pool = pool.clip(-1e150, 1e150)
    for column, low, high in zip(pool.T, *walls, strict=True):
        outside = (column < low) | (column > high)
        if math.isfinite(high - low):
            outside |= rng.random(len(pool)) < 0.3
            spares = np.append(column[~outside], rng.uniform(low, high, len(pool) // 2))
        else:
            beyond = low + np.abs(column) if math.isfinite(low) else high - np.abs(column)
            spares = np.append(column[~outside], beyond[: len(pool) // 10])
        column[outside] = rng.choice(spares, outside.sum())
    return pool
