"""Estimators from model files."""

from __future__ import annotations

import os

from swarmprop.estimators.classifier import SwarmClassifier
from swarmprop.estimators.formula_regressor import FormulaRegressor
from swarmprop.estimators.regressor import SwarmRegressor
from swarmprop.estimators.storage import read_model
from swarmprop.formulas.fitted import FittedFormula


def load(path: str | os.PathLike[str]) -> SwarmRegressor | SwarmClassifier | FormulaRegressor:
    """The fitted estimator that ``save`` or ``swarmprop fit`` wrote. Nothing in the file is run."""
    saved = read_model(path)
    if isinstance(saved.model, FittedFormula):
        return FormulaRegressor.from_saved(saved)
    return (SwarmRegressor if saved.classes is None else SwarmClassifier).from_saved(saved)
