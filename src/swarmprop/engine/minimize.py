"""The entry point for every run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_flag, refuse
from swarmprop.engine._gate import Stop
from swarmprop.engine.limits import Limits, read_limits
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer, name_of
from swarmprop.engine.population import Population
from swarmprop.engine.result import Result, Step
from swarmprop.engine.run import Run
from swarmprop.engine.runner import run_stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.problems.box import read_bounds, start_box
from swarmprop.problems.function import Function
from swarmprop.problems.problem import Problem


def minimize(
    function: Callable[[Floats], Any] | Problem,
    bounds: Any = None,
    *,
    method: str | Optimizer = "pso",
    x0: ArrayLike | None = None,
    jac: Callable[[Floats], ArrayLike] | None = None,
    vectorized: bool = False,
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    seed: int | np.random.SeedSequence | np.random.Generator | None = None,
    callback: Callable[[Step], object] | None = None,
    progress: bool = False,
) -> Result:
    """Minimise a function of a vector, or train a network.

    Example::

        result = minimize(lambda x: (x**2).sum(), [(-5, 5)] * 10, max_evals=20_000, seed=0)

    Ctrl-C ends the run early, and the result then has the status "interrupted".

    Args:
        function: A function of one point, or a problem such as ``Training``.
        bounds: One (lower, upper) pair per variable; None or infinity leaves a side open.
        method: A scheme such as ``"pso(size=40)+backprop"``, or an optimizer.
        x0: A point, or (points, dim), to hand to the first stage.
        jac: The function's gradient at one point. Without it, finite differences are taken.
        vectorized: Call the function with (points, dim), for one value per point.
        max_evals: The most evaluations. With no budget at all, each stage gets 1000 iterations.
        max_iter: The most iterations, over all stages.
        max_time: The most seconds. It is checked between evaluations or batches of them.
        target: End the run at this value or below.
        patience: End each stage after this many iterations in a row without improvement.
        seed: Makes the run repeatable.
        callback: Gets a ``Step`` after each iteration, and ends the run by returning True.
        progress: Show a progress bar on standard error.
    """
    starts = None if x0 is None else np.atleast_2d(as_floats("x0", x0))
    problem = _read_problem(function, bounds, starts, vectorized, jac)
    optimizer = parse_scheme(method)
    _check_needs(optimizer, problem)
    limits = Limits(
        **read_limits(
            "minimize",
            max_evals=max_evals,
            max_iter=max_iter,
            max_time=max_time,
            target=target,
            patience=patience,
        )
    )
    if callback is not None and not callable(callback):
        refuse("minimize", "callback", "a function", callback)
    if starts is not None:
        starts = _check_starts(problem.to_search(starts), problem)
    rng = _read_seed(seed)

    run = Run(limits.patience, callback)
    with ExitStack() as stack:
        if progress:
            from swarmprop.engine.progress import progress_bar

            run.show = stack.enter_context(progress_bar())
        whole = Objective(problem, None, limits._replace(patience=np.inf), run, "x0")
        if callback or progress:
            whole.observer = run.observe
        _run(optimizer, whole, starts, rng)
        return run.result(whole)


def _run(
    optimizer: Optimizer, whole: Objective, starts: Floats | None, rng: np.random.Generator
) -> None:
    try:
        with suppress(Stop):
            start = None if starts is None else Population(starts, whole.evaluate(starts))
            run_stage(optimizer, whole, start, rng)
    except KeyboardInterrupt:
        whole.halt = "interrupted"
    if whole.pending:
        whole.end_iteration()


def _read_problem(
    function: Callable[[Floats], Any] | Problem,
    bounds: Any,
    starts: Floats | None,
    vectorized: bool,
    jac: Callable[[Floats], ArrayLike] | None,
) -> Problem:
    check_flag("minimize", "vectorized", vectorized)
    if isinstance(function, Problem):
        if bounds is not None or jac is not None or vectorized:
            raise ValueError(
                f"minimize: bounds, jac and vectorized are for plain functions; "
                f"a {type(function).__name__} has its own"
            )
        return function
    if not callable(function):
        refuse("minimize", "the first argument", "a function or a Training", function)
    if starts is None:
        if bounds is None:
            raise ValueError("minimize: give bounds, with a pair per variable, or a start x0")
        box = read_bounds(bounds, None)
        return Function(function, box, start_box(box), vectorized, jac)
    if starts.ndim != 2 or not starts.size or not np.isfinite(starts).all():
        refuse("minimize", "x0", "one or more finite points", starts.tolist())
    box = read_bounds(bounds, starts.shape[1])
    return Function(function, box, start_box(box, starts[0]), vectorized, jac)


def _check_needs(optimizer: Optimizer, problem: Problem) -> None:
    optimizer.limits()
    for capability in optimizer.needs:
        problem.require(capability, name_of(optimizer))
    for part in optimizer.parts():
        _check_needs(part, problem)


def _check_starts(starts: Floats, problem: Problem) -> Floats:
    if starts.ndim != 2 or starts.shape[1] != problem.dim:
        raise ValueError(f"x0 must have {problem.dim} variables, got shape {starts.shape}")
    allowed = np.isfinite(starts) & (problem.lower <= starts) & (starts <= problem.upper)
    for point, i in np.argwhere(~allowed):
        span = f"finite and within [{problem.lower[i]}, {problem.upper[i]}]"
        refuse("minimize", f"variable {i} of x0", span, float(starts[point, i]))
    return starts


def _read_seed(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        refuse("minimize", "seed", "an integer of at least 0, a NumPy Generator, or None", seed)
