"""The checks. Each returns what it found wrong, or None."""

from __future__ import annotations

import io
import logging
import pickle
import random
import threading
import warnings
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np

from swarmprop import AskTell, Optimizer, Population, Training
from swarmprop._types import Floats
from swarmprop.testing.bench import (
    BUDGET,
    Watched,
    bowl,
    on_function,
    on_network,
    run,
    run_out,
    suitable,
    usual,
)


def _iterations(optimizer: Optimizer) -> str | None:
    result = run(optimizer, max_iter=2, max_evals=20 * BUDGET)
    return (
        "it used 30,000 evaluations within two iterations" if result.status == "max_evals" else None
    )


def _runs(optimizer: Optimizer) -> str | None:
    return None if run_out(optimizer)[0].nfev else "it evaluated nothing"


def _stops(optimizer: Optimizer) -> str | None:
    return "it went on after its budget had ended" if run_out(optimizer)[1] > 1 else None


def _gate(optimizer: Optimizer) -> str | None:
    calls = []

    def counting(x: Floats) -> float:
        calls.append(x)
        return bowl(x)

    for problem in suitable(optimizer, [on_function(function=counting)]):
        if (counted := run(optimizer, problem).nfev) != len(calls):
            return f"the function was called {len(calls)} times, and {counted} were counted"
    return None


def _values(optimizer: Optimizer) -> str | None:
    problem, faults = usual(optimizer), list[tuple[float, float]]()

    def tap(objective: Any) -> None:
        report = objective.report

        def checking(population: Population) -> None:
            x, fun = objective.clip(np.atleast_2d(population.x)), np.atleast_1d(population.fun)
            known = np.isfinite(fun)
            points = np.clip(objective.to_problem(x[known]), problem.lower, problem.upper)
            true = np.fromiter(problem.score(points, None), float)
            faults.extend(
                (a, b)
                for a, b in zip(fun[known], true, strict=True)
                if not np.isclose(a, b, 1e-9, 1e-12)
            )
            report(population)

        objective.report = checking

    run(Watched(optimizer, tap), problem)
    return "it gave {:.6g} for a point whose value is {:.6g}".format(*faults[0]) if faults else None


def _minimises(optimizer: Optimizer) -> str | None:
    for seed in range(3):
        result = run(optimizer, problem := usual(optimizer), max_evals=4000, seed=seed)
        # Random sampling misses 0.8 on the bowl six times in a million.
        enough = result.history[0] if isinstance(problem, Training) else 0.8
        if not result.fun < enough:
            return f"on an easy problem it got no lower than {result.fun:.3g}"
    return None


def _shapes(optimizer: Optimizer) -> str | None:
    boxes = [[(-5, 5)], [(None, None)] * 3, [(2, 2), (7, None)], [(0, 1), (1000, 1001)]]
    for problem in suitable(optimizer, [*map(on_function, boxes), on_network()]):
        result = run(optimizer, problem, max_evals=300)
        if not result.success:
            return f"it diverged within the bounds {problem.bounds[:3].tolist()}"
    return None


def _hand_over(optimizer: Optimizer) -> str | None:
    problem = usual(optimizer)
    for count in (1, 2, 500):
        x0 = problem.sample(count, np.random.default_rng(count))
        result = run(optimizer, problem, x0=x0, max_evals=count + 300)
        if not result.success or result.nfev == count:
            return f"it could not go on from {count} points"
    return None


def _non_finite(optimizer: Optimizer) -> str | None:
    functions = [lambda x: bowl(x) if x[0] > 0 else np.nan, lambda x: np.inf]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        results = [
            run(optimizer, problem)
            for problem in suitable(optimizer, (on_function(function=f) for f in functions))
        ]
    if results and not results[0].success:
        return "it diverged on a function that is NaN on half of the box"
    return None


def _constraints(optimizer: Optimizer) -> str | None:
    """One in fifteen points of the box is feasible, and the unconstrained optimum is not."""
    ball = {"type": "ineq", "fun": lambda x: 2.5**2 - ((x + 1) ** 2).sum()}
    for problem in suitable(optimizer, [on_function(constraints=ball)]):
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            if not run(optimizer, problem, max_evals=3000).feasible:
                return "it found no point inside a large feasible region"
    return None


def _integers(optimizer: Optimizer) -> str | None:
    for whole in ([True, False, True], True):
        for problem in suitable(optimizer, [on_function(integrality=whole)]):
            if not run(optimizer, problem, max_evals=300).success:
                return "it diverged on a function of whole numbers"
    return None


def _waits(optimizer: Optimizer) -> str | None:
    for problem in suitable(optimizer, [on_function()]):
        before = threading.active_count()
        search = AskTell(problem.bounds, method=optimizer, max_evals=100, seed=0)
        for _ in range(5):
            search.tell(points := search.ask(7), list(map(bowl, points)))
        if threading.active_count() > before:
            return "it keeps a thread of its own while it waits for values"
    return None


def _needs(optimizer: Optimizer) -> str | None:
    problems = [
        on_function(),
        on_network("step"),
        on_network(loss="mae"),
        on_network(solve_output=True),
    ]
    for problem in suitable(optimizer, problems):
        run(optimizer, problem, max_evals=300)
    return None


def _repeats(optimizer: Optimizer) -> str | None:
    first, second = run(optimizer), run(optimizer)
    return None if np.array_equal(first.x, second.x) else "one seed gave two different results"


def _travels(optimizer: Optimizer) -> str | None:
    copy = pickle.loads(cloudpickle.dumps(optimizer))
    return None if run(copy).success else "a copy of it did not work"


def _tidy(optimizer: Optimizer) -> str | None:
    """It comes first, since some things are only done on first use."""

    def state() -> dict[str, object]:
        root = logging.getLogger()
        return {
            "NumPy's global generator": pickle.dumps(np.random.get_state()),  # noqa: NPY002
            "the random module's generator": random.getstate(),
            "the root logger": (root.level, list(root.handlers)),
            "NumPy's error handling": np.geterr(),
        }

    # Drawing first shows up an optimizer that sets the same global seed every time.
    np.random.random(), random.random()  # noqa: NPY002
    before = state()
    with TemporaryDirectory() as folder, chdir(folder):
        with redirect_stdout(io.StringIO()) as text, redirect_stderr(text), suppress(Exception):
            run_out(optimizer)
        traces = [f"wrote {path.name}" for path in Path().iterdir()]
    traces += [f"changed {name}" for name, value in state().items() if value != before[name]]
    traces += [f"printed {text.getvalue()[:60]!r}"] * bool(text.getvalue())
    return f"it {' and '.join(traces)}" if traces else None


#: Each check by name, with what to change if it fails.
CHECKS: dict[str, tuple[Callable[[Optimizer], str | None], str]] = {
    "tidy": (
        _tidy,
        "Use rng, or seed a library's own generator from it. Print, write and log nothing.",
    ),
    "runs": (
        _runs,
        "Write search(self, objective, start, rng), and have it yield a Population with x of "
        "shape (points, objective.dim) and fun from objective.evaluate(x). start may be None.",
    ),
    "stops": (_stops, "Catch Exception at most: a stop is a BaseException, and must pass through."),
    "iterations": (
        _iterations,
        "Yield once per iteration, or call objective.report(population) from a library's loop.",
    ),
    "gate": (_gate, "Evaluate through the objective, and never through objective.problem."),
    "values": (
        _values,
        "Yield each point with its own value, before moving it; the next stage trusts them.",
    ),
    "minimises": (_minimises, "Lower values are better, and random sampling must not do better."),
    "shapes": (
        _shapes,
        "There may be one variable, and bounds may be equal or infinite. Start from "
        "objective.sample or objective.init, which are finite.",
    ),
    "hand_over": (
        _hand_over,
        "start may hold any number of points; objective.populate(size, start, rng) takes any.",
    ),
    "non_finite": (
        _non_finite,
        "Some or all values may be infinite. Keep them out of arithmetic, or call a library that "
        "warns of them inside np.errstate(all='ignore').",
    ),
    "constraints": (
        _constraints,
        "An infeasible point has a value of 1e100 or more, which falls with its violation. "
        "Compare values, and keep them out of exponentials and high powers.",
    ),
    "integers": (
        _integers,
        "The gate rounds discrete variables, so many points may have one value. Allow for ties.",
    ),
    "ask_tell": (_waits, "Evaluate on the thread that called search, which may be made to wait."),
    "needs": (
        _needs,
        "List what it asks of a problem in needs, such as ('gradient',), or ask objective.offers.",
    ),
    "repeats": (_repeats, "Take all randomness from rng, and keep state only inside search."),
    "travels": (
        _travels,
        "Workers get a pickled copy, so keep files and locks out of its options.",
    ),
}
