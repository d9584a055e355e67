"""Fits a network to a table."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine.minimize import minimize
from swarmprop.engine.result import Result
from swarmprop.models.model import Model
from swarmprop.models.scaling import dividing, standardising
from swarmprop.problems.network import Network
from swarmprop.problems.training import Training

ITERATIONS = 600


def fit_model(
    X: Floats,
    y: Floats,
    names: tuple[tuple[str, ...], tuple[str, ...]],
    *,
    unit: str,
    hidden: int,
    method: str,
    rng: np.random.Generator,
    progress: bool,
) -> tuple[Model, Result]:
    network = Network([X.shape[1], hidden, y.shape[1]], unit=unit, activation="tanh")
    inputs = dividing(X) if unit == "product" else standardising(X)
    targets = standardising(y)
    problem = Training(network, inputs.apply(X), targets.apply(y), penalty=0.1 / len(X))
    result = minimize(problem, method=method, max_iter=ITERATIONS, seed=rng, progress=progress)
    return Model(network, result.x[None], inputs, targets, *names), result
