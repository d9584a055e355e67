from collections.abc import Sequence

import numpy as np

from swarmprop._types import Floats

FUNCTIONS: dict[str, int]
MOST_INPUTS: int
MOST_TERMS: int

class Skeleton:
    score: float
    misfit: float
    cost: float
    variance: float
    floor: int
    units: int
    numbers: int
    heavy: bool
    exact: bool
    is_plain: bool
    niche: int
    shape: int
    form: int
    nodes: list[tuple[str, float, bool]]
    products: list[tuple[int, float, bool, list[tuple[int, float, bool, bool]]]]
    anchors: list[int]
    inputs: tuple[int, ...]

    def __init__(
        self,
        nodes: Sequence[tuple[str, float, bool]],
        products: Sequence[tuple[int, float, bool, Sequence[tuple[int, float, bool, bool]]]],
        floor: int,
        heavy: bool,
    ) -> None: ...

class Table:
    spent: float
    rows: int

    def __init__(
        self, family: object, X: Floats, roots: Floats, noise: object, threads: int
    ) -> None: ...
    def breed(
        self, parents: list[Skeleton], rng: np.random.Generator, strictness: float
    ) -> list[Skeleton]: ...
    def settle(self, laws: list[Skeleton], thoroughly: bool = False) -> list[Skeleton]: ...
    def loosened(self, law: Skeleton) -> Skeleton: ...
    def constant(self) -> Skeleton: ...
    def refit(self, law: Skeleton) -> Skeleton: ...
    def multiplied_out(self, law: Skeleton) -> Skeleton | None: ...
    def is_regular(self, law: Skeleton) -> bool: ...
    def spread(self, law: Skeleton) -> float: ...
    def sums(self, law: Skeleton) -> list[Floats]: ...
    def residuals(self, law: Skeleton) -> Floats: ...

class Numbers:
    places: list[tuple[int, int]]
    bounds: list[tuple[float, float]]
    values: Floats
    spread: float

    def __init__(self, table: Table, law: Skeleton) -> None: ...
    def law(self, values: Floats) -> Skeleton: ...
    def losses(self, W: Floats) -> Floats: ...
    def gauss_newton(self, values: Floats) -> tuple[float, Floats, Floats]: ...
    def linearise(self) -> tuple[Floats, Floats, float, float, float]: ...
