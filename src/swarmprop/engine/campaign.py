"""The state of a search by ask and tell: its points, their values, and a scheme that waits.

The scheme runs on a greenlet, whose function hands its points over and waits for their values.
What a batch has room for beyond those comes from a Gaussian process of all values so far.
"""

from __future__ import annotations

import math
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Stop
from swarmprop.engine.defaults import default_for_batches
from swarmprop.engine.gaussian_process import GaussianProcess
from swarmprop.engine.limits import Limits
from swarmprop.engine.memory import MOST_SWEPT, Memory
from swarmprop.engine.noise import LEAST_BUDGET, MOST_PROBES, ROUNDING, could_tie
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.population import Population
from swarmprop.engine.result import Estimate, Result, Stage
from swarmprop.engine.run import Run
from swarmprop.engine.runner import run_stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.problems.constrained import INFEASIBLE, Constrained, under_constraints
from swarmprop.problems.function import Function, Wrapper
from swarmprop.problems.problem import Problem

MOST_MODELLED = 64  # points of one batch that are chosen together
ENTERED = 8  # points that are led into the constraints
MOST_DRAWN = 16_000  # in search of points that are new and meet the constraints


@dataclass(frozen=True)
class Setup:
    """With no ``optimizer``, the default is chosen once the size of a batch is known."""

    function: Function
    optimizer: Optimizer | None
    budget: float
    starts: Floats | None
    known: Population | None
    noisy: bool | None


class Campaign:
    """Points have numbers, in which the known ones come first. The same calls give the same state.

    Attributes:
        values: By number, in the order that they were told. A failed experiment's is infinite.
    """

    def __init__(self, setup: Setup, seed: int) -> None:
        self.setup, self.seed, self.thread = setup, seed, threading.get_ident()
        self.problem = under_constraints(setup.function)
        self.model = GaussianProcess(self.problem)
        self.x, self.numbers = np.empty((0, self.problem.dim)), dict[bytes, int]()
        self.values: dict[int, float] = {}
        self.ranks: dict[int, float] = {}
        self.settings: dict[int, Floats] = {}
        self.rounds: list[int] = []  # how many values there were after each telling
        self.noisy, self.probes, self.is_exhausted = bool(setup.noisy), 0, False
        self.scheme: _Scheme | None = None
        if setup.known:
            self.tell(self.add(setup.known.x), setup.known.x, setup.known.fun.tolist())
        self.first_asked = len(self.x)

    @property
    def pending(self) -> list[int]:
        return [k for k in range(self.first_asked, len(self.x)) if k not in self.values]

    @property
    def left(self) -> float:
        return self.setup.budget - (len(self.x) - self.first_asked)

    def add(self, x: Floats) -> list[int]:
        numbers = list(range(len(self.x), len(self.x) + len(x)))
        self.x = np.concatenate([self.x, x])
        self.numbers |= zip(map(np.ndarray.tobytes, x), numbers, strict=True)
        return numbers

    def tell(self, numbers: list[int], x: Floats, values: list[float]) -> None:
        """``x`` has the points as they were set, which stand unless they break a constraint."""
        if self.problem.screens:
            x = np.where(np.isnan(self.problem.screen(x))[:, None], x, self.x[numbers])
        self.values |= zip(numbers, values, strict=True)
        self.settings |= zip(numbers, x, strict=True)
        self.ranks |= zip(numbers, self.problem.adopt(x, values).tolist(), strict=True)
        self.rounds.append(len(self.values))
        if self.setup.noisy is None and len(self.numbers) < len(self.x):
            self.noisy = self.noisy or self._has_noise()

    def _has_noise(self) -> bool:
        """Whether a point that was asked for twice, and set alike, has had two values."""
        first: dict[bytes, float] = {}
        keys = {k: self.x[k].tobytes() + told.tobytes() for k, told in self.settings.items()}
        return any(
            not math.isclose(first.setdefault(keys[k], value), value, rel_tol=ROUNDING)
            for k, value in self.values.items()
            if value < math.inf
        )

    def _told(self) -> Population:
        x = np.reshape(list(self.settings.values()), (-1, self.problem.dim))
        return Population(x, np.array(list(self.ranks.values())))

    def ask(self, count: int) -> Floats:
        """It ends short only with the budget, or when no new point can be found."""
        before, rng = len(self.x), np.random.default_rng([self.seed, len(self.x)])
        end = before + int(min(count, self.left))
        if (starts := self.setup.starts) is not None:
            starts = self.model.admitted(starts, set(self.numbers))
            self._add_own(starts[: end - len(self.x)])
        if len(self.x) < end:
            self._add_own(self._probe())
            self._follow_scheme(count, end, rng)
        while len(self.x) < end:
            if not len(more := self._suggest(end - len(self.x), rng)):
                self.is_exhausted = True
                break
            self._add_own(more)
        return self.x[before:]

    def ask_again(self, count: int, recorded: Floats) -> None:
        """The record stands where the search now goes another way, as after an upgrade."""
        before = len(self.x)
        if not np.array_equal(self.ask(count), recorded):
            self.abandon_scheme()
            earlier, self.x, self.numbers = self.x[:before], self.x[:0], {}
            self.add(np.concatenate([earlier, recorded]))

    def _add_own(self, x: Floats) -> None:
        self.add(x)
        if self.scheme:
            self.scheme.whole.max_evals -= len(x)

    def _probe(self) -> Floats:
        """The best point again, when it is time to look for noise."""
        told = len(self.ranks)
        if self.setup.noisy is not None or self.noisy or self.problem.is_lattice:
            return self.x[:0]
        if self.probes >= MOST_PROBES or told < LEAST_BUDGET * 3**self.probes:
            return self.x[:0]
        if (best := self._told().best()).fun[0] >= INFEASIBLE:
            return self.x[:0]
        self.probes = self.probes + 1 if could_tie(float(best.fun[0])) else MOST_PROBES
        return self.x[[min(self.ranks, key=self.ranks.__getitem__)]]

    def _follow_scheme(self, batch: int, end: int, rng: np.random.Generator) -> None:
        if self.scheme is None:
            if (optimizer := self.setup.optimizer) is None:
                modelled, default = default_for_batches(self.problem, self.setup.budget, batch)
                if len(self.ranks) < modelled:
                    return
                optimizer = parse_scheme(default)
            elif self.setup.starts is not None and not self.ranks:  # it begins from their values
                return
            self.scheme = _Scheme(self.setup.function, optimizer, self.left, self._told(), rng)
        scheme = self.scheme
        while not scheme.task.dead and len(self.x) < end:
            if len(scheme.numbers) < len(scheme.wanted):
                point = scheme.wanted[len(scheme.numbers)]
                old = None if self.noisy else self.numbers.get(point.tobytes())
                scheme.numbers += self.add(point[None]) if old is None else [old]
            elif all(k in self.values for k in scheme.numbers):
                scheme.answer([self.values[k] for k in scheme.numbers], self.noisy)
            else:
                return

    def abandon_scheme(self) -> None:
        """Another begins from all that has been told. Only its own thread can unwind this one."""
        if self.scheme and self.thread == threading.get_ident():
            self.scheme.close()
        self.scheme, self.is_exhausted = None, False

    def _suggest(self, count: int, rng: np.random.Generator) -> Floats:
        told, pending, problem = self._told(), self.x[self.pending], self.problem
        wanted = count if len(told) < self.model.first_size else min(count, MOST_MODELLED)
        x = self.model.suggest(told.x, told.fun, pending, wanted, rng, self.noisy)
        seen = set() if self.noisy else set(self.numbers)
        is_short = not len(x) and not self.noisy and problem.is_lattice
        if is_short and (memory := Memory(problem)).size <= MOST_SWEPT:
            return self.model.admitted(rng.permutation(memory.unseen()), seen)[:count]
        drawn = 16
        while not len(x) and drawn < MOST_DRAWN:
            pool = self.model.hypercube(drawn := 4 * drawn, rng)
            if not len(x := self.model.admitted(pool, seen)):
                x = self.model.admitted(self._drawn_in(pool, rng), seen)
        return x[:count]

    def _drawn_in(self, pool: Floats, rng: np.random.Generator) -> Floats:
        """Towards points that meet the constraints, whose region may be too small to hit."""
        if not isinstance(problem := self.problem, Constrained):
            return pool[:0]
        entered = [problem.enter(x) for x in problem.repair(problem.legal(pool[:ENTERED]))]
        inside = self.model.admitted(np.concatenate([self.x[-ENTERED:], entered]), set())
        if not len(inside):
            return inside
        anchors = inside[rng.integers(len(inside), size=len(pool))]
        shares = np.geomspace(1, 1e-4, len(pool))[:, None]  # the furthest first
        return np.asarray(anchors + shares * (pool - anchors))

    def result(self) -> Result:
        problem, told, run = self.problem, self._told(), Run(noisy=self.noisy)
        name = "auto" if self.setup.optimizer is None else str(self.setup.optimizer)
        whole = Objective(problem, None, Limits(), run, name, problem.own_units)
        problem.adopt(told.x, list(self.values.values()))  # whose readings may have been dropped
        whole.recall(told.x[: self.first_asked], told.fun[: self.first_asked])
        for k, (x, rank) in enumerate(zip(told.x, told.fun, strict=True)):
            if k >= self.first_asked:
                whole.count(x, rank)
                if k + 1 in self.rounds:
                    whole.end_iteration()
        x = np.full(problem.dim, np.nan) if whole.best is None else whole.best
        best = Estimate(x, whole.best_fun, math.nan if self.noisy else 0.0)
        if self.noisy and len(np.unique(told.fun[told.fun < INFEASIBLE])) > 2:
            best = Estimate(*GaussianProcess(problem).estimate(told.x, told.fun))
        spent = "exhausted" if problem.is_lattice else "refused"
        status = "max_evals" if self.left <= 0 else spent if self.is_exhausted else "waiting"
        status = "waiting" if self.pending else status
        run.stages.append(Stage(name, status, whole.best_fun, whole.nfev, whole.nit, 0.0))
        members = told.best(int((told.fun < math.inf).sum()))
        return run.result(whole, status, best, -math.inf, members or None)


class _Waiting(Wrapper):
    """A function whose values come from whoever last switched to its scheme."""

    caller: Any
    waiter: Any  # which may be any greenlet inside the scheme

    def _values(self, x: Floats) -> Any:
        from greenlet import getcurrent

        self.waiter = getcurrent()
        return self.caller.switch(x.copy())


class _Scheme:
    """``wanted`` has the points that it waits for, and ``numbers`` those that some now have."""

    def __init__(
        self,
        function: Function,
        optimizer: Optimizer,
        budget: float,
        start: Population,
        rng: np.random.Generator,
    ) -> None:
        from greenlet import greenlet

        self.function = _Waiting(function)
        self.function.lazy = False
        problem: Problem = under_constraints(self.function)
        limits = Limits(max_evals=budget)
        self.whole = whole = Objective(problem, None, limits, Run(), "x0", problem.own_units)
        whole.recall(start.x, start.fun)
        if problem.discrete is not None:
            whole.memory = Memory(problem)
            whole.memory.keep(start.x, start.fun)

        def run(_: object) -> None:
            with suppress(Stop):
                run_stage(optimizer, whole, start or None, rng)

        self.task = self.function.waiter = greenlet(run)
        self.wanted, self.numbers = start.x[:0], list[int]()

    def answer(self, values: list[float], noisy: bool) -> None:
        if noisy:
            self.whole.run.noisy, self.whole.memory = True, None
        self.wanted, self.numbers = self._waiter().switch(np.array(values)), []
        if self.whole.halt == "interrupted":
            raise KeyboardInterrupt

    def close(self) -> None:
        if self.task:
            self.whole.halt = "callback"
            self._waiter().throw(Stop)

    def _waiter(self) -> Any:
        from greenlet import getcurrent

        self.function.caller = self.task.parent = getcurrent()
        return self.function.waiter
