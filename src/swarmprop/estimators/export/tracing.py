"""What a model's ``predict`` computes, as a graph. The tests hold the two together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from swarmprop.ensembles.kriging import Kriging, Leaf
from swarmprop.ensembles.linear import Linear
from swarmprop.ensembles.model import LEAST_PROBABILITY, Ensemble, Stack
from swarmprop.estimators.export.complex import real_part
from swarmprop.estimators.export.graph import (
    Graph,
    Kernel,
    Node,
    affine,
    apply,
    average,
    below,
    clip,
    constant,
    graph_of,
    join,
    kernel_sums,
    reduce,
    where,
)
from swarmprop.estimators.model import DONORS, LEAST_NOVELTY, Model
from swarmprop.estimators.storage import Saved
from swarmprop.formulas.expression import Expression, is_binary
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.formulas.model import Laws
from swarmprop.problems.network import Network
from swarmprop.statistics.imputation import Imputer
from swarmprop.statistics.repeats import STEEPEST, Corrections
from swarmprop.statistics.scaling import Scaling
from swarmprop.tables.values import EMPTY, Encoding


def trace(saved: Saved) -> Graph:
    """It takes a number for each column: NaN for a gap, and a category's place among its levels."""
    return graph_of(partial(_from_columns, saved), len(saved.encoding.columns))


def _from_columns(saved: Saved, columns: Node) -> Node:
    encoding = saved.encoding
    if not (draws := encoding.draws()):
        return _model(saved.model, columns)
    places, levels = list(draws), [list(encoding.categories[encoding.columns[k]]) for k in draws]
    codes, counts = columns[places], list(map(len, levels))
    codes = where(apply("isnan", codes), [_place(EMPTY, each) for each in levels], codes)
    columns = _with(columns, places, codes)
    known = apply("==", clip(codes, 0, np.subtract(counts, 1)), codes)

    def guess(given: Node, drawn: Node) -> Node:
        columns, known = given[: len(encoding.columns)], given[len(encoding.columns) :]
        columns = _with(columns, places, where(known, columns[places], drawn))
        return _model(saved.model, _encoded(encoding, columns))

    plain, table = (
        _model(saved.model, _encoded(encoding, columns)),
        np.array([*draws.values()], float).T,
    )
    return average(
        guess, join(columns, known), table, below(reduce("sum", known), len(places)), plain
    )


def _place(level: str, levels: list[str]) -> int:
    return levels.index(level) if level in levels else -1


def _with(x: Node, places: Sequence[int], values: Node) -> Node:
    """x with these values in these places."""
    order = np.arange(x.width)
    order[list(places)] = x.width + np.arange(len(places))
    return values if np.array_equal(order - x.width, range(x.width)) else join(x, values)[order]


def _encoded(encoding: Encoding, columns: Node) -> Node:
    parts = [
        apply("==", columns[i], np.arange(len(levels))) if levels else columns[i]
        for i, levels in enumerate(map(encoding.categories.get, encoding.columns))
    ]
    return join(*parts)


def _model(model: Model | FittedFormula, x: Node) -> Node:
    if isinstance(model, FittedFormula):
        return _formula(model.expression, x, model.values.tolist())
    if (imputer := model.imputer) is None:
        return _predictor(model.predictor, x, None)
    missing, filled, flagged = apply("isnan", x), _filled(imputer, x), imputer.flagged
    outputs = _predictor(model.predictor, filled, missing[flagged] if len(flagged) else None)
    if not model.classifies:
        return outputs
    assert model.domain
    flags = constant(np.zeros(len(flagged))) if len(flagged) else None

    def with_donor(given: Node, donor: Node) -> Node:
        guess = _filled(imputer, where(given[x.width :], math.nan, donor))
        return _predictor(model.predictor, given[: x.width] + (donor - guess), flags)

    novelty, donors = reduce("largest", missing * imputer.novelty), model.domain.examples()[:DONORS]
    mean = average(
        with_donor, join(filled, missing), donors, below(LEAST_NOVELTY, novelty), outputs
    )
    return outputs + novelty * (mean - outputs)


def _filled(imputer: Imputer, x: Node) -> Node:
    moved = (x[imputer.partner] - imputer.mean[imputer.partner]) * imputer.slope
    guess = where(apply("isnan", moved), 0, moved) + imputer.mean
    return where(apply("isnan", x), clip(guess, imputer.low, imputer.high), x)


def _predictor(predictor: Ensemble | Laws, x: Node, flags: Node | None) -> Node:
    if isinstance(predictor, Laws):
        return join(*(_law(expression, x) for expression in predictor.expressions))
    x = x if flags is None else join(x, flags)
    z = _scaled(predictor.input_scaling, x)
    outputs = _stack(predictor, x, z) if isinstance(predictor, Stack) else _networks(predictor, z)
    scaling = predictor.target_scaling
    outputs = outputs * scaling.scale + scaling.shift
    for warp in scaling.warps:
        undone = apply("sinh", outputs[warp.column]) * warp.width + warp.centre
        outputs = _with(outputs, [warp.column], undone)
    return outputs


def _formula(expression: Expression, x: Node, parameters: Sequence[float]) -> Node:
    nodes: list[Node] = []
    for operation, first, second, _ in expression.steps:
        if operation in ("constant", "parameter"):
            nodes.append(constant(first if operation == "constant" else parameters[int(first)]))
        elif operation == "input":
            nodes.append(x[int(first)])
        else:
            arguments = (int(first), second)[: 1 + is_binary(operation)]
            nodes.append(apply(operation, *(nodes[k] for k in arguments)))
    return nodes[-1]


def _law(expression: Expression | float, x: Node) -> Node:
    if not isinstance(expression, Expression):
        return constant(expression)
    value, part = _formula(expression, x, ()), real_part(expression, x)
    return value if part is None else where(apply("isnan", value), part, value)


def _scaled(scaling: Scaling, x: Node) -> Node:
    if scaling.warps:
        places, centres, widths = zip(
            *((w.column, w.centre, w.width) for w in scaling.warps), strict=True
        )
        x = _with(x, places, apply("arcsinh", (x[list(places)] - centres) / widths))
    return (x - scaling.shift) / scaling.scale


def _networks(ensemble: Ensemble, z: Node) -> Node:
    network, outputs = ensemble.network, list[Node]()
    for member in ensemble.members:
        x, layers = z, network.layers(member)
        for k, layer in enumerate(layers):
            if k == 0 and network.unit == "product":
                x = _product_units(network, layer, x)
                continue
            name = network.output if k == len(layers) - 1 else network.activation
            x = _activated(name, affine(x, layer[:, :-1], layer[:, -1]))
        outputs.append(x)
    return sum(outputs[1:], outputs[0]) / len(outputs)


def _product_units(network: Network, layer: np.ndarray, x: Node) -> Node:
    exponents, offsets, zero = layer[:, :-1], layer[:, -1], apply("==", x, 0)
    amplitude = apply("exp", affine(apply("log", apply("abs", x) + zero), exponents))
    amplitude = where(below(0, affine(zero, (exponents > 0).astype(float))), 0, amplitude)
    amplitude = where(below(0, affine(zero, (exponents < 0).astype(float))), math.nan, amplitude)
    distorts = network.offset == "distortion"
    phase = affine(below(x, 0), exponents, offsets * distorts)
    value = amplitude * apply("cos", phase * math.pi)
    return value if distorts else value + constant(offsets)


def _activated(name: str, x: Node) -> Node:
    match name:
        case "tanh":
            return apply("tanh", x)
        case "sigmoid":
            return 1 / (apply("exp", apply("min", -x, 230)) + 1)
        case "relu":
            return apply("max", x, 0)
        case "step":
            return below(0, x)
        case "softmax":
            odds = apply("exp", x - reduce("largest", x))
            return odds / reduce("sum", odds)
    assert name == "linear"
    return x


def _stack(stack: Stack, x: Node, z: Node) -> Node:
    output, total = stack.network.output, _linear(stack.linear, x)
    if stack.share.any():
        own = _networks(stack, z)
        if output != "linear":
            logs = apply("log", own + LEAST_PROBABILITY)
            own = logs if output == "softmax" else logs - apply("log", 1 + LEAST_PROBABILITY - own)
        total += own * stack.share
    if stack.kriging:
        total += _kriging(stack.kriging, z)
    total = _activated(output, total)
    if stack.corrections:
        total += _corrections(stack.corrections, z)
        if output != "linear":
            total = clip(total, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        if output == "softmax":
            total /= reduce("sum", total)
    return total


def _linear(linear: Linear, x: Node) -> Node:
    if linear.is_constant:
        return constant(linear.intercepts)
    scaled = _scaled(linear.scaling, x)
    total = affine(scaled, linear.slopes.T, linear.intercepts)
    for product in linear.products:
        term = constant(product.coefficient * (np.arange(total.width) == product.output))
        for place, centre in zip(product.inputs, product.centres, strict=True):
            term *= scaled[place] - centre
        total += term
    return total


def _kriging(kriging: Kriging, z: Node) -> Node:
    point, shares, sums = z * kriging.rates, {0: constant(1)}, list[Node]()
    for k, node in enumerate(kriging.nodes):
        if isinstance(node, Leaf):
            sums.append(kernel_sums(point, shares[k], Kernel(*node)))
        else:
            above = clip((point[node.input] - node.low) / (node.high - node.low), 0, 1)
            shares[node.below], shares[node.above] = shares[k] * (1 - above), shares[k] * above
    return sum(sums[1:], sums[0])


def _corrections(corrections: Corrections, z: Node) -> Node:
    weights = np.column_stack([corrections.shifts, np.ones(len(corrections.centres))])
    power = min(z.width, STEEPEST)
    sums = kernel_sums(z, 1, Kernel(corrections.centres, weights, corrections.reach, power))
    return sums[:-1] / apply("max", sums[-1], 1)
