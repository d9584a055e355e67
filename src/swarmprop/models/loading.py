"""Estimators from model files."""

from __future__ import annotations

import os

from swarmprop.models.classifier import SwarmClassifier
from swarmprop.models.regressor import SwarmRegressor
from swarmprop.models.storage import read_model


def load(path: str | os.PathLike[str]) -> SwarmRegressor | SwarmClassifier:
    """The fitted estimator that ``save`` or ``swarmprop fit`` wrote. Nothing in the file is run."""
    saved = read_model(path)
    return (SwarmRegressor if saved.classes is None else SwarmClassifier).from_saved(saved)
