"""Turns the arguments of ``minimize`` into a problem, and refuses what cannot run."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import Seed, as_floats, check_flag, check_integer, refuse
from swarmprop.engine.optimizer import Optimizer, name_of
from swarmprop.engine.population import Population
from swarmprop.problems.box import read_bounds, start_box
from swarmprop.problems.constraints import read_constraints
from swarmprop.problems.function import Calls, Function
from swarmprop.problems.least_squares import LeastSquares
from swarmprop.problems.problem import Problem
from swarmprop.problems.space import Space, read_integrality, widen

if TYPE_CHECKING:
    from swarmprop.problems.journal import Journal

MAX_WORKERS = 1024
LEAST_INTEGERS = 5  # that searches start within, on an open side


def read_problem(
    function: Callable[..., Any] | Problem,
    bounds: Any,
    x0: Any = None,
    jac: Any = None,
    args: Any = (),
    vectorized: bool = False,
    integrality: Any = None,
    constraints: Any = None,
) -> tuple[Problem, Floats | None]:
    """The problem, and the starts in its coordinates."""
    check_flag("minimize", "vectorized", vectorized)
    jac, args = None if jac is False else jac, args if isinstance(args, tuple) else (args,)
    if isinstance(function, LeastSquares):
        for name, own, given in (("bounds", function.bounds, bounds), ("jac", function.jac, jac)):
            if own is not None and given is not None:
                raise ValueError(f"minimize: {name} is given here and in LeastSquares; keep one")
        if vectorized or jac is True:
            raise ValueError(
                "minimize: LeastSquares takes one point at a time, and returns residuals alone; "
                "it cannot be vectorized, or have jac=True"
            )
        bounds, jac = function.bounds if bounds is None else bounds, jac or function.jac
    plain = bounds is not None or jac is not None or vectorized or args or integrality is not None
    plain = plain or bool(constraints)
    if isinstance(function, Problem) and not plain:
        return function, None if x0 is None else read_points(x0, function, "x0")
    if isinstance(function, Problem) and not callable(function):
        raise ValueError(
            "minimize: bounds, jac, args, integrality, constraints and vectorized are for plain "
            f"functions; a {type(function).__name__} has its own"
        )
    if isinstance(function, Problem) and bounds is None and x0 is None:
        bounds = function.bounds
    if not callable(function):
        refuse("minimize", "the first argument", "a function or a Training", function)
    if not (jac is None or callable(jac) or (jac is True and not vectorized)):
        raise ValueError(
            "jac must be a function of one point, None, or True if the function takes one point "
            f"and returns (value, gradient), got {jac!r}"
        )
    calls = Calls(function, jac, args, vectorized)
    if isinstance(bounds, Mapping):
        if jac is not None or vectorized or integrality is not None:
            raise ValueError("minimize: named variables take no jac, vectorized or integrality")
        problem = _in_space(calls, Space(bounds), constraints)
    else:
        problem = _in_box(calls, bounds, x0, integrality, constraints)
    return problem, None if x0 is None else read_points(x0, problem, "x0")


def _in_space(calls: Calls, space: Space, constraints: Any) -> Function:
    box, discrete = widen(space.bounds, space.discrete), space.discrete
    calls = calls._replace(space=space, constraints=read_constraints(constraints, len(box), space))
    return Function(calls, box, box, discrete if discrete.any() else None)


def _in_box(calls: Calls, bounds: Any, x0: Any, integrality: Any, constraints: Any) -> Function:
    starts = None if x0 is None else np.atleast_2d(as_floats("x0", x0))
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
    calls = calls._replace(constraints=read_constraints(constraints, len(box), None))
    discrete = read_integrality(False if integrality is None else integrality, len(box))
    if not discrete.any():
        return Function(calls, box, start_box(box, starts), None)
    box = widen(box, discrete)
    init = np.where(
        discrete[:, None], start_box(box, starts, LEAST_INTEGERS), start_box(box, starts)
    )
    return Function(calls, box, init, discrete)


def read_points(given: Any, problem: Problem, what: str) -> Floats:
    """The user's points, in the coordinates of the search."""
    if isinstance(problem, Function) and problem.calls.space:
        return problem.calls.space.rows(given, what)
    points = np.atleast_2d(as_floats(what, given))
    starts = problem.to_search(points)
    if starts.ndim != 2 or starts.shape[1] != problem.dim:
        wanted = len(problem.to_user(np.zeros(problem.dim)))
        raise ValueError(f"{what} must have {wanted} variables, got shape {points.shape}")
    lower, upper = problem.legal(problem.bounds.T)
    for point, i in np.argwhere(~(np.isfinite(starts) & (lower <= starts) & (starts <= upper))):
        span = f"finite and within [{lower[i]}, {upper[i]}]"
        refuse("minimize", f"variable {i} of {what}", span, float(starts[point, i]))
    return starts


def read_known(known: Any, problem: Problem) -> Population | None:
    """A value that is not finite is that of a failed experiment."""
    if not (isinstance(known, tuple | list) and len(known) == 2):
        refuse("minimize", "known", "a pair of points and their values", known)
    values = np.atleast_1d(as_floats("the values of known", known[1]))
    if not values.size and not len(known[0]):
        return None
    x = read_points(known[0], problem, "known")
    if values.shape != (len(x),):
        raise ValueError(f"minimize: known has {len(x)} points, but values of shape {values.shape}")
    for point, i in np.argwhere(problem.legal(x) != x):
        refuse("minimize", f"variable {i} of known", "a whole number", float(x[point, i]))
    return Population(problem.legal(x).copy(), np.where(np.isfinite(values), values, np.inf))


def read_noisy(noisy: Any, problem: Problem) -> bool | None:
    """None if it is to be found out."""
    if isinstance(noisy, str) and noisy == "auto":
        return False if problem.trusted else None
    if not isinstance(noisy, bool | np.bool_):
        refuse("minimize", "noisy", "True, False or 'auto'", noisy)
    return bool(noisy)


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
