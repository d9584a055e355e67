"""A computation on one row, as a graph of vectors. True and false are 1 and 0."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats

T = TypeVar("T")
Operand: TypeAlias = "Node | ArrayLike"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Its operation works on each element, with a width of 1 for all, unless it is one of these.

    - "input", and "constant", whose ``data`` is its values
    - "take", of the places in ``data``; and "join"
    - "affine", whose ``data`` is a (width, inputs) matrix and the offsets
    - "sum" and "largest", of all elements
    - "kernel", of a point and a share, whose ``data`` is a ``Kernel``
    - "average", of a vector, a condition and what stands without it, whose ``data`` is ``Draws``
    """

    operation: str
    arguments: tuple[Node, ...]
    width: int
    data: Any = None

    __array_ufunc__ = None  # so that an array on the left of an operator gives way

    @property
    def is_never_zero(self) -> bool:
        return self.operation == "constant" and bool(self.data.all())

    def __add__(self, other: Operand) -> Node:
        return self if _is_all(other, 0, self) else apply("+", self, other)

    def __sub__(self, other: Operand) -> Node:
        return self if _is_all(other, 0, self) else apply("-", self, other)

    def __mul__(self, other: Operand) -> Node:
        return self if _is_all(other, 1, self) else apply("*", self, other)

    def __truediv__(self, other: Operand) -> Node:
        return self if _is_all(other, 1, self) else apply("/", self, other)

    def __rsub__(self, other: Operand) -> Node:
        return apply("-", other, self)

    def __rtruediv__(self, other: Operand) -> Node:
        return apply("/", other, self)

    def __neg__(self) -> Node:
        return apply("negate", self)

    __radd__, __rmul__ = __add__, __mul__

    def __getitem__(self, places: Any) -> Node:
        chosen = np.atleast_1d(np.arange(self.width)[places])
        if np.array_equal(chosen, np.arange(self.width)):
            return self
        if self.operation == "constant":
            return constant(self.data[chosen])
        return Node("take", (self,), len(chosen), chosen)


class Kernel(NamedTuple):
    """Sums ``weights`` over the centres, times a share. With a share of 0 the work is saved.

    Each counts by exp(-d) of its city-block distance d, or with a ``reach`` by a ``power`` of
    max(1 - d / reach, 0).
    """

    centres: Floats
    weights: Floats
    reach: Floats | None = None
    power: int = 1


class Graph(NamedTuple):
    input: Node
    output: Node

    def nodes(self) -> list[Node]:
        return in_order([self.output], lambda node: node.arguments)

    def without(self, operations: Iterable[str]) -> Graph:
        """With these operations written in terms of others."""
        lacking, new = set(operations), dict[Node, Node]()
        for node in self.nodes():
            arguments, data = tuple(new[each] for each in node.arguments), node.data
            if node.operation in lacking:
                new[node] = IN_OTHER_TERMS[node.operation](*arguments)
            elif node.operation == "average":
                data = data._replace(graph=data.graph.without(lacking))
                new[node] = replace(node, arguments=arguments, data=data)
            else:
                new[node] = replace(node, arguments=arguments) if arguments else node
        return Graph(self.input, new[self.output])


class Draws(NamedTuple):
    """The graph takes a vector with a row of the table after it."""

    graph: Graph
    table: Floats


def in_order(ends: Sequence[T], needs: Callable[[T], Sequence[T]]) -> list[T]:
    """The ends and all that they need, each after what it needs."""
    done, waiting = dict[T, None](), list(reversed(ends))
    while waiting:
        if missing := [each for each in needs(waiting[-1]) if each not in done]:
            waiting += dict.fromkeys(reversed(missing))
        else:
            done[waiting.pop()] = None
    return list(done)


def graph_of(function: Callable[[Node], Node], width: int) -> Graph:
    given = Node("input", (), width)
    return Graph(given, function(given))


def constant(values: Operand) -> Node:
    if isinstance(values, Node):
        return values
    array = np.atleast_1d(np.asarray(values, dtype=float))
    return Node("constant", (), len(array), array)


def apply(operation: str, *operands: Operand) -> Node:
    arguments = tuple(map(constant, operands))
    return Node(operation, arguments, max(each.width for each in arguments))


def where(condition: Node, yes: Operand, no: Operand) -> Node:
    return apply("where", condition, yes, no)


def below(a: Operand, b: Operand) -> Node:
    return apply("<", a, b)


def clip(x: Node, low: Operand, high: Operand) -> Node:
    return apply("min", apply("max", x, low), high)


def join(*parts: Operand) -> Node:
    nodes = tuple(map(constant, parts))
    return nodes[0] if len(nodes) == 1 else Node("join", nodes, sum(n.width for n in nodes))


def affine(x: Node, matrix: Floats, offsets: Floats | float = 0.0) -> Node:
    return Node("affine", (x,), len(matrix), (matrix * 1.0, offsets + np.zeros(len(matrix))))


def reduce(operation: str, x: Node) -> Node:
    return x if x.width == 1 else Node(operation, (x,), 1)


def kernel_sums(point: Node, share: Operand, kernel: Kernel) -> Node:
    return Node("kernel", (point, constant(share)), kernel.weights.shape[1], kernel)


def average(
    function: Callable[[Node, Node], Node], x: Node, table: Floats, when: Node, otherwise: Node
) -> Node:
    """The mean of the function of x and each row of the table, which is only computed ``when``."""
    n = x.width
    graph = graph_of(lambda both: function(both[:n], both[n:]), n + table.shape[1])
    return Node("average", (x, when, otherwise), otherwise.width, Draws(graph, table * 1.0))


def _is_all(operand: Operand, value: float, beside: Node) -> bool:
    if isinstance(operand, Node) or np.size(operand) > beside.width:
        return False
    return bool(np.all(np.equal(operand, value)))


def _expm1(x: Node) -> Node:
    """Kahan's, in which the errors of the exponential cancel."""
    u = apply("exp", x)
    near = where(apply("==", u, 1), x, (u - 1) * x / apply("log", u))
    return where(below(apply("abs", x), 1), near, u - 1)


def _log1p(x: Node) -> Node:
    u = x + 1
    near = where(apply("==", u, 1), x, apply("log", u) * x / (u - 1))
    return where(below(apply("abs", x), 0.5), near, apply("log", u))


def _sinh(x: Node) -> Node:
    return (_expm1(x) - _expm1(-x)) * 0.5


def _arcsinh(x: Node) -> Node:
    size = apply("abs", x)
    usual = _log1p(size + size * size / (apply("sqrt", size * size + 1) + 1))
    return apply("sign", x) * where(below(size, 1e9), usual, apply("log", size) + math.log(2))


def _arctan(x: Node) -> Node:
    """Halving the angle four times leaves a tangent under 0.1, for which a short series will do."""
    x = clip(x, -1e100, 1e100)
    for _ in range(4):
        x = x / (apply("sqrt", x * x + 1) + 1)
    series: Node = constant(1 / 17)
    for k in range(15, 0, -2):
        series = 1 / k - x * x * series
    return x * series * 16


def _arcsin(x: Node) -> Node:
    return _arctan(x / (apply("sqrt", (1 - x) * (x + 1)) + 1)) * 2


IN_OTHER_TERMS: Mapping[str, Callable[..., Node]] = {
    "expm1": _expm1,
    "log1p": _log1p,
    "sinh": _sinh,
    "arcsinh": _arcsinh,
    "arctan": _arctan,
    "arcsin": _arcsin,
}
