"""Variables that are whole numbers, choices or on a log scale, and spaces of named ones.

An optimizer sees one real coordinate for each. The gate rounds the discrete ones, so each value
has an equal share of its coordinate's range.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.checks import as_floats, as_number, check_flag, check_number, refuse

REACH = 0.4999  # of a discrete coordinate past its last value, so that it still rounds to that
LARGEST_WHOLE = 2**40  # beyond which a float has no room for that


@dataclass(frozen=True)
class Real:
    """Any number from ``low`` to ``high``. With ``log``, each decade gets as much of the search."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        check_flag("Real", "log", self.log)
        check_number("Real", "low", self.low, "(0, inf)" if self.log else "(-inf, inf)")
        check_number("Real", "high", self.high, f"[{float(self.low)!r}, inf)")

    def span(self) -> tuple[float, float]:
        return self.coordinate(self.low), self.coordinate(self.high)

    def coordinate(self, value: Any) -> float:
        """NaN for a value that it cannot take."""
        if not self.low <= (number := as_number(value)) <= self.high:
            return math.nan
        return math.log(number) if self.log else number

    def value(self, coordinate: float) -> float:
        if not self.log:
            return coordinate
        # The ends come back as they were given, though a logarithm rounds.
        ends = dict(zip(self.span(), (self.low, self.high), strict=True))
        return float(ends.get(coordinate, min(max(math.exp(coordinate), self.low), self.high)))


@dataclass(frozen=True)
class Integer:
    """A whole number from ``low`` to ``high``, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        for name, least in (("low", -LARGEST_WHOLE), ("high", self.low)):
            check_number("Integer", name, getattr(self, name), f"[{least}, {LARGEST_WHOLE}]")
            if getattr(self, name) % 1:
                refuse("Integer", name, "a whole number", getattr(self, name))

    def span(self) -> tuple[float, float]:
        return self.low, self.high

    def coordinate(self, value: Any) -> float:
        number = as_number(value)
        return number if self.low <= number <= self.high and not number % 1 else math.nan

    def value(self, coordinate: float) -> int:
        return round(coordinate)


@dataclass(frozen=True)
class Choice:
    """One of some objects. A search does best if those that are alike stand side by side."""

    options: Sequence[Any]

    def __post_init__(self) -> None:
        given = self.options
        if isinstance(given, str | set | frozenset | Mapping) or not isinstance(given, Iterable):
            refuse("Choice", "options", "a list, such as ['steel', 'brass']", given)
        options = tuple(given.tolist() if isinstance(given, np.ndarray) else given)
        object.__setattr__(self, "options", options)
        if not options or any(self.coordinate(each) != k for k, each in enumerate(options)):
            refuse("Choice", "options", "one or more different values", given)

    def span(self) -> tuple[float, float]:
        return 0, len(self.options) - 1

    def coordinate(self, value: Any) -> float:
        alike = (k for k, each in enumerate(self.options) if _is_same(each, value))
        return next(alike, math.nan)

    def value(self, coordinate: float) -> Any:
        return self.options[round(coordinate)]


def _is_same(one: Any, other: Any) -> bool:
    equal = one is other or one == other
    return bool(equal if isinstance(equal, bool | np.bool_) else np.array_equal(one, other))


class Space:
    """Named variables. A point is a dict for the user, and a row of coordinates for the search."""

    def __init__(self, variables: Mapping[Any, Any]) -> None:
        if not variables:
            raise ValueError("minimize: the space has no variables")
        self.variables = {name: _read_variable(name, given) for name, given in variables.items()}
        self.bounds = np.array([each.span() for each in self.variables.values()], dtype=float)
        self.discrete = np.array([not isinstance(v, Real) for v in self.variables.values()])
        self.unordered = np.array([isinstance(v, Choice) for v in self.variables.values()])

    def point(self, x: Floats) -> dict[Any, Any]:
        """A row of NaN, which stands for no point at all, stays NaN."""
        pairs = zip(self.variables.items(), x.tolist(), strict=True)
        return {name: each.value(at) if at == at else at for (name, each), at in pairs}

    def rows(self, points: Any, what: str) -> Floats:
        rows = [self._row(point, what) for point in as_dicts(points, "minimize", what)]
        return np.array(rows, dtype=float).reshape(len(rows), len(self.variables))

    def _row(self, point: Mapping[Any, Any], what: str) -> list[float]:
        if point.keys() != self.variables.keys():
            refuse("minimize", f"the names in {what}", str(list(self.variables)), list(point))
        row = []
        for name, variable in self.variables.items():
            try:
                row.append(variable.coordinate(point[name]))
            except (TypeError, ValueError):
                row.append(math.nan)
            if math.isnan(row[-1]):
                refuse("minimize", f"{name!r} in {what}", f"a value of {variable}", point[name])
        return row


def as_dicts(points: Any, owner: str, what: str) -> list[Mapping[Any, Any]]:
    """From a dict or a series, a list of them, or a data frame."""
    if hasattr(points, "columns"):
        columns = list(points.columns)
        values = zip(*(points[name] for name in columns), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]
    points = [points] if hasattr(points, "keys") else points
    if not isinstance(points, Sequence) or not all(hasattr(point, "keys") for point in points):
        refuse(owner, what, "dicts with a value for each variable of the space", points)
    return [dict(point) for point in points]


def _read_variable(name: Any, given: Any) -> Real | Integer | Choice:
    if isinstance(given, Real | Integer | Choice):
        return given
    if isinstance(given, tuple | list) and len(given) == 2 and str not in map(type, given):
        try:
            return Real(*given)
        except ValueError as error:
            raise ValueError(f"minimize: the variable {name!r} is no range: {error}") from None
    refuse(
        "minimize", f"the variable {name!r}", "a (low, high) pair, Real, Integer or Choice", given
    )


def read_integrality(integrality: Any, dim: int) -> Flags:
    """As SciPy has it: a flag for each variable, or one for all."""
    flags = as_floats("integrality", integrality)
    if flags.shape not in ((), (1,), (dim,)) or not np.isin(flags, (0, 1)).all():
        refuse("minimize", "integrality", f"True or False for each of {dim} variables", integrality)
    return np.broadcast_to(flags > 0, dim).copy()


def widen(box: Floats, discrete: Flags) -> Floats:
    """A discrete variable's range, from just below its first whole number to just past its last."""
    whole = np.column_stack([np.ceil(box[:, 0]), np.floor(box[:, 1])])
    for i in np.flatnonzero(discrete & (whole[:, 0] > whole[:, 1])):
        span = f"from {box[i, 0]} to {box[i, 1]}"
        raise ValueError(f"minimize: variable {i} is an integer, but there is none {span}")
    whole += np.outer(whole[:, 0] < whole[:, 1], [-REACH, REACH])
    return np.where(discrete[:, None], whole, box)
