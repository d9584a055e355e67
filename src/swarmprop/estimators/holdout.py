"""Fits a model to most of a table's rows, and keeps the rest to test it on."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats
from swarmprop.ensembles.settings import Settings
from swarmprop.ensembles.trainer import Trainer
from swarmprop.estimators.fitting import fit_model
from swarmprop.estimators.storage import Saved
from swarmprop.statistics.samples import hold_out
from swarmprop.tables.values import Labels

if TYPE_CHECKING:
    from swarmprop.tables.examples import Examples

HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Tested:
    """``targets`` and ``outputs`` cover all rows, and ``test`` marks those held out."""

    saved: Saved
    trainer: Trainer
    test: NDArray[np.bool_]
    targets: Floats
    outputs: Floats


def fit_and_test(examples: Examples, settings: Settings, seed: int) -> Tested:
    X, y, classes = examples.X, examples.y, None
    test = hold_out(X, HELD_OUT, np.random.default_rng(seed))
    if len(np.unique(X[test][:1000], axis=0)) < 2:  # too few distinct rows to keep repeats together
        test = np.random.default_rng(seed).permutation(len(X)) < round(HELD_OUT * len(X))
    if isinstance(y, Labels):
        if len(y.levels) < 2:
            raise ValueError(
                f"{examples.target!r} is always {y.levels[0]!r}, so there is nothing to learn"
            )
        test[np.isin(y.codes, y.codes[~test], invert=True)] = False  # a rare class must be learned
        whole = all(
            level.removeprefix("-").isdecimal() and str(int(level)) == level for level in y.levels
        )
        classes = np.array(list(map(int, y.levels)) if whole else y.levels)
        targets, names = (y.codes[:, None] == np.arange(len(y.levels))).astype(float), y.levels
    else:
        targets, names = y[:, None], [examples.target]
    if not test.any():
        raise ValueError("the table has too few rows to hold any out")
    output, rng = "linear" if classes is None else "softmax", np.random.default_rng(seed)
    model, trainer = fit_model(X, targets, (~test).astype(float), output, settings, rng)
    parameters = asdict(replace(settings, progress=False)) | {"random_state": seed}
    label = examples.target if classes is not None else None
    saved = Saved(
        model,
        examples.encoding,
        tuple(names),
        named=True,
        flat=True,
        classes=classes,
        parameters=parameters,
        label=label,
        notation=examples.notation,
    )
    return Tested(saved, trainer, test, targets, model.predict(X))
