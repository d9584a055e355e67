"""What is kept of a run."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from swarmprop._types import Floats

FINISHED, OVERFLOW, INFEASIBLE, FAILED = "finished", "overflow", "infeasible", "failed"

#: The iterations, and the evaluations, at which a profile has values: 16 a decade, up to 1e15.
GRID = np.unique(np.rint(10 ** (np.arange(16 * 15 + 1) / 16))).astype(np.int64)


class Record(NamedTuple):
    """Errors and costs are those at the study's ``read_at``, unless their name says "last".

    docs/files.md describes each field.
    """

    run: int
    outcome: str
    status: str
    diverged: int = 0
    loss: float = math.nan
    test_loss: float = math.nan
    validation_loss: float = math.nan
    last_test_loss: float = math.nan
    to_raw: float = math.nan
    to_scaled: float = math.nan
    iterations: float = math.nan
    evaluations: float = math.nan
    last_evaluations: float = math.nan
    seconds: float = math.nan
    reached: bytes = b""
    by_iteration: bytes = b""
    by_evaluation: bytes = b""
    weights: bytes = b""


def pack(numbers: Floats) -> bytes:
    return numbers.astype("<f8", copy=False).tobytes()


def unpack(packed: bytes) -> Floats:
    return np.frombuffer(packed, dtype="<f8")
