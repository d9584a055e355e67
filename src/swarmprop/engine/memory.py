"""The values at the points of a problem with discrete variables, so that none is paid for twice."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Gate
from swarmprop.problems.problem import Problem

MOST_SWEPT = 100_000  # points of a space whose last ones are worth listing
REPEATS_PER_POINT = 5


class Memory:
    """``size`` is the number of points in the space, which is infinite if any variable is real."""

    def __init__(self, problem: Problem) -> None:
        assert problem.discrete is not None
        self.values: dict[bytes, float] = {}
        self.repeats = 0
        self.first, self.last = problem.legal(problem.bounds.T)
        free = self.first < self.last
        counts = np.where(problem.discrete, self.last - self.first + 1, math.inf)[free]
        self.size = math.prod(counts.tolist())

    def can_finish(self, evals_left: float) -> bool:
        return self.size <= MOST_SWEPT and self.size - len(self.values) <= evals_left

    def is_exhausted(self, evals_left: float) -> bool:
        """Or so nearly that a search mostly meets old points, and a list is the quicker way."""
        if len(self.values) >= self.size:
            return True
        return self.repeats > REPEATS_PER_POINT * self.size and self.can_finish(evals_left)

    def keep(self, x: Floats, values: Floats) -> None:
        self.values.update(zip(map(np.ndarray.tobytes, x), values.tolist(), strict=True))

    def score(self, gate: Gate, x: Floats) -> Floats:
        """Admitted points that are new are evaluated, once each. The others cost nothing."""
        keys = [point.tobytes() for point in x]
        new = list({key: row for row, key in enumerate(keys) if key not in self.values}.values())
        if new:
            before, values = gate.nfev, gate.pay(x[new])
            paid = gate.nfev - before
            self.keep(x[new[:paid]], values[:paid])
        values = np.array([self.values.get(key, math.inf) for key in keys])
        if len(new) < len(keys):
            self.repeats += len(keys) - len(new)
            gate.recall(x, values)
        return values

    def unseen(self) -> Floats:
        axes = (np.arange(round(b - a) + 1) + a for a, b in zip(self.first, self.last, strict=True))
        points = np.array(list(product(*axes))) + 0.0
        return np.asarray(points[[point.tobytes() not in self.values for point in points]])


@contextmanager
def forgetting(whole: Gate) -> Iterator[None]:
    """Meanwhile every point is evaluated afresh."""
    memory, whole.memory = whole.memory, None
    try:
        yield
    finally:
        whole.memory = memory
