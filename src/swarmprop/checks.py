"""Checks of options, with one form of error: its owner, the option, what is allowed, what came."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NoReturn, TypeAlias

import numpy as np

from swarmprop._types import Floats

Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"


def refuse(owner: str, name: str, allowed: str, value: object) -> NoReturn:
    raise ValueError(f"{owner}: {name} must be {allowed}, got {value!r}")


def check_choice(owner: str, name: str, value: object, choices: Iterable[object]) -> None:
    allowed = tuple(choices)
    if not any(isinstance(value, type(choice)) and value == choice for choice in allowed):
        refuse(owner, name, "one of " + ", ".join(map(repr, allowed)), value)


def check_flag(owner: str, name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        refuse(owner, name, "True or False", value)


def check_integer(
    owner: str,
    name: str,
    value: object,
    low: int,
    high: float = math.inf,
    *,
    optional: bool = False,
) -> None:
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        refuse(owner, name, f"an integer {span}" + ", or None" * optional, value)


def check_number(
    owner: str, name: str, value: object, interval: str = "(-inf, inf)", *, optional: bool = False
) -> None:
    """Check for a number in an interval, written as in mathematics: ``"[0, 1)"``."""
    if optional and value is None:
        return
    low, high = map(float, interval[1:-1].split(","))
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        closed = (interval[0] == "[" and number == low) or (interval[-1] == "]" and number == high)
        if closed or low < number < high:
            return
    refuse(owner, name, f"a number in {interval}" + ", or None" * optional, value)


def check_pair(owner: str, name: str, value: object, interval: str = "(-inf, inf)") -> Floats:
    if not isinstance(value, tuple | list) or len(value) != 2:
        refuse(owner, name, f"a pair of numbers in {interval}", value)
    for number in value:
        check_number(owner, f"each number of {name}", number, interval)
    return np.array(value, dtype=float)


def check_interval(owner: str, name: str, value: object) -> None:
    low, high = check_pair(owner, name, value, "(-1e300, 1e300)")
    if low > high:
        refuse(owner, name, "(low, high) with low <= high", value)


def read_seed(owner: str, seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        refuse(owner, "seed", "an integer of at least 0, a NumPy Generator, or None", seed)


def as_number(value: Any) -> float:
    """What a function returned for one point."""
    array = np.asarray(value)
    if array.size != 1:
        raise ValueError(
            f"the function must return one number, got shape {array.shape}; "
            "if it scores many points at once, pass vectorized=True"
        )
    if array.dtype.kind not in "fiub" and not hasattr(array.item(), "__float__"):
        raise ValueError(f"the function must return a real number, got {value!r}")
    return math.nan if hasattr(value, "mask") and value.mask.any() else float(array.item())


def as_floats(name: str, values: object) -> Floats:
    """Convert to float64, without dropping imaginary parts or reading masked entries."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        array = np.asanyarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it has complex numbers")
        array = array.astype(np.float64, copy=False)
        return np.asarray(array.filled(np.nan) if hasattr(array, "filled") else array)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
