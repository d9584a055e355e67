"""From a table to a model."""

from __future__ import annotations

from contextlib import nullcontext

import numpy as np

from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.engine.progress import progress_bar
from swarmprop.ensembles.fit import fit_networks
from swarmprop.ensembles.model import Model
from swarmprop.ensembles.settings import Settings
from swarmprop.ensembles.trainer import Trainer
from swarmprop.formulas.fit import fit_laws
from swarmprop.statistics.samples import merge_repeats


def fit_model(
    X: Floats, y: Floats, weight: Floats, output: str, settings: Settings, rng: np.random.Generator
) -> tuple[Model, Trainer]:
    """``y`` is (rows, outputs), and ``output`` the activation that suits it."""
    with progress_bar() if settings.progress else nullcontext() as show, one_blas_thread():
        trainer = Trainer(settings, rng, show)
        finds_laws = settings.unit == "product" and output == "linear"
        if finds_laws:
            model = fit_laws(merge_repeats(X, y, weight), trainer)
        else:
            model = fit_networks(merge_repeats(X, y, weight), output, trainer)
    return model, trainer
