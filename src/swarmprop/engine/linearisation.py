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
TEST_STEP = 1e-4  # of the variables' sizes


class Linearisation:
    """Points are in the problem's units, and are not moved onto the linear constraints.

    It stands in for the gate of ``Differences``, which chooses its steps on one sum of all values.
    """

    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.problem, Constrained)
        self.objective, self.problem = objective, objective.problem
        self.dim, self.nfev, self.stop_reason = objective.dim, 0, objective.stop_reason
        self.differences = Differences(self)
        self._weights: Floats | None = None
        self._taken: list[tuple[Floats, Floats]] = []

    def read(self, x: Floats) -> Reading:
        return self._read_all(x[None])[0]

    def _read_all(self, x: Floats) -> list[Reading]:
        gate, problem = self.objective, self.problem
        gate.check()
        allowed = np.isnan(gate.screen(x, kept_only=True)) if problem.screens else [True] * len(x)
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
        rows = self._given_slopes(x, here)
        if self.problem.trusts_jac is None:
            self.problem.trusts_jac = self._are_borne_out(x, rows)
            rows = rows if self.problem.trusts_jac else self._given_slopes(x, here)
        if np.isnan(rows).any():
            values = _joined(here)
            if self._weights is None:
                sizes = np.maximum(np.abs(values), self.usual_sizes(len(values)))
                self._weights = 1 / np.where(sizes > 0, sizes, 1.0)
                self._weights *= np.append(1.0, np.cos(np.arange(len(here.gaps))) / len(values))
            self._taken = [(x, values)]
            take = self.differences.central if central else self.differences.gradient
            take(x, float(self._weights @ values))
            rows = np.where(np.isnan(rows), jacobian_from(self._taken), rows)
        return rows[0], rows[1:]

    def _given_slopes(self, x: Floats, here: Reading) -> Floats:
        """A row for the function and each gap, which is NaN if differences must supply it."""
        problem, doubted = self.problem, self.problem.trusts_jac is False
        rows = np.full((1 + len(here.gaps), self.dim), np.nan)
        rows[1:] = np.concatenate([g.jacobian(x, doubted) for g in (problem.early, problem.late)])
        if problem.inner.exact_gradient and not doubted:
            slope = problem.inner.slope(x)
            if isinstance(here.value, SumOfSquares):
                slope = gauss_newton(here.value, slope.reshape(-1, self.dim))[1]
            rows[0] = slope
        return rows

    def _are_borne_out(self, x: Floats, rows: Floats) -> bool:
        """One difference tests every jac, since a wrong one would stop a descent anywhere."""
        problem, calls = self.problem, self.problem.inner.calls
        if self.objective.noisy or not (calls.jac or any(c.jac for c in calls.constraints)):
            return True
        step = TEST_STEP * problem.projection.sizes(x) * np.cos(2.4 * np.arange(self.dim))
        ends = np.clip(x + np.outer([1, -1], step * problem.real), problem.lower, problem.upper)
        ahead, behind = self._read_all(ends)
        if ahead.value is None or behind.value is None:
            return True
        rises, move = _joined(ahead) - _joined(behind), ends[0] - ends[1]
        allowed = 0.05 * (np.abs(rows) @ np.abs(move)) / math.sqrt(self.dim)
        return not (np.abs(rises - rows @ move) > allowed + 1e-12 * np.abs(_joined(ahead))).any()

    def usual_sizes(self, count: int, share: float = 0.75) -> Floats:
        """From the run's first points, since on a constraint its own value says nothing."""
        called = (each for each in self.problem.readings.values() if each.value is not None)
        rows = [_joined(each) for each in islice(called, FIRST_READINGS)]
        sizes = np.abs(np.reshape(rows, (-1, count)))
        sizes = sizes[np.isfinite(sizes).all(axis=1)]
        return (
            np.sort(sizes, axis=0)[int(share * (len(sizes) - 1))] if len(sizes) else np.zeros(count)
        )

    def resolution(self) -> Floats | float:
        """The most that each gap may scatter about a smooth function."""
        if self._weights is None:
            return 0.0
        return self.differences.resolution / np.abs(self._weights[1:])

    def score(self, x: Floats) -> Floats:
        x, sums = np.clip(x, self.problem.lower, self.problem.upper), np.full(len(x), math.inf)
        for row, reading in enumerate(self._read_all(x)):
            if reading.value is not None and np.isfinite(values := _joined(reading)).all():
                self._taken.append((x[row], values))
                sums[row] = np.asarray(self._weights) @ values
        self.nfev += len(x)
        return sums


def _joined(reading: Reading) -> Floats:
    values = np.empty(1 + len(reading.gaps))
    values[0], values[1:] = reading.value, reading.gaps
    return values
