import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats

CROSSOVERS: tuple[str, ...]

def cross(
    genes: NDArray[np.uint64], bits: int, crossover: str, rate: float, rng: np.random.Generator
) -> None: ...
def mutate(genes: NDArray[np.uint64], bits: int, rate: float, rng: np.random.Generator) -> None: ...
def decode(
    genes: NDArray[np.uint64], centre: float, step: Floats, middle: Floats, out: Floats
) -> None: ...
