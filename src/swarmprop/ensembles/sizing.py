"""Chooses the number of hidden units."""

from __future__ import annotations

from collections.abc import Callable

from swarmprop._types import Floats
from swarmprop.ensembles.evidence import determined, next_decay
from swarmprop.ensembles.tasks import Task
from swarmprop.statistics.samples import FOLDS, Sample

SIZES = (4, 8, 16, 24, 32, 48, 64)
ALWAYS_AFFORDABLE = 16
# Past that size: the time grows with the square of the weights, and few rows gain nothing.
MOST_WEIGHTS, ROWS_PER_WEIGHT = 250, 5
CROWDED = 0.4  # of the weights; when the data decides more, more units would be used
CLEAR_GAIN = 0.95
PRUNING_LOSS = 1.2
NEGLIGIBLE = 1e-12  # of a scaled error; below it, errors are all alike


def train_one(task: Task, rows: Sample, effort: float = 1) -> tuple[Floats, Floats]:
    """The weights and decay of a single network, trained well enough to judge its size by."""
    weights = task.explore(rows, decay := task.first_decay * (1 if task.regresses else 3))
    for _ in range(2 if task.regresses else 0):
        decay = next_decay(task, rows, decay, weights, 0.0)
        weights = task.refine(rows, decay, weights, effort)
    return weights, decay


def grow(task_of: Callable[[int], Task], rows: Sample, most: int | None) -> int:
    """The first size that leaves the network room to spare. Weight decay makes room harmless."""
    sizes = [size for size in SIZES if size < (most or SIZES[-1])] + [most or SIZES[-1]]
    if rows.is_small_grid():
        return min(ALWAYS_AFFORDABLE, sizes[-1])
    if not task_of(min(ALWAYS_AFFORDABLE, sizes[-1])).has_curvature:
        return _grow_by_validation(task_of, rows, sizes)
    limit = min(MOST_WEIGHTS, rows.y.size / ROWS_PER_WEIGHT)
    sizes = [s for s in sizes if s <= ALWAYS_AFFORDABLE or task_of(s).network.n_weights <= limit]
    for size in sizes[:-1]:
        task = task_of(size)
        weights, decay = train_one(task, rows, effort=0.5)
        if (
            determined(task, rows, decay, weights).mean() < CROWDED
            or len(weights) > rows.y.size / 2
        ):
            return size
    return sizes[-1]


def _grow_by_validation(task_of: Callable[[int], Task], rows: Sample, sizes: list[int]) -> int:
    sizes = [size for size in sizes if size in (16, 32) or size == sizes[-1]]
    if len(rows) < 100:  # too few to tell sizes apart
        return sizes[0]
    (held, *_), best, least = rows.folds(FOLDS, task_of(1).trainer.rng), sizes[0], float("inf")
    for size in sizes:
        task = task_of(size)
        error = task.loss(task.explore(rows[~held], 3 * task.first_decay), rows[held])
        if error >= CLEAR_GAIN * least:
            break
        best, least = size, error
    return best


def prune(error_of: Callable[[int], float], most: int) -> int:
    """Take away a unit at a time, until the error is 20% above the largest network's."""
    limit = PRUNING_LOSS * max(error_of(most), NEGLIGIBLE)
    size = most
    while size > 1 and error_of(size - 1) < limit:
        size -= 1
    return size
