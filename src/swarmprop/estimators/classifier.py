"""The scikit-learn classifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import column_or_1d

from swarmprop._types import Floats
from swarmprop.engine.optimizer import Optimizer
from swarmprop.ensembles.model import decide
from swarmprop.estimators.base import SwarmEstimator
from swarmprop.tables.values import MAX_LEVELS


class SwarmClassifier(ClassifierMixin, SwarmEstimator):  # type: ignore[misc]
    """A few small networks, averaged, with scaling, size and regularisation looked after.

    The arguments and attributes are ``SwarmRegressor``'s, less ``error``, ``max_exponent`` and
    ``robust``, and with ``classes_``. No row is a suspect. Product units here work on shifted
    inputs, and give no formula.
    """

    def __init__(
        self,
        unit: str = "sum",
        hidden: int | str = "auto",
        method: str | Optimizer = "auto",
        *,
        activation: str = "tanh",
        penalty: float | str = "auto",
        members: int | str = "auto",
        stack: bool = True,
        max_hidden: int | None = None,
        topology_method: str | Optimizer = "de",
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.unit, self.hidden, self.method = unit, hidden, method
        self.activation, self.penalty, self.members = activation, penalty, members
        self.stack, self.max_hidden, self.topology_method = stack, max_hidden, topology_method
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """``y`` is a label per row; or (rows, labels) of 0 and 1, where several may apply."""
        rows, labels, weight = self._validate(X, y, sample_weight)
        check_classification_targets(labels)
        if type_of_target(labels) == "multilabel-indicator" and np.isin(labels, (0, 1)).all():
            classes, targets = (
                np.arange(labels.shape[1]).astype(
                    labels.dtype if labels.dtype.kind in "iuf" else int
                ),
                labels,
            )
        else:
            classes, numbers = np.unique(column_or_1d(labels, warn=True), return_inverse=True)
            if len(classes) < 2:
                raise ValueError(f"a classifier needs two classes, got one class: {classes[0]!r}")
            if len(classes) > MAX_LEVELS:
                raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_LEVELS}")
            targets = numbers[:, None] == np.arange(len(classes))
        flat = targets is not labels
        self._fit(rows, targets.astype(np.float64), weight, "softmax" if flat else "sigmoid")
        self.classes_, self._flat, self._targets = classes, flat, tuple(map(str, classes))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of ``classes_``."""
        return self._query(X).predict()

    def predict(self, X: ArrayLike) -> np.ndarray:
        return decide(self._query(X).predict(), self.classes_, self._flat)

    def _as_outputs(self, y: np.ndarray) -> Floats:
        if not self._flat:
            return super()._as_outputs(y)
        matches = y.reshape(-1, 1) == self.classes_
        for label in y.ravel()[~matches.any(axis=1)][:1].tolist():
            raise ValueError(f"y has {label!r}, which is none of the model's classes")
        return np.asarray(matches, dtype=float)
