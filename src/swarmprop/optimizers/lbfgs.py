"""SciPy's L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread, users_blas_threads
from swarmprop.checks import check_integer, check_number

SMALL_FALLS = 3  # in a row, before they count as convergence
NO_LIMIT = 2**31 - 1  # the runner does the stopping


@dataclass(frozen=True)
class LBFGS(Optimizer):
    """A quasi-Newton descent inside the bounds, from the best point handed over.

    Attributes:
        memory: The number of past steps that model the curvature.
        tolerance: Converged when the value falls by less than this share, three times in a row.
    """

    memory: int = 10
    tolerance: float = 1e-12

    needs = ("gradient",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("lbfgs", "memory", self.memory, 1, 1000)
        check_number("lbfgs", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        from scipy.optimize import Bounds, minimize

        x = objective.first_point(start, rng)
        descent = _Descent(objective, self.tolerance)
        with one_blas_thread():
            minimize(
                descent.measure,
                x,
                method="L-BFGS-B",
                jac=True,
                bounds=Bounds(objective.lower, objective.upper) if objective.bounded else None,
                callback=descent.report,
                # SciPy's own tests are absolute for values under 1, so they are switched off.
                options={
                    "maxcor": self.memory,
                    "ftol": 0,
                    "gtol": 0,
                    "maxiter": NO_LIMIT,
                    "maxfun": NO_LIMIT,
                },
            )


class _Descent:
    def __init__(self, objective: Objective, tolerance: float) -> None:
        self.objective, self.tolerance = objective, tolerance
        self.last, self.small_falls = math.inf, 0
        self.finite: tuple[float, Floats] | None = None  # the lowest value and its gradient

    def measure(self, x: Floats) -> tuple[float, Floats]:
        with users_blas_threads():
            value, gradient = self.objective.gradient(x)
        if value < math.inf and np.isfinite(gradient).all():
            if self.finite is None or value < self.finite[0]:
                self.finite = value, gradient.copy()
            return value, gradient
        if self.finite is None:
            raise Diverged
        # Infinity would end SciPy's line search. A higher point, sloping up, makes it step back.
        value, gradient = self.finite
        return value + abs(value) + 1, -gradient

    def report(self, intermediate_result: Any) -> None:
        x, value = intermediate_result.x, intermediate_result.fun
        self.objective.report(Population(x[None].copy(), np.array([value])))
        small = self.last - value < self.tolerance * abs(value)
        self.last, self.small_falls = value, self.small_falls + 1 if small else 0
        if self.small_falls == SMALL_FALLS:
            raise StopIteration
