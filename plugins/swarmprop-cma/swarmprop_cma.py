"""CMA-ES (Hansen and Ostermeier, 2001) from the ``cmaes`` library, as a swarmprop plugin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import swarmprop as sp

MOST_FULL = 2000  # variables; a full covariance costs their square in memory, and cube in time
SPREAD = 1e-6  # the library stops at 1e-12 of this share of the first values' spread


@dataclass(frozen=True)
class CMA(sp.Optimizer):
    """Samples from a normal distribution whose covariance learns the shape of the function.

    It starts at the best point that it is handed.

    Attributes:
        size: The samples in each iteration; by default 4 + 3 ln(variables).
        sigma: The first standard deviation, as a share of the box where searches start.
        diagonal: Learn a variance for each variable and no more, which suits many variables.
    """

    size: int | None = None
    sigma: float = 0.2
    diagonal: bool = False

    with_units = ()
    imports = ("cmaes",)

    def __post_init__(self) -> None:
        super().__post_init__()
        sp.checks.check_integer("cma", "size", self.size, 4, 100_000, optional=True)
        sp.checks.check_number("cma", "sigma", self.sigma, "(0, 1000]")
        sp.checks.check_flag("cma", "diagonal", self.diagonal)

    def search(
        self, objective: sp.Objective, start: sp.Population | None, rng: np.random.Generator
    ) -> Iterator[sp.Population]:
        import cmaes

        if objective.dim > MOST_FULL and not self.diagonal:
            raise ValueError(f"cma: with over {MOST_FULL:,} variables, set diagonal=True")
        # The library searches offsets from the first point, in widths of the box.
        origin, (low, high) = objective.first_point(start, rng), objective.init.T
        strategy = (cmaes.SepCMA if self.diagonal and objective.dim > 1 else cmaes.CMA)(
            np.zeros(objective.dim),
            self.sigma,
            seed=int(rng.integers(2**31)),
            population_size=self.size,
        )
        size = 0.0
        while True:
            with sp.one_blas_thread():
                offsets = np.array([strategy.ask() for _ in range(strategy.population_size)])
            x = _reflect(origin + offsets * (high - low), objective)
            fun = objective.evaluate(x)
            yield sp.Population(x, fun)
            # Its test for convergence subtracts values, and takes them to be about 1 in size.
            finite = fun[np.isfinite(fun)] / 2
            size = size or (float(np.ptp(finite)) if len(finite) else 0.0)
            with np.errstate(over="ignore"):
                values = np.clip(fun / (SPREAD * size or 1.0), -1e300, 1e300)
            with sp.one_blas_thread():
                strategy.tell(list(zip(offsets, values, strict=True)))
                if strategy.should_stop():
                    return


def _reflect(x: NDArray[np.float64], objective: sp.Objective) -> NDArray[np.float64]:
    """Mirror points in the walls. Clipping would leave plateaus outside, with nothing to learn."""
    lower, upper = objective.lower, objective.upper
    for _ in range(4):
        inside = np.clip(x, lower, upper)
        x = inside - (x - inside)
    return objective.clip(x)


@sp.hookimpl
def swarmprop_optimizers() -> dict[str, type[sp.Optimizer]]:
    return {"cma": CMA}
