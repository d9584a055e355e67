"""What ``minimize`` does when no method is named."""

from __future__ import annotations

import math

from swarmprop.engine.limits import Limits
from swarmprop.problems.problem import Problem

GRADIENTS = 500
EVALS_PER_VARIABLE, MOST_EVALS = 10_000, 1_000_000
MOST_LM_WEIGHTS = 500  # an iteration's cost grows with their square, and L-BFGS's does not


def default_run(problem: Problem, limits: Limits) -> tuple[str, Limits]:
    if problem.lacks("blocks"):
        if limits.endless:
            limits = limits._replace(max_evals=min(EVALS_PER_VARIABLE * problem.dim, MOST_EVALS))
        if limits.max_evals == math.inf:
            return "restart(de+lbfgs)", limits
        # Half of a small budget goes to the descent, but only what it can use of a large one.
        descent = min(limits.max_evals // 2, GRADIENTS * (problem.dim + 1))
        return f"restart(de(max_evals={limits.max_evals - descent:.0f})+lbfgs)", limits
    if problem.lacks("gradient"):
        return "pso(topology=von_neumann)", limits
    small = not problem.lacks("least_squares") and problem.dim <= MOST_LM_WEIGHTS
    swarm = "pso(topology=ring, max_iter=50)" if limits.max_iter > 100 else "pso(topology=ring)"
    return f"{swarm}+{'lm' if small else 'lbfgs'}", limits
