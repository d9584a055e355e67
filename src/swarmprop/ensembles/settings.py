"""The options of a fit."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from swarmprop._core import laws
from swarmprop._core.threads import usable_cpus
from swarmprop.checks import check_choice, check_flag, check_integer, check_number, refuse
from swarmprop.engine.optimizer import Optimizer
from swarmprop.problems.network import ACTIVATIONS

FUNCTIONS = tuple(laws.FUNCTIONS)
SIZINGS = ("auto", "prune", "topology")
MAX_HIDDEN = 10_000


@dataclass(frozen=True)
class Settings:
    """``SwarmRegressor`` documents these."""

    unit: str = "sum"
    hidden: int | str = "auto"
    method: str | Optimizer = "auto"
    activation: str = "tanh"
    penalty: float | str = "auto"
    members: int | str = "auto"
    max_hidden: int | None = None
    topology_method: str | Optimizer = "de"
    n_jobs: int | None = None
    progress: bool = False
    error: str = "auto"
    max_exponent: float = 8.0
    robust: bool = True
    stack: bool = True
    functions: str | Collection[str] = "auto"
    effort: float = 1.0

    def check(self, owner: str) -> None:
        check_choice(owner, "unit", self.unit, ("sum", "product"))
        if self.hidden not in SIZINGS:
            name = "hidden, if not 'auto', 'prune' or 'topology',"
            check_integer(owner, name, self.hidden, 1, MAX_HIDDEN)
        if self.penalty != "auto":
            check_number(owner, "penalty, if not 'auto',", self.penalty, "[0, inf)")
        if self.members != "auto":
            check_integer(owner, "members, if not 'auto',", self.members, 1, 1000)
        check_integer(owner, "max_hidden", self.max_hidden, 1, MAX_HIDDEN, optional=True)
        check_integer(owner, "n_jobs", self.n_jobs, -1024, 1024, optional=True)
        if self.n_jobs == 0:
            refuse(owner, "n_jobs", "a number of threads, or -1 or None for all", 0)
        check_choice(owner, "activation", self.activation, ACTIVATIONS)
        for flag in ("progress", "robust", "stack"):
            check_flag(owner, flag, getattr(self, flag))
        check_choice(owner, "error", self.error, ("auto", "absolute", "relative"))
        check_number(owner, "max_exponent", self.max_exponent, "(0, 100]")
        check_number(owner, "effort", self.effort, "(0, 10000]")
        if not (isinstance(self.functions, str) and self.functions == "auto"):
            if not isinstance(self.functions, tuple | list | set | frozenset):
                refuse(owner, "functions", "'auto' or a tuple such as ('exp',)", self.functions)
            for name in self.functions:
                check_choice(owner, "each of functions", name, FUNCTIONS)


def read_jobs(n_jobs: int | None) -> int:
    """The number of threads: -1 or None is all processors, -2 all but one, and so on."""
    jobs = n_jobs or -1
    return jobs if jobs > 0 else max(1, usable_cpus() + 1 + jobs)
