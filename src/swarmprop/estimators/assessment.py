"""Fits a model to all of a table's rows, and measures its error on rows that it has not seen."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.ensembles.settings import Settings
from swarmprop.estimators.fitting import Fitted, fit_model
from swarmprop.estimators.storage import Saved
from swarmprop.statistics.folds import are_dependent, number_settings, split_in_order
from swarmprop.statistics.records import keep_records
from swarmprop.tables.values import Labels

if TYPE_CHECKING:
    from swarmprop.tables.examples import Examples

#: A fit's own held-out rows have also chosen its decay and shares. That flatters it unless there
#: are this many settings, and this many for each input.
ENOUGH_SETTINGS, ENOUGH_PER_INPUT = 300, 25
MOST_REFITTED = 2000  # settings; of more, one part held out is enough
FOLD_EFFORT = 0.5  # of a search for a law, on each fold
FEW_SETTINGS = 32  # with repeats, so few are a designed experiment whose settings will come again


class Validation(NamedTuple):
    """``kind`` is "folds" of settings, "stretches" of the file, or "repeats" of known settings.

    ``outputs`` has the held-out prediction of each row that is in one of the ``folds``.
    """

    kind: str
    folds: list[Flags]
    outputs: Floats

    @property
    def tested(self) -> Flags:
        return np.asarray(np.any(self.folds, axis=0))


@dataclass(frozen=True, eq=False)
class Assessment:
    """``validation`` is what to expect of new rows. If it is not by folds, ``by_folds`` is."""

    saved: Saved
    fitted: Fitted
    targets: Floats
    outputs: Floats
    validation: Validation
    by_folds: Validation

    @property
    def sound(self) -> Flags:
        """The rows that are not suspects."""
        return np.isin(np.arange(len(self.targets)), self.fitted.suspects, invert=True)


def fit_and_assess(
    examples: Examples, settings: Settings, seed: int, entry: int | None = None
) -> Assessment:
    """``entry`` picks from a law's short list. What is validated is the search's own choice."""
    X, y, classes = examples.X, examples.y, None
    if len(X) < 3:
        raise ValueError("the table has too few rows to hold any out")
    if isinstance(y, Labels):
        if len(y.levels) < 2:
            raise ValueError(
                f"{examples.target!r} is always {y.levels[0]!r}, so there is nothing to learn"
            )
        whole = all(
            level.removeprefix("-").isdecimal() and str(int(level)) == level for level in y.levels
        )
        classes = np.array(list(map(int, y.levels)) if whole else y.levels)
        targets, names = (y.codes[:, None] == np.arange(len(y.levels))).astype(float), y.levels
    else:
        targets, names = y[:, None], [examples.target]
    output, rng = "linear" if classes is None else "softmax", np.random.default_rng(seed)
    fitted = fit_model(X, targets, np.ones(len(X)), examples.encoding.inputs, output, settings, rng)
    if entry is not None and fitted.model.laws:
        fitted = replace(fitted, model=fitted.model.choose(0, entry))
    saved = Saved(
        fitted.model,
        examples.encoding,
        tuple(names),
        named=True,
        flat=True,
        classes=classes,
        parameters=asdict(replace(settings, progress=False)) | {"random_state": seed},
        suspects=tuple(np.flatnonzero(examples.kept)[fitted.suspects].tolist()),
        label=examples.target if classes is not None else None,
        notation=examples.notation,
        records=keep_records(X, targets, np.flatnonzero(examples.kept), fitted.suspects),
    )
    validator = _Validator(examples, targets, fitted, output, settings, rng)
    by_folds = validator.by_folds()
    validation = validator.by_repeats() or validator.by_stretches() or by_folds
    return Assessment(saved, fitted, targets, fitted.model.predict(X), validation, by_folds)


class _Validator:
    def __init__(
        self,
        examples: Examples,
        targets: Floats,
        fitted: Fitted,
        output: str,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.examples, self.targets, self.fitted = examples, targets, fitted
        self.output, self.rng = output, rng
        self.settings = replace(settings, effort=settings.effort * FOLD_EFFORT)
        self.setting = number_settings(examples.X)
        self.first = np.unique(self.setting, return_index=True)[1]  # each setting's first row
        self.classes = targets.argmax(axis=1)  # all 0 in a regression

    def by_folds(self) -> Validation:
        count, fitted = len(self.first), self.fitted
        if count < 2:
            return self._refitted("repeats", self._shuffled(self.classes))
        fold = self._shuffled(self.classes[self.first])[self.setting]
        enough = max(ENOUGH_SETTINGS, ENOUGH_PER_INPUT * self.examples.X.shape[1])
        if count < enough or fitted.model.laws:
            return self._refitted("folds", fold)
        return Validation("folds", _each(fold), fitted.held_out[fitted.setting])

    def by_repeats(self) -> Validation | None:
        """Where new rows will repeat the settings of old ones, single rows are held out."""
        encoding, count = self.examples.encoding, len(self.first)
        if count < 2 or len(self.setting) < 2 * count:
            return None
        # Rows that also agree on a measured target are copies, which would flatter any model.
        measured = self.output != "linear" or len(np.unique(self.targets)) > count
        if len(encoding.categories) == len(encoding.columns) or (
            count <= FEW_SETTINGS and measured
        ):
            return self._refitted("repeats", self._shuffled(self.classes))
        return None

    def by_stretches(self) -> Validation | None:
        """Where neighbouring rows share their errors, a row's neighbours would give it away."""
        rows = self.first[np.isin(self.first, self.fitted.suspects, invert=True)]
        y, smooth = self.targets[rows], self.fitted.smooth[self.fitted.setting[rows]]
        if not are_dependent(y, smooth, self.classes[rows]):
            return None
        return self._refitted("stretches", split_in_order(self.classes[self.first])[self.setting])

    def _shuffled(self, classes: Indices) -> Indices:
        order = self.rng.permutation(len(classes))
        return split_in_order(classes[order], interleaved=True)[order.argsort()]

    def _refitted(self, kind: str, fold: Indices) -> Validation:
        X, folds = self.examples.X, _each(fold)
        folds, outputs = folds[-1:] if len(self.first) > MOST_REFITTED else folds, 0 * self.targets
        for held in folds:
            weight = (~held).astype(float)
            fitted = fit_model(
                X,
                self.targets,
                weight,
                self.examples.encoding.inputs,
                self.output,
                self.settings,
                self.rng,
            )
            outputs[held] = fitted.model.predict(X[held])
        return Validation(kind, folds, outputs)


def _each(fold: Indices) -> list[Flags]:
    return [fold == k for k in np.unique(fold)]
