"""The conformance checks that plugin authors run, and that the built-in optimizers pass.

The gate keeps most promises for any optimizer. These checks cover what it cannot.
"""

from __future__ import annotations

import dataclasses
import io
import logging
import pickle
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np

from swarmprop import Network, Objective, Optimizer, Population, Problem, Result, Training, minimize
from swarmprop._types import Floats
from swarmprop.checks import check_choice
from swarmprop.engine._gate import Stop
from swarmprop.engine.arguments import check_needs, read_problem

__all__ = ["CHECKS", "check_optimizer"]

BUDGET = 1500


def check_optimizer(optimizer: type[Optimizer] | Optimizer, *, skip: Iterable[str] = ()) -> None:
    """Raise an ``AssertionError`` that lists every failed check, and what to change.

    Example::

        def test_it_conforms():
            check_optimizer(MyOptimizer)

    Args:
        optimizer: A class, which is checked with its defaults; or an object with other options.
        skip: Names from ``CHECKS`` to leave out.
    """
    skipped = set(skip)
    for name in skipped:
        check_choice("check_optimizer", "each of skip", name, CHECKS)
    subject, faults, cause = _declared(optimizer), [], None
    for name, (check, advice) in CHECKS.items():
        try:
            fault = None if name in skipped else check(subject)
        except Exception as error:
            fault, cause = f"it raised {error!r}", cause or error
        if fault:
            faults.append(f"{name}: {fault}. {advice}")
            if name in ("runs", "stops"):  # every other check would fail too, or never end
                break
    if faults:
        lines = [f"{type(subject).__name__} does not conform:", *faults]
        raise AssertionError("\n".join(lines)) from cause


def _declared(optimizer: Any) -> Optimizer:
    kind = optimizer if isinstance(optimizer, type) else type(optimizer)
    if not issubclass(kind, Optimizer):
        raise AssertionError(f"declaration: make {kind.__name__} a subclass of swarmprop.Optimizer")
    if "__dataclass_fields__" not in vars(kind):
        raise AssertionError(f"declaration: put @dataclass(frozen=True) above {kind.__name__}")
    try:
        subject: Optimizer = optimizer() if optimizer is kind else optimizer
    except TypeError as error:
        raise AssertionError(
            f"declaration: {error}. Give each option a default, or check an object"
        ) from None
    return subject


def _bowl(x: Floats) -> float:
    return float(((x - 1.5) ** 2).sum())


def _network(activation: str = "tanh", **options: Any) -> Training:
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    return Training(Network([2, 3, 1], activation=activation), X, X[:, 0] * X[:, 1], **options)


def _suitable(optimizer: Optimizer, problems: Iterable[Problem]) -> Iterator[Problem]:
    for problem in problems:
        try:
            check_needs(optimizer, problem)
        except ValueError:
            continue
        yield problem


def _function(bounds: Any = ((-5, 5),) * 3, function: Callable[[Floats], float] = _bowl) -> Problem:
    return read_problem(function, bounds, None, False, None)


def _usual(optimizer: Optimizer) -> Problem:
    return next(_suitable(optimizer, [_function()]), None) or _network(bounds=(-5, 5))


def _run(optimizer: Optimizer, problem: Problem | None = None, **options: Any) -> Result:
    options = {"max_evals": BUDGET, "seed": 0} | options
    return minimize(problem or _usual(optimizer), method=optimizer, **options)


@dataclasses.dataclass(frozen=True)
class _Watched(Optimizer):
    """Runs an optimizer on an objective that ``tap`` has had a chance to change."""

    inner: Optimizer
    tap: Callable[[Any], None]

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population] | None:
        self.tap(objective)
        return self.inner.search(objective, start, rng)


def _iterations(optimizer: Optimizer) -> str | None:
    result = _run(optimizer, max_iter=2, max_evals=20 * BUDGET)
    return (
        "it used 30,000 evaluations within two iterations" if result.status == "max_evals" else None
    )


def _run_out(optimizer: Optimizer) -> tuple[Result, int]:
    """A run to the end of its budget, and how often it had to be told to stop."""
    stops = 0

    def counting(objective: Objective, method: Callable[..., Any], *arguments: Any) -> Any:
        """The first stop comes inside this call, and not at the end of an iteration."""
        nonlocal stops
        if stops:  # a stop would only be caught again, so it gets an answer to go on with
            stops += 1
            x = np.asarray(arguments[0])
            return np.zeros(x.shape[:-1]) if method.__name__ == "evaluate" else (0.0, 0 * x)
        try:
            answer = method(*arguments)
            objective.check()
        except Stop:
            stops = 1
            raise
        return answer

    def tap(objective: Any) -> None:
        evaluate = partial(counting, objective, objective.evaluate)
        objective.evaluate = lambda x, cutoff=None: evaluate(x, cutoff)
        objective.gradient = partial(counting, objective, objective.gradient)

    return _run(_Watched(optimizer, tap), max_evals=301), stops


def _runs(optimizer: Optimizer) -> str | None:
    return None if _run_out(optimizer)[0].nfev else "it evaluated nothing"


def _stops(optimizer: Optimizer) -> str | None:
    return "it went on after its budget had ended" if _run_out(optimizer)[1] > 1 else None


def _gate(optimizer: Optimizer) -> str | None:
    calls = []

    def counting(x: Floats) -> float:
        calls.append(x)
        return _bowl(x)

    for problem in _suitable(optimizer, [_function(function=counting)]):
        if (counted := _run(optimizer, problem).nfev) != len(calls):
            return f"the function was called {len(calls)} times, and {counted} were counted"
    return None


def _values(optimizer: Optimizer) -> str | None:
    problem, faults = _usual(optimizer), list[tuple[float, float]]()

    def tap(objective: Any) -> None:
        report = objective.report

        def checking(population: Population) -> None:
            x, fun = objective.clip(np.atleast_2d(population.x)), np.atleast_1d(population.fun)
            known = np.isfinite(fun)
            true = np.fromiter(problem.score(x[known], None), float)
            faults.extend(
                (a, b)
                for a, b in zip(fun[known], true, strict=True)
                if not np.isclose(a, b, 1e-9, 1e-12)
            )
            report(population)

        objective.report = checking

    _run(_Watched(optimizer, tap), problem)
    return "it gave {:.6g} for a point whose value is {:.6g}".format(*faults[0]) if faults else None


def _minimises(optimizer: Optimizer) -> str | None:
    for seed in range(3):
        result = _run(optimizer, problem := _usual(optimizer), max_evals=4000, seed=seed)
        # Random sampling misses 0.8 on the bowl six times in a million.
        enough = result.history[0] if isinstance(problem, Training) else 0.8
        if not result.fun < enough:
            return f"on an easy problem it got no lower than {result.fun:.3g}"
    return None


def _shapes(optimizer: Optimizer) -> str | None:
    boxes = [[(-5, 5)], [(None, None)] * 3, [(2, 2), (7, None)], [(0, 1), (1000, 1001)]]
    for problem in _suitable(optimizer, [*map(_function, boxes), _network()]):
        result = _run(optimizer, problem, max_evals=300)
        if not result.success:
            return f"it diverged within the bounds {problem.bounds[:3].tolist()}"
    return None


def _hand_over(optimizer: Optimizer) -> str | None:
    problem = _usual(optimizer)
    for count in (1, 2, 500):
        x0 = problem.sample(count, np.random.default_rng(count))
        result = _run(optimizer, problem, x0=x0, max_evals=count + 300)
        if not result.success or result.nfev == count:
            return f"it could not go on from {count} points"
    return None


def _non_finite(optimizer: Optimizer) -> str | None:
    functions = [lambda x: _bowl(x) if x[0] > 0 else np.nan, lambda x: np.inf]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        results = [
            _run(optimizer, problem)
            for problem in _suitable(optimizer, (_function(function=f) for f in functions))
        ]
    if results and not results[0].success:
        return "it diverged on a function that is NaN on half of the box"
    return None


def _needs(optimizer: Optimizer) -> str | None:
    problems = [_function(), _network("step"), _network(loss="mae"), _network(solve_output=True)]
    for problem in _suitable(optimizer, problems):
        _run(optimizer, problem, max_evals=300)
    return None


def _repeats(optimizer: Optimizer) -> str | None:
    first, second = _run(optimizer), _run(optimizer)
    return None if np.array_equal(first.x, second.x) else "one seed gave two different results"


def _travels(optimizer: Optimizer) -> str | None:
    copy = pickle.loads(cloudpickle.dumps(optimizer))
    return None if _run(copy).success else "a copy of it did not work"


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
            _run_out(optimizer)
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
