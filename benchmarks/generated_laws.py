"""Random sums of power laws, and whether a fit has found one."""

from typing import NamedTuple

import numpy as np

ROWS = 300
EXPONENTS = np.array([-2, -1, -0.5, 0, 0.5, 1, 2, 3])


class Generated(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    exponents: np.ndarray


def generate(rng, noise="none", signed=False):
    """1 to 4 terms in up to 5 inputs, each log-uniform over two decades.

    A law is kept only if the standard errors of its exponents, at the truth, are under 0.05.
    """
    allowed = EXPONENTS[EXPONENTS % 1 == 0] if signed else EXPONENTS
    while True:
        terms, inputs = rng.integers(1, 5), rng.integers(1, 6)
        exponents = rng.choice(allowed, (terms, inputs))
        if len(np.unique(exponents, axis=0)) < terms or not exponents.any(axis=1).all():
            continue
        X = 10 ** rng.uniform(-1, 1, (ROWS, inputs))
        X *= rng.choice([-1, 1], X.shape) if signed else 1
        parts = (X[:, None] ** exponents).prod(axis=2)
        parts *= rng.choice([-1, 1], terms) * rng.uniform(0.5, 2, terms) / parts.std(axis=0)
        y = parts.sum(axis=1)
        if noise == "none":
            return Generated(X, y, exponents)
        sigma = 0.01 * (np.abs(y) if noise == "multiplicative" else np.full(ROWS, y.std()))
        slopes = (parts[:, :, None] * np.log(np.abs(X))[:, None]).reshape(ROWS, -1)
        J = np.column_stack([slopes, parts, np.ones(ROWS)]) / sigma[:, None]
        errors = np.linalg.norm(np.linalg.pinv(J, rcond=1e-15), axis=1)[: exponents.size]
        if errors.max() < 0.05:
            return Generated(X, y + sigma * rng.standard_normal(ROWS), exponents)


def is_right(found, truth):
    """The same number of terms, and every exponent within 0.1."""
    if found is None or np.shape(found) != truth.shape:
        return False
    close = (np.abs(np.asarray(found)[:, None] - truth) <= 0.1).all(axis=2)
    return bool(close.any(axis=0).all() and close.any(axis=1).all())


def exponents_of(model):
    if not model.law().formula().is_power_sum:
        return None
    terms = model.law().formula().terms
    exponents = np.zeros((len(terms), model.n_features_in_))
    for row, term in zip(exponents, terms, strict=True):
        for factor in term.factors:
            row[factor.input] = factor.exponent
    return exponents
