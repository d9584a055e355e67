"""Trained models, in the data's own units. They need only NumPy and the core."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmprop._core import network_kernels
from swarmprop._core.threads import usable_cpus
from swarmprop._types import Floats
from swarmprop.ensembles.kriging import Kriging
from swarmprop.ensembles.linear import Linear
from swarmprop.problems.network import Network
from swarmprop.statistics.repeats import Corrections
from swarmprop.statistics.scaling import Scaling

NUMBERS_AT_ONCE = 2**18
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Its prediction is the mean over the weight vectors in the rows of ``members``."""

    network: Network
    members: Floats
    input_scaling: Scaling
    target_scaling: Scaling

    @property
    def outputs(self) -> int:
        return self.network.sizes[-1]

    @property
    def hidden(self) -> int:
        return self.network.sizes[1]

    def predict(self, X: Floats, threads: int | None = None) -> Floats:
        """The outputs, as (rows, outputs)."""
        return self._in_parts(X, lambda X: self.target_scaling.undo(self._mean(X, threads)))

    def doubt(self, X: Floats, threads: int | None = None) -> Floats:
        """The standard deviation among the members."""

        def spread(X: Floats) -> Floats:
            each = self.network.predict(self.members, self.input_scaling.apply(X), threads=threads)
            return np.asarray(each.std(axis=0) * self.target_scaling.scale)

        return self._in_parts(X, spread, len(self.members))

    def credibility(self, X: Floats) -> Floats:
        """How far each output rests on repeated readings at that very setting, from 0 to 1."""
        return np.zeros((len(X), self.network.sizes[-1]))

    def describe(self) -> str:
        sizes = ":".join(map(str, self.network.sizes))
        return f"the mean of {len(self.members)} networks of {sizes}"

    def _mean(self, X: Floats, threads: int | None) -> Floats:
        network, scaling = self.network, self.input_scaling
        if network.unit == "product":
            each = network.predict(self.members, scaling.apply(X), threads=threads)
            return np.asarray(each.sum(axis=0) / len(each))
        return network_kernels("float64").predict_mean(
            network,
            self.members,
            scaling.warp(X),
            scaling.shift,
            scaling.scale,
            threads or usable_cpus(),
        )

    def _in_parts(self, X: Floats, outputs: Callable[[Floats], Floats], copies: int = 1) -> Floats:
        """Keeps the arrays in between small."""
        step = max(256, NUMBERS_AT_ONCE // max(X.shape[1], copies * self.network.sizes[-1]))
        with np.errstate(all="ignore"):
            if len(X) <= step:
                return outputs(X)
            out = np.empty((len(X), self.network.sizes[-1]))
            for first in range(0, len(X), step):
                out[first : first + step] = outputs(X[first : first + step])
        return out


@dataclass(frozen=True, eq=False)
class Stack(Ensemble):
    """``share`` times the networks, plus a linear model and kriging, which hold their own shares.

    A classifier adds them up as log-odds. Corrections at repeated settings come last.
    """

    share: Floats
    linear: Linear
    kriging: Kriging | None
    corrections: Corrections | None = None

    def doubt(self, X: Floats, threads: int | None = None) -> Floats:
        return super().doubt(X, threads) * np.sqrt(self.share)

    def credibility(self, X: Floats) -> Floats:
        if (repeats := self.corrections) is None:
            return super().credibility(X)
        scale = self.input_scaling.apply
        return self._in_parts(X, lambda X: repeats.credibility_at(scale(X)))

    def describe(self) -> str:
        parts = {
            super().describe(): self.share.any(),
            "a linear model": self.linear.slopes.any(),
            "a product of the inputs": self.linear.products,
            "kriging": self.kriging,
            "the means of repeated rows": self.corrections,
        }
        return ", plus ".join(name for name, used in parts.items() if used) or "a constant"

    def _mean(self, X: Floats, threads: int | None) -> Floats:
        output, total = self.network.output, self.linear.predict(X)
        if self.share.any():
            total += self.share * link(super()._mean(X, threads), output)
        if self.kriging or self.corrections:
            Z = self.input_scaling.apply(X)
        if self.kriging:
            total += self.kriging.predict(Z, threads or usable_cpus())
        total = inverse_link(total, output)
        if self.corrections:
            total += self.corrections.shifts_at(Z)
            if output != "linear":
                total = np.clip(total, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            if output == "softmax":
                total /= total.sum(axis=1, keepdims=True)
        return total


def decide(probabilities: Floats, classes: np.ndarray, exclusive: bool) -> np.ndarray:
    """The likeliest class of each row, or else 0 or 1 for each label."""
    if exclusive:
        return np.asarray(classes[probabilities.argmax(axis=1)])
    return (probabilities > 0.5).astype(int).astype(classes.dtype)


def link(outputs: Floats, output: str) -> Floats:
    """Onto the scale on which the parts of a stack add up."""
    if output == "linear":
        return outputs
    logs = np.log(outputs + LEAST_PROBABILITY)
    return logs if output == "softmax" else logs - np.log(1 + LEAST_PROBABILITY - outputs)


def inverse_link(sums: Floats, output: str) -> Floats:
    if output == "linear":
        return sums
    if output == "sigmoid":
        return np.asarray(np.exp(-np.logaddexp(0, -sums)))
    odds = np.exp(sums - sums.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
