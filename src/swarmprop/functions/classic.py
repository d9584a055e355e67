"""The classic functions to minimise. Their formulas are in the core's ``landscapes.pyx``."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swarmprop import _core
from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.checks import Seed, as_floats, check_flag, check_integer, read_seed
from swarmprop.functions.kinds import Landscape
from swarmprop.problems.problem import Problem

MAX_DIM, MAX_ROTATED_DIM = 1_000_000, 2_000
SHIFT = 0.8  # a shifted optimum lies in this central share of the box


@dataclass(frozen=True)
class Classic(Landscape):
    """The box is [-reach, reach] in each variable, and unshifted optima are at ``centre``."""

    name: str
    reach: float
    centre: float = 0.0
    least_dim: int = 1
    usual_dim: int = 10

    def problem(
        self, dim: int | None = None, *, shift: bool = False, rotate: bool = False, seed: Seed = 0
    ) -> Instance:
        dim = self.usual_dim if dim is None else dim
        check_flag(self.name, "shift", shift)
        check_flag(self.name, "rotate", rotate)
        check_integer(self.name, "dim", dim, self.least_dim, MAX_ROTATED_DIM if rotate else MAX_DIM)
        # A stream of its own, or a search with the same seed would draw the optimum first.
        (rng,) = read_seed(self.name, seed).spawn(1)
        shifted = rng.uniform(-SHIFT * self.reach, SHIFT * self.reach, dim)
        rotation = None
        if rotate:
            with one_blas_thread():
                q, r = np.linalg.qr(rng.standard_normal((dim, dim)))
            rotation = np.ascontiguousarray(q * np.sign(r.diagonal()))
        return Instance(self, shifted if shift else np.full(dim, self.centre), rotation)


class Instance(Problem):
    """A classic function with its ``bounds``, ``optimum`` and ``minimum``. It can be called."""

    exact_gradient = trusted = True
    has_units = False
    minimum = 0.0

    def __init__(self, function: Classic, optimum: Floats, rotation: Floats | None) -> None:
        box = np.tile([-function.reach, function.reach], (len(optimum), 1))
        super().__init__(box, box)
        self.name, self.optimum, self.rotation = function.name, optimum, rotation
        self._evaluate = _core.landscape_kernels().evaluate

    def __repr__(self) -> str:
        return f"<{self.name} in {self.dim} dimensions>"

    def __reduce__(self) -> tuple[object, ...]:
        return Instance, (CLASSIC[self.name], self.optimum, self.rotation)

    def __call__(self, x: ArrayLike) -> float | Floats:
        """The value of one point, or of each row of (points, dim)."""
        points = as_floats("x", x)
        return (
            float(self.score(points[None], None)[0])
            if points.ndim == 1
            else self.score(points, None)
        )

    def score(self, x: Floats, cutoff: Floats | None) -> Floats:
        return self._evaluate(self.name, x, self.optimum, self.rotation)

    def gradient(self, x: ArrayLike) -> tuple[float, Floats]:
        point = as_floats("x", x)[None]
        values, gradients = self._evaluate(self.name, point, self.optimum, self.rotation, True)
        return float(values[0]), gradients[0]


CLASSIC = {
    function.name: function
    for function in [
        Classic("sphere", 100.0),
        Classic("rosenbrock", 30.0, centre=1.0, least_dim=2),
        Classic("rastrigin", 5.12),
        Classic("ackley", 32.768),
        Classic("griewank", 600.0),
        Classic("schwefel", 500.0, centre=420.9687463599821),
        Classic("schaffer_f6", 100.0, usual_dim=2),
    ]
}
