"""From a table to a model: the steps that networks and formulas have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
from swarmprop.formulas.fit import LawFinder, LawFit
from swarmprop.formulas.model import Laws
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

    def finish(self, readings: Readings) -> Ensemble | Laws: ...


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
    X: Floats,
    y: Floats,
    weight: Floats,
    names: Sequence[str],
    output: str,
    settings: Settings,
    rng: np.random.Generator,
) -> Fitted:
    """``y`` is (rows, outputs), and ``output`` the activation that suits it. NaN in X is a gap."""
    regresses = output == "linear"
    with progress_bar() if settings.progress else nullcontext() as show, one_blas_thread():
        trainer = Trainer(settings, rng, show)
        readings, of_row = merge_repeats(X, y, weight)
        imputer = fit_imputer(readings.X)
        filled, gaps = imputer.fill(readings.X)
        readings, finder = replace(readings, X=filled), LawFinder(trainer, names)

        def validate(readings: Readings) -> Fit:
            if regresses and settings.unit == "product":
                return LawFit(readings, gaps, finder)
            return StackFit(readings, gaps, output, trainer)

        if regresses and settings.robust:
            fit, suspect = _set_outliers_aside(validate, readings, gaps)
        else:
            fit, suspect = validate(readings), np.zeros(len(readings), dtype=bool)
        sound = readings.without(suspect)
        domain = fit_domain(filled[sound.sample.weight > 0] if suspect.any() else filled, rng)
        model = Model(fit.finish(sound), imputer, domain)
        if regresses:
            model = _finish(fit, sound, gaps, model, trainer)
    suspects = np.flatnonzero(suspect[of_row] & (of_row >= 0))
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


def _finish(fit: Fit, readings: Readings, gaps: Floats, model: Model, trainer: Trainer) -> Model:
    """Give a regressor its uncertainty."""
    # Settings are in the order of their hashes, so the first are a random sample.
    count, predictor = min(len(readings.X), MOST_CALIBRATED), model.predictor
    inputs = inputs_for(predictor, readings.X[:count], gaps[:count])
    doubts, credibility = predictor.doubt(inputs, trainer.threads), predictor.credibility(inputs)

    def uncertainty(held_out: Floats, k: int) -> Uncertainty:
        error, credible = trainer.settings.error, bool(credibility[:, k].any())
        return _calibrate(readings, k, held_out, doubts[:, k], gaps, credible, error)

    if not isinstance(fit, LawFit):
        columns = enumerate(fit.held_out.predictions.T)
        return replace(model, uncertainty=tuple(uncertainty(each, k) for k, each in columns))
    of_entries = tuple(
        tuple(uncertainty(fit.unseen(formula, k, count), k) for formula in law.formulas)
        for k, law in enumerate(model.laws)
    )
    return replace(model, of_entries=of_entries).choose(0, model.laws[0].entry)


def _calibrate(
    readings: Readings,
    output: int,
    held_out: Floats,
    doubt: Floats,
    gaps: Floats,
    uses_repeats: bool,
    error: str,
) -> Uncertainty:
    """On the first settings, for each of which there is a ``doubt``."""
    used = readings.setting < len(doubt)
    at, y = readings.setting[used], readings.y[used, output]
    # However often a setting was read, it is one example of how well a new setting is predicted.
    share = readings.weight[used] / readings.total(readings.weight)[at]
    unseen, repeated = calibrate(held_out[at], y, share, doubt[at], gaps[at], at, error), None
    # Copies of one reading say nothing of the scatter of repeats.
    if uses_repeats and (scattered := np.bincount(at)[at] > 1).any():
        repeats, counts = readings.total(readings.count)[at[scattered]], readings.count[used]
        # A reading is nearer to a mean that it is part of than a new one would be.
        mean, flags = readings.sample.y[at[scattered], output], gaps[at[scattered]]
        fresh = mean + (y[scattered] - mean) * np.sqrt(repeats / (repeats - 1))
        each = np.arange(len(mean))
        repeated = calibrate(mean, fresh, counts[scattered], 0 * mean, flags, each, error)
    return Uncertainty(unseen, repeated, rms(y - np.average(y, weights=share)))
