"""What ``minimize`` does when no method is named. docs/benchmarks.md has the measurements."""

from __future__ import annotations

import math

from swarmprop.engine.limits import Limits
from swarmprop.problems.constrained import Constrained
from swarmprop.problems.problem import Problem

EVALS_PER_VARIABLE, CONSTRAINED_EVALS, MOST_EVALS = 10_000, 2000, 1_000_000
MOST_LM_WEIGHTS = 500  # an iteration's cost grows with their square, and L-BFGS's does not
MOST_BFGS, MOST_MODELLED, MOST_BAYES = 100, 15, 30  # variables, for the same reason
MODELLED_EVALS = 2000
# With so few variables and between so many evaluations for each, the surrogate does best first.
FEW, SMALL_BUDGETS = 7, (30, 200)


def default_run(problem: Problem, limits: Limits) -> tuple[str, Limits]:
    if problem.lacks("blocks"):
        if limits.endless:
            each = CONSTRAINED_EVALS if problem.constrained else EVALS_PER_VARIABLE
            limits = limits._replace(max_evals=min(each * problem.dim, MOST_EVALS))
        if isinstance(problem, Constrained) and problem.takes_descent:
            return _under_constraints(problem), limits
        if problem.discrete is not None and problem.lacks("least_squares"):
            return _on_lattice(problem), limits
        return _portfolio(problem, limits), limits
    if problem.lacks("gradient"):
        return "pso(topology=von_neumann)", limits
    small = not problem.lacks("least_squares") and problem.dim <= MOST_LM_WEIGHTS
    swarm = "pso(topology=ring, max_iter=50)" if limits.max_iter > 100 else "pso(topology=ring)"
    return f"{swarm}+{'lm' if small else 'lbfgs'}", limits


def default_for_noise(problem: Problem) -> str | None:
    """What takes over from that once a function proves noisy."""
    return f"cmaes(sigma=0.15{_surrogate(problem)})" if problem.lacks("blocks") else None


def default_for_batches(problem: Problem, budget: float, batch: int) -> tuple[float, str]:
    """How many points ``AskTell`` takes from its model alone, and the scheme that follows.

    A rig could not set a finite difference, so no descent is among them.
    """
    n = problem.dim
    first, is_short = (6 if problem.discrete is None else 16) * n, budget <= 100 * n
    if (batch <= 4 or is_short) and (surrogate := _surrogate(problem)):
        return first, f"cmaes(sigma=0.1{surrogate})"
    scheme = f"cmaes(sigma=0.1, size={max(batch, 4 + int(3 * math.log(n)))})"
    return (0 if n > MOST_BAYES else math.inf if is_short else first), scheme


def _portfolio(problem: Problem, limits: Limits) -> str:
    n, wide = problem.dim, f"cmaes(sigma=0.15, growth=3{_surrogate(problem)})"
    descent = "restart(bfgs)" if n <= MOST_BFGS else "restart(lbfgs)"
    lines, squares = "coordinate(persist=False)", not problem.lacks("least_squares")
    if squares and n <= MOST_LM_WEIGHTS:
        descent = "restart(lm(scaled=True, tolerance=1e-12))"
    if not squares and n <= FEW and SMALL_BUDGETS[0] * n < limits.max_evals <= SMALL_BUDGETS[1] * n:
        return f"portfolio({wide}, {descent}, {lines}, shares=(2, 1, 1))"
    others = f"cmaes(sigma=0.01, growth=1.2), restart(de(max_evals={1200 * n}))"
    return (
        f"portfolio({descent}, {lines}, {wide}, {others}, shares=({1 + 7 * squares}, 8, 6, 1, 1.5))"
    )


def _under_constraints(problem: Problem) -> str:
    n = problem.dim
    searches = f"cmaes(restarts=0, max_evals={400 * n})", f"de(max_evals={400 * n})"
    polished = ", ".join(f"restart({search}+sqp)" for search in searches)
    misses = 5 if problem.discrete is None else 15
    return f"portfolio(restart(hop(sqp, misses={misses})), {polished}, shares=(6, 1, 1))"


def _on_lattice(problem: Problem) -> str:
    """Where some variables, or all, are discrete."""
    n, descent = problem.dim, "bfgs" if problem.dim <= MOST_BFGS else "lbfgs"
    schemes = f"cmaes(sigma=0.1{_surrogate(problem)}), coordinate(persist=False)"
    schemes += f", restart(de(max_evals={400 * n}))"
    shares = "12, 4, 2" if problem.is_lattice else "4, 4, 3"
    if not problem.is_lattice and not problem.constrained:
        schemes, shares = f"restart(hop({descent})), {schemes}", f"0.5, {shares}"
    first = f"bayes(max_evals={min(16 * n, 200)})+" if n <= MOST_BAYES else ""
    return f"{first}portfolio({schemes}, shares=({shares}))"


def _surrogate(problem: Problem) -> str:
    return (
        f", surrogate={MODELLED_EVALS}"
        if problem.dim <= MOST_MODELLED and not problem.constrained
        else ""
    )
