"""The one loop that drives every optimizer."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator

import numpy as np

from swarmprop.checks import as_floats
from swarmprop.engine._gate import Diverged, Stop
from swarmprop.engine.limits import Limits
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer, name_of
from swarmprop.engine.population import Population
from swarmprop.engine.result import Stage


def run_stage(
    optimizer: Optimizer,
    objective: Objective,
    start: Population | None,
    rng: np.random.Generator,
    *,
    stages_left: int = 1,
) -> Population | None:
    """Run an optimizer inside a combinator, and return what it hands over.

    The stage gets the remaining budget divided by ``stages_left``, except in a unit in which
    it sets its own limit. The hand-over is its last population and the best point that it
    found or was given, best first; or None if no value was finite.
    """
    objective.check()
    limits = _allot(optimizer, objective, stages_left)
    stage = Objective(objective.problem, objective, limits, objective.run, name_of(optimizer))
    stage.population = start
    if start := hand_over(stage):
        stage.inherit(start.x[0], start.fun[0])
        stage.population = start.best(len(start))
    recorded = len(stage.run.stages)

    status = _drive(optimizer, stage, start, rng)

    if stage.pending:  # an iteration that was cut short
        stage.end_iteration()
    if len(stage.run.stages) == recorded and not optimizer.parts():
        record = Stage(stage.name, status, stage.best_fun, stage.nfev, stage.nit, stage.elapsed)
        stage.run.stages.append(record)
    objective.population = hand_over(stage)
    return objective.population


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


def _allot(optimizer: Optimizer, objective: Objective, stages_left: int) -> Limits:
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


def hand_over(stage: Objective) -> Population | None:
    """A copy of the stage's finite members, clipped and sorted, with its best point."""
    x, fun = np.empty((0, stage.dim)), np.empty(0)
    if stage.population is not None:
        x = np.atleast_2d(as_floats("Population.x", stage.population.x))
        fun = np.atleast_1d(as_floats("Population.fun", stage.population.fun))
        if fun.ndim != 1 or x.shape != (len(fun), stage.dim):
            raise ValueError(
                f"{stage.name}: a Population must have x of shape (points, {stage.dim}) and "
                f"fun of shape (points,), got {x.shape} and {fun.shape}"
            )
        x = stage.clip(x)
    keep = np.isfinite(fun) & np.isfinite(x).all(axis=1)
    if stage.best_x is None or stage.best_fun == math.inf:
        return Population(x[keep], fun[keep]).best(len(fun)) if keep.any() else None
    # The best point stands in for the first copy of itself.
    keep[np.flatnonzero((x == stage.best_x).all(axis=1))[:1]] = False
    best = Population(stage.best_x[None], np.array([stage.best_fun]))
    return best.join(Population(x[keep], fun[keep])).best(len(fun) + 1)
