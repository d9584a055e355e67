"""A model's numbers to and from the parts of a JSON document. docs/files.md describes them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.checks import as_floats, check_choice, check_integer
from swarmprop.ensembles.kriging import Kriging, Leaf, Split
from swarmprop.ensembles.linear import Linear, Product
from swarmprop.ensembles.model import Ensemble, Stack
from swarmprop.ensembles.settings import FUNCTIONS
from swarmprop.estimators.model import Model, Uncertainty
from swarmprop.formulas.expression import read_formula
from swarmprop.formulas.fitted import STATUSES, WEIGHTINGS, FittedFormula
from swarmprop.formulas.formula import Factor, Formula, Interval, Sum, Term
from swarmprop.formulas.law import Disagreement, LawReport
from swarmprop.formulas.model import Laws, compiled
from swarmprop.problems.network import Network
from swarmprop.statistics.domain import Domain
from swarmprop.statistics.imputation import Imputer
from swarmprop.statistics.intervals import Calibration
from swarmprop.statistics.noise import Noise
from swarmprop.statistics.records import Records
from swarmprop.statistics.repeats import Corrections
from swarmprop.statistics.scaling import Scaling, Warp

Part: TypeAlias = dict[str, Any]
ANY = -1  # as a length


def describe_model(model: Model) -> Part:
    """With arrays left as they are."""
    predictor = model.predictor
    shared = {
        "gaps": model.imputer and asdict(model.imputer),
        "domain": model.domain and asdict(model.domain),
    }
    if isinstance(predictor, Laws):
        entries = [[asdict(each) for each in law] for law in model.of_entries]
        return {"laws": [asdict(law) for law in predictor.laws], **shared, "uncertainty": entries}
    return {
        "network": asdict(predictor.network),
        "inputs": asdict(predictor.input_scaling),
        "targets": asdict(predictor.target_scaling),
        "members": predictor.members,
        "stack": _describe_stack(predictor) if isinstance(predictor, Stack) else None,
        **shared,
        "uncertainty": [asdict(uncertainty) for uncertainty in model.uncertainty],
    }


def _describe_stack(stack: Stack) -> Part:
    line, kriging = stack.linear, stack.kriging
    return {
        "share": stack.share,
        "linear": asdict(line) | {"products": [product._asdict() for product in line.products]},
        "kriging": kriging
        and {"rates": kriging.rates, "nodes": [node._asdict() for node in kriging.nodes]},
        "corrections": stack.corrections and asdict(stack.corrections),
    }


def parse_model(document: Part, inputs: int) -> Model:
    """Of the current version. Anything that could make a prediction fail is an error here."""
    imputer = _imputer(document["gaps"], inputs) if document["gaps"] else None
    domain = _domain(document["domain"], inputs) if document["domain"] else None
    flagged, parts = len(imputer.flagged) if imputer else 0, document["uncertainty"]
    if bool(domain) != bool(imputer):
        raise ValueError("gaps and domain must both be there, or both be null")
    if document.get("laws"):
        laws = Laws(tuple(_law(law, inputs) for law in document["laws"]))
        entries = tuple(tuple(_uncertainty(each, flagged) for each in part) for part in parts)
        lengths = [len(law.formulas) for law in laws.laws] if domain else []
        check_choice("uncertainty", "its lengths", list(map(len, entries)), [lengths])
        return Model(laws, imputer, domain, (), entries).choose(0, laws.laws[0].entry)
    predictor = _ensemble(document, inputs + flagged)
    uncertainty = tuple(_uncertainty(part, flagged) for part in parts)
    network = predictor.network
    expected = network.sizes[-1] if domain and network.output == "linear" else 0
    check_choice("uncertainty", "its length", len(uncertainty), [expected])
    return Model(predictor, imputer, domain, uncertainty)


def _ensemble(document: Part, inputs: int) -> Ensemble:
    described = document["network"]
    network = Network(*(described[k] for k in ("sizes", "unit", "activation", "output", "offset")))
    check_choice("network", "the number of inputs", network.sizes[0], [inputs])
    shared = (
        network,
        _numbers(document, "members", (ANY, network.n_weights)),
        _scaling(document["inputs"], inputs),
        _scaling(document["targets"], network.sizes[-1]),
    )
    if document["stack"] is None:
        return Ensemble(*shared)
    return Stack(*shared, *_stack(document["stack"], inputs, network.sizes[-1]))


def describe_formula(model: FittedFormula) -> Part:
    """A statistic that the rows leave unknown is null."""
    statistics = {key: getattr(model, key) for key in ("r_squared", "deviation", "scatter")}
    formula = {
        "text": model.expression.text,
        "names": model.expression.parameters,
        **{key: getattr(model, key) for key in ("values", "statuses", "rows", "dof")},
        "root": model.root if np.isfinite(model.root).all() else None,
        **{key: value if np.isfinite(value) else None for key, value in statistics.items()},
        "weighting": model.weighting,
        "noise": asdict(model.noise) if model.noise and model.dof else None,
        "converged": bool(model.converged),
    }
    return {"formula": formula, "domain": asdict(model.domain)}


def parse_formula(document: Part, columns: tuple[str, ...]) -> FittedFormula:
    def statistic(key: str) -> float:
        return np.nan if part[key] is None else _number(part, key)

    part = document["formula"]
    expression = read_formula(part["text"], columns, part["names"])
    names, statuses = expression.parameters, tuple(part["statuses"])
    check_choice("formula", "names", tuple(part["names"]), [names])
    check_choice("formula", "the number of statuses", len(statuses), [len(names)])
    for status in statuses:
        check_choice("formula", "each of statuses", status, STATUSES)
    check_choice("formula", "weighting", part["weighting"], WEIGHTINGS)
    check_integer("formula", "rows", part["rows"], 1)
    check_integer("formula", "dof", part["dof"], 0, part["rows"])
    shape = (sum(status in STATUSES[:2] for status in statuses),) * 2
    return FittedFormula(
        expression,
        _numbers(part, "values", (len(names),)),
        statuses,
        _numbers(part, "root", shape) if part["root"] else np.full(shape, np.nan),
        part["rows"],
        part["dof"],
        r_squared=statistic("r_squared"),
        deviation=statistic("deviation"),
        scatter=statistic("scatter"),
        weighting=part["weighting"],
        noise=None if part["noise"] is None else _noise(part["noise"], 0),
        converged=bool(part["converged"]),
        covered=_domain(document["domain"], len(expression.used)),
    )


def describe_records(records: Records) -> Part:
    """A gap is null."""
    return asdict(records) | {"X": np.where(np.isnan(records.X), np.array(None), records.X)}


def parse_records(part: Part, inputs: int, outputs: int) -> Records:
    y, X = _numbers(part, "y", (ANY, outputs)), as_floats("X", part["X"])
    numbers = _indices(part, "numbers", 2**62)
    suspects, extras = (_indices(part, key, len(y)) for key in ("suspects", "extras"))
    if (
        X.shape != (len(y), inputs)
        or np.isinf(X).any()
        or not len({*suspects, *extras}) < len(numbers) == len(y)
    ):
        raise ValueError("the parts of its records do not agree")
    extremes = None if part["extremes"] is None else _numbers(part, "extremes", (2, inputs))
    return Records(X, y, numbers, suspects, extras, extremes)


def _noise(part: Part, flagged: int) -> Noise:
    unit, terms = float(_positive(part, "unit")), _numbers(part, "coefficients", (4 + flagged,))
    return Noise(unit, _number(part, "origin"), terms)


def _stack(
    part: Part, inputs: int, outputs: int
) -> tuple[Floats, Linear, Kriging | None, Corrections | None]:
    def product(part: Part) -> Product:
        check_integer("products", "output", part["output"], 0, outputs - 1)
        used = _indices(part, "inputs", inputs)
        centres = _numbers(part, "centres", used.shape).tolist()
        return Product(
            part["output"], tuple(used.tolist()), tuple(centres), _number(part, "coefficient")
        )

    line, corrections = part["linear"], None
    linear = Linear(
        _scaling(line["scaling"], inputs),
        _numbers(line, "slopes", (inputs, outputs)),
        _numbers(line, "intercepts", (outputs,)),
        tuple(map(product, line["products"])),
    )
    if (repeats := part["corrections"]) is not None:
        centres = _numbers(repeats, "centres", (ANY, inputs))
        values = (_numbers(repeats, k, (len(centres), outputs)) for k in ("credibility", "shifts"))
        corrections = Corrections(centres, _positive(repeats, "reach", len(centres)), *values)
    kriging = None if part["kriging"] is None else _kriging(part["kriging"], inputs, outputs)
    return _numbers(part, "share", (outputs,)), linear, kriging, corrections


def _kriging(part: Part, inputs: int, outputs: int) -> Kriging:
    nodes: list[Split | Leaf] = []
    for node in part["nodes"]:
        if "input" not in node:
            centres = _numbers(node, "centres", (ANY, inputs))
            weights = _numbers(node, "weights", (len(centres), outputs))
            nodes.append(Leaf(np.asfortranarray(centres), np.asfortranarray(weights)))
            continue
        check_integer("kriging", "input", node["input"], 0, inputs - 1)
        for side in ("below", "above"):
            check_integer("kriging", side, node[side], len(nodes) + 1, len(part["nodes"]) - 1)
        if not (low := _number(node, "low")) < (high := _number(node, "high")):
            raise ValueError("a split of kriging must have low below high")
        nodes.append(Split(node["input"], low, high, node["below"], node["above"]))
    children = [child for n in nodes if isinstance(n, Split) for child in (n.below, n.above)]
    if sorted([0, *children]) != list(range(len(nodes))):
        raise ValueError("the nodes of kriging must form a tree")
    return Kriging(_numbers(part, "rates", (inputs,)), tuple(nodes))


def _imputer(part: Part, inputs: int) -> Imputer:
    mean, slope, low, high = (
        _numbers(part, k, (inputs,)) for k in ("mean", "slope", "low", "high")
    )
    partner, flagged = (_indices(part, key, inputs) for key in ("partner", "flagged"))
    seen = _indices(part, "seen", 2**62)
    check_choice("gaps", "the lengths", (len(partner), len(seen)), [(inputs, len(flagged))])
    return Imputer(mean, partner, slope, low, high, flagged, seen)


def _domain(part: Part, inputs: int) -> Domain:
    low, high = (_numbers(part, key, (inputs,)) for key in ("low", "high"))
    rows, radius = _numbers(part, "rows", (ANY, inputs)), float(_positive(part, "radius"))
    check_integer("domain", "typical", part["typical"], 1, len(rows))
    return Domain(_scaling(part["scaling"], inputs), low, high, rows, part["typical"], radius)


def _uncertainty(part: Part, flagged: int) -> Uncertainty:
    def calibration(part: Part) -> Calibration:
        chances = _numbers(part, "probabilities", (ANY,))
        if not 0 < chances.min() <= chances.max() < 1:
            raise ValueError("probabilities must be between 0 and 1")
        return Calibration(
            _noise(part["noise"], flagged),
            chances,
            _numbers(part, "quantiles", chances.shape),
            _number(part, "deviation"),
        )

    repeated = None if part["repeated"] is None else calibration(part["repeated"])
    return Uncertainty(calibration(part["unseen"]), repeated, _number(part, "spread"))


def _law(law: Part, inputs: int) -> LawReport:
    def interval(part: Part, key: str) -> Interval | None:
        if part["estimate"] is None or part[key] is None:
            return None
        low, high = _numbers(part, key, (2,)).tolist()
        return low, high

    def estimated(part: Part) -> tuple[float | None, Interval | None]:
        value = None if part["estimate"] is None else _number(part, "estimate")
        return value, interval(part, "interval")

    def factor(part: Part) -> Factor:
        exponent, error, odd = _number(part, "exponent"), float(part["error"]), bool(part["odd"])
        rest = *estimated(part), bool(part["signed"]), float(_positive(part, "scale"))
        if part["argument"] is None:
            check_integer("laws", "each input", part["input"], 0, inputs - 1)
            return Factor(part["input"], exponent, error, odd, *rest)
        check_choice("laws", "each function", part["function"], FUNCTIONS)
        inner = whole(part["argument"])
        check_integer("laws", "the terms in a function", len(inner.terms), 1)
        return Factor(None, exponent, error, odd, *rest, part["function"], inner)

    def term(part: Part) -> Term:
        factors = tuple(map(factor, part["factors"]))
        return Term(
            _number(part, "coefficient"), factors, *estimated(part), interval(part, "conditional")
        )

    def whole(part: Part) -> Sum:
        constant = None if part["constant"] is None else term(part["constant"])
        return Sum(constant, tuple(map(term, part["terms"])))

    def formula(part: Part) -> Formula:
        rmse, relative, score = (float(part[key]) for key in ("rmse", "relative_error", "score"))
        price, terms = None if part["price"] is None else float(part["price"]), whole(part)
        found = Formula(terms.constant, terms.terms, rmse, relative, score, price)
        compiled(found, inputs)
        return found

    def disagreement(part: list[Any]) -> Disagreement:
        (best, rival), column, value, (one, other) = part
        check_integer("disagreements", "each input", column, 0, inputs - 1)
        return Disagreement(
            (int(best), int(rival)), column, float(value), (float(one), float(other))
        )

    ranges = tuple((low, high) for low, high in _numbers(law, "ranges", (inputs, 2)).tolist())
    floor = None if law["floor"] is None else float(law["floor"])
    formulas = tuple(map(formula, law["formulas"]))
    check_integer("laws", "entry", law["entry"], 0, len(formulas) - 1)
    disagreements = tuple(map(disagreement, law["disagreements"]))
    refused = None if law["refused"] is None else formula(law["refused"])
    return LawReport(formulas, law["entry"], floor, ranges, disagreements, refused)


def _scaling(part: Part, columns: int) -> Scaling:
    def warp(part: Part) -> Warp:
        check_integer("warps", "column", part["column"], 0, columns - 1)
        return Warp(part["column"], _number(part, "centre"), float(_positive(part, "width")))

    shift, scale = _numbers(part, "shift", (columns,)), _numbers(part, "scale", (columns,))
    if not scale.all():
        raise ValueError("scale must not be zero")
    return Scaling(shift, scale, tuple(map(warp, part["warps"])))


def _indices(part: Part, key: str, limit: int) -> Indices:
    for index in part[key]:
        check_integer(key, "each entry", index, 0, limit - 1)
    return np.array(part[key], dtype=np.intp)


def _number(part: Part, key: str) -> float:
    return float(_numbers(part, key, ()))


def _positive(part: Part, key: str, *shape: int) -> Floats:
    if not ((values := _numbers(part, key, shape)) > 0).all():
        raise ValueError(f"{key} must be above zero")
    return values


def _numbers(part: Part, key: str, shape: tuple[int, ...]) -> Floats:
    values = as_floats(key, part[key])
    if shape[:1] == (ANY,):
        shape = (max(1, len(values)), *shape[1:])
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"{key} must be finite numbers of shape {shape}")
    return values
