from collections.abc import Sequence

from numpy.typing import ArrayLike

from swarmprop._types import Floats

OPERATIONS: tuple[str, ...]

class Program:
    length: int
    inputs: int
    parameters: int
    fields: int

    def __init__(
        self, steps: Sequence[tuple[str, float, int, int]], inputs: int, parameters: int
    ) -> None: ...

class Rows:
    program: Program
    count: int
    energy: float
    spread: float

    def __init__(
        self, program: Program, X: Floats, y: Floats | None = None, root: Floats | None = None
    ) -> None: ...

class Squares:
    rows: Rows

    def __init__(
        self,
        rows: Rows,
        values: ArrayLike,
        linear: Sequence[int],
        searched: Sequence[int],
        threads: int = 1,
    ) -> None: ...
    def solve(self, W: Floats) -> tuple[Floats, Floats]: ...
    def losses(self, W: Floats, cutoff: object = None) -> Floats: ...
    def complete(self, w: Floats) -> Floats: ...
    def triangle(self, values: Floats) -> Floats: ...
    def gauss_newton(self, w: Floats) -> tuple[float, Floats, Floats]: ...
    def polish(self, bounds: Floats | None, grain: float) -> tuple[Floats, float, Floats, bool]: ...
    def predict(self, root: Floats | None = None) -> Floats: ...

def invert_triangle(triangle: Floats, singular: float) -> Floats | None: ...
def studentise(y: Floats, predictions: Floats, leverage: Floats) -> Floats: ...
def growth_evidence(predictions: Floats, residuals: Floats, unit: float) -> float: ...
