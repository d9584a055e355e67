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
        tolerance: Converged when the value or the point changes by less than this share, three
            times in a row.
    """

    memory: int = 10
    tolerance: float = 1e-12

    needs = ("gradient",)
    with_units = ()
    imports = ("scipy.optimize",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("lbfgs", "memory", self.memory, 1, 1000)
        check_number("lbfgs", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        from scipy.optimize import Bounds, minimize

        x = objective.first_point(start, rng)
        descent = _Descent(objective, x, self.tolerance)
        with np.errstate(over="ignore"):
            box = objective.bounds.T / descent.length
        with one_blas_thread():
            minimize(
                descent.measure,
                x / descent.length,
                method="L-BFGS-B",
                jac=True,
                bounds=Bounds(*box) if objective.bounded else None,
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
    """The problem as SciPy sees it.

    Its first step assumes that points and gradients are about 1 in size, so both are divided by
    powers of two, which is exact.
    """

    def __init__(self, objective: Objective, x: Floats, tolerance: float) -> None:
        self.objective, self.tolerance = objective, tolerance
        size = max(np.abs(x).max(), min(1, np.abs(objective.init).max()))
        self.length = _power_of_two(size / 8)  # a longer first step could leave the valley
        self.slope = 0.0  # of the first gradient
        self.last, self.small_falls = Population(x[None], np.array([math.inf])), 0
        self.lowest: tuple[float, Floats] | None = None

    def measure(self, scaled: Floats) -> tuple[float, Floats]:
        with users_blas_threads():
            value, gradient = self.objective.gradient(scaled * self.length)
        self.slope = self.slope or _power_of_two(np.abs(gradient).max())
        with np.errstate(all="ignore"):
            value, gradient = value / self.slope / self.length, gradient / self.slope
        if math.isfinite(value) and np.isfinite(gradient).all():
            if self.lowest is None or value < self.lowest[0]:
                self.lowest = value, gradient.copy()
            return value, gradient
        if self.lowest is None:
            raise Diverged
        # Infinity would end SciPy's line search. A higher point, sloping up, makes it step back.
        value, gradient = self.lowest
        return value + abs(value) + 1, -gradient

    def report(self, intermediate_result: Any) -> None:
        x = intermediate_result.x * self.length
        value = float(intermediate_result.fun) * self.length * self.slope
        last, self.last = self.last, Population(x[None], np.array([value]))
        with users_blas_threads():
            self.objective.report(self.last)
        # Near a least value of 0, the error of finite differences allows endless tiny steps.
        small = last.fun[0] - value < self.tolerance * abs(value) or bool(
            (np.abs(x / 2 - last.x / 2) <= self.tolerance * np.abs(x).max()).all()
        )
        self.small_falls = self.small_falls + 1 if small else 0
        if self.small_falls == SMALL_FALLS:
            raise StopIteration


def _power_of_two(size: float) -> float:
    return math.ldexp(0.5, math.frexp(size)[1])
