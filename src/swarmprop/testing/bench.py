"""The problems that optimizers are checked on, and ways of watching them run."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from swarmprop import Network, Objective, Optimizer, Population, Problem, Result, Training, minimize
from swarmprop._types import Floats
from swarmprop.engine._gate import Stop
from swarmprop.engine.arguments import check_needs, read_problem

BUDGET = 1500


def bowl(x: Floats) -> float:
    return float(((x - 1.5) ** 2).sum())


def on_network(activation: str = "tanh", **options: Any) -> Training:
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    return Training(Network([2, 3, 1], activation=activation), X, X[:, 0] * X[:, 1], **options)


def suitable(optimizer: Optimizer, problems: Iterable[Problem]) -> Iterator[Problem]:
    for problem in problems:
        try:
            check_needs(optimizer, problem)
        except ValueError:
            continue
        yield problem


def on_function(
    bounds: Any = ((-5, 5),) * 3, function: Callable[[Floats], float] = bowl, **options: Any
) -> Problem:
    return read_problem(function, bounds, **options)[0]


def usual(optimizer: Optimizer) -> Problem:
    return next(suitable(optimizer, [on_function()]), None) or on_network(bounds=(-5, 5))


def run(optimizer: Optimizer, problem: Problem | None = None, **options: Any) -> Result:
    options = {"max_evals": BUDGET, "seed": 0} | options
    return minimize(problem or usual(optimizer), method=optimizer, **options)


@dataclasses.dataclass(frozen=True)
class Watched(Optimizer):
    """Runs an optimizer on an objective that ``tap`` has had a chance to change."""

    inner: Optimizer
    tap: Callable[[Any], None]

    def in_users_units(self) -> bool:
        return self.inner.in_users_units()

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population] | None:
        self.tap(objective)
        return self.inner.search(objective, start, rng)


def run_out(optimizer: Optimizer) -> tuple[Result, int]:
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

    return run(Watched(optimizer, tap), max_evals=301), stops
