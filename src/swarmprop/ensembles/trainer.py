"""Runs the many searches of one fit, with the user's method or the automatic one."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine.chain import Chain
from swarmprop.engine.minimize import minimize
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.progress import Show
from swarmprop.engine.result import Result, Stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.ensembles.settings import Settings, read_jobs
from swarmprop.optimizers import Backprop
from swarmprop.problems.problem import Problem

EXPLORING, REFINING = 200, 100  # iterations of a named optimizer that sets no limit itself
_parse = cache(parse_scheme)


class Trainer:
    def __init__(self, settings: Settings, rng: np.random.Generator, show: Show | None) -> None:
        self.settings, self.rng, self._show = settings, rng, show
        self.named = None if settings.method == "auto" else parse_scheme(settings.method)
        self.threads = read_jobs(settings.n_jobs)
        #: Backprop in batches needs the output weights in the search.
        self.solves_output = self.named is None or not _takes_batches(self.named)
        self.stages: list[Stage] = []
        self.searches: list[Result] = []  # the explorations
        self.scheme = ""  # of the last exploration

    def explore(self, problem: Problem, auto: str, x0: Floats | None = None) -> Result:
        """Search afresh, with the named method or else the scheme ``auto``."""
        method = _parse(auto) if self.named is None else _limited(self.named)
        self.scheme = auto if self.named is None else str(method)
        self.searches.append(self.run(problem, method, x0))
        return self.searches[-1]

    def refine(self, problem: Problem, auto: str, x0: Floats) -> Result:
        """Go on from x0 after a small change, with the last stage of the named method."""
        if self.named is None:
            return self.run(problem, auto, x0)
        last = self.named.stages[-1] if isinstance(self.named, Chain) else self.named
        return self.run(
            problem, replace(last, max_iter=min(last.max_iter or REFINING, REFINING)), x0
        )

    def run(self, problem: Problem, method: str | Optimizer, x0: Floats | None) -> Result:
        method = _parse(method) if isinstance(method, str) else method
        result = uninterrupted(minimize(problem, method=method, x0=x0, seed=self.rng))
        self.stages += result.stages
        return result

    def show(self, task: str, done: float, state: str = "") -> None:
        if self._show:
            last = self.stages[-1] if self.stages else None
            self._show(task, done, state or (f"{last.name} reached {last.fun:.4g}" if last else ""))


def uninterrupted(result: Result) -> Result:
    """``minimize`` turns Ctrl-C into a status, but a fit must not go on after it."""
    if result.status == "interrupted":
        raise KeyboardInterrupt
    return result


def _limited(method: Optimizer) -> Optimizer:
    if isinstance(method, Chain):
        return replace(method, stages=tuple(map(_limited, method.stages)))
    if _has_limit(method):
        return method
    return replace(method, max_iter=EXPLORING * (4 if method.parts() else 1))


def _has_limit(method: Optimizer) -> bool:
    parts = method.parts()
    return bool(method.max_iter or method.max_evals or (parts and all(map(_has_limit, parts))))


def _takes_batches(method: Optimizer) -> bool:
    if isinstance(method, Backprop):
        return method.batch_size not in ("full", None)
    return "epochs" in method.needs or any(map(_takes_batches, method.parts()))
