"""Sums of power laws, as a network of product units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._types import Floats
from swarmprop.ensembles.model import Ensemble
from swarmprop.formulas.formula import LawReport


@dataclass(frozen=True, eq=False)
class PowerLaws(Ensemble):
    """It has one member, with a unit for each term of each chosen formula.

    Attributes:
        signed: Inputs that the network gets as magnitudes. Their signs follow the other inputs.
        laws: What was found for each target.
    """

    signed: tuple[int, ...]
    laws: tuple[LawReport, ...]

    def doubt(self, X: Floats, threads: int | None = None) -> Floats:
        return np.zeros((len(X), len(self.laws)))

    def _mean(self, X: Floats, threads: int | None) -> Floats:
        inputs = split_signs(self.input_scaling.apply(X), self.signed)
        if len(self.laws) == 1:
            return self.network.predict(self.members[0], inputs, threads=threads)
        columns = []
        for k in range(len(self.laws)):  # apart, or one law's pole would spoil the others
            hidden, output = self.network.layers(weights := self.members[0].copy())
            hidden[output[k, :-1] == 0] = 0
            columns.append(self.network.predict(weights, inputs, threads=threads)[:, k])
        return np.column_stack(columns)


def split_signs(X: Floats, signed: tuple[int, ...]) -> Floats:
    if not signed:
        return X
    features = np.hstack([X, np.sign(X[:, signed])])
    features[:, signed] = np.abs(X[:, signed])
    return features


def laws_of(model: Ensemble) -> tuple[LawReport, ...]:
    return model.laws if isinstance(model, PowerLaws) else ()
