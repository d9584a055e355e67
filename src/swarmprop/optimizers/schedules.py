"""Options that may change through a stage."""

from __future__ import annotations

from typing import TypeAlias

from swarmprop import Objective
from swarmprop.checks import check_number, check_pair

#: A constant, or (first, last).
Schedule: TypeAlias = float | tuple[float, float]


def check_schedule(owner: str, name: str, value: object, interval: str) -> None:
    (check_pair if isinstance(value, tuple | list) else check_number)(owner, name, value, interval)


def value_at(schedule: Schedule, objective: Objective) -> float:
    if isinstance(schedule, (tuple, list)):
        first, last = schedule
        return first + (last - first) * objective.progress
    return schedule
