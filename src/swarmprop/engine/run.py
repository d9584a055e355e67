"""The record of one call of ``minimize``, which all of its stages share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Gate
from swarmprop.engine.result import MESSAGES, Result, Stage, Step

if TYPE_CHECKING:
    from swarmprop.engine.objective import Objective


@dataclass
class Run:
    """Each method takes ``whole``, the gate around all stages."""

    patience: float = math.inf  # of each stage that has none of its own
    callback: Callable[[Step], object] | None = None
    show: Callable[[Gate, Gate, str], None] | None = None
    stages: list[Stage] = field(default_factory=list)

    def observe(self, whole: Gate, stage: Objective) -> None:
        """Tell the user of the end of an iteration."""
        if self.show:
            self.show(whole, stage, stage.name)
        if self.callback and whole.halt is None:
            step = Step(
                _shown(whole, whole.best_x), whole.best_fun, whole.nfev, whole.nit, stage.name
            )
            try:
                answer = self.callback(step)
            except StopIteration:
                answer = True
            if isinstance(answer, bool | np.bool_) and answer:
                whole.halt = "callback"

    def result(self, whole: Gate) -> Result:
        status = whole.stop_reason() or (self.stages[-1].status if self.stages else "converged")
        message, success = f"The run {MESSAGES[status]}.", status != "interrupted"
        if whole.best_fun == math.inf:
            message, success = f"No finite value was found. {message}", False
        elif whole.best_fun > whole.target > -math.inf:
            message, success = f"The target was not reached. {message}", False
        elif self.stages and all(stage.status == "diverged" for stage in self.stages):
            success = False
        elif status == "diverged":
            message = f"{self.stages[-1].message}. The best point so far is kept."
        fun, nfev, time = whole.history()
        return Result(
            x=_shown(whole, whole.best_x),
            fun=whole.best_fun,
            nfev=whole.nfev,
            nit=whole.nit,
            success=success,
            status=status,
            message=message,
            time=whole.elapsed,
            stages=tuple(self.stages),
            history=fun,
            history_nfev=nfev.astype(np.intp),
            history_time=time,
            snapshots={nit: _shown(whole, x) for nit, x in whole.snapshots},
        )


def _shown(whole: Gate, x: Floats | None) -> Floats:
    return whole.problem.to_user(np.full(whole.dim, np.nan) if x is None else x)
