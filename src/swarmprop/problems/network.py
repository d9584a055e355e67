"""The shape of a network. Its weights are always passed in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from swarmprop._core import network_kernels
from swarmprop._core.threads import usable_cpus
from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_choice, check_integer, refuse

ACTIVATIONS = ("sigmoid", "tanh", "relu", "linear", "step")
MAX_WEIGHTS = 10_000_000
MAX_THREADS = 1024


@dataclass(frozen=True)
class Network:
    """A feed-forward network: ``Network([2, 4, 1], unit="product").predict(weights, X)``.

    ``sizes`` counts the inputs, each hidden layer's units, and the outputs. With
    ``unit="product"`` the first hidden layer has product units, each with a distortion or a
    bias as ``offset`` says; ``activation`` belongs to all other hidden layers.

    The weight vector is the layers in order, each a row-major (units, inputs + 1) matrix
    whose last column is the bias or the distortion.
    """

    sizes: Sequence[int]
    unit: str = "sum"
    activation: str = "sigmoid"
    output: str = "linear"
    offset: str = "distortion"

    def __post_init__(self) -> None:
        check_choice("Network", "unit", self.unit, ("sum", "product"))
        check_choice("Network", "activation", self.activation, ACTIVATIONS)
        check_choice("Network", "output", self.output, ("linear", "sigmoid", "softmax"))
        check_choice("Network", "offset", self.offset, ("distortion", "bias"))
        sizes = tuple(self.sizes) if isinstance(self.sizes, Iterable) else ()
        if len(sizes) < 2 + (self.unit == "product"):
            needed = "inputs, hidden units and outputs, such as [2, 4, 1]"
            refuse("Network", "sizes", f"the numbers of {needed}", self.sizes)
        for size in sizes:
            check_integer("Network", "each of sizes", size, 1)
        object.__setattr__(self, "sizes", tuple(map(int, sizes)))
        if self.n_weights > MAX_WEIGHTS:
            refuse("Network", "the number of weights", f"at most {MAX_WEIGHTS:,}", self.n_weights)
        if self.output == "softmax" and self.sizes[-1] < 2:
            refuse("Network", "the number of softmax outputs", "at least 2", self.sizes[-1])

    @property
    def n_weights(self) -> int:
        return sum(units * (inputs + 1) for inputs, units in pairwise(self.sizes))

    def layers(self, weights: Floats) -> list[Floats]:
        """Views of a weight vector, as one (units, inputs + 1) matrix per layer."""
        if np.shape(weights) != (self.n_weights,):
            raise ValueError(
                f"weights must have shape ({self.n_weights},), got {np.shape(weights)}"
            )
        matrices, first = [], 0
        for inputs, units in pairwise(self.sizes):
            size = units * (inputs + 1)
            matrices.append(weights[first : first + size].reshape(units, inputs + 1))
            first += size
        return matrices

    def predict(
        self,
        weights: ArrayLike,
        X: ArrayLike,
        *,
        dtype: DTypeLike = "float64",
        threads: int | None = None,
    ) -> Floats:
        """Outputs as (rows, outputs), or (candidates, rows, outputs) for a matrix of weights.

        With X of (candidates, rows, inputs), each candidate gets its own rows, as controllers
        in a simulation do. A row that overflows, or is not finite, gets non-finite outputs.
        """
        W, rows = as_floats("weights", weights), as_floats("X", X)
        kernels = network_kernels(read_dtype("predict", dtype))
        threads = read_threads("predict", threads)
        if rows.ndim == 3:
            if W.ndim != 2 or rows.shape[::2] != (len(W), self.sizes[0]):
                raise ValueError(
                    f"X of (candidates, rows, {self.sizes[0]}) needs a row of weights for each "
                    f"candidate, got X of shape {rows.shape} and weights of shape {W.shape}"
                )
            outputs = kernels.predict(self, W, rows.reshape(-1, self.sizes[0]), threads, True)
            return outputs.reshape(*rows.shape[:2], self.sizes[-1])
        outputs = kernels.predict(self, W[None] if W.ndim == 1 else W, self.inputs(rows), threads)
        return outputs[0] if W.ndim == 1 else outputs

    def inputs(self, X: ArrayLike) -> Floats:
        """X as (rows, inputs). A network with one input also takes a vector."""
        rows = as_floats("X", X)
        if rows.ndim == 1 and self.sizes[0] == 1:
            return rows[:, None]
        if rows.ndim != 2 or rows.shape[1] != self.sizes[0]:
            raise ValueError(f"X must have shape (rows, {self.sizes[0]}), got {rows.shape}")
        return rows


def read_dtype(owner: str, dtype: DTypeLike) -> str:
    for name in ("float64", "float32"):
        try:
            if np.dtype(name) == dtype:
                return name
        except TypeError:
            break
    refuse(owner, "dtype", "one of 'float64', 'float32'", dtype)


def read_threads(owner: str, threads: int | None) -> int:
    check_integer(owner, "threads", threads, 1, MAX_THREADS, optional=True)
    return threads or usable_cpus()
