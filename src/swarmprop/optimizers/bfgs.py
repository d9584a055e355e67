"""A projected BFGS descent, whose line search takes values alone."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Diverged, Objective, Optimizer, Population
from swarmprop._types import Floats
from swarmprop.checks import check_number
from swarmprop.optimizers._lines import line_search
from swarmprop.primitives import solve_positive

MOST_VARIABLES = 2000
SMALL_FALLS = 3  # in a row, before they count as convergence
WORTH_FORGETTING = 1000  # tolerances, that forgetting the curvature must have gained
CENTRING = 30  # a run's very first point is the mean of so many samples
FIRST_STEP = 0.3  # of the box where searches start
FIRST_LENGTHS = 1e3  # the same, in steps of the finite differences, once those are known
# The first curvature, as a share of the one measured. Too low a one is corrected much sooner.
UNDERESTIMATE = 3e-5
LEAST_KEPT = 0.1  # of the curvature along a step, by Powell's damping
GROWTH, SHRINKING = 9.0, 10.0  # the most, of the reach of a first trial from line to line


@dataclass(frozen=True)
class BFGS(Optimizer):
    """A quasi-Newton descent inside the bounds, from the best point handed over.

    It keeps the whole curvature, and spends a few values on each line, since without ``jac`` a
    gradient costs many. So it needs fewer evaluations than ``lbfgs``, for up to 2,000 variables.

    Attributes:
        tolerance: Converged when the value or the point changes by less than this share, three
            times in a row, and again after the curvature has been forgotten.
    """

    tolerance: float = 1e-12

    needs = ("gradient",)
    with_units = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("bfgs", "tolerance", self.tolerance, "[0, 1)")

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        if objective.dim > MOST_VARIABLES:
            raise ValueError(f"bfgs takes at most {MOST_VARIABLES:,} variables; use lbfgs")

        def sample() -> Floats:
            """The middle is the nearest place to an unknown optimum, except for a network."""
            count = 1 if objective.whole.nfev or objective.offers("blocks") else CENTRING
            return (objective.sample(count, rng) / count).sum(axis=0)  # type: ignore[no-any-return]

        x = objective.first_point(start, rng, sample)
        yield Population(x[None], np.array([objective.best_fun]))
        value, gradient = objective.gradient(x)
        low, high = objective.init.T / 2
        reach = 2 * FIRST_STEP * float((high - low).max())
        unit = np.ones(objective.dim)
        while True:
            before = value
            x, value, gradient = yield from self._descend(
                objective, x, value, gradient, unit, reach
            )
            # The curvature, or the units, may be what was wrong; unless new ones have not helped.
            lengths = objective.lengths()
            gained = before - value > WORTH_FORGETTING * self.tolerance * abs(value)
            if not gained and (lengths is None or reach == FIRST_LENGTHS):
                return
            if lengths is not None:
                unit, reach = lengths, FIRST_LENGTHS

    def _descend(
        self,
        objective: Objective,
        x: Floats,
        value: float,
        gradient: Floats,
        unit: Floats,
        reach: float,
    ) -> Generator[Population, None, tuple[Floats, float, Floats]]:
        """Until it stops falling. The Hessian and ``reach`` are in these units."""
        hessian, small_falls = None, 0
        while small_falls < SMALL_FALLS:
            if not np.isfinite(gradient).all():
                raise Diverged
            with np.errstate(all="ignore"):
                direction = unit * _direction(objective, x, gradient * unit, hessian, reach)
            moved, lower = line_search(objective, x, value, gradient, direction)
            yield Population(moved[None], np.array([lower]))
            if lower == value:
                break
            fall, before, (value, gradient) = value - lower, gradient, objective.gradient(moved)
            with np.errstate(all="ignore"):
                step = (moved - x) / unit
                hessian = update_hessian(hessian, step, (gradient - before) * unit)
                length, size = float(np.abs(step).max()), float(np.abs(x / unit).max())
            small = fall <= self.tolerance * abs(value) or length <= self.tolerance * size
            small_falls = small_falls + 1 if small else 0
            x, reach = moved, max(length, reach / SHRINKING)
        return x, value, gradient


def _direction(
    objective: Objective, x: Floats, gradient: Floats, hessian: Floats | None, reach: float
) -> Floats:
    """Newton's step in the variables that no wall holds, or else the steepest one."""
    free = (objective.lower < x) & (x < objective.upper)
    downhill = -gradient if (inside := free.all()) else -objective.free(x, gradient)
    free |= downhill != 0
    while hessian is not None and free.any():
        part = hessian if inside else hessian[np.ix_(free, free)]
        if (solved := solve_positive(part, downhill[free])) is None:
            break
        step = np.zeros(len(x))
        step[free] = solved
        if inside or not (outwards := (objective.free(x, -step) == 0) & (step != 0)).any():
            return step * min(1.0, GROWTH * reach / np.abs(step).max(initial=1e-300))
        free &= ~outwards
    return downhill / np.abs(downhill).max() * reach if downhill.any() else downhill


def update_hessian(
    hessian: Floats | None, step: Floats, change: Floats, first_share: float = UNDERESTIMATE
) -> Floats | None:
    """Powell's damping keeps it positive definite."""
    along = float((step * change).sum())
    if hessian is None:
        if not along > 0:
            return None
        hessian = np.eye(len(step)) * (first_share * along / (step * step).sum())
    expected = (hessian * step).sum(axis=1)
    modelled = (step * expected).sum()
    if along < LEAST_KEPT * modelled:
        share = (1 - LEAST_KEPT) * modelled / (modelled - along)
        change, along = share * change + (1 - share) * expected, LEAST_KEPT * modelled
    change, expected = change / np.sqrt(along), expected / np.sqrt(modelled)
    hessian = hessian + change[:, None] * change - expected[:, None] * expected
    return hessian if np.isfinite(hessian).all() else None
