"""New rows put to a model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.estimators.model import Model
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.tables.values import GUESSES, Column, Encoding


class Guesses(NamedTuple):
    """For the rows with an unseen category, the mean and spread over the known ones."""

    rows: Flags
    mean: Floats
    spread: Floats


class Query(NamedTuple):
    model: Model | FittedFormula
    X: Floats
    threads: int | None = None
    guesses: Guesses | None = None

    @classmethod
    def of_columns(
        cls,
        model: Model | FittedFormula,
        encoding: Encoding,
        columns: list[Column],
        threads: int | None = None,
    ) -> Query:
        """From matched columns, whose list it empties."""
        pairs = zip(encoding.columns, columns, strict=True)
        unseen = np.any([encoding.unseen(*pair) for pair in pairs], axis=0)
        if not unseen.any():
            return cls(model, encoding.encode(columns), threads)
        guessed = next(encoding.guesses(columns, unseen))
        first = model.predict(guessed, threads)
        mean, apart = np.zeros(first.shape), np.zeros(first.shape)
        for X in encoding.guesses(columns, unseen):
            outputs = model.predict(X, threads)
            mean, apart = mean + outputs / GUESSES, np.hypot(apart, outputs - first)
        apart, offset = apart / np.sqrt(GUESSES), np.abs(mean - first)
        spread = np.sqrt(np.maximum(apart - offset, 0)) * np.sqrt(apart + offset)
        X = encoding.encode(columns)
        X[unseen] = guessed
        return cls(model, X, threads, Guesses(unseen, mean, spread))

    def predict(self) -> Floats:
        outputs = self.model.predict(self.X, self.threads)
        if self.guesses:
            outputs[self.guesses.rows] = self.guesses.mean
        return outputs

    def margins(self, mean: Floats, level: float | None) -> Floats:
        """As ``Model.margins``."""
        unknown = np.zeros(mean.shape)
        if self.guesses:
            unknown[self.guesses.rows] = self.guesses.spread
        return self.model.margins(self.X, mean, level, unknown, self.threads)

    def extrapolates(self) -> Flags:
        outside = self.model.extrapolates(self.X)
        return outside | self.guesses.rows if self.guesses else outside
