"""A skeleton's numbers as a problem that any scheme can search."""

from __future__ import annotations

from itertools import groupby, pairwise

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Floats
from swarmprop.problems.problem import Problem


class SkeletonProblem(Problem):
    """The mean square of the residuals, over the targets' variance.

    A variable is its number's distance from the present value, in widths of its prior.
    """

    exact_gradient = trusted = True
    has_units = False

    def __init__(self, table: kernels.Table, law: kernels.Skeleton) -> None:
        self.numbers = numbers = kernels.Numbers(table, law)
        self.start, self.unit = numbers.values, numbers.spread
        self.width = np.where([f < 0 for _, f in numbers.places], np.abs(self.start) + 1e-9, 1.0)
        bounds = (np.array(numbers.bounds) - self.start[:, None]) / self.width[:, None]
        super().__init__(bounds, np.clip(bounds, -1, 1))

    def law(self, x: Floats) -> kernels.Skeleton:
        return self.numbers.law(self.start + self.width * x)

    def score(self, x: Floats, cutoff: Floats | None) -> Floats:
        return self.numbers.losses(self.start + self.width * x) / self.unit

    def gauss_newton(self, x: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient, hessian = self.numbers.gauss_newton(self.start + self.width * x)
        slope = self.width / self.unit
        return loss / self.unit, gradient * slope, hessian * slope * self.width[:, None]

    def gradient(self, x: Floats) -> tuple[float, Floats]:
        return self.gauss_newton(x)[:2]

    def blocks(self, by: str) -> list[slice]:
        """A unit is a term, and a layer is all terms."""
        sizes = [len(list(group)) for _, group in groupby(t for t, _ in self.numbers.places)]
        ends = np.cumsum([0, *sizes]).tolist() if by == "unit" else [0, self.dim]
        return [slice(*pair) for pair in pairwise(ends)]

    def epoch(
        self,
        x: Floats,
        velocity: Floats,
        rng: np.random.Generator,
        batch_size: int,
        learning_rate: float,
        momentum: float,
    ) -> None:
        """The rows are so few that they are one batch."""
        velocity[:] = momentum * velocity - learning_rate * self.gradient(x)[1]
        x += velocity

    def lacks(self, capability: str) -> str | None:
        return None
