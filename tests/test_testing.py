"""Each conformance check passes the built-ins, and fails an optimizer that has its fault."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from probes import BUILT_IN, RandomSearch

import swarmprop as sp
from swarmprop.testing import CHECKS, check_optimizer

COMBINED = {
    "restart": "restart(pso(max_iter=9)+lbfgs)",
    "refine": "refine(leapfrog)",
    "hop": "hop(bfgs)",
    "portfolio": "portfolio(restart(lbfgs), de)",
}


@pytest.mark.parametrize(
    "scheme", [*(COMBINED.get(n, n) for n in BUILT_IN), "de+lm", "cmaes(surrogate=True)"]
)
def test_the_built_ins_conform(scheme):
    check_optimizer(sp.parse_scheme(scheme))


def test_the_simplest_optimizer_conforms():
    check_optimizer(RandomSearch)


@dataclass(frozen=True)
class Faulty(sp.Optimizer):
    """Random search, with one step done by ``fault``."""

    fault: object
    memory: list = field(default_factory=list)

    def search(self, objective, start, rng):
        while True:
            x = objective.sample(10, rng)
            fun = self.fault(objective=objective, x=x, start=start, rng=rng, memory=self.memory)
            yield sp.Population(x, fun if isinstance(fun, np.ndarray) else objective.evaluate(x))


def never_yields(objective, x, rng, **_):
    while True:
        objective.evaluate(objective.sample(100, rng))


def swallows(objective, x, **_):
    while True:
        with suppress(BaseException):
            return objective.evaluate(x)


def swallows_at_a_gradient(objective, x, **_):
    with suppress(BaseException):
        for point in np.repeat(x, 10, axis=0):
            objective.gradient(point)


def moves_after(objective, x, **_):
    fun = objective.evaluate(x)
    x /= 2
    return fun


def maximises(objective, x, memory, **_):
    x[:] = objective.clip(x / 100 - 5)


def from_bounds(objective, x, rng, **_):
    x[:] = rng.uniform(*objective.bounds.T, x.shape)


def keeps_state(objective, x, memory, **_):
    memory.append(0)
    x += 1e-3 * np.sin(len(memory))


def weighs(objective, x, **_):
    fun = objective.evaluate(x)
    np.exp(fun.min() - fun)
    return fun


def squares_twice(objective, x, **_):
    fun = objective.evaluate(x)
    np.square(np.square(fun))
    return fun


def minds_ties(objective, x, **_):
    if objective.evaluate(x[0]) == objective.evaluate(x[0] * (1 - 1e-6)):
        raise sp.Diverged


FAULTS = [
    ("runs", lambda **_: np.zeros(10), "evaluated nothing"),
    ("runs", lambda start, **_: start.x, "start may be None"),
    ("iterations", never_yields, "Yield once"),
    ("stops", swallows, "BaseException"),
    ("stops", swallows_at_a_gradient, "BaseException"),
    ("gate", lambda objective, x, **_: list(objective.problem.score(x, None)), "were counted"),
    ("values", moves_after, "whose value is"),
    ("minimises", maximises, "Lower values"),
    ("shapes", from_bounds, "objective.init"),
    ("shapes", lambda x, **_: float(x[0, 1]), "one variable"),
    ("hand_over", lambda start, **_: start and float(start.fun[9]), "any number of points"),
    ("non_finite", weighs, "out of arithmetic"),
    ("needs", lambda objective, x, **_: objective.gradient(x[0]), "needs a gradient"),
    ("constraints", squares_twice, "1e100 or more"),
    ("integers", minds_ties, "Allow for ties"),
    (
        "ask_tell",
        lambda objective, x, **_: ThreadPoolExecutor().submit(objective.evaluate, x).result(),
        "on the thread",
    ),
    ("repeats", keeps_state, "two different results"),
    ("repeats", lambda x, **_: x.__iadd__(np.random.default_rng().random()).ndim, "from rng"),
    ("travels", lambda lock=threading.Lock(), **_: None, "pickled"),  # noqa: B008
    ("tidy", lambda **_: np.random.seed(0), "NumPy's global"),  # noqa: NPY002
    ("tidy", lambda **_: logging.root.setLevel(logging.root.level + 1), "root logger"),
    ("tidy", lambda **_: print("hello"), "printed 'hello"),
    ("tidy", lambda **_: Path("report.log").touch(), "wrote report.log"),
]


@pytest.mark.parametrize(("check", "fault", "words"), FAULTS)
def test_each_check_finds_its_fault(check, fault, words, monkeypatch):
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    others = set(CHECKS) - {check}
    check_optimizer(Faulty(lambda **_: None), skip=others)
    with pytest.raises(AssertionError, match=f"(?m)^{check}: .*{words}"):
        check_optimizer(Faulty(fault), skip=others)


def test_every_check_has_a_fault_to_find():
    assert {check for check, _, _ in FAULTS} == set(CHECKS)


def test_an_optimizer_that_swallows_stops_does_not_hang_the_other_checks():
    with pytest.raises(AssertionError, match="stops: "):
        check_optimizer(Faulty(swallows))


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (dict, "subclass of swarmprop.Optimizer"),
        (type("Bare", (sp.Optimizer,), {}), "@dataclass"),
        (Faulty, "Give each option a default"),
    ],
)
def test_a_wrong_declaration(kind, words):
    with pytest.raises(AssertionError, match=words):
        check_optimizer(kind)
