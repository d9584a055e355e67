"""What a run reports."""

from __future__ import annotations

from dataclasses import dataclass, field

from swarmprop._types import Floats, Indices

MESSAGES = {
    "converged": "converged",
    "target": "reached the target",
    "max_evals": "used its evaluations; raise max_evals to go on",
    "max_iter": "used its iterations; raise max_iter to go on",
    "max_time": "used its time; raise max_time to go on",
    "patience": "stopped improving; raise patience to go on",
    "callback": "was stopped by the callback",
    "interrupted": "was interrupted",
    "diverged": "diverged: it met values that are not finite",
    "stalled": "kept iterating without evaluating anything",
}


@dataclass(frozen=True)
class Stage:
    """One optimizer's turn. ``fun`` is the best value that it found or was handed."""

    name: str
    status: str
    fun: float
    nfev: int
    nit: int
    time: float

    @property
    def message(self) -> str:
        return f"{self.name} {MESSAGES[self.status]}"


@dataclass(frozen=True, eq=False)
class Result:
    """The best point that was evaluated, and how the run went.

    Attributes:
        success: False if no value was finite, a ``target`` was missed, every stage diverged,
            or the run was interrupted. Using up the budget is a normal end.
        status: Why the run ended, as one of the keys of ``MESSAGES``.
        history: The best value so far after each iteration.
        history_nfev: The evaluations so far after each iteration.
        history_time: The seconds so far after each iteration.
        snapshots: The best point so far after each iteration that was asked for and reached.
    """

    x: Floats
    fun: float
    nfev: int
    nit: int
    success: bool
    status: str
    message: str
    time: float
    stages: tuple[Stage, ...] = field(repr=False)
    history: Floats = field(repr=False)
    history_nfev: Indices = field(repr=False)
    history_time: Floats = field(repr=False)
    snapshots: dict[int, Floats] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Step:
    """What a callback sees after each iteration: the best so far, and the counts."""

    x: Floats
    fun: float
    nfev: int
    nit: int
    stage: str
