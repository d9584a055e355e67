"""When a run or a stage stops."""

from __future__ import annotations

import math
from typing import NamedTuple

from swarmprop.checks import check_integer, check_number


class Limits(NamedTuple):
    max_evals: float = math.inf
    max_iter: float = math.inf
    max_time: float = math.inf
    target: float = -math.inf
    patience: float = math.inf

    @property
    def endless(self) -> bool:
        """Whether there is no budget of any kind."""
        return min(self.max_evals, self.max_iter, self.max_time) == math.inf


def read_limits(owner: str, **given: float | None) -> dict[str, float]:
    """Check stop options, and return those that are set."""
    for name, value in given.items():
        if name == "target":
            check_number(owner, name, value, optional=True)
        elif name == "max_time":
            check_number(owner, name, value, "(0, inf]", optional=True)
        else:  # budgets are often written as 1e5
            whole = int(value) if isinstance(value, float) and value.is_integer() else value
            check_integer(owner, name, whole, 1, optional=True)
    return {name: value for name, value in given.items() if value is not None}
