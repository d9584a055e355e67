"""A trained model, in the data's own units. It needs only NumPy and the core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from swarmprop._core import network_kernels
from swarmprop._core.threads import usable_cpus
from swarmprop._types import Floats
from swarmprop.problems.network import Network
from swarmprop.statistics.scaling import Scaling

if TYPE_CHECKING:
    from swarmprop.formulas.formula import LawReport

NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Model:
    """Its prediction is the mean over the weight vectors in the rows of ``members``.

    Attributes:
        signed: Inputs that the network gets as magnitudes. Their signs follow the other inputs.
        laws: For a regression with product units, what was found for each target.
    """

    network: Network
    members: Floats
    input_scaling: Scaling
    target_scaling: Scaling
    signed: tuple[int, ...] = ()
    laws: tuple[LawReport, ...] = ()

    def predict(self, X: Floats, threads: int | None = None) -> Floats:
        """The outputs, as (rows, outputs)."""
        if self.network.unit == "sum" and not self.signed:
            return self._of_sums(X, threads or usable_cpus())
        outputs = np.empty((len(X), self.network.sizes[-1]))
        step = max(1, NUMBERS_AT_ONCE // max(X.shape[1], len(self.members) * outputs.shape[1]))
        with np.errstate(all="ignore"):
            for first in range(0, len(X), step):
                inputs = split_signs(self.input_scaling.apply(X[first : first + step]), self.signed)
                outputs[first : first + step] = self._outputs(inputs, threads)
        return outputs

    def _of_sums(self, X: Floats, threads: int) -> Floats:
        inputs, kernels = self.input_scaling, network_kernels("float64")
        outputs = kernels.predict_mean(
            self.network, self.members, X, inputs.shift, inputs.scale, threads
        )
        if self.network.output == "linear":  # probabilities are never scaled
            outputs *= self.target_scaling.scale
            outputs += self.target_scaling.shift
        return outputs

    def _outputs(self, inputs: Floats, threads: int | None) -> Floats:
        if len(self.laws) < 2:
            each = self.network.predict(self.members, inputs, threads=threads)
            return self.target_scaling.undo(each.sum(axis=0) / len(each))
        columns = []
        for k in range(len(self.laws)):  # apart, or one law's pole would spoil the others
            hidden, output = self.network.layers(weights := self.members[0].copy())
            hidden[output[k, :-1] == 0] = 0
            columns.append(self.network.predict(weights, inputs, threads=threads)[:, k])
        return self.target_scaling.undo(np.column_stack(columns))


def split_signs(X: Floats, signed: tuple[int, ...]) -> Floats:
    if not signed:
        return X
    features = np.hstack([X, np.sign(X[:, signed])])
    features[:, signed] = np.abs(X[:, signed])
    return features


def decide(probabilities: Floats, classes: np.ndarray, exclusive: bool) -> np.ndarray:
    """The likeliest class of each row, or else 0 or 1 for each label."""
    if exclusive:
        return np.asarray(classes[probabilities.argmax(axis=1)])
    return (probabilities > 0.5).astype(int).astype(classes.dtype)
