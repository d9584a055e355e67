"""Checks the rows that a network is trained on."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import as_floats, refuse
from swarmprop.problems.network import Network


def require_finite(name: str, values: Floats, dtype: str = "float64") -> None:
    largest = float(np.finfo(dtype).max)
    if values.size and not -largest <= values.min() <= values.max() <= largest:
        row, column = np.argwhere(~(np.abs(values) <= largest))[0]
        raise ValueError(
            f"{name} must be finite in {dtype}, got {values[row, column]} "
            f"in row {row}, column {column}"
        )


def read_targets(network: Network, y: ArrayLike, rows: int, loss: object) -> Floats:
    """Targets as (rows, outputs). For a classifier, class numbers become one-hot rows."""
    outputs = network.sizes[-1]
    targets = as_floats("y", y)
    classifies = network.output == "softmax" or loss in ("cross_entropy", "error_rate")
    if targets.shape == (rows,) and outputs == 1:
        targets = targets[:, None]
    elif targets.shape == (rows,) and classifies:
        for label in targets[~np.isin(targets, np.arange(outputs))]:
            refuse("Training", "y", f"class numbers from 0 to {outputs - 1}", float(label))
        targets = np.equal(targets[:, None], np.arange(outputs)).astype(float)
    if targets.shape != (rows, outputs):
        raise ValueError(f"y must have shape ({rows}, {outputs}), got {targets.shape}")
    if loss in ("cross_entropy", "error_rate"):
        _check_probabilities(network, targets, str(loss))
    return targets


def _check_probabilities(network: Network, targets: Floats, loss: str) -> None:
    if loss == "error_rate":
        allowed, valid = "0 or 1", (targets == 0) | (targets == 1)
        exclusive = network.sizes[-1] > 1
    else:
        if network.output == "linear":
            refuse("Training", "the output for cross_entropy", "sigmoid or softmax", "linear")
        allowed, valid = "from 0 to 1", (targets >= 0) & (targets <= 1)
        exclusive = network.output == "softmax"
    for value in targets[~valid]:
        refuse("Training", f"y for {loss}", allowed, float(value))
    if exclusive:
        totals = targets.sum(axis=1)
        for total in totals[np.abs(totals - 1) > 1e-6]:
            refuse("Training", f"the sum of each row of y for {loss}", "1", float(total))


def read_sample_weight(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights = as_floats("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), got {weights.shape}")
    for weight in weights[~((weights >= 0) & (weights < np.inf))]:
        refuse("Training", "sample_weight", "finite and not negative", float(weight))
    if not weights.any():
        raise ValueError("sample_weight must have a positive entry, but all weights are zero")
    return weights


def read_penalty(penalty: ArrayLike, n_weights: int) -> Floats | None:
    """The factor on each squared weight, or None if all are zero."""
    factors = as_floats("penalty", penalty)
    if factors.shape not in ((), (n_weights,)) or not np.all((factors >= 0) & (factors < np.inf)):
        refuse("Training", "penalty", f"a number of at least 0, or {n_weights} of them", penalty)
    return np.full(n_weights, factors) if factors.any() else None
