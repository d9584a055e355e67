"""Ways to split rows for validation. Rows with the same inputs always stay together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.statistics.readings import hash_rows

FOLDS = 4
SORTED = 0.9  # the surplus of steps in one direction, so that a few rows may be out of place
LEAST_CORRELATION = 0.3  # between successive residuals; less hardly flatters a model
NEGLIGIBLE = 0.003  # a residual, as a share of the target's greatest deviation


def k_fold(settings: int, rng: np.random.Generator, count: int = FOLDS) -> list[Flags]:
    """The settings that each fold holds out."""
    fold = rng.permutation(settings) % count
    return [fold == k for k in range(min(count, settings))]


def number_settings(X: Floats) -> Indices:
    """Each row's setting, numbered by first appearance."""
    _, first, groups = np.unique(hash_rows(X), return_index=True, return_inverse=True)
    return first.argsort().argsort()[groups]


def deal(X: Floats, shares: Sequence[float], rng: np.random.Generator) -> Indices:
    """Number about these shares of the distinct rows 1, 2 and so on, and the rest 0."""
    setting = number_settings(X)
    count = int(setting.max()) + 1
    edges = np.cumsum(np.rint(np.multiply(shares, count)))
    hands = edges.searchsorted(rng.permutation(count), "right") + 1
    return hands[setting] % (len(shares) + 1)


def split_in_order(classes: Indices, interleaved: bool = False) -> Indices:
    """A fold for each row, with each class spread over all folds: in stretches, or in turn."""
    order, counts = classes.argsort(kind="stable"), np.bincount(classes)
    place = order.argsort()
    if interleaved:
        return place % FOLDS
    within = place - (np.cumsum(counts) - counts)[classes]
    return np.asarray(within * FOLDS // counts[classes])


def are_dependent(y: Floats, predictions: Floats, classes: Indices) -> bool:
    """Whether successive rows have like residuals, as in a time series (Durbin and Watson's test).

    Rows that were sorted by their class or their target have them for no such reason. So each class
    is taken alone, and a sorted target shows nothing.
    """
    steps = np.sign(np.diff(y[:, 0]))
    if y.shape[1] == 1 and abs(steps.sum()) >= SORTED * np.abs(steps).sum():
        return False
    order = classes.argsort(kind="stable")
    residuals = ((y - predictions) / np.abs(y - y.mean(axis=0)).max())[order]
    for k in np.unique(classes):
        residuals[classes[order] == k] -= residuals[classes[order] == k].mean(axis=0)
    # A near-exact fit of sorted rows has smooth residuals too, but they are too small to matter.
    squares = (residuals**2).sum() + residuals.size * NEGLIGIBLE**2
    correlation = (residuals[1:] * residuals[:-1]).sum() / squares
    return bool(correlation > max(LEAST_CORRELATION, 3 / np.sqrt(len(y))))
