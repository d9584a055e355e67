"""Which inputs a model's predictions depend on."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.estimators.storage import Saved

PAIRS, LEAST_PAIRS, MOST_NUMBERS = 1000, 64, 4_000_000


def importances(saved: Saved, output: int | None = None) -> Floats:
    """Each column's share of the change in the predictions when it alone comes from another row.

    That is Sobol's total effect by Jansen's formula, over the training rows, scaled to sum to 1.
    A regressor's outputs count alike, unless one is chosen.
    """
    records, places = saved.require_records(), saved.encoding.places
    X, rng = records.sample, np.random.default_rng(0)
    most = max(PAIRS, len(X))
    count = min(max(MOST_NUMBERS // (len(places) * X.shape[1]), LEAST_PAIRS), most)
    rows, others = (X[rng.permutation(max(count, len(X)))[:count] % len(X)] for _ in range(2))
    usual = saved.model.predict(rows)
    # A mixture of two rows may be at a formula's pole, which no real row is near.
    low, high = np.fmin.reduce(usual), np.fmax.reduce(usual)
    span = np.where(high > low, high - low, np.inf) if saved.classes is None else 1.0
    changes = np.empty((len(places), usual.shape[1]))
    for k, own in enumerate(places):
        mixed = rows.copy()
        mixed[:, own] = others[:, own]
        moved = np.clip((saved.model.predict(mixed) - usual) / span, -1, 1)
        changes[k] = np.square(np.nan_to_num(moved)).mean(axis=0)
    if output is not None and saved.classes is None:
        changes = changes[:, [output]]
    return _shares((_shares(changes) if saved.classes is None else changes).sum(axis=1))


def _shares(changes: Floats) -> Floats:
    total = changes.sum(axis=0)
    return np.asarray(changes / np.where(total > 0, total, 1))
