"""What a run reports."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats, Indices
from swarmprop.engine.population import Population

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    "noise": "found the function noisy, and gave way to a method for noise",
    "false_convergence": (
        "stopped where it could not go on, but a point close by is clearly lower; "
        "check any jac, or try the default method"
    ),
    "exhausted": "evaluated every point of the space",
    "waiting": "is not over; ask and tell to go on",
    "refused": "found almost no new point that the constraints allow",
    "stalled": "kept iterating without evaluating anything",
}


class Estimate(NamedTuple):
    """A point with its value, and that value's standard error."""

    x: Floats
    fun: float
    error: float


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


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best point that was found, and how the run went.

    As with SciPy's, ``result["x"]`` is ``result.x``.

    Attributes:
        x: An array, or for a space of named variables a dict.
        fun: The value at ``x``. For a noisy function, the mean of new readings there.
        fun_error: The standard error of ``fun``, which is 0 for a function without noise.
        feasible: Whether ``x`` meets all constraints. If not, no point that was tried does.
        violation: The most that a constraint misses its limit by at ``x``, in its own units.
        population: What the last stage would hand over, best first.
        success: False if no point was feasible with a finite value, a ``target`` was missed, every
            stage diverged, convergence was false, or the run was interrupted. Using up the budget
            is normal.
        status: Why the run ended, as one of the keys of ``MESSAGES``.
        history: The best value so far after each iteration, which is infinite until a point is
            feasible.
        history_nfev: The evaluations so far after each iteration.
        history_time: The seconds so far after each iteration.
        history_stage: The name of the optimizer that made each iteration.
        snapshots: The best point so far after each iteration that was asked for and reached.
    """

    x: Any
    fun: float
    fun_error: float
    feasible: bool
    violation: float
    population: Population
    nfev: int
    nit: int
    success: bool
    status: str
    message: str
    time: float
    stages: tuple[Stage, ...]
    history: Floats
    history_nfev: Indices
    history_time: Floats
    history_stage: NDArray[np.str_]
    snapshots: dict[int, Any]

    def keys(self) -> list[str]:
        return [field.name for field in fields(self)]

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return getattr(self, name)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __repr__(self) -> str:
        names = "+".join(dict.fromkeys(stage.name for stage in self.stages))
        x = str(self.x)
        if not isinstance(self.x, dict):
            x = np.array2string(self.x, precision=6, threshold=12, prefix="    x: ")
        cost = f"{self.nfev:,} evaluations, {self.nit:,} iterations and {self.time:.3g} s"
        fun = f"{self.fun:.6g} +- {self.fun_error:.2g}" if self.fun_error else f"{self.fun:.10g}"
        lines = [self.message, f"fun: {fun}", f"  x: {x}", f" by: {names}, in {cost}"]
        return "<Result: " + "\n  ".join(lines) + ">"

    def plot(self, axes: Axes | None = None) -> Axes:
        """Draw the best value after each iteration, in a colour for each optimizer."""
        from swarmprop.plots import learning_curve, new_figure

        learning_curve(axes := axes or new_figure().add_subplot(), self)
        return axes


@dataclass(frozen=True, eq=False)
class Step:
    """What a callback sees after each iteration: the best so far, and the counts."""

    x: Any
    fun: float
    nfev: int
    nit: int
    stage: str
