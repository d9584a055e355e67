"""The 24 noiseless BBOB functions from ``coco-experiment``, as a swarmprop plugin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

import swarmprop as sp

INSTANCES = 100_000


@dataclass(frozen=True)
class BBOB(sp.Landscape):
    number: int

    def problem(
        self,
        dim: int | None = None,
        *,
        shift: bool = False,
        rotate: bool = False,
        seed: sp.checks.Seed = 0,
    ) -> "Instance":
        """Instance 1; or with ``shift`` or ``rotate``, one that the seed picks."""
        rng = sp.checks.read_seed("bbob", seed).spawn(1)[0]
        instance = int(rng.integers(1, INSTANCES + 1)) if shift or rotate else 1
        return Instance(self.number, 10 if dim is None else dim, instance)


class Instance(sp.Problem):
    """One of COCO's instances, on [-5, 5] in each variable. It can be called on a point."""

    trusted = True

    def __init__(self, number: int, dim: int, instance: int) -> None:
        import cocoex

        # COCO ends the process on arguments that it does not like.
        sp.checks.check_integer("bbob", "the function's number", number, 1, 24)
        sp.checks.check_integer("bbob", "dim", dim, 2, 40)
        sp.checks.check_integer("bbob", "instance", instance, 1, INSTANCES)
        box = np.tile([-5.0, 5.0], (dim, 1))
        super().__init__(box, box)
        self.number, self.instance = number, instance
        self._function = cocoex.BareProblem("bbob", number, dim, instance)
        self.minimum = float(self._function.best_value())

    def __repr__(self) -> str:
        return f"Instance({self.number}, {self.dim}, {self.instance})"

    def __reduce__(self) -> tuple[object, ...]:
        return Instance, (self.number, self.dim, self.instance)

    def __call__(self, x: ArrayLike) -> float:
        point = np.ascontiguousarray(x, dtype=float)
        if point.shape != (self.dim,):
            raise ValueError(f"x must have shape ({self.dim},), got {point.shape}")
        return float(self._function(point))

    def score(self, x: NDArray[np.float64], cutoff: object) -> NDArray[np.float64]:
        return np.fromiter(map(self._function, x.copy()), float, len(x))


@sp.hookimpl
def swarmprop_functions() -> dict[str, sp.Landscape]:
    return {f"bbob_f{number}": BBOB(number) for number in range(1, 25)}
