"""What one stage hands to the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats


@dataclass(slots=True, eq=False)
class Population:
    """Points ``x`` as (points, dim), and their values ``fun`` as (points,)."""

    x: Floats
    fun: Floats

    def __len__(self) -> int:
        return len(self.fun)

    def best(self, count: int = 1) -> Population:
        """A copy of the ``count`` best members, best first."""
        order = np.argsort(self.fun, kind="stable")[:count]
        return Population(self.x[order], self.fun[order])

    def join(self, other: Population) -> Population:
        return Population(np.concatenate([self.x, other.x]), np.concatenate([self.fun, other.fun]))
