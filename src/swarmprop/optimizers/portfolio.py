"""Schemes side by side, on one budget."""

from __future__ import annotations

import math
from contextvars import copy_context
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from swarmprop import Objective, Optimizer, Population, parse_scheme, run_stage
from swarmprop.checks import check_number, refuse

REWARD = 5.0  # the weight that improving on the best point adds, where all shares sum to 1
# Each is a share of the evaluations so far, so that a run looks alike at every length.
TURN, MEMORY = 0.04, 0.04  # the length of a turn, and that in which a reward fades
ROUNDING = 1e-12  # a gain of this share is no improvement
HEAD_START = 20  # evaluations a variable, that the first scheme is owed


@dataclass(frozen=True, init=False)
class Portfolio(Optimizer):
    """Runs schemes in turns, and gives more of the budget to those that improve on the best point.

    Example::

        "portfolio(restart(bfgs), cmaes, shares=(1, 4))"

    The first scheme begins, and each other one is handed the best point at its own first turn.
    A scheme that ends leaves its share to the rest. It hands over the populations of all.

    Attributes:
        schemes: What to run.
        shares: How they divide the budget while none of them improves. By default, equally.
    """

    schemes: tuple[Optimizer, ...]
    shares: tuple[float, ...] | None = None

    with_units = ()
    imports = ("greenlet",)
    default_max_iter = None

    def __init__(
        self,
        *schemes: Optimizer,
        shares: tuple[float, ...] | None = None,
        max_iter: int | None = None,
        max_evals: int | None = None,
        patience: int | None = None,
        target: float | None = None,
        **replaced: Any,
    ) -> None:
        super().__init__(max_iter=max_iter, max_evals=max_evals, patience=patience, target=target)
        schemes = schemes or replaced.pop("schemes", ())  # as dataclasses.replace passes them
        for name in replaced:
            raise TypeError(f"portfolio has no option {name!r}")
        if not schemes:
            raise ValueError("portfolio needs a scheme, as in 'portfolio(restart(bfgs), cmaes)'")
        if shares is not None:
            if not isinstance(shares, tuple | list) or len(shares) != len(schemes):
                refuse("portfolio", "shares", f"{len(schemes)} numbers, one a scheme", shares)
            for share in (shares := tuple(shares)):
                check_number("portfolio", "each of shares", share, "(1e-9, 1e9)")
        object.__setattr__(self, "schemes", tuple(map(parse_scheme, schemes)))
        object.__setattr__(self, "shares", shares)

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> None:
        shares = self.shares or [1.0] * len(self.schemes)
        seeds = rng.integers(2**63, size=len(shares))
        members = [
            _Member(scheme, share / sum(shares), objective, np.random.default_rng(seed))
            for scheme, share, seed in zip(self.schemes, shares, seeds, strict=True)
        ]
        members[0].reward, members[0].owed = REWARD, HEAD_START * objective.dim
        try:
            while waiting := [member for member in members if not member.task.dead]:
                _give_turn(waiting, objective, start)
                if objective.nfev and objective.best_x is not None:
                    start = Population(objective.best_x[None], np.array([objective.best_fun]))
        finally:
            for member in members:
                member.task.throw()  # unwinds it, if an error has left it waiting
        if found := [member.found for member in members if member.found]:
            objective.population = reduce(Population.join, found)

    def __str__(self) -> str:
        name, _, options = super().__str__().partition("(")
        schemes = ", ".join(map(str, self.schemes))
        return f"{name}({schemes}{options.removeprefix(f'schemes={self.schemes!r}')}"


class _Member:
    """A scheme on a greenlet, which can wait in the middle of any loop, on the caller's thread."""

    def __init__(
        self, scheme: Optimizer, share: float, objective: Objective, rng: np.random.Generator
    ) -> None:
        from greenlet import greenlet

        self.found: Population | None = None

        def run(start: Population | None) -> None:
            if objective.stop_reason() is None:
                self.found = run_stage(scheme, objective, start, rng)

        self.share, self.reward = share, 0.0
        self.owed = 0.0  # evaluations
        self.task = greenlet(run)
        self.task.gr_context = copy_context()  # which holds NumPy's error handling


def _give_turn(members: list[_Member], objective: Objective, start: Population | None) -> None:
    """Run the one that is owed most, and then owe each its weight's part of what that spent."""
    member = max(members, key=lambda member: member.owed)
    before, best, home = objective.nfev, objective.best_fun, member.task.parent
    ends = before + max(objective.dim, TURN * before)

    def pause() -> None:
        if objective.nfev >= ends:
            home.switch()  # type: ignore[union-attr]

    objective.pause = pause
    member.task.switch(start)
    spent, total = objective.nfev - before, sum(each.share + each.reward for each in members)
    for each in members:
        each.owed += spent * (each.share + each.reward) / total
    member.owed -= spent
    kept = math.exp(-spent / (MEMORY * objective.nfev + 2 * objective.dim))
    improved = objective.best_fun < best - ROUNDING * abs(objective.best_fun)
    member.reward = REWARD if improved else member.reward * kept
