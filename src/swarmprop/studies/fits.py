"""What the network of a typical run has learned, as points to draw."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.functions.kinds import Curve
from swarmprop.studies.records import FINISHED, pack, unpack
from swarmprop.studies.store import Store
from swarmprop.studies.subjects import Fitted
from swarmprop.studies.trials import seeds_of

SIDES = {1: 200, 2: 24}  # points along each input; an even number keeps zero out of the middle
MOST_ROWS = 400


def drawn_inputs(subject: Fitted) -> int:
    """1 for a curve and 2 for a surface. With 0, predictions are drawn against test targets."""
    inputs = subject.network.sizes[0]
    return inputs if isinstance(subject.data, Curve) and inputs in SIDES else 0


def store_fit(store: Store, cell: int, runs: int, subject: Fitted, stream: str) -> None:
    """Of the finished run with the median test error: rows of inputs, target and prediction."""
    rows = store.read(cell, runs, ["outcome", "test_loss", "run"])
    if finished := sorted((error, run) for outcome, error, run in rows if outcome == FINISHED):
        _, run = finished[(len(finished) - 1) // 2]
        points = _points(subject, seeds_of(stream, run).data, unpack(store.weights(cell, run)))
        store.add_fit(cell, runs, run, pack(points))


def _points(subject: Fitted, seed: int, weights: Floats) -> Floats:
    instance, inputs = subject.instance(seed, False), drawn_inputs(subject)
    with np.errstate(all="ignore"):
        if inputs and isinstance(subject.data, Curve):
            steps = (np.arange(SIDES[inputs]) + 0.5) / SIDES[inputs]
            axes = [low + (high - low) * steps for low, high in subject.data.ranges]
            X = np.column_stack([grid.ravel() for grid in np.meshgrid(*axes)])
            y = subject.data.formula(*X.T)
        else:
            X, y = subject.data.draw(seed).test
            X, y = (column[:: -(-len(y) // MOST_ROWS)] for column in (X, y))
        outputs = subject.network.predict(weights, instance.input_scaling.apply(X))
        return np.column_stack([X[:, :inputs], y, instance.target_scaling.undo(outputs)])
