"""A trained network, with what it takes to use it in the data's own units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.models.scaling import Scaling
from swarmprop.problems.network import Network


@dataclass(frozen=True, eq=False)
class Model:
    """Its prediction is the mean over the weight vectors in the rows of ``members``."""

    network: Network
    members: Floats
    input_scaling: Scaling
    target_scaling: Scaling
    inputs: tuple[str, ...]
    targets: tuple[str, ...]

    def predict(self, X: ArrayLike) -> Floats:
        """Predictions as (rows, targets)."""
        with np.errstate(all="ignore"):
            scaled = self.input_scaling.apply(self.network.inputs(X))
            return self.target_scaling.undo(self.network.predict(self.members, scaled).mean(axis=0))
