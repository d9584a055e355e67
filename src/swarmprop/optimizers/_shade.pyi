from numpy.random import Generator

from swarmprop._types import Floats

class Shade:
    means: Floats
    rates: Floats
    archived: int

    def __init__(
        self, lower: Floats, upper: Floats, memory: int, room: int, greed: float, whole: float
    ) -> None: ...
    def propose(self, x: Floats, room: int, rng: Generator) -> Floats: ...
    def select(self, x: Floats, fun: Floats, trial: Floats, trial_fun: Floats) -> None: ...

def has_collapsed(x: Floats, fun: Floats, tolerance: float, close: Floats) -> bool: ...
