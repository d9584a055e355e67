"""Held-out rows. Rows with the same inputs stay together, or the error would flatter."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats, Indices


def distinct_rows(X: Floats) -> Indices:
    """Number the rows from 0, with the same number for equal rows."""
    key = np.zeros(len(X), dtype=np.uint64)
    for column in X.T:  # a 64-bit hash needs no copy of X; a collision only merges two groups
        key = (key ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    return np.unique(key, return_inverse=True)[1]


def hold_out(X: Floats, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Mark about this share of the distinct rows."""
    groups = distinct_rows(X)
    count = int(groups.max()) + 1
    return (rng.permutation(count) < round(share * count))[groups]
