"""A fitted model, with what it takes to fill gaps and to say how sure it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.ensembles.model import Ensemble
from swarmprop.formulas.law import LawReport
from swarmprop.formulas.model import Laws
from swarmprop.statistics.domain import Domain
from swarmprop.statistics.imputation import Imputer
from swarmprop.statistics.intervals import Calibration

DONORS, LEAST_NOVELTY = 32, 0.1
OLD_FILE = "this model's file is of an older format, and holds no {}; fit the model again"


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Of one output of a regressor.

    Attributes:
        unseen: The error of a new reading at a setting that training did not have.
        repeated: The scatter of readings about their own setting's mean, if the model uses that.
        spread: The target's standard deviation.
    """

    unseen: Calibration
    repeated: Calibration | None
    spread: float


@dataclass(frozen=True, eq=False)
class Model:
    """A file of format version 1 or 2 has only the ``predictor``.

    ``of_entries`` has the uncertainty of each entry of each law's short list.
    """

    predictor: Ensemble | Laws
    imputer: Imputer | None = None
    domain: Domain | None = None
    uncertainty: tuple[Uncertainty, ...] = ()
    of_entries: tuple[tuple[Uncertainty, ...], ...] = ()

    @property
    def classifies(self) -> bool:
        return isinstance(self.predictor, Ensemble) and self.predictor.network.output != "linear"

    @property
    def laws(self) -> tuple[LawReport, ...]:
        return self.predictor.laws if isinstance(self.predictor, Laws) else ()

    def choose(self, output: int, entry: int) -> Model:
        """The same, with another entry of a law's short list."""
        assert isinstance(self.predictor, Laws)
        laws = self.predictor.choose(output, entry)
        own = (each[law.entry] for each, law in zip(self.of_entries, laws.laws, strict=False))
        return replace(self, predictor=laws, uncertainty=tuple(own))

    def predict(self, X: Floats, threads: int | None = None) -> Floats:
        """The outputs, as (rows, outputs). NaN in ``X`` is a gap."""
        filled, gaps = self._fill(X)
        outputs = self.predictor.predict(inputs_for(self.predictor, filled, gaps), threads)
        if filled is not X and self.classifies:
            self._hedge(outputs, X, filled, threads)
        return outputs

    def _hedge(self, probabilities: Floats, X: Floats, filled: Floats, threads: int | None) -> None:
        """Where training had few such gaps, average over what they may hide, in place.

        One filled value would be classified with as much confidence as a measured one.
        """
        assert self.domain
        assert self.imputer
        novelty = (np.isnan(X) * self.imputer.novelty).max(axis=1, keepdims=True)
        if not len(rows := np.flatnonzero(novelty > LEAST_NOVELTY)):
            return
        missing, donors, mean = np.isnan(X[rows]), self.domain.examples()[:DONORS], np.zeros(1)
        for donor in donors:  # each lends what filling in the same gaps would miss of it
            guess, gaps = self.imputer.fill(np.where(missing, np.nan, donor))
            inputs = inputs_for(self.predictor, filled[rows] + (donor - guess), 0 * gaps)
            mean = mean + self.predictor.predict(inputs, threads) / len(donors)
        probabilities[rows] += novelty[rows] * (mean - probabilities[rows])

    def _fill(self, X: Floats) -> tuple[Floats, Floats]:
        return self.imputer.fill(X) if self.imputer else (X, np.empty((len(X), 0)))

    def new_gaps(self, X: Floats) -> Flags:
        """The gaps in inputs that had none in training."""
        missing = np.isnan(X)
        if self.imputer:
            missing[:, self.imputer.flagged] = False
        return missing

    def extrapolates(self, X: Floats) -> Flags:
        if self.domain is None:
            raise ValueError(OLD_FILE.format("record of the training data"))
        return (self.domain.excess(self._fill(X)[0]) > 0) | self.new_gaps(X).any(axis=1)

    def for_domain(self, X: Floats) -> Floats:
        """The rows as ``domain`` takes them."""
        return self._fill(X)[0]

    def margins(
        self, X: Floats, mean: Floats, level: float | None, unknown: Floats, threads: int | None
    ) -> Floats:
        """What to add to the predicted ``mean`` for an interval's ends, as (rows, outputs, 2).

        With no ``level``, both are the standard deviation of a new reading. ``unknown`` is that of
        any further error.
        """
        if self.domain is None:
            raise ValueError(OLD_FILE.format("intervals"))
        filled, gaps = self._fill(X)
        inputs = inputs_for(self.predictor, filled, gaps)
        doubt = self.predictor.doubt(inputs, threads)
        credibility = self.predictor.credibility(inputs)
        # Just outside the data, the target may go on changing as fast as it typically does inside.
        beyond = np.outer(
            np.log1p(self.domain.excess(filled)), [u.spread for u in self.uncertainty]
        )
        further = np.hypot(np.hypot(beyond, unknown), self._cost_of_gaps(X))
        margins = np.empty((*mean.shape, 2))
        for k, uncertainty in enumerate(self.uncertainty):
            unit = uncertainty.unseen.noise.unit
            with np.errstate(over="ignore", invalid="ignore"):
                scale = uncertainty.unseen.scale(mean[:, k], doubt[:, k], gaps)
                squares = _signed_squares(scale / unit, _quantiles(uncertainty.unseen, level))
                if repeated := uncertainty.repeated:
                    scale = repeated.scale(mean[:, k], 0 * doubt[:, k], gaps)
                    within = _signed_squares(scale / unit, _quantiles(repeated, level))
                    squares += credibility[:, [k]] * (within - squares)
                squares += _signed_squares(further[:, k] / unit, _quantiles(None, level))
                margins[:, k] = unit * np.sign(squares) * np.sqrt(np.abs(squares))
        return margins

    def _cost_of_gaps(self, X: Floats) -> Floats:
        """By how much filling in the same inputs changes the predictions for training rows.

        It gives way to the calibration as an input has more gaps in training to calibrate on.
        """
        assert self.domain
        assert self.imputer
        missing, cost = np.isnan(X), np.zeros((len(X), len(self.uncertainty)))
        if not missing.any():
            return cost
        whole, share = self.predict(examples := self.domain.examples()), self.imputer.novelty
        for column in np.flatnonzero(missing.any(axis=0)):
            rows = np.where(np.arange(X.shape[1]) == column, np.nan, examples)
            change = np.hypot.reduce(self.predict(rows) - whole) * np.sqrt(
                share[column] / len(rows)
            )
            cost[missing[:, column]] = np.hypot(cost[missing[:, column]], change)
        return cost


def inputs_for(predictor: Ensemble | Laws, filled: Floats, gaps: Floats) -> Floats:
    """Networks are told where gaps were filled. A formula has no place for that."""
    return filled if isinstance(predictor, Laws) or not gaps.size else np.hstack([filled, gaps])


def _quantiles(calibration: Calibration | None, level: float | None) -> list[float]:
    """Of a standard normal error, if there is no calibration."""
    if level is None:
        return [calibration.deviation if calibration else 1.0] * 2
    quantile = calibration.quantile if calibration else NormalDist().inv_cdf
    tail = max((1 - level) / 2, 1e-16)
    return [quantile(tail), quantile(1 - tail)]


def _signed_squares(scale: Floats, quantiles: list[float]) -> Floats:
    """Independent errors add in squares."""
    margins = np.outer(scale, quantiles)
    return np.asarray(margins * np.abs(margins))
