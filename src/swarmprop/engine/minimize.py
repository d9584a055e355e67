"""The entry point for every run."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal

from numpy.typing import ArrayLike

from swarmprop.checks import Seed, read_seed, refuse
from swarmprop.engine.arguments import (
    check_needs,
    equip,
    read_known,
    read_marks,
    read_noisy,
    read_problem,
)
from swarmprop.engine.defaults import default_for_noise, default_run
from swarmprop.engine.limits import Limits, read_limits
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.progress import follow_run, progress_bar
from swarmprop.engine.result import Result, Step
from swarmprop.engine.schemes import parse_scheme
from swarmprop.engine.search import Search
from swarmprop.problems.constrained import under_constraints
from swarmprop.problems.function import Diverted
from swarmprop.problems.problem import Problem


def minimize(
    function: Callable[..., Any] | Problem,
    bounds: Any = None,
    *,
    method: str | Optimizer | None = "auto",
    x0: Any = None,
    args: Any = (),
    jac: Callable[..., ArrayLike] | bool | None = None,
    integrality: ArrayLike | None = None,
    constraints: Any = (),
    known: tuple[Any, ArrayLike] | None = None,
    vectorized: bool = False,
    noisy: bool | Literal["auto"] = "auto",
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    seed: Seed = None,
    callback: Callable[[Step], object] | None = None,
    snapshots: ArrayLike | None = None,
    progress: bool = False,
    workers: int = 1,
    journal: str | os.PathLike[str] | None = None,
) -> Result:
    """Minimise a function of a vector, or train a network.

    Example::

        result = minimize(lambda x: (x**2).sum(), [(-5, 5)] * 10, max_evals=20_000, seed=0)

    Ctrl-C ends the run early, and the result then has the status "interrupted".

    Args:
        function: A function of one point, or a problem such as ``Training``.
        bounds: One (lower, upper) pair per variable; None or infinity leaves a side open. Or a dict
            of names and ``Real``, ``Integer``, ``Choice`` or pairs; every point is then a dict.
        method: A scheme such as ``"pso(size=40)+backprop"``, or an optimizer. "auto" is
            a portfolio on a function, and a swarm then a descent on a network.
        x0: A point, or (points, dim), to hand to the first stage.
        args: Further arguments for the function and ``jac``.
        jac: The function's gradient at one point, or True if the function returns (value,
            gradient). Without it, finite differences are taken.
        integrality: For each variable, whether it takes whole numbers alone.
        constraints: SciPy's ``LinearConstraint``, ``NonlinearConstraint`` or dict, or a list of
            them. The result is the best point that meets them all.
        known: Points and their values, which are there already and cost nothing.
        vectorized: Call the function with (points, dim), for one value per point.
        noisy: Whether the function gives other values at the same point. The result is then
            chosen and measured by averaging. "auto" spends two evaluations or so on finding out.
        max_evals: The most evaluations. With no budget at all, each stage gets 1000
            iterations, or "auto" on a function 10,000 evaluations per variable, up to 1e6.
        max_iter: The most iterations, over all stages.
        max_time: The most seconds. It is checked between evaluations or batches of them.
        target: End the run at this value or below.
        patience: End each stage after this many iterations in a row without improvement.
        seed: Makes the run repeatable.
        callback: Gets a ``Step`` after each iteration, and ends the run by returning True.
        snapshots: Iterations after which to keep the best point, as for a validation curve.
        progress: Show a progress bar on standard error.
        workers: Evaluate a plain function on this many processes; -1 is one per processor.
        journal: A file that records each evaluation, so that a killed run, started again,
            does not repeat them.
    """
    problem, starts = read_problem(
        function, bounds, x0, jac, args, vectorized, integrality, constraints
    )
    measured = None if known is None else read_known(known, problem)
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
    if method is None or method == "auto":
        scheme, limits = default_run(under_constraints(problem), limits)
        optimizer, for_noise, label = (
            parse_scheme(scheme),
            default_for_noise(under_constraints(problem)),
            "auto",
        )
    else:
        optimizer, for_noise = parse_scheme(method), None
        label = "" if journal is None else str(optimizer)
    check_needs(optimizer, problem)
    if callback is not None and not callable(callback):
        refuse("minimize", "callback", "a function", callback)

    is_noisy = read_noisy(noisy, problem)
    marks = None if snapshots is None else read_marks(snapshots)

    with ExitStack() as stack:
        problem, record = equip(problem, workers, journal, label, seed, stack)
        show = follow_run(stack.enter_context(progress_bar())) if progress else None
        confirm = record.confirm if record else None
        search = Search(
            under_constraints(problem),
            optimizer,
            for_noise,
            limits,
            is_noisy,
            marks,
            callback,
            show,
            measured,
            confirm,
        )
        if record is None:
            return search.run(starts, read_seed("minimize", seed))
        try:
            return search.run(starts, record.rng, record.known)
        except Diverted:
            record.begin_leg()
            return search.run(starts, record.rng, record.known)
