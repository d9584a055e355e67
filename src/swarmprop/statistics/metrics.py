"""Measures of error."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats


def rms(values: Floats) -> float:
    """The root mean square, without overflow."""
    size = float(np.abs(values).max())
    return size * float(np.sqrt(np.mean((values / size) ** 2))) if 0 < size < np.inf else size


def relative_error(predicted: Floats, actual: Floats) -> float:
    """The median over the targets that are not zero."""
    known = actual != 0
    misses = np.abs(predicted[known] - actual[known]) / np.abs(actual[known])
    return float(np.median(misses)) if known.any() else 0.0
