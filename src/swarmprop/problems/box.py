"""Bounds, and the region where a search starts."""

from __future__ import annotations

from typing import Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats


def read_bounds(bounds: Any, dim: int | None, name: str = "bounds") -> Floats:
    """Return a (dim, 2) array. One pair serves all variables if ``dim`` is known."""
    if bounds is None:
        bounds = (None, None)
    elif hasattr(bounds, "lb") and hasattr(bounds, "ub"):  # SciPy's Bounds
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
        bounds = bounds[0] if dim and len(bounds) == 1 else bounds
    pairs = np.array(bounds, dtype=object)
    if dim is not None and pairs.shape == (2,) and np.ndim(pairs[0]) == 0:
        return np.tile(read_bounds([bounds], None, name), (dim, 1))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs) or dim not in (None, len(pairs)):
        raise ValueError(
            f"{name} must have one (lower, upper) pair per variable, "
            f"so shape ({dim or 'dim'}, 2), got shape {pairs.shape}"
        )
    box = as_floats(name, np.where(np.equal(pairs, np.array(None)), [-np.inf, np.inf], pairs))
    lower, upper = box.T
    for i in np.flatnonzero(~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)):
        raise ValueError(
            f"{name} of variable {i} must be numbers with lower <= upper, "
            f"got ({lower[i]}, {upper[i]})"
        )
    return box


def start_box(bounds: Floats, starts: Floats | None = None, least: float = 0.0) -> Floats:
    """The bounds where both are finite. Elsewhere a box about the first start, or about zero.

    It reaches as far as the starts are from zero, or else as far as the one bound is, so that it
    is in the user's units. Only where all of those are zero does it reach 1.
    """
    lower, upper = bounds.T
    middle = np.clip(0.0 if starts is None else starts[0], lower, upper)
    reach = np.abs(middle if starts is None else starts).reshape(-1, len(bounds)).max(axis=0)
    reach = np.where(reach > 0, reach, np.abs(np.nan_to_num(bounds, posinf=0, neginf=0)).max(1))
    reach = np.maximum(np.where(reach > 0, reach, 1.0), least)
    near = np.column_stack([np.maximum(middle - reach, lower), np.minimum(middle + reach, upper)])
    return np.where(np.isfinite(bounds).all(axis=1, keepdims=True), bounds, near)


def frozen(array: Floats) -> Floats:
    array = np.array(array, order="C")
    array.flags.writeable = False
    return array
