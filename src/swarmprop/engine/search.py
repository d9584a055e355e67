"""One run from start to end: the scheme, and then the checks on its answer."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Gate, Stop
from swarmprop.engine.chain import Chain
from swarmprop.engine.convergence import refutes_convergence
from swarmprop.engine.limits import Limits
from swarmprop.engine.linearisation import Linearisation
from swarmprop.engine.memory import Memory
from swarmprop.engine.noise import NoiseWatch
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.population import Population
from swarmprop.engine.result import Estimate, Result, Step
from swarmprop.engine.run import Run
from swarmprop.engine.runner import descends, hand_over, local_method, run_stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.problems.constrained import INFEASIBLE, VIOLATED, Constrained
from swarmprop.problems.function import most_repeated
from swarmprop.problems.problem import Problem

SWEPT_AT_ONCE = 16
FINISHING = 50  # iterations of a descent


@dataclass(frozen=True)
class Search:
    """``for_noise`` is a scheme that takes the optimizer's place once the function proves noisy.

    ``measured`` has the user's own readings, which cost nothing. ``confirm`` is given the result.
    """

    problem: Problem
    optimizer: Optimizer
    for_noise: str | None
    limits: Limits
    noisy: bool | None
    marks: list[int] | None
    callback: Callable[[Step], object] | None
    show: Callable[[Gate, Gate, str], None] | None
    measured: Population | None
    confirm: Callable[[Floats], None] | None

    def run(
        self,
        starts: Floats | None,
        rng: np.random.Generator,
        known: tuple[Floats, list[float]] | None = None,
    ) -> Result:
        """``known`` has points and values that are paid for, and count against the budget."""
        run, problem = Run(self.limits.patience, self.callback, self.show), self.problem
        limits = self.limits._replace(patience=math.inf)
        whole = Objective(problem, None, limits, run, "x0", problem.own_units)
        whole.marks = None if self.marks is None else self.marks.copy()
        if self.callback or self.show:
            whole.observer = run.observe
        recorded, noisy = None, self.noisy
        if known is not None:
            whole.population = _adopt(whole, Population(known[0], problem.adopt(*known)))
            recorded = most_repeated(*known)
        if given := self.measured:
            measured = Population(given.x, problem.adopt(given.x, given.fun.tolist()))
            whole.recall(measured.x, measured.fun)
            whole.population = measured.join(whole.population) if whole.population else measured
            recorded = recorded or most_repeated(given.x, given.fun)
        if problem.discrete is not None:
            whole.memory = Memory(problem)
            if whole.population:
                whole.memory.keep(whole.population.x, whole.population.fun)
            # The look for noise would call the function twice at one discrete point.
            noisy = False if noisy is None and not recorded and problem.is_lattice else noisy
        watch = NoiseWatch(whole, noisy, self.for_noise is not None, recorded)
        try:
            with suppress(Stop):
                _evaluate_starts(whole, starts)
            self._explore(whole, watch, rng)
            with suppress(Stop):
                _sweep(whole)
                _finish(whole, rng)
            status = _verdict(whole)
            estimate = watch.conclude(whole.population)
        except KeyboardInterrupt:
            status = whole.halt = "interrupted"
            if not whole.nit and whole.pending:
                whole.end_iteration()
            estimate = watch.conclude(None)
        whole.amend_history()
        whole.on_alarm = whole.observer = None
        if estimate is None:
            x = np.full(whole.dim, np.nan) if whole.best is None else whole.best
            estimate = Estimate(x, whole.best_fun, 0.0)
        if self.confirm:
            self.confirm(estimate.x)
        return run.result(whole, status, estimate, limits.target, hand_over(whole, not run.noisy))

    def _explore(self, whole: Objective, watch: NoiseWatch, rng: np.random.Generator) -> None:
        """A search that noise has cut short, as by a lucky reading at the target, is run again."""
        while True:
            expected, optimizer = whole.noisy, self.optimizer
            if expected and self.for_noise:
                optimizer = parse_scheme(self.for_noise)
            with suppress(Stop):
                stage = _leaving_room(optimizer, whole)
                shares = 1 if stage is optimizer else 1.25  # of the time
                run_stage(stage, whole, whole.population, rng, stages_left=shares)
            if whole.pending:
                whole.end_iteration()
            if whole.stop_reason() == "target":
                watch.look_last()
            whole.halt = None if whole.halt == "noise" else whole.halt
            last = whole.run.stages[-1].status if whole.run.stages else "target"
            cut_short = self.for_noise or last == "target"
            if whole.noisy == expected or whole.stop_reason() or not cut_short:
                return


def _evaluate_starts(whole: Objective, starts: Floats | None) -> None:
    known = whole.population
    starts = None if starts is None else whole.problem.legal(starts)
    if starts is not None and known:
        paid = {point.tobytes() for point in known.x}
        starts = starts[[point.tobytes() not in paid for point in starts]]
    if starts is not None:
        given = Population(starts, whole.evaluate(starts))
        whole.population = given.join(known) if known else given


def _sweep(whole: Objective) -> None:
    """Where a scheme has ended with enough budget to finish a small discrete space, finish it."""
    if whole.memory is None or not whole.memory.can_finish(whole.evals_left()):
        return
    unseen = whole.memory.unseen()
    for first in range(0, len(unseen), SWEPT_AT_ONCE):
        whole.halt = None if whole.halt == "exhausted" else whole.halt
        whole.score(unseen[first : first + SWEPT_AT_ONCE])


def _leaving_room(optimizer: Optimizer, whole: Objective) -> Optimizer:
    """No search hits a curved equality, so a part of the budget is kept for a descent onto it."""
    problem, left = whole.problem, whole.remaining
    if not (isinstance(problem, Constrained) and problem.has_curved_equalities):
        return optimizer
    if not problem.takes_descent or _has_descent(optimizer):
        return optimizer
    evals, iterations = (
        None if total == math.inf else int(total - min(total // 3, FINISHING * each))
        for total, each in ((left.max_evals, whole.dim + 2), (left.max_iter, 1))
    )
    return Chain((optimizer,), max_evals=evals, max_iter=iterations)


def _has_descent(optimizer: Optimizer) -> bool:
    return descends(optimizer) or any(map(_has_descent, optimizer.parts()))


def _finish(whole: Objective, rng: np.random.Generator) -> None:
    """Under constraints, only their own descent can bear out that a scheme has converged."""
    problem, stages = whole.problem, whole.run.stages
    if not isinstance(problem, Constrained):
        return
    halt = whole.halt
    whole.halt = None if halt == "refused" else halt
    try:
        if problem.takes_descent and not (stages and stages[-1].name == "sqp"):
            run_stage(local_method(), whole, _near(hand_over(whole)), rng)
        if whole.best is not None and whole.best_fun >= INFEASIBLE:
            Linearisation(whole).read(whole.best)  # for the function's own value there
    finally:
        whole.halt = whole.halt or halt


def _near(members: Population | None) -> Population | None:
    """Where a search has ended beside an equality, rather than an earlier point that is on it."""
    if members and (near := (members.fun >= INFEASIBLE) & (members.fun < VIOLATED)).any():
        return Population(members.x[near], members.fun[near])
    return members


def _adopt(whole: Objective, known: Population) -> Population:
    known = known.best(int(min(len(known), whole.max_evals)))
    known.fun[:] = [whole.count(x, value) for x, value in zip(known.x, known.fun, strict=True)]
    return known


def _verdict(whole: Objective) -> str:
    """Why the run ended. Convergence is the optimizer's own claim, and so needs evidence."""
    stages = whole.run.stages
    status = whole.stop_reason() or (stages[-1].status if stages else "converged")
    if status != "converged" or whole.problem.trusted or whole.best_fun == math.inf:
        return status
    if whole.problem.is_lattice or whole.constrained:
        return status
    try:
        if not refutes_convergence(whole):
            return status
    except Stop:
        return whole.stop_reason() or "max_evals"
    stages[-1:] = [replace(stage, status="false_convergence") for stage in stages[-1:]]
    return whole.stop_reason() or "false_convergence"
