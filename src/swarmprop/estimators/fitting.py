"""From a table to a model: the steps that networks and formulas have in common."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.blas import one_blas_thread
from swarmprop.engine.progress import progress_bar
from swarmprop.ensembles.fit import StackFit
from swarmprop.ensembles.model import Ensemble
from swarmprop.ensembles.settings import Settings
from swarmprop.ensembles.trainer import Trainer
from swarmprop.estimators.model import Model, Uncertainty, inputs_for
from swarmprop.formulas.fit import LawFit
from swarmprop.statistics.domain import fit_domain
from swarmprop.statistics.imputation import fit_imputer
from swarmprop.statistics.intervals import calibrate
from swarmprop.statistics.metrics import rms
from swarmprop.statistics.outliers import LEAST_GROSS, TAIL, UNUSUAL, WILD, HeldOut, find_outliers
from swarmprop.statistics.readings import Readings, merge_repeats

MOST_PASSES = 5
MASKING = 0.5  # of the squared error of all other readings
MOST_CALIBRATED = 50_000


class Fit(Protocol):
    """A model that has been validated, and is not yet final. Arrays have a row per setting."""

    held_out: HeldOut
    smooth: Floats  # predictions from a model that cannot copy a neighbour's error

    def must_repeat(self, change: float) -> bool:
        """Whether to start again, now that readings with this share of the error come or go."""

    def finish(self, readings: Readings) -> Ensemble: ...


@dataclass(frozen=True, eq=False)
class Fitted:
    """``held_out`` and ``smooth`` are as in ``Fit``, and ``setting`` is each row's there."""

    model: Model
    trainer: Trainer
    suspects: Indices
    setting: Indices
    held_out: Floats
    smooth: Floats


def fit_model(
    X: Floats, y: Floats, weight: Floats, output: str, settings: Settings, rng: np.random.Generator
) -> Fitted:
    """``y`` is (rows, outputs), and ``output`` the activation that suits it. NaN in X is a gap."""
    regresses = output == "linear"
    with progress_bar() if settings.progress else nullcontext() as show, one_blas_thread():
        trainer = Trainer(settings, rng, show)
        readings, of_row = merge_repeats(X, y, weight)
        imputer = fit_imputer(readings.X)
        filled, gaps = imputer.fill(readings.X)
        readings = replace(readings, X=filled)

        def validate(readings: Readings) -> Fit:
            if regresses and settings.unit == "product":
                return LawFit(readings, gaps, trainer)
            return StackFit(readings, gaps, output, trainer)

        if regresses and settings.robust:
            fit, suspect = _set_outliers_aside(validate, readings, gaps)
        else:
            fit, suspect = validate(readings), np.zeros(len(readings), dtype=bool)
        sound = readings.without(suspect)
        domain = fit_domain(filled[sound.sample.weight > 0] if suspect.any() else filled, rng)
        predictor = fit.finish(sound)
        uncertainty = _calibrate(predictor, sound, gaps, fit, trainer) if regresses else ()
    suspects = np.flatnonzero(suspect[of_row] & (of_row >= 0))
    model = Model(predictor, imputer, domain, uncertainty)
    return Fitted(
        model, trainer, suspects, readings.setting[of_row], fit.held_out.predictions, fit.smooth
    )


def _set_outliers_aside(
    validate: Callable[[Readings], Fit], readings: Readings, gaps: Floats
) -> tuple[Fit, Flags]:
    """Gross errors can spoil a fit enough to hide in it.

    So doubtful readings are left out on trial, and judged by a fit of the others. One that is
    cleared stays in.
    """
    left_out = cleared = np.zeros(len(readings), dtype=bool)
    fit = validate(readings)
    untried: tuple[Flags, Fit] | None = None  # to go back to if all on trial are cleared
    for passes_left in reversed(range(MOST_PASSES)):
        gross, sizes = find_outliers(readings, fit.held_out, gaps)
        cleared = cleared | (left_out & ~gross)
        suspect = gross & ~cleared
        trial = _doubtful(sizes, suspect, cleared, readings, fit) & (passes_left > 0)
        change = _share_of_error(suspect != left_out, ~suspect & ~left_out, readings, fit)
        if not trial.any() and ((suspect == left_out).all() or not fit.must_repeat(change)):
            break
        earlier = untried[1] if untried and (untried[0] == suspect | trial).all() else None
        untried, left_out = (left_out, fit) if trial.any() else None, suspect | trial
        del fit  # which holds a copy of the table
        fit = earlier or validate(readings.without(left_out))
    return fit, suspect


def _doubtful(sizes: Floats, suspect: Flags, cleared: Flags, readings: Readings, fit: Fit) -> Flags:
    """The readings that may be hiding in this fit."""
    sizes, at = sizes * ~(suspect | cleared), readings.setting
    worst = sizes >= np.clip(sizes.max(), UNUSUAL, LEAST_GROSS)
    worst &= _share_of_error(worst, ~suspect & ~worst, readings, fit) >= MASKING
    wild = fit.held_out.remoteness[at] >= WILD
    # Where there are gross errors, two may lie side by side, and kriging predict each by the other.
    low, high = np.quantile(readings.y, [TAIL, 1 - TAIL], axis=0)
    beyond = np.maximum(low - readings.y, readings.y - high)
    paired = (np.minimum(beyond, fit.held_out.doubt[at]) > high - low).any(axis=1) & suspect.any()
    return np.asarray((worst | wild | paired) & ~(suspect | cleared))


def _share_of_error(some: Flags, sound: Flags, readings: Readings, fit: Fit) -> float:
    """These readings' squared error over that of the sound ones, in the output where it is most."""
    misses = (readings.y - fit.held_out.predictions[readings.setting]) * np.sqrt(readings.weight)[
        :, None
    ]
    ratios = (rms(miss * some) / (rms(miss * sound) or np.inf) for miss in misses.T)
    return min(max(ratios), 1e100) ** 2


def _calibrate(
    predictor: Ensemble, readings: Readings, gaps: Floats, fit: Fit, trainer: Trainer
) -> tuple[Uncertainty, ...]:
    # Settings are in the order of their hashes, so the first are a random sample.
    count = min(len(readings.X), MOST_CALIBRATED)
    inputs = inputs_for(predictor, readings.X[:count], gaps[:count])
    doubts, used = predictor.doubt(inputs, trainer.threads), readings.setting < count
    at, error, found = readings.setting[used], trainer.settings.error, []
    # However often a setting was read, it is one example of how well a new setting is predicted.
    share = readings.weight[used] / readings.total(readings.weight)[at]
    # Copies of one reading say nothing of the scatter of repeats.
    scattered = np.bincount(at)[at] > 1
    repeats, counts = readings.total(readings.count)[at[scattered]], readings.count[used][scattered]
    for k, credibility in enumerate(predictor.credibility(inputs).T):
        y, held_out = readings.y[used, k], fit.held_out.predictions[at, k]
        unseen, repeated = calibrate(held_out, y, share, doubts[at, k], gaps[at], at, error), None
        if credibility.any() and scattered.any():
            # A reading is nearer to a mean that it is part of than a new one would be.
            mean, flags = readings.sample.y[at[scattered], k], gaps[at[scattered]]
            fresh = mean + (y[scattered] - mean) * np.sqrt(repeats / (repeats - 1))
            repeated = calibrate(mean, fresh, counts, 0 * mean, flags, np.arange(len(mean)), error)
        found.append(Uncertainty(unseen, repeated, rms(y - np.average(y, weights=share))))
    return tuple(found)
