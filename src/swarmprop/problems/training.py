"""A network on data, as a problem."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from swarmprop._core import network_kernels
from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_choice, check_flag, refuse
from swarmprop.problems.box import read_bounds, start_box
from swarmprop.problems.network import Network, read_dtype, read_threads
from swarmprop.problems.problem import Problem
from swarmprop.problems.python_loss import PythonLoss
from swarmprop.problems.rows import read_penalty, read_sample_weight, read_targets, require_finite

if TYPE_CHECKING:
    from swarmprop._core.kernels import Table

MAX_SQUARES = 4000  # unknowns of a least-squares system, whose matrix then takes 128 MB
MAX_SOLVED = 1000


class Training(Problem):
    """The loss of a network on data, as a function of its weights. Nothing is scaled.

    Example::

        problem = Training(Network([2, 4, 1]), X, y)
        result = minimize(problem, method="pso+backprop", seed=0)

    Args:
        y: (rows, outputs), or a vector for one output, or a classifier's class numbers.
        loss: "mse", "mae", "cross_entropy", "error_rate", or ``loss(predictions, y)``, which
            maps (candidates, rows, outputs) and (rows, outputs) to (candidates,).
        loss_derivative: Takes the arguments of a Python loss, and returns its derivative in each
            of the predictions. With it, gradient methods can train the network.
        sample_weight: Makes the loss a weighted mean over rows. A Python loss gets it as a
            keyword. Rows of weight zero are left out.
        penalty: Adds ``sum(penalty * weights**2)``; one number, or one per weight.
        bounds: One (lower, upper) pair, or one per weight. None leaves the weights unbounded.
        init: Where searches start, in the same form. By default the bounds, or else [-1, 1].
        dtype: The precision of the arithmetic. Weights and results are always float64.
        threads: The most threads to use; by default one per processor.
        solve_output: Search the hidden weights alone, and solve each candidate's output layer
            by least squares. Bounds then cover only the hidden weights.
    """

    exact_gradient, has_units = True, False

    def __init__(
        self,
        network: Network,
        X: ArrayLike,
        y: ArrayLike,
        *,
        loss: str | Callable[..., ArrayLike] = "mse",
        loss_derivative: Callable[..., ArrayLike] | None = None,
        sample_weight: ArrayLike | None = None,
        penalty: ArrayLike = 0.0,
        bounds: ArrayLike | None = None,
        init: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        threads: int | None = None,
        solve_output: bool = False,
    ) -> None:
        if not isinstance(network, Network):
            refuse("Training", "network", "a Network", network)
        if loss_derivative is not None and not (callable(loss_derivative) and callable(loss)):
            refuse(
                "Training", "loss_derivative", "a function, beside a Python loss", loss_derivative
            )
        self.network, self.loss, self.trusted = network, loss, not callable(loss)
        self.loss_derivative = loss_derivative
        self.dtype, self.threads = read_dtype("Training", dtype), read_threads("Training", threads)
        self.penalty = read_penalty(penalty, network.n_weights)
        self.solve_output = solve_output
        self._solved: Floats = np.empty(0)
        self._n_weights = searched = network.n_weights
        check_flag("Training", "solve_output", solve_output)
        if solve_output:
            _check_solvable(network, loss)
            searched -= network.sizes[-1] * (network.sizes[-2] + 1)
        box = read_bounds(bounds, network.n_weights)
        if np.ndim(np.array(bounds, dtype=object)) == 2 and np.isfinite(box[searched:]).any():
            raise ValueError("Training: with solve_output, the output weights cannot have bounds")
        super().__init__(box[:searched], _read_init(init, box)[:searched])
        self._table = self._load(network.inputs(X), y, sample_weight)

    def _load(self, X: Floats, y: ArrayLike, sample_weight: ArrayLike | None) -> Table:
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
            rows: dict[str, Any] = {"X": X.copy(), "dtype": self.dtype, "threads": self.threads}
            predict = partial(self.network.predict, **rows)
            new_table = partial(_table_for_slopes, self.network, self.penalty, **rows)
            given = None if sample_weight is None else weights.copy()
            own = PythonLoss(
                self.loss, predict, y.copy(), given, self.penalty, self.loss_derivative, new_table
            )
            return cast("Table", own)  # `lacks` keeps what it has not from being asked for
        share = weights / weights.max()
        return kernels.Table(self.network, X, y, share, self.loss, self.penalty, self.threads)

    def __getstate__(self) -> dict[str, Any]:
        """The core's table belongs to one build, so its numbers travel without it."""
        return vars(self) | ({} if callable(self.loss) else {"_table": self._table.packed()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not callable(self.loss):
            signs, *contents = state["_table"]
            y, share = np.zeros((len(signs), self.network.sizes[-1])), np.ones(len(signs))
            self._table = network_kernels(self.dtype).Table(
                self.network, signs, y, share, self.loss, self.penalty, self.threads
            )
            self._table.unpack(*contents)

    def __repr__(self) -> str:
        return f"Training({self.network}, rows={self.rows}, loss={self.loss!r})"

    def evaluate(self, weights: ArrayLike) -> Floats:
        """The loss of each row of a (candidates, n_weights) array. Overflow is not finite.

        With ``solve_output``, here and below, the output weights are ignored or may be left out.
        """
        W = self.to_search(as_floats("weights", weights))
        if W.ndim != 2 or W.shape[1] != self.dim:
            wanted = self.network.n_weights
            raise ValueError(f"weights must have shape (candidates, {wanted}), got {W.shape}")
        return self.score(W, None)

    def score(self, x: Floats, cutoff: Floats | None) -> Floats:
        if not self.solve_output:
            return self._table.losses(x, cutoff)
        losses, W = self._table.solve(x)
        if len(W) == 1:  # a descent asks next for the derivatives at its accepted trial
            self._solved = W[0]
        return losses

    def gradient(self, weights: ArrayLike) -> tuple[float, Floats]:
        """The loss of one weight vector, and its exact gradient."""
        self.require("gradient", "Training.gradient")
        w = as_floats("weights", weights)
        loss, gradient = self._table.gradient(self._whole(w))
        gradient[self.dim :] = 0  # a solved output layer is at its own minimum
        return loss, gradient[: len(w)]

    def gauss_newton(self, weights: ArrayLike) -> tuple[float, Floats, Floats]:
        """The loss, its gradient and the Gauss-Newton Hessian, in the weights that are searched."""
        self.require("least_squares", "Training.gauss_newton")
        w = self._whole(as_floats("weights", weights))
        return self._table.gauss_newton(w, self.solve_output)

    def _whole(self, w: Floats) -> Floats:
        return self.to_user(self.to_search(w)) if self.solve_output else w

    def to_search(self, points: Floats) -> Floats:
        whole = self.solve_output and points.shape[-1:] == (self.network.n_weights,)
        return points[..., : self.dim] if whole else points

    def to_user(self, x: Floats) -> Floats:
        if not self.solve_output:
            return super().to_user(x)
        if x.ndim == 2:
            return self._table.complete(x)
        weights: Floats = self._solved
        if weights[: self.dim].tobytes() != x.tobytes():
            weights = self._table.complete(x[None])[0]
        return np.array(weights)

    def blocks(self, by: str) -> list[slice]:
        check_choice("blocks", "by", by, ("layer", "unit"))
        lengths = []
        for inputs, units in pairwise(self.network.sizes):
            lengths += [inputs + 1] * units if by == "unit" else [(inputs + 1) * units]
        edges = [edge for edge in accumulate(lengths, initial=0) if edge <= self.dim]
        return list(map(slice, edges, edges[1:]))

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
        if capability == "blocks":
            return None
        if capability == "epochs" and self.solve_output:
            return "solve_output works on all rows at once"
        if capability == "least_squares" and self.loss != "mse":
            return "the loss is not mse"
        if capability == "least_squares" and self._n_weights > MAX_SQUARES:
            return f"the network has over {MAX_SQUARES:,} weights; use lbfgs"
        if callable(self.loss) and self.loss_derivative is None:
            return "a Python loss has no derivative, unless loss_derivative is given"
        if callable(self.loss) and capability == "epochs":
            return "a Python loss works on all rows at once"
        if self.loss == "error_rate":
            return "the error rate has no derivative"
        if network.activation == "step" and len(network.sizes) > 2 + (network.unit == "product"):
            return "the step activation has no derivative"
        return None


def _table_for_slopes(
    network: Network, penalty: Floats | None, X: Floats, dtype: Any, threads: int
) -> Table:
    y, share = np.zeros((len(X), network.sizes[-1])), np.ones(len(X))
    return network_kernels(dtype).Table(network, X, y, share, None, penalty, threads)


def _check_solvable(network: Network, loss: object) -> None:
    if loss != "mse" or network.output != "linear" or len(network.sizes) < 3:
        raise ValueError("Training: solve_output needs mse, a linear output and a hidden layer")
    if (size := network.sizes[-2] + network.sizes[-1]) > MAX_SOLVED:
        refuse(
            "Training", "the units of solve_output's two layers", f"at most {MAX_SOLVED:,}", size
        )


def _read_init(init: ArrayLike | None, bounds: Floats) -> Floats:
    if init is None:
        low, high = bounds.T
        return start_box(bounds, np.clip(0.0, low, high)[None], least=1.0)
    box = read_bounds(init, len(bounds), "init")
    box[:, 0], box[:, 1] = np.maximum(box[:, 0], bounds[:, 0]), np.minimum(box[:, 1], bounds[:, 1])
    if not np.isfinite(box).all() or (box[:, 0] > box[:, 1]).any():
        refuse("Training", "init", "finite, and overlap the bounds", init)
    return box
