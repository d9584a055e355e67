"""The record of one call of ``minimize``, which all of its stages share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Gate
from swarmprop.engine.population import Population
from swarmprop.engine.result import MESSAGES, Estimate, Result, Stage, Step
from swarmprop.problems.constrained import Constrained

if TYPE_CHECKING:
    from swarmprop.engine.objective import Objective

TARGET_ERRORS = 2  # a noisy result has missed its target if it is so many standard errors above


@dataclass
class Run:
    """Each method takes ``whole``, the gate around all stages."""

    patience: float = math.inf  # of each stage that has none of its own
    callback: Callable[[Step], object] | None = None
    show: Callable[[Gate, Gate, str], None] | None = None
    stages: list[Stage] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # of the optimizers, in the history
    noisy: bool = False

    def observe(self, whole: Gate, stage: Objective) -> None:
        """Tell the user of the end of an iteration."""
        if self.show:
            self.show(whole, stage, stage.name)
        if self.callback and whole.halt is None:
            fun = float(whole.problem.shown(whole.best_fun))
            step = Step(_shown(whole, whole.best), fun, whole.nfev, whole.nit, stage.name)
            try:
                answer = self.callback(step)
            except StopIteration:
                answer = True
            if isinstance(answer, bool | np.bool_) and answer:
                whole.halt = "callback"

    def result(
        self, whole: Gate, status: str, best: Estimate, target: float, members: Population | None
    ) -> Result:
        message = f"The run {MESSAGES[status]}."
        success = status not in ("interrupted", "false_convergence")
        problem, feasible, violation = whole.problem, True, 0.0
        if isinstance(problem, Constrained):
            value, feasible, violation, worst = problem.verdict(best.x)
            best = best if feasible else Estimate(best.x, value, 0.0)
        if not feasible:
            by = f"by {violation:.6g}" if violation < math.inf else "by a value that is not finite"
            nearest = f" At the nearest one, the worst is {worst}, which fails {by}." * bool(worst)
            lack = "No feasible point was found"
            if isinstance(problem, Constrained) and problem.met_without_value:
                lack = "No feasible point had a finite value below 1e100"
            message, success = f"{lack}.{nearest} {message}", False
        elif best.fun == math.inf:
            message, success = f"No finite value was found. {message}", False
        elif best.fun - TARGET_ERRORS * best.error > target > -math.inf:
            message, success = f"The target was not reached. {message}", False
        elif self.stages and all(stage.status == "diverged" for stage in self.stages):
            success = False
        elif status == "diverged":
            message = f"{self.stages[-1].message}. The best point so far is kept."
        if self.noisy:
            message += " The function is noisy, so fun is an estimate."
        x = _shown(whole, best.x)
        if members is None:
            members = Population(np.empty((0, len(x))), np.empty(0))
        else:
            members = Population(
                problem.to_user(_admitted(whole, members.x)), problem.shown(members.fun)
            )
        fun, nfev, time, labels = whole.history()
        return Result(
            x=x,
            fun=best.fun,
            fun_error=best.error,
            feasible=feasible,
            violation=violation,
            population=members,
            nfev=whole.nfev,
            nit=whole.nit,
            success=success,
            status=status,
            message=message,
            time=whole.elapsed,
            stages=tuple(replace(s, fun=float(problem.shown(s.fun))) for s in self.stages),
            history=problem.shown(fun),
            history_nfev=nfev.astype(np.intp),
            history_time=time,
            history_stage=np.array(list(self.labels))[labels.astype(np.intp)],
            snapshots={nit: _shown(whole, x) for nit, x in whole.snapshots},
        )


def _admitted(whole: Gate, x: Floats) -> Floats:
    return whole.problem.repair(whole.problem.legal(x))


def _shown(whole: Gate, x: Floats | None) -> Any:
    return whole.problem.to_user(np.full(whole.dim, np.nan) if x is None else x)
