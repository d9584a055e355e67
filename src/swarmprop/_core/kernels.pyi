# The modules that are built once per instruction set, and so have no one name to put a stub under.

from typing import Literal, Protocol, overload

from swarmprop._types import Floats, Indices

class Table:
    def __init__(
        self,
        network: object,
        X: Floats,
        y: Floats,
        share: Floats,
        loss: str | None,
        penalty: Floats | None,
        threads: int,
    ) -> None: ...
    def packed(self) -> tuple[Floats, bytes, int, float, float]: ...
    def unpack(self, tiles: bytes, rows: int, scale: float, reach: float) -> None: ...
    def losses(self, W: Floats, cutoff: Floats | None = None) -> Floats: ...
    def gradient(self, w: Floats) -> tuple[float, Floats]: ...
    def pull_back(self, w: Floats, slopes: Floats) -> Floats: ...
    def gauss_newton(self, w: Floats, project: bool) -> tuple[float, Floats, Floats]: ...
    def solve(self, hidden: Floats) -> tuple[Floats, Floats]: ...
    def complete(self, hidden: Floats) -> Floats: ...
    def epoch(
        self,
        w: Floats,
        velocity: Floats,
        order: Indices,
        batch: int,
        rate: float,
        momentum: float,
        lower: Floats,
        upper: Floats,
    ) -> None: ...

class NetworkKernels(Protocol):
    LOSSES: tuple[str, ...]
    Table: type[Table]

    def predict(
        self, network: object, W: Floats, X: Floats, threads: int, own_rows: bool = False
    ) -> Floats: ...
    def predict_mean(
        self, network: object, W: Floats, X: Floats, shift: Floats, scale: Floats, threads: int
    ) -> Floats: ...

class LandscapeKernels(Protocol):
    @overload
    def evaluate(
        self, name: str, x: Floats, optimum: Floats, rotation: Floats | None, /
    ) -> Floats: ...
    @overload
    def evaluate(
        self,
        name: str,
        x: Floats,
        optimum: Floats,
        rotation: Floats | None,
        derive: Literal[True],
        /,
    ) -> tuple[Floats, Floats]: ...
