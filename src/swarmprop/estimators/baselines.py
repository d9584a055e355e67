"""The simple models to beat. Each learns from the ``train`` rows, and predicts ``test``."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.blas import one_blas_thread
from swarmprop.engine.minimize import minimize
from swarmprop.ensembles.trainer import uninterrupted
from swarmprop.problems.network import Network
from swarmprop.problems.training import Training
from swarmprop.statistics.scaling import standardising

MOST_NUMBERS = 500_000  # that a baseline is fitted on; more rows would hardly change it
ROWS_AT_ONCE = 2**15


def _some(X: Floats, train: Flags) -> Indices:
    rows, most = np.flatnonzero(train), max(MOST_NUMBERS // X.shape[1], 10 * X.shape[1])
    return (
        rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, False))
    )


def _in_parts(X: Floats, test: Flags) -> Iterator[Floats]:
    rows = np.flatnonzero(test)
    return (X[rows[k : k + ROWS_AT_ONCE]] for k in range(0, len(rows), ROWS_AT_ONCE))


def linear(X: Floats, y: Floats, train: Flags, test: Flags, logs: Flags | None = None) -> Floats:
    """Least squares. ``logs`` marks the inputs to take the logarithms of."""

    def terms(rows: Floats) -> Floats:
        return rows if logs is None else np.log(rows, out=rows.copy(), where=logs)

    rows = _some(X, train)
    inputs, weight = terms(X[rows]), np.ones(len(rows))
    across, up = standardising(inputs, weight), standardising(y[rows, None], weight)
    with one_blas_thread(), np.errstate(all="ignore"):
        slopes = np.linalg.lstsq(across.apply(inputs), up.apply(y[rows]), rcond=1e-10)[0]
        parts = [across.apply(terms(part)) @ slopes for part in _in_parts(X, test)]
        return up.undo(np.concatenate(parts))


def has_logarithms(X: Floats, y: Floats) -> bool:
    return bool(y.min() > 0 and (X.min(axis=0)[~_flags(X)] > 0).all())


def log_log(X: Floats, y: Floats, train: Flags, test: Flags) -> Floats:
    """One power law, with a factor for each 0/1 input."""
    with np.errstate(over="ignore"):
        return np.exp(linear(X, np.log(y), train, test, ~_flags(X)))


def _flags(X: Floats) -> Flags:
    return np.array([((column == 0) | (column == 1)).all() for column in X.T])


def logistic(X: Floats, classes: Indices, train: Flags, test: Flags) -> Floats:
    """The probabilities from multinomial logistic regression, with a weak penalty."""
    rows, network = _some(X, train), Network([X.shape[1], int(classes.max()) + 1], output="softmax")
    scaling = standardising(X[rows], np.ones(len(rows)))
    problem = Training(
        network,
        scaling.apply(X[rows]),
        classes[rows],
        loss="cross_entropy",
        penalty=0.25 / len(rows),
    )
    result = minimize(
        problem, method="lbfgs(tolerance=1e-6)", x0=np.zeros(problem.dim), max_iter=200
    )
    weights = uninterrupted(result).x
    parts = _in_parts(X, test)
    return np.concatenate([network.predict(weights, scaling.apply(part)) for part in parts])
