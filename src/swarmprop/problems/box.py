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


def start_box(bounds: Floats, centre: Floats | None = None) -> Floats:
    """The bounds where both are finite. Elsewhere ``centre +- max(1, |centre|)``, moved inside."""
    lower, upper = bounds.T
    middle = np.clip(0.0 if centre is None else centre, lower, upper)
    reach = np.maximum(1.0, np.abs(middle))
    near = np.column_stack([np.maximum(middle - reach, lower), np.minimum(middle + reach, upper)])
    return np.where(np.isfinite(bounds).all(axis=1, keepdims=True), bounds, near)
