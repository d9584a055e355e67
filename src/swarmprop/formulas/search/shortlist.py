"""Picks the laws to show, writes them up, and says where they part."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Flags, Floats
from swarmprop.formulas.formula import Factor, Formula, Interval, Sum, Term
from swarmprop.formulas.law import Disagreement, LawReport
from swarmprop.formulas.model import compiled, compute
from swarmprop.formulas.search.archive import Archive
from swarmprop.formulas.search.evidence import Evidence
from swarmprop.formulas.search.skeletons import Power, power_law, products_of
from swarmprop.formulas.search.writing import write
from swarmprop.statistics.metrics import relative_error, rms
from swarmprop.statistics.readings import Sample

FINAL_ROWS = 50_000
AS_GOOD = 3.0  # nats: odds of 20 to 1
RIVALS, SMALLER, LARGER = 5, 4, 1  # the most entries of each kind
APART = 0.1  # of a prediction: a disagreement worth telling


def report(archive: Archive, rows: Sample, ranges: tuple[Interval, ...]) -> LawReport:
    """``rows`` has the one target, in the data's units."""
    evidence, table, laws = archive.evidence, archive.table, _select(archive)
    if len(evidence) > table.rows:
        table = evidence.table(slice(FINAL_ROWS))
        laws = [law for law in table.settle(laws) if law.exact or table.is_regular(law)]
    plain = [law for law in laws if law.is_plain]
    if not plain and (laws[0].units or not laws[0].exact):
        plain = _any_power_law(evidence, table, laws[0])
    if plain and not any(law.exact for law in laws):
        # By plain least squares, as people fit one, unless the noise is clearly of another kind.
        usual, own = (
            table.refit(_unsnapped(plain[0], evidence.family.flags, usual))
            for usual in (True, False)
        )
        laws += [usual if usual.score < own.score + AS_GOOD else own]
    written: dict[str, tuple[Formula, kernels.Skeleton]] = {}
    for law in sorted([*laws, *plain], key=archive.merit):
        if law.score < math.inf and (formula := write_up(law, table, archive, rows)):
            written.setdefault(_text(formula), (formula, law))
    best, leader = next(iter(written.values()))
    formulas = sorted((formula for formula, _ in written.values()), key=lambda f: (f.size, f.score))
    entry = formulas.index(best)
    rivals = [
        k for k, f in enumerate(formulas) if k != entry and f.score < best.score + 2 * AS_GOOD
    ]
    disagreements = _disagreements(formulas, entry, rivals, rows.X) if best.terms else ()
    formulas[entry] = _allow_for_rivals(best, [formulas[k] for k in rivals])
    floor = float(evidence.floors[leader.floor] * evidence.family.unit) if leader.floor else None
    unsound = archive.refused()
    refused = write_up(unsound, archive.table, archive, rows) if unsound else None
    return LawReport(tuple(formulas), entry, floor, ranges, disagreements, refused)


def _text(formula: Formula) -> str:
    inputs = [f.input or 0 for term in formula.walk() for f in term.factors]
    return formula.write([f"x{i}" for i in range(1 + max(inputs, default=0))])


def _select(archive: Archive) -> list[kernels.Skeleton]:
    """The best, its close rivals, the plain ones, and the front of accuracy against cost."""
    laws, shapes = [], dict[int, kernels.Skeleton]()
    for law in archive.offers():
        # A shape comes again only with simpler exponents. The plain one comes unsnapped.
        first = shapes.get(law.shape)
        if first is None or (law.cost < first.cost - 1 and not law.is_plain):
            shapes[law.shape] = law
            laws.append(law)
    best, front = laws[0], list[kernels.Skeleton]()
    for law in sorted(laws, key=lambda law: law.cost):
        if not front or law.score - law.cost < front[-1].score - front[-1].cost - AS_GOOD:
            front.append(law)
    smaller = [law for law in front if law.units and law.cost < best.cost]
    smaller = smaller[:: max(1, -(-len(smaller) // SMALLER))]
    larger = [law for law in front if law.cost > best.cost and not best.exact][:LARGER]
    rivals = [law for law in laws if archive.merit(law) < archive.merit(best) + 2 * AS_GOOD]
    sums: dict[tuple[int, bool], kernels.Skeleton] = {}
    for law in laws:
        if (
            len(law.nodes) == 1
            and law.units <= max(1, best.units)
            and (law.units <= 1 or len(best.nodes) == 1)
        ):
            sums.setdefault((law.units, law.is_plain), law)
    if best.exact and not best.units:
        return [best]
    if best.exact and len(best.nodes) == 1:  # which needs no rival with as many terms
        return [
            best,
            *(law for law in sums.values() if law.is_plain or law.units not in (1, best.units)),
        ]
    chosen = [*rivals[: 1 if best.exact else 1 + RIVALS], *sums.values(), *smaller, *larger]
    return list(dict.fromkeys(chosen + laws[1:2] * (not best.units)))


def _any_power_law(
    evidence: Evidence, table: kernels.Table, like: kernels.Skeleton
) -> list[kernels.Skeleton]:
    """Where no exponent pays for itself, the one that comes nearest."""
    sign = math.copysign(1, evidence.targets[0].mean())
    flags = enumerate(evidence.family.flags.tolist())
    powers = (Power(i, 1.0, True, False) if flag else Power(i, 0.1) for i, flag in flags)
    starts = (power_law([power], sign, like.floor) for power in powers)
    laws = [
        law for law in map(table.refit, starts) if law.score < math.inf and table.is_regular(law)
    ]
    return sorted(laws, key=lambda law: law.score)[:1]


def _unsnapped(law: kernels.Skeleton, flags: Flags, usual: bool) -> kernels.Skeleton:
    (product,) = products_of(law)
    powers = tuple(
        p._replace(free=bool(p.exponent) and not (p.odd or flags[p.feature]))
        for p in product.powers
    )
    noise = (0, False) if usual else (law.floor, law.heavy)
    return kernels.Skeleton(law.nodes, [product._replace(fixed=False, powers=powers)], *noise)


def write_up(
    law: kernels.Skeleton, table: kernels.Table, archive: Archive, rows: Sample
) -> Formula | None:
    """None if it cannot be computed in the data's units."""
    y, score = rows.y[:, 0], 2 * archive.merit(law)
    price = 2 * (law.score - law.misfit)
    if law.units:
        whole = write(table, law, archive.evidence.family)
    else:
        mean = float(y[0] + rows.mean(y - y[0]))
        whole = Sum(Term(mean, ()), ())
    formula = Formula(whole.constant, whole.terms, 0.0, 0.0, score, price)
    if not all(0 < abs(term.coefficient) < math.inf for term in formula.walk()) and law.units:
        return None
    predictions = compute(compiled(formula, rows.X.shape[1]), rows.X)
    rmse = rms((predictions - y) * np.sqrt(rows.weight / rows.weight.mean()))
    if not rmse < math.inf and law.units:
        return None
    return replace(formula, rmse=rmse, relative_error=relative_error(predictions, y))


def _allow_for_rivals(best: Formula, rivals: list[Formula]) -> Formula:
    """Widen each exponent's interval by what forms of the same term say, as likely as each is."""

    def inputs(term: Term) -> list[int | None]:
        return [factor.input for factor in term.factors]

    def widened(term: Term, j: int, factor: Factor) -> Factor:
        if not factor.interval or factor.input is None or factor.estimate is None:
            return factor
        views = [(1.0, factor)]
        for rival in rivals:
            alike = [other.factors[j] for other in rival.terms if inputs(other) == inputs(term)]
            if len(alike) == 1 and sum(inputs(t) == inputs(term) for t in best.terms) == 1:
                views.append((math.exp((best.score - rival.score) / 2), alike[0]))
        reaches = [
            (weight, math.hypot(f.interval[1] - f.estimate, 2 * (f.estimate - factor.estimate)))
            for weight, f in views
            if f.interval and f.estimate is not None
        ]
        reach = sum(weight * reach for weight, reach in reaches) / sum(w for w, _ in reaches)
        reach = max(reach, factor.interval[1] - factor.estimate)
        return replace(factor, interval=(factor.estimate - reach, factor.estimate + reach))

    terms = (
        replace(term, factors=tuple(widened(term, *pair) for pair in enumerate(term.factors)))
        for term in best.terms
    )
    return replace(best, terms=tuple(terms))


def _disagreements(
    formulas: list[Formula], entry: int, rivals: list[int], X: Floats
) -> tuple[Disagreement, ...]:
    """Each input goes half its range past each end, with the others at their medians."""
    if not rivals:
        return ()
    low, high = X.min(axis=0), X.max(axis=0)
    ratio, half = np.sqrt(high / np.where(low > 0, low, 1)), (high - low) / 2
    below = np.where(low > 0, low / ratio, np.where(low < 0, low - half, 0))
    ends = np.concatenate([below, np.where(low > 0, high * ratio, high + half)])
    columns = np.tile(np.arange(X.shape[1]), 2)
    measured = np.flatnonzero(((low < X) & (high > X)).any(axis=0)[columns])
    probes = np.tile(np.median(X, axis=0), (len(measured), 1))
    probes[np.arange(len(measured)), columns[measured]] = ends[measured]
    own, found = compute(compiled(formulas[entry], X.shape[1]), probes), []
    for k in rivals if len(measured) else ():
        other = compute(compiled(formulas[k], X.shape[1]), probes)
        apart = np.abs(other - own) / (np.abs(own) + formulas[entry].rmse / APART)
        worst = int(np.where(np.isfinite(apart), apart, 0).argmax())
        if APART < apart[worst] < math.inf:
            where = measured[worst]
            predictions = float(own[worst]), float(other[worst])
            found.append(
                Disagreement((entry, k), int(columns[where]), float(ends[where]), predictions)
            )
    return tuple(found)
