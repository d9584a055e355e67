"""The one loop that drives every optimizer."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from swarmprop.checks import as_floats
from swarmprop.engine._gate import Diverged, Stop
from swarmprop.engine.limits import Limits
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import STOP_OPTIONS, Optimizer, name_of
from swarmprop.engine.population import Population
from swarmprop.engine.result import Stage
from swarmprop.registry import installed


def run_stage(
    optimizer: Optimizer,
    objective: Objective,
    start: Population | None,
    rng: np.random.Generator,
    *,
    stages_left: float = 1,
) -> Population | None:
    """Run an optimizer inside a combinator, and return what it hands over.

    The stage gets the remaining budget divided by ``stages_left``, except in a unit in which
    it sets its own limit. The hand-over is its last population and the best point that it
    found or was given, best first; or None if no value was finite.
    """
    objective.check()
    if objective.constrained and descends(optimizer) and not optimizer.handles_constraints:
        optimizer = local_method(**{name: getattr(optimizer, name) for name in STOP_OPTIONS})
    limits = _allot(optimizer, objective, stages_left)
    problem, run = objective.problem, objective.run
    units = problem.own_units if optimizer.in_users_units() else problem.natural_units
    stage = Objective(problem, objective, limits, run, name_of(optimizer), units)
    objective.is_leaf = False
    if start := (start and _finite(start, objective).best(len(start))) or None:
        stage.inherit(start.x[0], start.fun[0])
        start.x = units.from_problem(start.x)
        stage.population = start.best(len(start))

    status = _drive(optimizer, stage, start, rng)

    if stage.pending:  # an iteration that was cut short
        stage.end_iteration()
    if stage.is_leaf and not optimizer.parts():
        time = stage.elapsed - stage.paused
        run.stages.append(Stage(stage.name, status, stage.best_fun, stage.nfev, stage.nit, time))
    if handed := hand_over(stage):
        handed.x = objective.units.from_problem(handed.x)
    objective.population = handed
    return handed


def descends(optimizer: Optimizer) -> bool:
    """Whether it follows slopes, which would lead it into a constraint and leave it there."""
    return not {"gradient", "least_squares"}.isdisjoint(optimizer.needs)


def local_method(**limits: Any) -> Optimizer:
    """The descent under constraints."""
    method: Optimizer = installed().find("optimizer", "sqp")(**limits)
    return method


def _drive(
    optimizer: Optimizer, stage: Objective, start: Population | None, rng: np.random.Generator
) -> str:
    steps: Iterator[Population] | None = None
    try:
        stage.check()
        steps = optimizer.search(stage, start, rng)
        for population in steps if steps is not None else ():
            stage.report(population)
    except Stop:
        return stage.stop_reason() or "converged"
    except Diverged:
        return "diverged"
    except KeyboardInterrupt:
        stage.whole.halt = "interrupted"
        return "interrupted"
    finally:
        if isinstance(steps, Generator):
            steps.close()
    return "converged"


def _allot(optimizer: Optimizer, objective: Objective, stages_left: float) -> Limits:
    own, left = optimizer.limits(), objective.remaining

    def count(unit: str, remaining: float) -> float:
        share = remaining if remaining == math.inf else remaining // stages_left
        return min(own.get(unit, share), remaining)

    limits = Limits(
        count("max_evals", left.max_evals),
        count("max_iter", left.max_iter),
        left.max_time / stages_left,
        own.get("target", -math.inf),
        own.get("patience", math.inf if optimizer.parts() else objective.run.patience),
    )
    if limits.endless and optimizer.default_max_iter:
        return limits._replace(max_iter=optimizer.default_max_iter)
    return limits


def hand_over(stage: Objective, with_best: bool = True) -> Population | None:
    """The stage's finite members and its best point, best first, in the problem's units."""
    members = _finite(stage.population, stage)
    if not with_best or stage.best is None or stage.best_fun == math.inf:
        return members.best(len(members)) or None
    # The best point stands in for the first copy of itself, which a change of units may round.
    close = np.abs(members.x / 2 - stage.best / 2) <= 2 * np.spacing(np.abs(stage.best) / 2)
    keep = np.ones(len(members), dtype=bool)
    keep[np.flatnonzero(close.all(axis=1))[:1]] = False
    best = Population(stage.best[None], np.array([stage.best_fun]))
    return best.join(Population(members.x[keep], members.fun[keep])).best(len(members) + 1)


def _finite(members: Population | None, stage: Objective) -> Population:
    """A copy of those that are finite, from the stage's units to the problem's, and clipped."""
    x, fun = np.empty((0, stage.dim)), np.empty(0)
    if members is not None:
        x = np.atleast_2d(as_floats("Population.x", members.x))
        fun = np.atleast_1d(as_floats("Population.fun", members.fun))
        if fun.ndim != 1 or x.shape != (len(fun), stage.dim):
            raise ValueError(
                f"{stage.name}: a Population must have x of shape (points, {stage.dim}) and "
                f"fun of shape (points,), got {x.shape} and {fun.shape}"
            )
        x = np.minimum(np.maximum(stage.to_problem(x), stage.problem.lower), stage.problem.upper)
    keep = np.isfinite(fun) & np.isfinite(x).all(axis=1)
    return Population(x[keep], fun[keep])
