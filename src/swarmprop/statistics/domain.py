"""The part of the input space that the training rows cover."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.statistics.folds import FOLDS
from swarmprop.statistics.readings import rows_within
from swarmprop.statistics.scaling import Scaling, normalising, varying

MOST_ROWS, MOST_NUMBERS = 1000, 100_000  # that are kept to stand for the rest
COVERED = 0.99  # the share of new rows, drawn like the old, that lie within the radius
NUMBERS_AT_ONCE = 2**20
NEIGHBOURS, HULL_STEPS = 8, 4
BEYOND = 0.2  # of the radius: how far past its neighbours a searched row may lie


@dataclass(frozen=True, eq=False)
class Domain:
    """A row is inside if each input is in its range, and it is near one of ``rows``.

    Distances are Mahalanobis's, so a step across a correlation counts for more than one along it.
    Everything here is in the units that ``scaling`` gives.

    Attributes:
        rows: Training rows. The first ``typical`` are a random sample, and the rest are those
            that lay far from all of that.
    """

    scaling: Scaling
    low: Floats
    high: Floats
    rows: Floats
    typical: int
    radius: float

    @cached_property
    def _metric(self) -> _Whitening:
        return _Whitening(self.rows[: self.typical])

    @cached_property
    def _whitened(self) -> Floats:
        return self._metric.apply(self.rows)

    def examples(self) -> Floats:
        """Some typical training rows, in their own units."""
        return self.scaling.undo(self.rows[: min(self.typical, 200)])

    def excess(self, X: Floats) -> Floats:
        """How far outside each row lies, in standard deviations of the inputs; 0 if inside."""
        excess, step = np.empty(len(X)), max(256, NUMBERS_AT_ONCE // 16 // X.shape[1])
        with one_blas_thread():
            for first in range(0, len(X), step):
                Z = self.scaling.apply_bounded(X[first : first + step])
                beyond = np.linalg.norm(Z - np.clip(Z, self.low, self.high), axis=1)
                excess[first : first + step] = np.maximum(beyond, self._past_radius(Z))
        return excess

    def remoteness(self, X: Floats) -> Floats:
        """Up to 1 for a row that is inside, and is also among training rows and not beyond them.

        A search for the best prediction seeks out a model's errors, so it needs a closer region
        than new rows do. The distance to the hull of the nearest rows is found by Frank and Wolfe.
        """
        white, rows = self._metric.apply(self.scaling.apply_bounded(X)), self._whitened
        away = (rows**2).sum(axis=1) / 2 - white @ rows.T
        count, each = min(NEIGHBOURS, len(rows)), np.arange(len(X))
        near = rows[away.argpartition(count - 1, axis=1)[:, :count]] - white[:, None]
        gap = rows[away.argmin(axis=1)] - white
        nearest = np.linalg.norm(gap, axis=1)
        for _ in range(HULL_STEPS):
            step = near[each, np.einsum("rki,ri->rk", near, gap).argmin(axis=1)] - gap
            share = -(gap * step).sum(axis=1) / np.maximum((step * step).sum(axis=1), 1e-300)
            gap += share.clip(0, 1)[:, None] * step
        return np.asarray(np.maximum(nearest, np.linalg.norm(gap, axis=1) / BEYOND) / self.radius)

    def distances(self, row: Floats, X: Floats) -> Floats:
        """From one row to each of some others, in the inputs' standard deviations."""
        Z = self.scaling.apply_bounded(np.vstack([row, X]))
        return np.asarray(np.linalg.norm(Z[1:] - Z[0], axis=1))

    def _past_radius(self, Z: Floats) -> Floats:
        white = self._metric.apply(Z)
        # Most rows are near one of the first few, which settles it.
        far = np.arange(len(Z))
        for few in (16, 64, 256):
            far = far[_nearest(white[far], self._whitened[:few])[0] > self.radius]
        distance, nearest = _nearest(white[far], self._whitened)
        past = np.zeros(len(Z))
        share = 1 - self.radius / np.maximum(distance, self.radius)
        past[far] = share * np.linalg.norm(Z[far] - self.rows[nearest], axis=1)
        return past


def fit_domain(X: Floats, rng: np.random.Generator) -> Domain:
    """``X`` has the distinct training rows, all of which end up inside, as far as room allows."""
    most = rows_within(MOST_NUMBERS, X.shape[1], 50, MOST_ROWS)
    order = rng.permutation(len(X))
    scaling = normalising(X)
    rows = scaling.apply_bounded(X[order[:most]])
    low, high = scaling.apply_bounded(np.array([X.min(axis=0), X.max(axis=0)]))
    # New rows overstep the range of old ones by a little, and by more if those are few.
    margin = (high - low) * np.clip(np.sqrt(X.shape[1] / len(X) / 5), 0.05, 0.3)
    margin[~varying(X)] += 1e-12
    distances = [np.zeros(1)]
    for fold in range(FOLDS if len(rows) >= FOLDS else 0):
        held = np.arange(len(rows)) % FOLDS == fold
        metric = _Whitening(rows[~held])
        distances.append(_nearest(metric.apply(rows[held]), metric.apply(rows[~held]))[0])
    radius = float(np.quantile(np.concatenate(distances), COVERED, method="higher")) or 2.0
    domain = Domain(scaling, low - margin, high + margin, rows, len(rows), radius)
    rest = X[order[most : 100 * most]]
    lonely = scaling.apply_bounded(rest[domain.excess(rest) > 0][:most])
    return Domain(scaling, domain.low, domain.high, np.vstack([rows, lonely]), len(rows), radius)


class _Whitening:
    """The covariance is shrunk towards the identity, the more so the fewer rows there are."""

    def __init__(self, rows: Floats) -> None:
        self.mean = rows.mean(axis=0)
        _, singular, self.axes = np.linalg.svd(rows - self.mean, full_matrices=False)
        self.floor = np.sqrt(1e-4 + min(1, rows.shape[1] / len(rows)) ** 2 / 4)
        self.stretch = 1 / np.hypot(singular / np.sqrt(len(rows)), self.floor) - 1 / self.floor

    def apply(self, Z: Floats) -> Floats:
        centred = Z - self.mean
        return np.asarray(centred / self.floor + (centred @ self.axes.T * self.stretch) @ self.axes)


def _nearest(points: Floats, others: Floats) -> tuple[Floats, np.ndarray]:
    """The distance from each point to the nearest of the others, and which that is."""
    which, halves = np.empty(len(points), dtype=np.intp), (others**2).sum(axis=1) / 2
    step = NUMBERS_AT_ONCE // len(others)
    for first in range(0, len(points), step):
        closeness = points[first : first + step] @ others.T
        closeness -= halves
        which[first : first + step] = closeness.argmax(axis=1)
    return np.linalg.norm(points - others[which], axis=1), which
