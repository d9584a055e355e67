"""A user's loss, on predictions from the core."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import as_floats

PREDICTIONS_AT_ONCE = 2**18


@dataclass(frozen=True)
class PythonLoss:
    """Stands in for the core's table. Candidates go a few at a time, to bound the memory."""

    loss: Callable[..., ArrayLike]
    predict: Callable[[Floats], Floats]
    y: Floats
    sample_weight: Floats | None
    penalty: Floats | None

    def losses(self, W: Floats, cutoff: Floats | None = None) -> Floats:
        losses = np.empty(len(W))
        step = max(1, PREDICTIONS_AT_ONCE // self.y.size)
        for first in range(0, len(W), step):
            losses[first : first + step] = self._measure(self.predict(W[first : first + step]))
        if self.penalty is not None:
            with np.errstate(all="ignore"):
                losses += (W * W * self.penalty).sum(axis=1)
        return losses

    def _measure(self, predictions: Floats) -> Floats:
        """Candidates that overflowed never reach the user's loss, which might hide that."""
        finite = np.isfinite(predictions).all(axis=(1, 2))
        losses = np.full(len(predictions), np.nan)
        if not finite.any():
            return losses
        shown = predictions if finite.all() else predictions[finite]
        extra = {} if self.sample_weight is None else {"sample_weight": self.sample_weight.copy()}
        values = as_floats("the loss", self.loss(shown, self.y.copy(), **extra))
        if values.shape != (len(shown),):
            raise ValueError(
                f"a loss given predictions of shape {shown.shape} must return shape "
                f"({len(shown)},), got shape {values.shape}"
            )
        losses[finite] = values
        return losses
