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
from swarmprop.statistics.outliers import LEAST_GROSS, HeldOut, find_outliers
from swarmprop.statistics.readings import Readings, merge_repeats

MOST_PASSES = 5
#: Readings go on trial if they have this share of the squared error of all the others. The worst
#: does from this many times the noise.
MASKING, UNUSUAL = 0.5, 3.0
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

        fit, suspect = validate(readings), np.zeros(len(readings), dtype=bool)
        if regresses and settings.robust:
            fit, suspect = _set_outliers_aside(fit, validate, readings, gaps)
        sound = readings.without(suspect)
        predictor = fit.finish(sound)
        domain = fit_domain(filled if not suspect.any() else filled[sound.sample.weight > 0], rng)
        uncertainty = _calibrate(predictor, sound, gaps, fit, trainer) if regresses else ()
    suspects = np.flatnonzero(suspect[of_row] & (of_row >= 0))
    model = Model(predictor, imputer, domain, uncertainty)
    return Fitted(
        model, trainer, suspects, readings.setting[of_row], fit.held_out.predictions, fit.smooth
    )


def _set_outliers_aside(
    fit: Fit, validate: Callable[[Readings], Fit], readings: Readings, gaps: Floats
) -> tuple[Fit, Flags]:
    """Gross errors can spoil a fit enough to hide in it.

    So readings with much of the error are left out on trial, and judged by a fit of the others.
    One that is cleared stays in.
    """
    left_out = cleared = np.zeros(len(readings), dtype=bool)
    before: dict[bytes, Fit] = {}  # the fit to go back to if all those on trial are cleared
    for trials_left in reversed(range(MOST_PASSES)):
        gross, sizes = find_outliers(readings, fit.held_out, gaps)
        cleared = cleared | (left_out & ~gross)
        suspect, sizes = gross & ~cleared, sizes * ~(gross | cleared)
        trial = sizes >= np.clip(sizes.max(), UNUSUAL, LEAST_GROSS)
        if not trials_left or _share_of_error(trial, ~suspect & ~trial, readings, fit) < MASKING:
            trial[:] = False
        change = _share_of_error(suspect != left_out, ~suspect & ~left_out, readings, fit)
        if not trial.any() and ((suspect == left_out).all() or not fit.must_repeat(change)):
            break
        earlier = before.get((suspect | trial).tobytes())
        before = {left_out.tobytes(): fit} if trial.any() else {}
        left_out = suspect | trial
        fit = earlier or validate(readings.without(left_out))
    return fit, suspect


def _share_of_error(some: Flags, sound: Flags, readings: Readings, fit: Fit) -> float:
    """These readings' squared error over that of the sound ones, in the output where it is most."""
    misses = (readings.y - fit.held_out.predictions[readings.setting]) * np.sqrt(readings.weight)[
        :, None
    ]
    ratios = (rms(miss * some) / (rms(miss * sound) or np.inf) for miss in misses.T)
    return max(ratios) ** 2


def _calibrate(
    predictor: Ensemble, readings: Readings, gaps: Floats, fit: Fit, trainer: Trainer
) -> tuple[Uncertainty, ...]:
    # Settings are in the order of their hashes, so the first are a random sample.
    count = min(len(readings.X), MOST_CALIBRATED)
    inputs = inputs_for(predictor, readings.X[:count], gaps[:count])
    doubts, used = predictor.doubt(inputs, trainer.threads), readings.setting < count
    at, weight, error = readings.setting[used], readings.weight[used], trainer.settings.error
    repeats = readings.total(readings.count)[at]
    many, found = repeats > 1, []
    for k, credibility in enumerate(predictor.credibility(inputs).T):
        y, mean, doubt = readings.y[used, k], readings.sample.y[at, k], doubts[at, k]
        unseen = calibrate(fit.held_out.predictions[at, k], y, weight, doubt, gaps[at], at, error)
        repeated = None
        if credibility.any() and many.any():
            # A reading is nearer to a mean that it is part of than a new one would be.
            n, m = repeats[many], mean[many]
            fresh = m + (y[many] - m) * np.sqrt(n / (n - 1))
            repeated = calibrate(
                m, fresh, weight[many], 0 * m, gaps[at[many]], np.arange(len(m)), error
            )
        found.append(Uncertainty(unseen, repeated, rms(y - np.average(y, weights=weight))))
    return tuple(found)
