"""Finds the parameters of a formula that leave the least weighted sum of squares."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Floats
from swarmprop.engine._gate import Diverged
from swarmprop.engine.minimize import minimize
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.result import Result
from swarmprop.ensembles.trainer import uninterrupted
from swarmprop.formulas.expression import Expression
from swarmprop.formulas.valleys import Valleys
from swarmprop.optimizers.lm import LM

SEARCH_ROWS, DESCENT_ROWS = 1000, 2000  # that stand for a longer table until the last steps
MOST_ITERATIONS = 1000
NEARLY = 1e-4  # of the sum: when a damped step gains less, plain ones can finish
NEAR = 2.0  # a descent from a good start changes no parameter by this factor
SAME = 1e-9  # sums that differ by less than this share are those of one fit
DESCENTS = "refine(lm(scaled=True, max_iter=25, tolerance=1e-4), best=3, distance=0.05)"
LAST_DESCENTS = "refine(lm(scaled=True, max_iter=200), best=3, distance=0)"
FINISH = f"{DESCENTS.replace('best=3', 'best=8')}+{LAST_DESCENTS}"
DESCENT = LM(scaled=True, tolerance=1e-15)


def default_scheme(searched: int) -> str:
    """Short swarms each find a few valleys, and descents go down the deepest."""
    rounds = f"restart(de(size=60, max_iter=12)+{DESCENTS}, times={3 + 3 * searched})"
    return f"{rounds}+{LAST_DESCENTS}"


class Solution(NamedTuple):
    """``triangle`` is the core's, for the ``free`` parameters: those not fixed or at a bound."""

    values: Floats
    squares: float
    triangle: Floats
    converged: bool
    free: tuple[int, ...]


class Estimation:
    """A formula on rows whose weights have the roots ``root``. ``bounds`` is (2, parameters)."""

    def __init__(
        self,
        expression: Expression,
        X: Floats,
        y: Floats,
        root: Floats | None,
        bounds: Floats | None,
        threads: int,
    ) -> None:
        self.expression, self.X, self.y, self.root = expression, X, y, root
        self.bounds, self.threads = bounds, threads
        self.rows = kernels.Rows(expression.program, X, y, root)
        self.movable = tuple(range(len(expression.parameters)))
        if bounds is not None:
            self.movable = tuple(np.flatnonzero(bounds[0] < bounds[1]).tolist())
        self.splits = self._split()
        #: The parameters that a descent must have a start for.
        self.needed = self.splits[0][1]
        #: The sum of squares that rounding alone can leave.
        self.grain = 1e-28 * self.rows.energy
        self.searches: list[Result] = []

    @property
    def walls(self) -> Floats:
        """The bounds, also where there are none."""
        count = len(self.expression.parameters)
        return (
            np.repeat([[-math.inf], [math.inf]], count, 1) if self.bounds is None else self.bounds
        )

    def _on(self, most: int) -> Estimation:
        if len(self.y) <= 2 * most:
            return self
        # A formula's domain most often ends at an input's least or greatest value.
        ends = extreme_rows(self.X, self.expression.used)
        some = np.append((_spread(most) * len(self.y)).astype(np.intp), ends)
        root = None if self.root is None else self.root[some]
        return Estimation(
            self.expression, self.X[some], self.y[some], root, self.bounds, self.threads
        )

    def _split(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Linear and searched parameters. Solving ignores bounds, so may have to leave some out."""
        choices = [self.movable]
        if self.bounds is not None:
            choices.append(tuple(i for i in self.movable if np.isinf(self.bounds[:, i]).all()))
        linears = dict.fromkeys(map(self.expression.linear_among, choices))
        return [(each, tuple(i for i in self.movable if i not in each)) for each in linears]

    def is_near(self, found: Solution, start: Floats) -> bool:
        """Whether it is a minimum that this was a good start for."""
        pairs = ((float(start[i]), float(found.values[i])) for i in self.needed)
        return found.converged and all(
            abs(b - a) <= (NEAR - 1) * min(abs(a), abs(b)) for a, b in pairs
        )

    def _is_allowed(self, values: Floats) -> bool:
        return self.bounds is None or bool((self._clip(values) == values).all())

    def _clip(self, values: Floats) -> Floats:
        return values if self.bounds is None else np.clip(values, *self.bounds)

    def descend(self, values: Floats) -> Solution:
        """To the bottom of the valley that these values lie in."""
        few = self._on(DESCENT_ROWS)
        found = few._polish(values)
        # Undamped steps may have leapt into another valley, or never left a wall.
        if not (few.is_near(found, values) and found.free == self.movable):
            found = self._polish(few._marquardt(values, NEARLY))
        elif few is not self:
            found = self._polish(found.values)
        return found if found.converged else self._polish(self._marquardt(found.values, 0))

    def _marquardt(self, values: Floats, enough: float) -> Floats:
        for linear, searched in self.splits:
            squares = kernels.Squares(self.rows, values, linear, searched, self.threads)
            x, last = self._clip(values).take(searched), math.inf
            walls = self.walls.take(searched, axis=1)
            steps = DESCENT.steps(squares.gauss_newton, squares.losses, x, walls[0], walls[1], 0)
            try:
                for point, loss in islice(steps, MOST_ITERATIONS) if searched else ():
                    x, gain, last = point[0], last - loss[0], loss[0]
                    if gain < enough * last:
                        break
            except Diverged:
                pass
            if self._is_allowed(values := squares.complete(x)[0]):
                break
        return values

    def _polish(self, values: Floats) -> Solution:
        free = self.movable
        if self.bounds is not None:
            free = tuple(i for i in free if self.bounds[0, i] < values[i] < self.bounds[1, i])
        squares = kernels.Squares(self.rows, values, (), free, self.threads)
        return Solution(*squares.polish(self.bounds, self.grain), free)

    def explore(self, start: Floats, method: str | Optimizer, rng: np.random.Generator) -> Solution:
        """The deepest valley that a search finds. NaN in ``start`` is a value that is not given."""
        few = self._on(SEARCH_ROWS)
        for linear, searched in self.splits:
            values = np.nan_to_num(start)
            if searched:
                problem = Valleys(few, len(self.y), start, linear, searched, rng)
                scheme = default_scheme(len(searched)) if method == "auto" else method
                result = minimize(problem, method=scheme, x0=problem.drawn, seed=rng)
                self.searches.append(uninterrupted(result))
                if method == "auto" and result.fun < math.inf:
                    # One weak term in the wrong place is found far more easily with the rest held.
                    result = minimize(
                        problem, method=FINISH, x0=problem.crossed(result.x, rng), seed=rng
                    )
                    self.searches.append(uninterrupted(result))
                values = result.x
            if self._is_allowed(values := few._plainest(values, start, linear, searched)):
                break
        return self.descend(self._clip(values))

    def nearest(self, found: Solution, start: Floats) -> Solution:
        """The same curve, with its terms in the order that the start has them."""
        values = self._on(SEARCH_ROWS)._plainest(found.values, start, *self.splits[-1])
        return self.descend(values) if self._is_allowed(values) else found

    def _plainest(
        self, values: Floats, start: Floats, linear: tuple[int, ...], searched: tuple[int, ...]
    ) -> Floats:
        """Of the values that give the same curve, those that a reader expects."""
        squares, x = kernels.Squares(self.rows, values, linear, searched), values.take(searched)
        for _ in range(3 * len(x) + 1):
            sums, wholes = squares.solve(rivals := np.array([x, *islice(_symmetries(x), 2000)]))
            same = np.flatnonzero(sums <= sums[0] * (1 + SAME) + self.grain)
            costs = {
                k: (not self._is_allowed(wholes[k]), *_oddness(wholes[k], start, linear))
                for k in same
            }
            if not (k := min(costs, key=costs.__getitem__, default=0)):
                break
            x = rivals[k]
        whole: Floats = wholes[k]
        return whole


def extreme_rows(X: Floats, columns: tuple[int, ...]) -> list[int]:
    return [int(row) for i in columns for row in (X[:, i].argmin(), X[:, i].argmax())]


@cache
def _spread(count: int) -> Floats:
    """Places from 0 to 1. Even steps could keep time with a wave, but the golden ratio's cannot."""
    return np.sort(np.arange(count) * (5**0.5 - 1) / 2 % 1)


def _symmetries(x: Floats) -> Iterator[Floats]:
    """Changes that often leave a curve as it is: turns of a phase, signs, and swaps."""
    places, mirrored = np.arange(len(x)), np.copysign(math.pi, x) - x
    for i, value in enumerate(x.tolist() if np.isfinite(x).all() else ()):
        turned = (math.remainder(v, math.tau) for v in (value, value + math.pi, math.pi - value))
        yield from (np.where(places == i, new, x) for new in (-value, *turned))
    for i, j in combinations(range(len(x)), 2):
        yield np.where((places == i) | (places == j), -x, x)
        yield x[np.where(places == i, j, np.where(places == j, i, places))]
        for frequency, phase in ((i, j), (j, i)):
            yield np.where(places == phase, x + x[frequency] / 2, x)  # half a period later
            yield np.where(places == frequency, -x, np.where(places == phase, mirrored, x))


def _oddness(values: Floats, start: Floats, linear: tuple[int, ...]) -> tuple[float, ...]:
    """The distance from any start; then negative amplitudes, negatives, size and disorder."""
    with np.errstate(all="ignore"):
        apart = np.log(np.abs(values / start)) ** 2 + 1e6 * (values * start < 0)
    rest, negative = np.delete(values, linear), values < 0
    return (
        round(float(apart[np.isfinite(apart)].sum()), 6),
        negative[list(linear)].sum(),
        negative.sum(),
        math.fsum(np.abs(rest)),
        int(np.count_nonzero(np.triu(rest[:, None] > rest))),
    )
