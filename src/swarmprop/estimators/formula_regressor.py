"""The scikit-learn regressor for a formula that the user writes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_integer
from swarmprop.engine.optimizer import Optimizer
from swarmprop.ensembles.settings import read_jobs
from swarmprop.estimators.base import FLOATS, note_rows
from swarmprop.estimators.frames import numbers_of, read_targets, with_nan_for_gaps
from swarmprop.estimators.queries import Query
from swarmprop.estimators.regressor import Regressor
from swarmprop.estimators.storage import Saved
from swarmprop.formulas.expression import Expression, read_formula, split_target
from swarmprop.formulas.fitted import FittedFormula, Parameter
from swarmprop.formulas.regression import Options, Regression, read_guesses
from swarmprop.formulas.report import describe, equation
from swarmprop.problems.rows import read_sample_weight
from swarmprop.statistics.records import keep_records
from swarmprop.tables.values import Encoding


class FormulaRegressor(Regressor):
    """Fits the parameters of your own formula, with no starting guess.

    Example::

        fit = FormulaRegressor("vmax*conc/(km + conc)").fit(frame, y)
        print(fit.parameters_["km"].value, fit.report())

    Args:
        text: Python's arithmetic, with ``^`` as a power too. A name that is no column is a
            parameter. An array's columns are x0, x1 and so on, or x if there is one.
        start: Values for any parameters, by name.
        bounds: A (lower, upper) pair for any parameters, by name. Equal bounds fix one.
        method: The scheme that explores. "auto" goes straight down from a whole, good ``start``.
        error: Whether the noise is "absolute" or "relative". "auto" takes it as absolute, unless
            it clearly grows with the prediction.
        robust: Set clear gross errors aside, and name them in ``suspects_``.
        absolute_sigma: Take ``sample_weight`` as exact inverse variances, and not as relative ones.
        n_jobs: The most threads; None or -1 is one per processor. The result is the same.
        random_state: Makes the search repeatable.

    Attributes:
        parameters_: Each one's ``value``, ``error``, 95% ``interval`` and ``status``, by name.
        covariance_, correlation_: Of the parameters, in that order.
        r2_, residual_std_, dof_: R², the residuals' deviation, and their degrees of freedom.
        weighting_: "none", "given", "known" or "noise".
        suspects_: The numbers of the training rows that were set aside as gross errors.
    """

    model_: FittedFormula

    def __init__(
        self,
        text: str,
        *,
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        method: str | Optimizer = "auto",
        error: str = "auto",
        robust: bool = True,
        absolute_sigma: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.text, self.start, self.bounds, self.method = text, start, bounds, method
        self.error, self.robust, self.absolute_sigma = error, robust, absolute_sigma
        self.n_jobs, self.random_state = n_jobs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on data that the formula was not written for
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """For measurement errors ``sigma``, pass ``sample_weight=1 / sigma**2``."""
        owner, name = type(self).__name__, getattr(y, "name", None)
        for learned in ("model_", "feature_names_in_"):
            self.__dict__.pop(learned, None)
        check_integer(owner, "n_jobs", self.n_jobs, -1024, 1024, optional=True)
        expression, rows, targets, plain = self._read(X, y)
        weight = None
        if sample_weight is not None:
            unknown = np.isnan(weight := as_floats("sample_weight", sample_weight))
            weight = read_sample_weight(np.where(unknown, 1, weight), len(rows))
            targets = np.where(unknown, np.nan, targets)
        kept = None
        if weight is not None or not plain:
            whole = ~(np.isnan(rows[:, expression.used]).any(axis=1) | np.isnan(targets))
            if not whole.all():
                note_rows(np.flatnonzero(~whole), len(rows), "have gaps, and are left out")
            kept = np.flatnonzero(whole & (weight is None or weight > 0))
            if not len(kept):
                raise ValueError("no row has all its values and some weight")
            rows, targets, weight = (
                rows[kept],
                targets[kept],
                weight if weight is None else weight[kept],
            )
        seed = self.random_state
        options = Options(
            *read_guesses(expression, self.start, self.bounds),
            self.method,
            self.error,
            self.robust,
            self.absolute_sigma,
            read_jobs(self.n_jobs),
            seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed,
        )
        regression = Regression(expression, rows, targets, weight, options)
        model, suspects = regression.fit()
        self._adopt(model, suspects if kept is None else kept[suspects])
        numbers = np.arange(len(rows)) if kept is None else kept
        self._records = keep_records(rows, targets[:, None], numbers, suspects)
        self._targets = (expression.target or (name if name and isinstance(name, str) else "y"),)
        self._flat, self._categories, self._origin = True, None, {}
        self.stages_ = tuple(stage for search in regression.searches for stage in search.stages)
        return self

    def _read(self, X: Any, y: Any) -> tuple[Expression, Floats, Floats, bool]:
        """The formula; its columns, which of a frame are those it uses; y; and if all is finite."""
        for option in (self.start, self.bounds):
            if not isinstance(option, Mapping | None):
                raise ValueError(f"start and bounds must map names to values, got {option!r}")
        declared = [*(self.start or ()), *(self.bounds or ())]
        words = {word for kind, word in split_target(self.text)[1] if kind in ("name", "quoted")}
        X = _as_table(X, words)
        if by_name := bool(names := _named_columns(X)):
            used = read_formula(self.text, names, declared).inputs
            X = _numbers(X, used)
        y = np.asarray(y) if getattr(y, "dtype", None) is np.dtype(float) else y
        if not (plain := _is_plain(X, 2) and _is_plain(y, 1) and len(X) == len(y)):
            y, untargeted = read_targets(y)
            X, y = validate_data(self, with_nan_for_gaps(X), y, y_numeric=True, **FLOATS)
            y = y.astype(np.float64)
            y[untargeted] = np.nan
        self.n_features_in_ = X.shape[1]
        if by_name:
            self._take_names(used)
        else:
            self.__dict__.pop("feature_names_in_", None)
            used = (
                ("x",)
                if "x" in words and X.shape[1] == 1
                else _numbered(X.shape[1], words, declared)
            )
        return read_formula(self.text, used, declared), X, y, plain

    def _adopt(self, model: Any, suspects: ArrayLike) -> None:
        self._model = self.model_ = model
        self.suspects_ = np.array(suspects, np.intp)

    def _query(self, X: Any) -> Query:
        X = _as_table(X, self._fitted().expression.inputs)
        if (rows := self._plainly_valid(X)) is None:
            if not hasattr(self, "feature_names_in_"):
                X = X.to_numpy() if _named_columns(X) else X
                rows = validate_data(self, with_nan_for_gaps(X), reset=False, **FLOATS)
            else:
                rows = _numbers(X, self.model_.expression.columns)
        return Query(self.model_, rows, read_jobs(self.n_jobs))

    def _encoding(self) -> Encoding:
        return Encoding(self.model_.expression.columns)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        estimator = super().from_saved(saved)
        estimator.stages_ = ()
        return estimator

    def _fitted(self) -> FittedFormula:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    @property
    def parameters_(self) -> dict[str, Parameter]:
        return dict(self._fitted().parameters)

    @property
    def correlation_(self) -> Floats:
        return self._fitted().correlation.copy()

    @property
    def covariance_(self) -> Floats:
        errors = self._fitted().errors
        products = np.outer(errors, errors)
        return np.where(products == 0, 0.0, products * self.model_.correlation)

    @property
    def r2_(self) -> float:
        return self._fitted().r_squared

    @property
    def residual_std_(self) -> float:
        return self._fitted().deviation

    @property
    def dof_(self) -> int:
        return self._fitted().dof

    @property
    def weighting_(self) -> str:
        return self._fitted().weighting

    def formula(self) -> str:
        """What ``predict`` computes, in Python's syntax."""
        return self._fitted().expression.write(self.model_.values.tolist())

    def report(self) -> str:
        """The parameters with their statistics, and how they were fitted, as text."""
        return describe(self._fitted(), self._targets[0], len(self.suspects_))

    def _learned(self) -> str:
        return equation(self.model_, self._targets[0])


def _is_plain(array: Any, ndim: int) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would find nothing."""
    return (
        type(array) is np.ndarray
        and array.dtype == np.float64
        and array.ndim == ndim
        and array.size > 0
        and np.count_nonzero(np.isfinite(array)) == array.size
    )


def _as_table(X: Any, names: Collection[str]) -> Any:
    """A lone vector is the column that it is named after, or else x."""
    if hasattr(X, "columns") or isinstance(X, Mapping):
        return X
    if (name := getattr(X, "name", None)) and name in names:
        return {name: X}
    return np.asarray(X)[:, None] if "x" in names and np.ndim(X) == 1 else X


def _named_columns(X: Any) -> list[str]:
    names = list(X if isinstance(X, Mapping) else getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _numbers(X: Any, names: tuple[str, ...]) -> Floats:
    if missing := [name for name in names if name not in _named_columns(X)]:
        raise ValueError(f"X must be a data frame with the columns {missing}")
    if len(twice := [name for name in names if _named_columns(X).count(name) > 1]):
        raise ValueError(f"X has two columns named {twice[0]!r}")
    return np.column_stack([numbers_of(name, X[name]) for name in names])


def _numbered(count: int, words: set[str], declared: list[str]) -> tuple[str, ...]:
    names = tuple(f"x{i}" for i in range(count))
    for word in sorted(words - {*names, *declared}):
        if re.fullmatch(r"x\d+", word):
            raise ValueError(
                f"the formula has {word}, but X's {count} feature(s) end at x{count - 1}"
            )
    return names
