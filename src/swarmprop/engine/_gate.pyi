from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.problems.problem import Problem

class Stop(BaseException): ...
class Diverged(ArithmeticError): ...

class Gate:
    problem: Problem
    parent: Gate | None
    dim: int
    nfev: int
    nit: int
    pending: int
    max_evals: float
    max_iter: float
    max_time: float
    target: float
    patience: float
    started: float
    best_fun: float
    first_fun: float
    best: Floats | None
    label: int
    alarm: float
    on_alarm: Callable[[Any], None] | None
    marks: list[int] | None
    snapshots: list[tuple[int, Floats | None]]
    halt: str | None
    memory: Any
    observer: Callable[[Any, Any], None] | None

    def __init__(
        self,
        problem: Problem,
        parent: Gate | None,
        origin: Floats | None,
        scale: Floats | None,
        max_evals: float,
        max_iter: float,
        max_time: float,
        target: float,
        patience: float,
    ) -> None: ...
    @property
    def elapsed(self) -> float: ...
    @property
    def progress(self) -> float: ...
    def evals_left(self) -> float: ...
    def iterations_left(self) -> float: ...
    def stop_reason(self) -> str | None: ...
    def check(self) -> None: ...
    def end_iteration(self) -> None: ...
    def amend_history(self) -> None: ...
    def history(self) -> Floats: ...
    def inherit(self, x: Floats, fun: float) -> None: ...
    def admit(self, x: ArrayLike) -> Floats: ...
    def count(self, x: Floats, value: object) -> float: ...
    def recall(self, x: Floats, values: Floats) -> None: ...
    def pay(self, x: Floats, cutoff: ArrayLike | None = None) -> Floats: ...
    def to_problem(self, x: ArrayLike) -> Floats: ...
    def score(self, x: ArrayLike, cutoff: ArrayLike | None = None) -> Floats: ...
    def evaluate(self, x: ArrayLike, cutoff: ArrayLike | None = None) -> Floats: ...
