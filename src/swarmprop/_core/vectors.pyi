from numpy.random import Generator
from numpy.typing import ArrayLike

from swarmprop._types import Floats, Indices

BOUNDARIES: tuple[str, ...]

def fill_uniform(out: Floats, low: ArrayLike, high: ArrayLike, rng: Generator) -> Floats: ...
def clamp(x: Floats, lower: ArrayLike, upper: ArrayLike) -> Floats: ...
def inside(x: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> bool: ...
def norms(x: ArrayLike) -> Floats: ...
def move_swarm(
    x: Floats,
    velocity: Floats,
    best: ArrayLike,
    leaders: ArrayLike,
    rng: Generator,
    inertia: float,
    cognitive: float,
    social: float,
    max_velocity: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    boundary: str = "reflect",
) -> None: ...
def find_leaders(fun: ArrayLike, neighbours: ArrayLike | None = None) -> Indices: ...
def keep_better(best: Floats, best_fun: Floats, x: ArrayLike, fun: ArrayLike) -> int: ...
