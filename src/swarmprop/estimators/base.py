"""What the regressor and the classifier share."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmprop._types import Flags, Floats, Indices
from swarmprop.checks import Seed, read_seed
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.result import Result
from swarmprop.ensembles.settings import Settings, read_jobs
from swarmprop.estimators.export import export
from swarmprop.estimators.fitting import fit_model
from swarmprop.estimators.frames import (
    columns_of,
    learn_encoding,
    read_targets,
    refuse_times,
    with_nan_for_gaps,
)
from swarmprop.estimators.importance import importances
from swarmprop.estimators.model import OLD_FILE
from swarmprop.estimators.queries import Query
from swarmprop.estimators.storage import Saved, write_model
from swarmprop.files import replacing
from swarmprop.problems.rows import read_sample_weight
from swarmprop.statistics.records import Records, keep_records
from swarmprop.tables.values import Encoding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from swarmprop.estimators.optimization.optimum import Optimum

FLOATS = MappingProxyType({"dtype": np.float64, "ensure_all_finite": "allow-nan"})


class SwarmEstimator(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None
    _model: Any  # a Model, or a FittedFormula
    model_: Any
    _targets: tuple[str, ...]
    _flat: bool  # whether y was a vector
    _categories: Encoding | None  # of a data frame's columns, if any had categories
    _origin: Mapping[str, Any] = MappingProxyType({})  # what a loaded file said of its table
    _searches: Sequence[Result] = ()
    _records: Records | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validate(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, **options: bool
    ) -> tuple[Floats, np.ndarray, Floats]:
        """The rows, targets and weights. A row with no target gets a weight of zero."""
        self.__dict__.pop("model_", None)  # a fit that fails must not leave half of the last one
        y, untargeted = read_targets(y)
        self._categories = encoding = learn_encoding(X, untargeted)
        X = (
            encoding.encode(columns_of(X, encoding, warn=False))
            if encoding
            else with_nan_for_gaps(X)
        )
        rows, targets = validate_data(self, X, y, multi_output=True, **FLOATS, **options)
        if encoding:
            self._take_names(encoding.columns)
        weight = read_sample_weight(sample_weight, len(rows))
        if len(untargeted):
            weight = weight.copy()
            weight[untargeted] = 0
            if not weight.any():
                raise ValueError("no row has both a target and some weight")
            note_rows(untargeted, len(rows), "have no target, and are left out")
        if np.isnan(rows.min()):
            incomplete = np.flatnonzero(np.isnan(rows).any(axis=1))
            note_rows(incomplete, len(rows), "have gaps in their inputs, which are filled in")
        return rows, targets, weight

    def _take_names(self, columns: Sequence[str]) -> None:
        self.feature_names_in_ = np.array([str(name) for name in columns], dtype=object)
        self.n_features_in_ = len(columns)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(self, X: Floats, y: Floats, weight: Floats, output: str) -> None:
        parameters = self.get_params()
        seed = parameters.pop("random_state")
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        settings = Settings(**parameters)
        settings.check(type(self).__name__)
        rng = read_seed(type(self).__name__, seed)
        fitted = fit_model(X, y, weight, self._encoding().inputs, output, settings, rng)
        self._adopt(fitted.model, fitted.suspects)
        self.method_, self.stages_ = fitted.trainer.scheme, tuple(fitted.trainer.stages)
        self._searches, self._origin = fitted.trainer.searches, {}
        rows = np.flatnonzero(weight)
        some = slice(None) if len(rows) == len(X) else rows
        self._records = keep_records(X[some], y[some], rows, rows.searchsorted(fitted.suspects))

    def _adopt(self, model: Any, suspects: ArrayLike) -> None:
        self._model, self.model_ = model, model.predictor
        self.hidden_, self.suspects_ = self.model_.hidden, np.array(suspects, np.intp)

    def _query(self, X: ArrayLike) -> Query:
        threads = read_jobs(self.n_jobs)
        # scikit-learn's checks take many times as long as a small prediction.
        if (rows := self._plainly_valid(X)) is not None:
            return Query(self._model, rows, threads)
        check_is_fitted(self)
        if self._categories:
            columns = columns_of(X, self._categories)
            query = Query.of_columns(self._model, self._categories, columns, threads)
        else:
            refuse_times(X)
            query = Query(
                self._model,
                validate_data(self, with_nan_for_gaps(X), reset=False, **FLOATS),
                threads,
            )
        if len(gapped := np.flatnonzero(self._model.new_gaps(query.X).any(axis=1))):
            if self._model.imputer is None:
                raise ValueError(
                    f"row {gapped[0]} has a gap, but {OLD_FILE.format('way to fill it')}"
                )
            what = "have gaps in inputs that had none in training, which are filled in"
            note_rows(gapped, len(query.X), what)
        return query

    def _plainly_valid(self, X: Any) -> Floats | None:
        """X as an array, if it has finite numbers in the right columns."""
        if not hasattr(self, "model_") or self._categories:
            return None
        names = getattr(self, "feature_names_in_", None)
        if names is not None:
            X = (
                X.to_numpy()
                if list(getattr(X, "columns", ())) == names.tolist() and hasattr(X, "to_numpy")
                else None
            )
        if (
            type(X) is np.ndarray
            and X.dtype.kind in "fiub"
            and X.shape[1:] == (self.n_features_in_,)
            and len(X)
            and np.isfinite(X).all()
        ):
            return X.astype(np.float64, copy=False)
        return None

    def extrapolates(self, X: ArrayLike) -> Flags:
        """Which rows are unlike the training data, so that their predictions are guesses.

        Such a row has an input outside its range, a combination of inputs that is far from every
        training row, an unseen category, or a gap in an input that had none.
        """
        return self._query(X).extrapolates()

    def _encoding(self) -> Encoding:
        unnamed = (f"x{i}" for i in range(self.n_features_in_))
        return self._categories or Encoding(tuple(getattr(self, "feature_names_in_", unnamed)))

    def name_columns(self, inputs: Sequence[str], targets: Sequence[str] = ()) -> Self:
        """After a fit on an array, name its columns as a data frame would have."""
        check_is_fitted(self)
        if len(inputs) != self.n_features_in_ or len(targets) not in (0, len(self._targets)):
            counts = f"{self.n_features_in_} inputs and {len(self._targets)} targets"
            raise ValueError(f"the model has {counts}, got {len(inputs)} and {len(targets)} names")
        if self._categories and tuple(inputs) != self._categories.columns:
            raise ValueError("a model with categories keeps the names of its data frame")
        if len(set(inputs)) < len(inputs):
            raise ValueError(f"the inputs need different names, got {list(inputs)}")
        self._targets = tuple(map(str, targets)) or self._targets
        self._take_names(inputs)
        return self

    @property
    def importances_(self) -> Floats:
        """For each input column, its share of the changes in the predictions. They sum to 1."""
        saved = self.to_saved()
        if saved.records is None:
            raise AttributeError(OLD_FILE.format("training rows"))
        return importances(saved)

    def plot(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, *, output: int | str = 0
    ) -> Figure:
        """Draw predicted against actual, the residuals, and the important inputs' effects.

        Without rows it shows the training rows. ``output`` picks the target of the effects.
        """
        from swarmprop.estimators.pictures import Rows, draw_model
        from swarmprop.plots import new_figure

        saved = self.to_saved()
        output = saved.find_output(output) if output else 0
        if (X is None) != (y is None):
            raise ValueError("plot needs both X and y, or neither")
        if X is None:
            own = saved.require_records()
            rows = Rows(own.X, own.y, saved.model.predict(own.X), ~own.sound, "as fitted")
        else:
            outputs = (query := self._query(X)).predict()
            if (y := np.asarray(y)).size != len(outputs) * (1 if saved.flat else outputs.shape[1]):
                wanted = outputs.shape[: 2 - saved.flat]
                raise ValueError(f"plot: y must have shape {wanted}, got {y.shape}")
            targets = self._as_outputs(y)
            rows = Rows(query.X, targets, outputs, self._suspects_in(targets), "of the rows given")
        draw_model(figure := new_figure(), saved, rows, self._searches, output)
        return figure

    def _as_outputs(self, y: np.ndarray) -> Floats:
        """Targets as (rows, outputs)."""
        return y.astype(float).reshape(-1, len(self._targets))

    def _suspects_in(self, targets: Floats) -> Flags:
        """Their numbers hold only for the training table."""
        own = self._records
        is_same = (
            own and own.numbers[-1] < len(targets) and np.array_equal(targets[own.numbers], own.y)
        )
        return np.isin(np.arange(len(targets)), self.suspects_ if is_same else [])

    def optimize(
        self,
        goal: str | float,
        *,
        fix: Mapping[str, Any] | None = None,
        where: str | Collection[str] = (),
        ranges: Mapping[str, tuple[float | None, float | None]] | None = None,
        fractional: Collection[str] = (),
        output: object = None,
        extrapolate: bool = False,
        level: float = 0.9,
        seed: Seed = 0,
    ) -> Optimum:
        """Find the inputs that give the best prediction, among those like the training data.

        Example::

            best = model.optimize("maximize", fix={"age": 28}, where="cement + slag <= 400")
            print(best.inputs, best.prediction, best.interval)

        Args:
            goal: "maximize", "minimize", or a value to hit.
            fix: Values to hold inputs at, by name.
            where: One or more conditions on the inputs and the predicted targets.
            ranges: A (low, high) pair for any inputs, in place of the data's own.
            fractional: Inputs that may take fractions, though the data has whole numbers alone.
            output: One of several targets; or the class whose probability is meant.
            extrapolate: Also allow settings within the ranges that are unlike any training row.
            level: Of the prediction interval.
            seed: Sets the search.
        """
        from swarmprop.estimators.optimization.optimum import Request
        from swarmprop.estimators.optimization.search import optimize

        options = fractional, output, extrapolate, level, seed
        return optimize(self.to_saved(), Request(goal, fix or {}, where, ranges or {}, *options))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write it to run without swarmprop: as .xlsx, .py, .c or .onnx; a formula as .tex."""
        export(self.to_saved(), path)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        """Once fitted, it also says what was learned."""
        own: str = super().__repr__(N_CHAR_MAX)
        if not hasattr(self, "model_"):
            return own
        suspects = f"; see suspects_ for {len(self.suspects_):,} left out" * bool(
            len(self.suspects_)
        )
        return f"<{own}: {self._learned()}{suspects}>"

    def _learned(self) -> str:
        return "; ".join(self.to_saved().equations()) or str(self.model_.describe())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON model file, which ``swarmprop.load`` and ``swarmprop predict`` read."""
        saved = self.to_saved()
        with replacing(path) as file:
            write_model(saved, file)

    def to_saved(self) -> Saved:
        """What a model file holds."""
        check_is_fitted(self)
        parameters = {name: _plain(value) for name, value in self.get_params().items()}
        named, classes = hasattr(self, "feature_names_in_"), getattr(self, "classes_", None)
        return Saved(
            self._model,
            self._encoding(),
            self._targets,
            named,
            self._flat,
            classes,
            parameters,
            tuple(self.suspects_.tolist()),
            **self._origin,
            records=self._records,
        )

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        estimator = cls(
            **{
                name: tuple(value) if isinstance(value, list) else value
                for name, value in saved.parameters.items()
                if name in cls._get_param_names()
            }
        )
        estimator._adopt(saved.model, saved.suspects)
        estimator.n_features_in_ = len(saved.encoding.columns)
        estimator._categories = saved.encoding if saved.encoding.categories else None
        estimator._origin = {"label": saved.label, "notation": saved.notation}
        estimator._records = saved.records
        estimator._targets, estimator._flat = saved.targets, saved.flat
        if saved.classes is not None:
            estimator.classes_ = saved.classes
        return estimator.name_columns(saved.encoding.columns) if saved.named else estimator


def note_rows(rows: Indices, total: int, what: str) -> None:
    warnings.warn(
        f"{len(rows):,} of {total:,} rows, the first being row {rows[0]}, {what}", stacklevel=4
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Optimizer):
        return str(value)
    if isinstance(value, tuple | list | set | frozenset):
        return sorted(value) if isinstance(value, set | frozenset) else list(value)
    if isinstance(value, Mapping):
        return {name: _finite(each) for name, each in value.items()}
    return value if isinstance(value, str | int | float | np.generic) else None


def _finite(numbers: Any) -> Any:
    """JSON has no infinity, and None means the same in bounds."""
    values = np.array(numbers, dtype=float)
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
