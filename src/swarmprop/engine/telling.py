"""Points as they come back from a rig or a spreadsheet, matched to those that were asked for."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats, refuse
from swarmprop.engine.campaign import Campaign
from swarmprop.problems.function import Function
from swarmprop.problems.space import Choice, Integer, Real, as_dicts

ROUNDED = 0.00501  # of a variable's range: what a point may lose on its way there and back


def read_told(points: Any, problem: Function) -> Floats:
    """In the search's coordinates. Rounding may have taken them past a bound."""
    if (space := problem.calls.space) is None:
        x = as_floats("points", points)
        if x.size and x.shape[-1:] != (problem.dim,) and problem.dim > 1:
            refuse("tell", "points", f"rows of {problem.dim} variables", points)
        return x.reshape(-1, problem.dim)
    rows = []
    for point in as_dicts(points, "tell", "points"):
        if missing := [name for name in space.variables if name not in point]:
            raise ValueError(f"tell: a point has no {missing[0]!r}")
        rows.append([_coordinate(name, each, point) for name, each in space.variables.items()])
    return np.array(rows, dtype=float).reshape(-1, problem.dim)


def _coordinate(name: Any, variable: Real | Integer | Choice, point: Mapping[Any, Any]) -> float:
    value = point[name]
    if not isinstance(variable, Choice):
        number = float(as_floats(f"{name!r} in points", value))
        with np.errstate(all="ignore"):
            return float(np.log(number)) if getattr(variable, "log", False) else number
    if (exact := variable.coordinate(value)) == exact:
        return exact
    # A file gives an option back as text, or as a number, and None as an empty cell.
    spelt = {str(value), str(value).removesuffix(".0"), "None" if value != value else str(value)}
    alike = [k for k, option in enumerate(variable.options) if str(option) in spelt]
    if len(alike) != 1:
        refuse("tell", repr(name), f"one of {list(variable.options)}", value)
    return alike[0]


def match(campaign: Campaign, x: Floats, values: list[float]) -> dict[int, int]:
    """For each pending point that is told, by its number, the row that tells it."""
    rows: dict[int, int] = {}
    for row, (point, value) in enumerate(zip(x, values, strict=True)):
        numbers = _meant(campaign, point)
        if not numbers:
            raise ValueError(
                f"tell: point {row} was never asked for. Nothing was changed. "
                "Measurements of your own go in known"
            )
        told = [values[rows[k]] if k in rows else campaign.values.get(k) for k in numbers]
        if None in told:
            rows[numbers[told.index(None)]] = row
        elif value not in told:
            raise ValueError(
                f"tell: point {row} has been told already, as {told[0]:g}, and now as "
                f"{value:g}. Nothing was changed. Further readings can go in known"
            )
    return rows


def _meant(campaign: Campaign, point: Floats) -> list[int]:
    """The asked points that round to this one; or else the nearest, if that is near."""
    problem, first = campaign.problem, campaign.first_asked
    if (number := campaign.numbers.get(point.tobytes(), -1)) >= first:
        is_plain = len(campaign.numbers) == len(campaign.x) or not campaign.noisy
        if is_plain and number not in campaign.values:
            return [number]
    width = np.maximum(np.diff(problem.init)[:, 0], np.abs(point) * np.isinf(problem.bounds).any(1))
    reach = np.where(False if problem.discrete is None else problem.discrete, 0, ROUNDED * width)
    apart = np.abs(campaign.x[first:] - point)
    if not len(near := np.flatnonzero((apart <= reach).all(axis=1))):
        return []
    near = near[(apart[near] / np.where(width > 0, width, 1)).max(axis=1).argsort(kind="stable")]
    alike = near[(apart[near] <= _last_digits(campaign.setup.function, point)).all(axis=1)]
    if not len(alike):
        alike = near[(apart[near] == apart[near[0]]).all(axis=1)]
    return list((alike + first).tolist())


def _last_digits(problem: Function, point: Floats) -> Floats:
    """Half a unit in the last digit of each number as it was written, in its coordinate."""
    variables = (
        problem.calls.space.variables.values() if problem.calls.space else [None] * len(point)
    )
    is_log = np.array([getattr(each, "log", False) for each in variables])
    written = np.where(is_log, np.exp(point * is_log), point)
    places = [Decimal(f"{value:.14g}").as_tuple().exponent for value in written.tolist()]
    halves = 0.5001 * 10.0 ** np.array(places, dtype=float)
    return np.asarray(halves / np.where(is_log, written, 1) + 1e-14 * np.abs(point))
