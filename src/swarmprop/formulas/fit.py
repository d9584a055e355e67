"""Fits product units to a table: a law for each target, and the network that computes them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.ensembles import sizing
from swarmprop.ensembles.topology import search_topology
from swarmprop.ensembles.trainer import Trainer
from swarmprop.formulas.formula import Factor, Formula, LawReport, Term
from swarmprop.formulas.model import PowerLaws
from swarmprop.formulas.search.domain import Domain, screen, survey
from swarmprop.formulas.search.fitter import Fitter
from swarmprop.formulas.search.law import Law, Rows
from swarmprop.formulas.search.poles import search_safely
from swarmprop.formulas.search.simplify import conversion, drop_idle, shorten, snap
from swarmprop.formulas.search.stepwise import Search
from swarmprop.problems.network import Network
from swarmprop.statistics.folds import FOLDS, k_fold
from swarmprop.statistics.metrics import relative_error, rms
from swarmprop.statistics.outliers import WILD, HeldOut, measure_remoteness
from swarmprop.statistics.readings import Readings, Sample
from swarmprop.statistics.scaling import normalising, unscaled

MOST_TERMS = 8
SEARCH_ROWS, FINAL_ROWS = 1500, 50_000


class LawFit:
    """The laws of some readings, with their errors at each setting."""

    def __init__(self, readings: Readings, gaps: Floats, trainer: Trainer) -> None:
        sample, complete = readings.sample, ~gaps.any(axis=1)
        # A filled gap would blur a law, so such rows are used only if they are most of the table.
        used = (sample.weight > 0) & (complete if complete.mean() >= 0.5 else True)
        rows = sample if used.all() else sample[used]
        self.model = fit_laws(rows, trainer)
        self.smooth = np.nan_to_num(self.model.predict(sample.X, trainer.threads))
        # A law is nearer to the rows that it was fitted on than to new ones, by its parameters.
        terms = [law.formula().terms for law in self.model.laws]
        parameters = np.array([1 + sum(1 + len(t.factors) for t in law) for law in terms])
        optimism = len(rows) / np.maximum(len(rows) - parameters, 1) - 1
        points = normalising(rows.X).apply_bounded(sample.X)
        self.held_out = HeldOut(
            self.smooth + used[:, None] * optimism * (self.smooth - sample.y),
            np.zeros(self.smooth.shape),
            points,
            np.ones(points.shape[1]),
            # A law does not level off, so a remote row that agrees with it is sound.
            np.minimum(measure_remoteness(points, used), WILD),
        )

    def must_repeat(self, change: float) -> bool:
        return True

    def finish(self, readings: Readings) -> PowerLaws:
        return self.model


def fit_laws(sample: Sample, trainer: Trainer) -> PowerLaws:
    low, high = sample.X.min(axis=0), sample.X.max(axis=0)
    ranges, reports = tuple(zip(low.tolist(), high.tolist(), strict=True)), []
    rows = sample.at_most(FINAL_ROWS, trainer.rng)
    with np.errstate(all="ignore"):  # a candidate that overflows gets an infinite score
        for y in rows.y.T:
            domain = survey(sample.X, screen(rows.X, y), trainer.settings.max_exponent)
            unit = rms(y) or 1.0
            scaled = Sample(domain.features(rows.X), y[:, None] / unit, rows.weight)
            formulas, law = _fit_target(scaled, domain, unit, trainer)
            floor = None if law.floor == math.inf else law.floor * unit
            reports.append(LawReport(formulas, len(law), floor, ranges))
    return as_model(tuple(reports), tuple(np.flatnonzero(low < 0).tolist()))


def _fit_target(
    sample: Sample, domain: Domain, unit: float, trainer: Trainer
) -> tuple[tuple[Formula, ...], Law]:
    settings = trainer.settings

    def fitter_on(rows: Sample, domain: Domain = domain) -> Fitter:
        return Fitter(Rows(rows, domain.inputs, settings.error), domain, trainer)

    few = sample.at_most(SEARCH_ROWS, trainer.rng)
    most = settings.max_hidden or MOST_TERMS
    if not isinstance(settings.hidden, str):
        most = settings.hidden
    elif settings.hidden == "prune" and len(few) >= FOLDS:
        held = k_fold(len(few), trainer.rng)[0]
        most = _prune(search_safely(fitter_on(few[~held]), most), fitter_on(few[held]).rows, most)
    search = search_safely(fitter_on(few), most)
    if settings.hidden == "topology":
        _switch(search)

    fitter, laws = search.fitter, list(search.sound.values())
    if few is not sample:
        fitter = fitter_on(sample, fitter.domain)
        laws = [replace(law, rows=fitter.rows) for law in laws]
        laws = [
            fitter.refit(law, law.exponents, law.free, law.intercept is not None) for law in laws
        ]
        laws = [drop_idle(fitter, law) for law in laws]
    laws = [law for law in laws if law.is_sound and _is_writable(law, domain, unit)]
    laws.sort(key=lambda law: law.score)
    by_size = {len(law): law for law in reversed(laws)}
    return tuple(_formula(fitter, by_size[size], unit) for size in sorted(by_size)), laws[0]


def _prune(search: Search, held: Rows, most: int) -> int:
    def error_of(size: int) -> float:
        law = search.sound[max(terms for terms in search.sound if terms <= size)]
        return held.sample.mean((replace(law, rows=held).predictions - held.y) ** 2)

    return sizing.prune(error_of, most)


def _switch(search: Search) -> None:
    """Search the subsets of the largest law's terms and factors."""
    fitter, whole = search.fitter, search.sound[max(search.sound)]

    def law_of(connected: Flags) -> Law:
        live, off = connected.any(axis=1), ~connected
        off = np.hstack([off, off[:, fitter.domain.signed]])
        exponents = np.where(off, 0.0, whole.exponents)
        return fitter.refit(whole, exponents[live], (fitter.movable(exponents) & ~off)[live], True)

    if len(whole):
        shape = len(whole), fitter.domain.inputs
        search.consider(
            law_of(search_topology(lambda on: law_of(on).score, *shape, fitter.trainer))
        )


def _is_writable(law: Law, domain: Domain, unit: float) -> bool:
    """Whether its coefficients fit in a float in the data's units."""
    factors = conversion(law, domain.scale, unit)
    return bool(((factors > 1e-280) & (factors < 1e280)).all())


def _formula(fitter: Fitter, law: Law, unit: float) -> Formula:
    domain, errors = fitter.domain, law.standard_errors()
    snapped = snap(fitter, law)
    exponents, coefficients, intercept = shorten(fitter, snapped, domain.scale, unit)
    terms = []
    for powers, spreads, coefficient in zip(exponents, errors, coefficients, strict=True):
        odd = {i for i, sign in zip(domain.signed, powers[domain.inputs :], strict=True) if sign}
        used = [i for i in range(domain.inputs) if powers[i] or i in odd]
        factors = (
            Factor(domain.columns[i], float(powers[i]), float(spreads[i]), i in odd) for i in used
        )
        terms.append(Term(float(coefficient), tuple(factors)))
    order = np.argsort(-np.abs(snapped.products * snapped.coefficients).mean(axis=0), kind="stable")
    relative = relative_error(snapped.predictions, law.rows.y)
    rmse = unit * math.sqrt(law.rows.sample.mean((snapped.predictions - law.rows.y) ** 2))
    return Formula(intercept, tuple(terms[i] for i in order), rmse, relative, law.score)


def as_model(reports: tuple[LawReport, ...], signed: tuple[int, ...]) -> PowerLaws:
    """The network with a unit for each term of each chosen formula."""
    inputs, formulas = len(reports[0].ranges), [report.formula() for report in reports]
    terms = [(k, term) for k, formula in enumerate(formulas) for term in formula.terms]
    network = Network([inputs + len(signed), max(1, len(terms)), len(formulas)], "product")
    weights: Floats = np.zeros(network.n_weights)
    hidden, output = network.layers(weights)
    output[:, -1] = [formula.intercept for formula in formulas]
    for unit, (target, term) in enumerate(terms):
        output[target, unit] = term.coefficient
        for factor in term.factors:
            hidden[unit, factor.input] = factor.exponent
            if factor.odd:
                hidden[unit, inputs + signed.index(factor.input)] = 1
    return PowerLaws(
        network, weights[None], unscaled(inputs), unscaled(len(formulas)), signed, reports
    )
