"""SciPy's constraints, read into one form: a function with a lower and an upper limit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.checks import as_floats, check_choice, refuse
from swarmprop.problems.space import Choice, Space

KINDS = "a LinearConstraint, a NonlinearConstraint, or a dict with 'type' and 'fun'"


class Constraint(NamedTuple):
    """``lower``, ``upper`` and ``keep`` have one entry, or one for each of its values."""

    name: str
    lower: Floats
    upper: Floats
    keep: Flags
    function: Callable[..., Any] | None = None
    jac: Callable[..., Any] | None = None
    args: tuple[Any, ...] = ()
    matrix: Floats | None = None  # of a linear one, which has no function
    batched: bool = False  # whether it takes (points, dim), for one value each, and is not kept

    @property
    def is_early(self) -> bool:
        """Whether it is tested before the function is called, and not along with it."""
        return self.matrix is not None or bool(self.keep.any())

    def values(self, x: Floats, to_user: Callable[[Floats], Any]) -> Floats:
        if self.function is None:
            return np.asarray((np.asarray(self.matrix) * x).sum(axis=1))
        try:
            values = self.function(to_user(x), *self.args)
        except Exception as error:
            error.add_note(f"It was raised by {self.name}, at {to_user(x)}.")
            raise
        if values is None:
            raise ValueError(f"{self.name} returned None, and must return numbers")
        if isinstance(values, float):
            return np.array([values])
        if (values := np.asarray(values)).dtype == bool:
            raise ValueError(
                f"{self.name} must return numbers, which say how far it is from its limit, and "
                f"not True or False: write x[0] - 1 for x[0] >= 1"
            )
        return as_floats(f"the result of {self.name}", values).flatten()

    def values_of_each(self, x: Floats, to_user: Callable[[Floats], Any]) -> Iterable[Floats]:
        if self.batched and self.function:
            return np.asarray(self.function(x)[:, None])
        return (self.values(point, to_user) for point in x)

    def jacobian(self, x: Floats, size: int) -> Floats | None:
        if self.jac is None:
            return self.matrix
        given = as_floats(f"the jac of {self.name}", _dense(self.jac(x.copy(), *self.args)))
        if given.shape != (size, len(x)) and (given.ndim > 1 or given.size != size * len(x)):
            refuse(self.name, "the shape of its jac", str((size, len(x))), given.shape)
        return given.reshape(size, len(x))


class Measured(float):
    """A value that brings the constraints' values with it, through workers and journals."""

    value: float  # as it was returned, so perhaps with residuals
    constraints: list[Floats]

    def __new__(cls, value: float, constraints: list[Floats]) -> Measured:
        self = super().__new__(cls, value)
        self.value, self.constraints = value, constraints
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Measured, (self.value, self.constraints)


class Gaps:
    """Turns some constraints' values into a gap for each finite limit, which must be at most 0.

    An equality has two gaps. How many values each constraint has is learned at its first call.
    """

    def __init__(self, constraints: Iterable[Constraint]) -> None:
        self.constraints = list(constraints)
        self.sizes: list[int] | None = None

    def of(self, values: Sequence[Floats]) -> Floats:
        """NaN stays, and counts as a failure."""
        if (sizes := [len(each) for each in values]) != self.sizes:
            self._lay_out(sizes)
        joined = values[0] if len(values) == 1 else np.concatenate([np.empty(0), *values])
        return np.asarray(joined[self.rows] * self.signs - self.limits)

    def _lay_out(self, sizes: list[int]) -> None:
        columns, self.names = [np.empty((3, 0))], list[str]()
        for each, size, before in zip(self.constraints, sizes, self.sizes or sizes, strict=True):
            if size != before:
                raise ValueError(f"{each.name} returned {before} values, and then {size}")
            if len(each.lower) not in (1, size):
                raise ValueError(f"{each.name} has {len(each.lower)} limits, but {size} values")
            columns.append(np.broadcast_to([each.lower, each.upper, each.keep], (3, size)))
            self.names += [each.name + f", value {k}" * (size > 1) for k in range(size)]
        lower, upper, keep = np.concatenate(columns, axis=1)
        self.rows, side = np.nonzero(np.isfinite(np.column_stack([lower, upper])))
        self.sizes, self.signs = sizes, 2.0 * side - 1
        self.limits = np.where(side, upper[self.rows], -lower[self.rows])
        self.keep, self.equal = keep[self.rows] > 0, (lower == upper)[self.rows]
        self.rounding = 4 * np.spacing(np.abs(self.limits)) * self.equal

    def jacobian(self, x: Floats, linear_only: bool) -> Floats:
        """The rows that are not known exactly are NaN."""
        assert self.sizes is not None
        blocks = [np.empty((0, len(x)))]
        for each, size in zip(self.constraints, self.sizes, strict=True):
            block = each.matrix if linear_only else each.jacobian(x, size)
            blocks.append(np.full((size, len(x)), np.nan) if block is None else block)
        return np.asarray(np.concatenate(blocks)[self.rows] * self.signs[:, None])


def read_constraints(given: Any, dim: int, space: Space | None) -> tuple[Constraint, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    listed = list(given) if several else [] if given is None else [given]
    return tuple(_read(each, f"constraint {k}", dim, space) for k, each in enumerate(listed))


def _read(given: Any, name: str, dim: int, space: Space | None) -> Constraint:
    if isinstance(given, Constraint):
        return given
    if isinstance(given, Mapping):
        for key in given:
            check_choice(name, "each key", key, ("type", "fun", "jac", "args"))
        check_choice(name, "type", kind := str(given.get("type")).lower(), ("ineq", "eq"))
        limits = _read_limits(name, 0, 0 if kind == "eq" else np.inf, False)
        function, jac, args = given.get("fun"), given.get("jac"), given.get("args", ())
    elif all(hasattr(given, part) for part in ("lb", "ub", "keep_feasible")):
        limits = _read_limits(name, given.lb, given.ub, given.keep_feasible)
        if not hasattr(given, "fun"):
            return _read_linear(Constraint(name, *limits), getattr(given, "A", None), dim, space)
        function, jac, args = given.fun, getattr(given, "jac", None), ()
    else:
        refuse("minimize", name, KINDS, given)
    if not callable(function):
        refuse(name, "fun", "a function", function)
    if (own := getattr(function, "__name__", "")).isidentifier():
        name += f" ({own})"
    args = tuple(args) if isinstance(args, tuple | list) else (args,)
    return Constraint(name, *limits, function, jac if callable(jac) and not space else None, args)


def _read_limits(name: str, lb: Any, ub: Any, keep: Any) -> tuple[Floats, Floats, Flags]:
    parts = [as_floats(f"the limits of {name}", part).ravel() for part in (lb, ub, keep)]
    if len({len(part) for part in parts} - {1}) > 1:
        raise ValueError(f"{name}: lb, ub and keep_feasible must be equally long")
    lower, upper, keep = np.broadcast_arrays(*parts)
    for k in np.flatnonzero(~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)):
        raise ValueError(f"{name} has an empty range, from {lower[k]} to {upper[k]}")
    # As in SciPy, an equality cannot be kept.
    return lower.copy(), upper.copy(), (keep > 0) & (lower < upper)


def _read_linear(limits: Constraint, given: Any, dim: int, space: Space | None) -> Constraint:
    """SciPy's ``Bounds`` have no matrix."""
    name = limits.name
    matrix = np.eye(dim) if given is None else np.atleast_2d(as_floats(name, _dense(given)))
    if matrix.shape[1:] != (dim,) or not np.isfinite(matrix).all():
        refuse(name, "A", f"finite, with a column for each of {dim} variables", given)
    variables = space.variables.items() if space else ()
    used = [pair for pair, column in zip(variables, matrix.T, strict=False) if column.any()]
    if not any(isinstance(each, Choice) or getattr(each, "log", False) for _, each in used):
        return limits._replace(matrix=matrix.copy())
    # Their coordinates are not their values.
    for key, each in used:
        if isinstance(each, Choice):
            as_floats(f"the options of {key!r}, which {name} adds up,", each.options)
    product = partial(_product, matrix[:, matrix.any(axis=0)], [key for key, _ in used])
    return limits._replace(function=product, keep=limits.lower < limits.upper)


def _product(matrix: Floats, names: list[Any], point: Mapping[Any, Any]) -> Any:
    return (matrix * [point[name] for name in names]).sum(axis=1)


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
