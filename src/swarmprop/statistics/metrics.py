"""Measures of error."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats, Indices


def rms(values: Floats) -> float:
    """The root mean square, without overflow."""
    size = float(np.abs(values).max())
    return size * float(np.sqrt(np.mean((values / size) ** 2))) if 0 < size < np.inf else size


def relative_error(predicted: Floats, actual: Floats) -> float:
    """The median over the targets that are not zero."""
    known = actual != 0
    misses = np.abs(predicted[known] - actual[known]) / np.abs(actual[known])
    return float(np.median(misses)) if known.any() else 0.0


def r_squared(predicted: Floats, actual: Floats) -> float:
    """The share of the variance that is explained, or NaN if the target is constant."""
    spread = rms(actual - actual.mean())
    return 1 - min(rms(predicted - actual) / spread, 1e100) ** 2 if spread else np.nan


def auc(probabilities: Floats, classes: Indices) -> float:
    """The area under the ROC curve of each class against the rest, averaged over the classes."""
    areas = []
    for k in np.unique(classes):
        own, others = probabilities[classes == k, k], np.sort(probabilities[classes != k, k])
        beaten = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        areas.append(beaten.mean() / 2 / len(others) if len(others) else np.nan)
    return float(np.mean(areas))
