"""Levenberg-Marquardt, with the damping update of Nielsen (1999) and the scaling of More (1978)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop.blas import one_blas_thread
from swarmprop.checks import check_flag, check_number

LEAST_DAMPING, MOST_DAMPING = 1e-17, 1e16
LEAST_SCALE = 1e-8  # of the largest; a redundant weight's curvature is only rounding
SMALL_FALLS = 3  # in a row, before they count as convergence


@dataclass(frozen=True)
class LM(Optimizer):
    """Damped Gauss-Newton steps on a network's mean squared error, from the best point handed over.

    An iteration is one Jacobian, and as many trial points as it takes to go downhill.

    Attributes:
        damping: The first damping, relative to the curvature.
        scaled: Damp each weight by its own curvature (Marquardt), not all alike (Levenberg).
        tolerance: Converged when the loss falls by less than this share, three times in a row.
    """

    damping: float = 1e-3
    scaled: bool = False
    tolerance: float = 1e-8

    needs = ("least_squares",)
    with_units = ()
    imports = ("swarmprop.optimizers._damping",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("lm", "damping", self.damping, "(0, 1e16)")
        check_flag("lm", "scaled", self.scaled)
        check_number("lm", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        from swarmprop.optimizers._damping import damped_step  # loads SciPy

        x = objective.first_point(start, rng)
        damping, small_falls = self.damping, 0
        scales = np.zeros(objective.dim)
        with one_blas_thread():
            while small_falls < SMALL_FALLS:
                loss, gradient, hessian = objective.gauss_newton(x)
                if self.scaled:
                    np.maximum(scales, hessian.diagonal(), out=scales)
                    np.maximum(scales, LEAST_SCALE * scales.max(), out=scales)
                elif not scales[0]:
                    scales[:] = hessian.diagonal().max()
                if loss == math.inf or not scales[0] < math.inf:
                    raise Diverged
                growth = 2.0
                while True:
                    trial, predicted = damped_step(
                        x, gradient, hessian, scales, damping, objective.lower, objective.upper
                    )
                    if predicted > 0:
                        point = Population(trial, objective.evaluate(trial, loss))
                        if (fall := loss - point.fun.item()) > 0:
                            break
                    if 0 <= predicted <= 1e-16 * loss or damping > MOST_DAMPING:
                        return
                    damping, growth = damping * growth, growth * 2
                gain = min(fall / predicted, 1.0)
                damping = max(damping * max(1 / 3, 1 - (2 * gain - 1) ** 3), LEAST_DAMPING)
                small_falls = small_falls + 1 if fall < self.tolerance * loss else 0
                x = trial[0]
                yield point
