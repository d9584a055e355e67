"""Turns the arguments of ``minimize`` into a problem, and refuses what cannot run."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import Seed, check_flag, check_integer, refuse
from swarmprop.engine.optimizer import Optimizer, name_of
from swarmprop.problems.box import read_bounds, start_box
from swarmprop.problems.function import Function
from swarmprop.problems.least_squares import LeastSquares
from swarmprop.problems.problem import Problem

if TYPE_CHECKING:
    from swarmprop.problems.journal import Journal

MAX_WORKERS = 1024


def read_problem(
    function: Callable[[Floats], Any] | Problem,
    bounds: Any,
    starts: Floats | None,
    vectorized: bool,
    jac: Callable[[Floats], ArrayLike] | None,
) -> Problem:
    check_flag("minimize", "vectorized", vectorized)
    if isinstance(function, LeastSquares):
        for name, own, given in (("bounds", function.bounds, bounds), ("jac", function.jac, jac)):
            if own is not None and given is not None:
                raise ValueError(f"minimize: {name} is given here and in LeastSquares; keep one")
        if vectorized:
            raise ValueError("minimize: LeastSquares takes one point at a time, and not vectorized")
        bounds, jac = function.bounds if bounds is None else bounds, jac or function.jac
    if isinstance(function, Problem) and bounds is None and jac is None and not vectorized:
        return function
    if isinstance(function, Problem) and not callable(function):
        raise ValueError(
            "minimize: bounds, jac and vectorized are for plain functions; "
            f"a {type(function).__name__} has its own"
        )
    if not callable(function):
        refuse("minimize", "the first argument", "a function or a Training", function)
    if starts is None and bounds is None:
        raise ValueError("minimize: give bounds, with a pair per variable, or a start x0")
    if starts is not None and (
        starts.ndim != 2 or not starts.size or not np.isfinite(starts).all()
    ):
        refuse("minimize", "x0", "one or more finite points", starts.tolist())
    box = read_bounds(bounds, None if starts is None else starts.shape[1])
    if (box[:, 0] == box[:, 1]).all():
        raise ValueError(
            "minimize: every variable is fixed, since its two bounds are equal. bounds takes a "
            "(lower, upper) pair per variable, and not all lower bounds and then all upper ones"
        )
    return Function(function, box, start_box(box, starts), vectorized, jac)


def read_starts(points: Floats, problem: Problem) -> Floats:
    starts = problem.to_search(points)
    if starts.ndim != 2 or starts.shape[1] != problem.dim:
        wanted = len(problem.to_user(np.zeros(problem.dim)))
        raise ValueError(f"x0 must have {wanted} variables, got shape {points.shape}")
    allowed = np.isfinite(starts) & (problem.lower <= starts) & (starts <= problem.upper)
    for point, i in np.argwhere(~allowed):
        span = f"finite and within [{problem.lower[i]}, {problem.upper[i]}]"
        refuse("minimize", f"variable {i} of x0", span, float(starts[point, i]))
    return starts


def read_marks(snapshots: ArrayLike) -> list[int]:
    """The iterations, last first."""
    marks = np.asarray(snapshots)
    if marks.size and (marks.ndim != 1 or marks.dtype.kind not in "iu" or marks.min() < 1):
        refuse("minimize", "snapshots", "a list of iterations, counted from 1", snapshots)
    return sorted(set(marks.tolist()), reverse=True)


def check_needs(optimizer: Optimizer, problem: Problem) -> None:
    optimizer.limits()
    for module in optimizer.imports:
        import_module(module)
    for capability in optimizer.needs:
        problem.require(capability, name_of(optimizer))
    for part in optimizer.parts():
        check_needs(part, problem)


def equip(
    problem: Problem,
    workers: int,
    journal: str | os.PathLike[str] | None,
    method: str,
    seed: Seed,
    stack: ExitStack,
) -> tuple[Problem, Journal | None]:
    """Put a plain function on workers and behind a journal, until the stack closes."""
    if workers != -1:
        check_integer("minimize", "workers, if not -1,", workers, 1, MAX_WORKERS)
    if workers == 1 and journal is None:
        return problem, None
    if not isinstance(problem, Function):
        raise ValueError(
            f"minimize: workers and journal are for plain functions, got {problem!r}; "
            "a Training has threads, and a test function is plain if you pass bounds"
        )
    function = problem
    if workers != 1:
        from swarmprop.problems.workers import on_workers

        function = stack.enter_context(on_workers(function, workers))
    if journal is None:
        return function, None
    from swarmprop.problems.journal import open_journal

    record = stack.enter_context(open_journal(function, journal, method, seed))
    return record, record
