"""A graph as the formulas of one row of a spreadsheet.

A gap, or any other NaN, is an error value. A spreadsheet has no infinity, so 1E+150 stands for it,
and anything past 1E+100 is taken to be that.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from swarmprop._types import Floats
from swarmprop.estimators.export.graph import Graph, Kernel, Node, in_order

INFINITY, HUGE = "1E+150", "1E+100"
SHORT, TERMS = 250, 100  # characters of a formula that may stand inside another; terms of a sum
PATTERNS = {name: f"({{0}}{name}{{1}})" for name in "+-*"}
PATTERNS |= {name: f"{name.upper()}({{0}})" for name in ("abs", "sign", "sin", "cos", "tanh")}
PATTERNS |= {name: f"{name.upper()}({{0}})" for name in ("sinh", "erf", "erfc")}
PATTERNS |= {f"arc{name}": f"A{name.upper()}({{0}})" for name in ("sin", "tan", "sinh")}
PATTERNS |= {
    "negate": "(-{0})",
    "max": "MAX({0},{1})",
    "min": "MIN({0},{1})",
    "<": "IF({0}<{1},1,0)",
    "==": "IF({0}={1},1,0)",
    "isnan": "IF(ISERROR({0}),1,0)",
    "where": "IF({0}=1,{1},{2})",
    "/": f"IF({{1}}=0,{INFINITY}/SIGN({{0}}),{{0}}/{{1}})",
    "exp": f"IF({{0}}>345,{INFINITY},EXP(MAX({{0}},-700)))",
    "log": f"IF({{0}}=0,-{INFINITY},IF({{0}}>{HUGE},{INFINITY},LN({{0}})))",
    "sqrt": f"IF({{0}}>{HUGE},{INFINITY},SQRT({{0}}))",
    # A spreadsheet takes an odd root of a negative number, where the model has none.
    "**": f"IF({{1}}=0,1,IF(AND({{0}}<0,{{1}}<>INT({{1}})),NA(),IF(OR({{0}}=0,{{0}}>{HUGE}),"
    f"IF(({{0}}=0)=({{1}}>0),0,{INFINITY}),POWER({{0}},{{1}}))))",
}
# For when an argument may be infinite; then for when both may be.
IS_HUGE = [f"ABS({{{k}}})>{HUGE}" for k in range(2)]
GUARDED = {name: f"IF({IS_HUGE[0]},NA(),{PATTERNS[name]})" for name in ("sin", "cos")}
GUARDED["*"] = f"IF(OR({','.join(IS_HUGE)}),{INFINITY}/SIGN({{0}})/SIGN({{1}}),{{0}}*{{1}})"
BOTH_HUGE = f"IF(AND({','.join(IS_HUGE)}"
DOUBLY_GUARDED = {
    "+": f"{BOTH_HUGE},SIGN({{0}})<>SIGN({{1}})),NA(),{{0}}+{{1}})",
    "-": f"{BOTH_HUGE},SIGN({{0}})=SIGN({{1}})),NA(),{{0}}-{{1}})",
    "/": f"{BOTH_HUGE}),NA(),{PATTERNS['/']})",
}
POLES, PASS_ON = ("/", "**", "exp", "log"), ("+", "-", "*", "negate", "abs", "sqrt", "max", "min")


@dataclass(frozen=True, eq=False, repr=False)
class Cell:
    """``pattern`` has {0}, {1} and so on for its arguments, and @ for the number of its row."""

    pattern: str
    arguments: tuple[Cell, ...] = ()

    def uses(self) -> list[Cell]:
        """Its arguments, each as often as it is written."""
        return [self.arguments[int(k)] for k in re.findall(r"\{(\d+)\}", self.pattern)]


class Translation:
    """``stored`` puts a column of numbers on a sheet, and returns the reference to it."""

    def __init__(self, stored: Callable[[Floats], str]) -> None:
        self.stored, self.unbounded = stored, set[Node]()
        self.averaged: list[Cell] = []  # the conditions under which a row would need many more

    def outputs(self, graph: Graph, inputs: list[Cell]) -> list[Cell]:
        graph, cells = graph.without(("expm1", "log1p")), {graph.input: inputs}
        for node in graph.nodes():
            if node is not graph.input:
                cells[node] = self._cells(node, *(cells[each] for each in node.arguments))
        return cells[graph.output]

    def _cells(self, node: Node, *given: list[Cell]) -> list[Cell]:
        match node.operation:
            case "constant":
                return [Cell(number(value)) for value in node.data.tolist()]
            case "take":
                return [given[0][k] for k in node.data]
            case "join":
                return [cell for part in given for cell in part]
            case "affine":
                return [_affine(given[0], *pair) for pair in zip(*node.data, strict=True)]
            case "sum" | "largest":
                return [_combined("SUM" if node.operation == "sum" else "MAX", given[0])]
            case "kernel":
                return self._kernel(node.data, given[0], given[1][0])
            case "average":
                self.averaged.append(when := given[1][0])
                return [Cell("IF({0}=1,NA(),{1})", (when, cell)) for cell in given[2]]
        pattern, divisor = PATTERNS[node.operation], node.arguments[-1]
        infinite = [each in self.unbounded for each in node.arguments]
        if node.operation == "/" and divisor.is_never_zero:
            pattern, is_unbounded = "({0}/{1})", infinite[0]
        else:
            is_unbounded = node.operation in POLES or (node.operation in PASS_ON and any(infinite))
        pattern = GUARDED.get(node.operation, pattern) if any(infinite) else pattern
        pattern = DOUBLY_GUARDED.get(node.operation, pattern) if all(infinite) else pattern
        self.unbounded.update([node] * is_unbounded)
        return [
            Cell(pattern, tuple(part[k % len(part)] for part in given)) for k in range(node.width)
        ]

    def _kernel(self, kernel: Kernel, point: list[Cell], share: Cell) -> list[Cell]:
        ranges = map(self.stored, kernel.centres.T)
        distance = "(" + "+".join(f"ABS({own}-{{{i}}})" for i, own in enumerate(ranges)) + ")"
        height = f"EXP(-{distance})"
        if kernel.reach is not None:
            reach = self.stored(kernel.reach)
            height = f"({distance}<{reach})*(1-{distance}/{reach})^{kernel.power}"
        own = f"{{{len(point)}}}"
        sums = (f"SUMPRODUCT({self.stored(weights)}*{height})" for weights in kernel.weights.T)
        return [Cell(f"IF({own}=0,0,{own}*{each})", (*point, share)) for each in sums]


def number(value: float) -> str:
    if math.isnan(value):
        return "NA()"
    text = INFINITY if math.isinf(value) else repr(abs(value)).upper().removesuffix(".0")
    text = "0" if abs(value) < 1e-300 else text
    return f"(-{text})" if value < 0 else text


def _affine(x: list[Cell], weights: Any, offset: float) -> Cell:
    pairs = [(w, cell) for w, cell in zip(weights.tolist(), x, strict=True) if w]
    total = Cell(number(float(offset)))
    for first in range(0, len(pairs), TERMS):
        weights, cells = zip(*pairs[first : first + TERMS], strict=True)
        terms = "".join(f"+{number(w)}*{{{k + 1}}}" for k, w in enumerate(weights))
        total = Cell(f"({{0}}{terms})", (total, *cells))
    return total


def _combined(function: str, cells: Sequence[Cell]) -> Cell:
    while len(cells) > 1:
        parts = (cells[first : first + TERMS] for first in range(0, len(cells), TERMS))
        cells = [
            Cell(f"{function}({','.join(f'{{{k}}}' for k in range(len(part)))})", tuple(part))
            for part in parts
        ]
    return cells[0]


def lay_out(wanted: Iterable[Cell], column: Callable[[int], str]) -> tuple[list[str], list[str]]:
    """The formulas of the wanted cells, and those of the working cells that they need.

    ``column`` gives the letters of each working one. A short step that is used once gets none.
    """
    order = in_order(wanted := list(wanted), Cell.uses)
    uses = Counter(wanted + [each for cell in order for each in cell.uses()])
    # Inside an array formula, a step would be computed again for each element.
    in_arrays = {each for cell in order if "SUMPRODUCT" in cell.pattern for each in cell.uses()}
    texts, working = dict[Cell, str](), list[str]()
    for cell in order:
        text = cell.pattern.format(*(texts.get(each) for each in cell.arguments))
        is_simple = not cell.arguments and "@" not in text
        if is_simple or (uses[cell] == 1 and len(text) <= SHORT and cell not in in_arrays):
            texts[cell] = text
        else:
            texts[cell] = f"{column(len(working))}@"
            working.append(text)
    return [texts[cell] for cell in wanted], working
