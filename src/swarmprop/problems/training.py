"""A network on data, as a problem."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from swarmprop._core import network_kernels
from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_choice, refuse
from swarmprop.problems.box import read_bounds, start_box
from swarmprop.problems.network import Network, read_dtype, read_threads
from swarmprop.problems.problem import Problem
from swarmprop.problems.python_loss import PythonLoss
from swarmprop.problems.rows import read_penalty, read_sample_weight, read_targets, require_finite


class Training(Problem):
    """The loss of a network on data, as a function of its weights. Nothing is scaled.

    Example::

        problem = Training(Network([2, 4, 1]), X, y)
        result = minimize(problem, method="pso+backprop", seed=0)

    Args:
        y: (rows, outputs), or a vector for one output, or a classifier's class numbers.
        loss: "mse", "mae", "cross_entropy", "error_rate", or ``loss(predictions, y)``, which
            maps (candidates, rows, outputs) and (rows, outputs) to (candidates,).
        sample_weight: Makes the loss a weighted mean over rows. A Python loss gets it as a
            keyword. Rows of weight zero are left out.
        penalty: Adds ``sum(penalty * weights**2)``; one number, or one per weight.
        bounds: One (lower, upper) pair, or one per weight. None leaves the weights unbounded.
        init: Where searches start, in the same form. By default the bounds, or else [-1, 1].
        dtype: The precision of the arithmetic. Weights and results are always float64.
        threads: The most threads to use; by default one per processor.
    """

    exact_gradient = True

    def __init__(
        self,
        network: Network,
        X: ArrayLike,
        y: ArrayLike,
        *,
        loss: str | Callable[..., ArrayLike] = "mse",
        sample_weight: ArrayLike | None = None,
        penalty: ArrayLike = 0.0,
        bounds: ArrayLike | None = None,
        init: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        threads: int | None = None,
    ) -> None:
        if not isinstance(network, Network):
            refuse("Training", "network", "a Network", network)
        self.network, self.loss = network, loss
        self.dtype, self.threads = read_dtype("Training", dtype), read_threads("Training", threads)
        self.penalty = read_penalty(penalty, network.n_weights)
        box = read_bounds(bounds, network.n_weights)
        super().__init__(box, _read_init(init, box))
        self._table = self._load(network.inputs(X), y, sample_weight)

    def _load(self, X: Floats, y: ArrayLike, sample_weight: ArrayLike | None) -> Any:
        kernels = network_kernels(self.dtype)
        if not callable(self.loss):
            check_choice("Training", "loss, if not a function,", self.loss, kernels.LOSSES)
        if not len(X):
            raise ValueError("X must have at least one row")
        y = read_targets(self.network, y, len(X), self.loss)
        require_finite("X", X, "float64" if self.network.unit == "product" else self.dtype)
        require_finite("y", y, self.dtype)
        weights = read_sample_weight(sample_weight, len(X))
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.rows = len(X)
        if callable(self.loss):
            predict = partial(
                self.network.predict, X=X.copy(), dtype=self.dtype, threads=self.threads
            )
            given = None if sample_weight is None else weights.copy()
            return PythonLoss(self.loss, predict, y.copy(), given, self.penalty)
        share = weights / weights.max()
        return kernels.Table(self.network, X, y, share, self.loss, self.penalty, self.threads)

    def __repr__(self) -> str:
        return f"Training({self.network}, rows={self.rows}, loss={self.loss!r})"

    def evaluate(self, weights: ArrayLike) -> Floats:
        """The loss of each row of a (candidates, n_weights) array. Overflow is not finite."""
        W = as_floats("weights", weights)
        if W.ndim != 2 or W.shape[1] != self.dim:
            raise ValueError(f"weights must have shape (candidates, {self.dim}), got {W.shape}")
        return self.score(W, None)

    def score(self, x: Floats, cutoff: Floats | None) -> Floats:
        return self._table.losses(x, cutoff)  # type: ignore[no-any-return]

    def gradient(self, weights: ArrayLike) -> tuple[float, Floats]:
        """The loss of one weight vector, and its exact gradient."""
        self.require("gradient", "Training.gradient")
        return self._table.gradient(as_floats("weights", weights))  # type: ignore[no-any-return]

    def epoch(
        self,
        x: Floats,
        velocity: Floats,
        rng: np.random.Generator,
        batch_size: int,
        learning_rate: float,
        momentum: float,
    ) -> None:
        order, batch = rng.permutation(self.rows), min(batch_size, self.rows)
        self._table.epoch(
            x, velocity, order, batch, learning_rate, momentum, self.lower, self.upper
        )

    def lacks(self, capability: str) -> str | None:
        network = self.network
        if callable(self.loss):
            return "a Python loss has no derivative"
        if self.loss == "error_rate":
            return "the error rate has no derivative"
        if network.activation == "step" and len(network.sizes) > 2 + (network.unit == "product"):
            return "the step activation has no derivative"
        return None


def _read_init(init: ArrayLike | None, bounds: Floats) -> Floats:
    if init is None:
        return start_box(bounds)
    box = read_bounds(init, len(bounds), "init")
    box[:, 0], box[:, 1] = np.maximum(box[:, 0], bounds[:, 0]), np.minimum(box[:, 1], bounds[:, 1])
    if not np.isfinite(box).all() or (box[:, 0] > box[:, 1]).any():
        refuse("Training", "init", "finite, and overlap the bounds", init)
    return box
