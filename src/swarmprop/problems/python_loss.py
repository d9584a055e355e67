"""A user's loss, on predictions from the core."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import as_floats

if TYPE_CHECKING:
    from swarmprop._core.kernels import Table

PREDICTIONS_AT_ONCE = 2**18


@dataclass(frozen=True)
class PythonLoss:
    """Stands in for the core's table. Candidates go a few at a time, to bound the memory."""

    loss: Callable[..., ArrayLike]
    predict: Callable[[Floats], Floats]
    y: Floats
    sample_weight: Floats | None
    penalty: Floats | None
    derivative: Callable[..., ArrayLike] | None
    new_table: Callable[[], Table]  # for derivatives; a thread takes one that is free, or makes one
    free: list[Table] = field(default_factory=list)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"free": []}

    def gradient(self, w: Floats) -> tuple[float, Floats]:
        assert self.derivative is not None
        predictions = self.predict(w[None])
        (loss,) = self._measure(predictions.copy()) + self._penalties(w[None])
        if not np.isfinite(predictions).all():
            return float(loss), np.full(len(w), np.nan)
        slopes = as_floats("loss_derivative", self._call(self.derivative, predictions))
        if slopes.shape != predictions.shape:
            raise ValueError(
                f"loss_derivative must return the shape of the predictions, {predictions.shape}, "
                f"got shape {slopes.shape}"
            )
        try:
            table = self.free.pop()
        except IndexError:
            table = self.new_table()
        with np.errstate(over="ignore"):
            gradient = table.pull_back(w, slopes[0])
        self.free.append(table)
        return float(loss), gradient

    def losses(self, W: Floats, cutoff: Floats | None = None) -> Floats:
        losses = np.empty(len(W))
        step = max(1, PREDICTIONS_AT_ONCE // self.y.size)
        for first in range(0, len(W), step):
            losses[first : first + step] = self._measure(self.predict(W[first : first + step]))
        return losses + self._penalties(W)

    def _penalties(self, W: Floats) -> Floats | float:
        with np.errstate(all="ignore"):
            return 0.0 if self.penalty is None else (W * W * self.penalty).sum(axis=1)

    def _call(self, function: Callable[..., ArrayLike], predictions: Floats) -> ArrayLike:
        extra = {} if self.sample_weight is None else {"sample_weight": self.sample_weight.copy()}
        return function(predictions, self.y.copy(), **extra)

    def _measure(self, predictions: Floats) -> Floats:
        """Candidates that overflowed never reach the user's loss, which might hide that."""
        finite = np.isfinite(predictions).all(axis=(1, 2))
        losses = np.full(len(predictions), np.nan)
        if not finite.any():
            return losses
        shown = predictions if finite.all() else predictions[finite]
        values = as_floats("the loss", self._call(self.loss, shown))
        if values.shape != (len(shown),):
            raise ValueError(
                f"a loss given predictions of shape {shown.shape} must return shape "
                f"({len(shown)},), got shape {values.shape}"
            )
        losses[finite] = values
        return losses
