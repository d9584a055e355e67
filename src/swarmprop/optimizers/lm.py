"""Levenberg-Marquardt, with the damping update of Nielsen (1999) and the scaling of More (1978)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.checks import check_flag, check_number

LEAST_DAMPING, MOST_DAMPING = 1e-17, 1e16
LEAST_SCALE = 1e-8  # of the largest; a redundant weight's curvature is only rounding
UNSHARED = 16  # variables
SMALL_FALLS = 3  # in a row, before they count as convergence


@dataclass(frozen=True)
class LM(Optimizer):
    """Damped Gauss-Newton steps on a sum of squares, from the best point handed over.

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
        x, walls = objective.first_point(start, rng), (objective.lower, objective.upper)
        # BLAS shares no small system among threads, and the user's function may want them.
        with one_blas_thread() if objective.dim > UNSHARED else nullcontext():
            for point, fun in self.steps(objective.gauss_newton, objective.evaluate, x, *walls):
                yield Population(point, fun)

    def steps(
        self,
        gauss_newton: Callable[[Floats], tuple[float, Floats, Floats]],
        evaluate: Callable[[Floats, float], Floats],
        x: Floats,
        lower: Floats,
        upper: Floats,
        least_scale: float = LEAST_SCALE,
    ) -> Iterator[tuple[Floats, Floats]]:
        """Each lower point as a row, with its value. They need no run around them."""
        damped_step, damping, small_falls = _damped_step(), self.damping, 0
        scales = np.zeros(len(x))
        while small_falls < SMALL_FALLS:
            loss, gradient, hessian = gauss_newton(x)
            if self.scaled:
                np.maximum(scales, hessian.diagonal(), out=scales)
                if least_scale:
                    np.maximum(scales, least_scale * scales.max(), out=scales)
            elif not scales[0]:
                scales[:] = hessian.diagonal().max()
            if loss == math.inf or not sum(scales.tolist()) < math.inf:
                raise Diverged
            growth = 2.0
            while True:
                trial, predicted = damped_step(x, gradient, hessian, scales, damping, lower, upper)
                if predicted > 0 and (fall := loss - (fun := evaluate(trial, loss)).item()) > 0:
                    break
                if 0 <= predicted <= 1e-16 * loss or damping > MOST_DAMPING:
                    return
                damping, growth = damping * growth, growth * 2
            gain = min(fall / predicted, 1.0)
            damping = max(damping * max(1 / 3, 1 - (2 * gain - 1) ** 3), LEAST_DAMPING)
            small_falls = small_falls + 1 if fall < self.tolerance * loss else 0
            x = trial[0]
            yield trial, fun


@cache
def _damped_step() -> Callable[..., tuple[Floats, float]]:
    from swarmprop.optimizers._damping import damped_step  # loads SciPy

    return damped_step
