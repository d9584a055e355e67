"""The values and derivatives of a function and its constraints, for a local constrained method."""

from __future__ import annotations

import math
from itertools import islice

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._differences import Differences
from swarmprop.engine._gate import Stop
from swarmprop.engine.objective import Objective
from swarmprop.problems.constrained import Constrained, Reading
from swarmprop.problems.least_squares import SumOfSquares, gauss_newton, jacobian_from

FIRST_READINGS = 30


class Linearisation:
    """Points are in the problem's units, and are not moved onto the linear constraints.

    It stands in for the gate of ``Differences``, which chooses its steps on one sum of all values.
    """

    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.problem, Constrained)
        self.objective, self.problem = objective, objective.problem
        self.dim, self.nfev, self.stop_reason = objective.dim, 0, objective.stop_reason
        self.differences = Differences(self)
        calls = self.problem.inner.calls
        derived = all(each.jac or each.matrix is not None for each in calls.constraints)
        self.is_exact = derived and calls.jac is not None
        self._weights: Floats | None = None
        self._kept: list[tuple[Floats, Floats]] = []

    def read(self, x: Floats) -> Reading:
        return self._read_all(x[None])[0]

    def _read_all(self, x: Floats) -> list[Reading]:
        gate, problem = self.objective, self.problem
        gate.check()
        allowed = (
            np.isnan(problem.screen(x, kept_only=True)) if problem.screens else [True] * len(x)
        )
        new = [
            row
            for row, point in enumerate(x)
            if allowed[row]
            and (gate.noisy or not problem.knows(point) or problem.reading_at(point).value is None)
        ]
        before, ranks = gate.nfev, gate.pay(x[new])
        if gate.nfev - before < len(new):
            raise Stop
        if gate.whole.memory is not None:
            gate.whole.memory.keep(x[new], ranks)
        return [problem.reading_at(point) for point in x]

    def judge(self, x: Floats, tolerances: Floats) -> float:
        """The rank of a point that has been read, if its gaps may be this large."""
        rank = np.array([self.problem.accept(x, tolerances)])
        self.objective.recall(x[None], rank)
        if (memory := self.objective.whole.memory) is not None:
            memory.keep(x[None], rank)
        return float(rank[0])

    def slopes(self, x: Floats, here: Reading, central: bool) -> tuple[Floats, Floats]:
        """The function's gradient, and the Jacobian of the gaps."""
        problem, inner = self.problem, self.problem.inner
        rows = np.full((1 + len(here.gaps), self.dim), np.nan)
        rows[1:] = np.concatenate(
            [each.jacobian(x, False) for each in (problem.early, problem.late)]
        )
        if inner.exact_gradient:
            slope = inner.slope(x)
            if isinstance(here.value, SumOfSquares):
                slope = gauss_newton(here.value, slope.reshape(-1, self.dim))[1]
            rows[0] = slope
        if not self.is_exact:
            values = _joined(here)
            if self._weights is None:
                sizes = np.maximum(np.abs(values), self._usual_sizes(len(values)))
                self._weights = 1 / np.where(sizes > 0, sizes, 1.0)
                self._weights *= np.append(1.0, np.cos(np.arange(len(here.gaps))) / len(values))
            self._kept = [(x, values)]
            take = self.differences.central if central else self.differences.gradient
            take(x, float(self._weights @ values))
            rows = np.where(np.isnan(rows), jacobian_from(self._kept), rows)
        return rows[0], rows[1:]

    def _usual_sizes(self, count: int) -> Floats | float:
        """From the run's first points, since on a constraint its own value says nothing."""
        first = islice(self.problem.readings.values(), FIRST_READINGS)
        rows = [_joined(each) for each in first if each.value is not None]
        sizes = np.abs(np.reshape(rows, (-1, count)))
        sizes = sizes[np.isfinite(sizes).all(axis=1)]
        return np.asarray(np.sort(sizes, axis=0)[3 * len(sizes) // 4]) if len(sizes) else 0.0

    def resolution(self) -> Floats | float:
        """The most that each gap may scatter about a smooth function."""
        if self._weights is None:
            return 0.0
        return self.differences.resolution / np.abs(self._weights[1:])

    def score(self, x: Floats) -> Floats:
        x, sums = np.clip(x, self.problem.lower, self.problem.upper), np.full(len(x), math.inf)
        for row, reading in enumerate(self._read_all(x)):
            if reading.value is not None and np.isfinite(values := _joined(reading)).all():
                self._kept.append((x[row], values))
                sums[row] = np.asarray(self._weights) @ values
        self.nfev += len(x)
        return sums


def _joined(reading: Reading) -> Floats:
    values = np.empty(1 + len(reading.gaps))
    values[0], values[1:] = reading.value, reading.gaps
    return values
