"""What the exports to C and Python share: a statement for each node, and the tables of numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import count
from typing import ClassVar

import numpy as np

from swarmprop.estimators.export.graph import Graph, Node

ARITHMETIC = {name: f"{{0}} {name} {{1}}" for name in "+-*/"} | {"negate": "-{0}"}
FUNCTIONS = ("exp", "log", "sqrt", "sin", "cos", "tanh", "sinh", "erf", "erfc", "expm1", "log1p")
SPELLINGS = ARITHMETIC | {name: f"{name}({{0}})" for name in (*FUNCTIONS, "sign", "isnan")}
SPELLINGS |= {f"arc{name}": f"a{name}({{0}})" for name in ("sin", "tan", "sinh")}
SPELLINGS |= {"max": "larger({0}, {1})", "min": "smaller({0}, {1})"}
SPELLINGS |= {"<": "{0} < {1}", "==": "{0} == {1}"}


class Source:
    """A language fills in the patterns. A node of width 1 is a number, and any other a vector.

    Attributes:
        helpers: The operations that have been used, some of which need a definition.
    """

    spellings: ClassVar[Mapping[str, str]]
    nan: ClassVar[str]
    infinity: ClassVar[str]

    def __init__(self) -> None:
        self.tables: dict[tuple[str, bytes], str] = {}
        self.definitions: list[str] = []
        self.functions: list[str] = []
        self.helpers: set[str] = set()
        self.averages = count()

    def function(self, graph: Graph, name: str) -> None:
        """It takes the vector x, and gives a vector."""
        names, lines = {graph.input: "x"}, list[str]()
        vectors = {graph.input}  # the nodes that are indexed, whatever their width

        def element(node: Node, place: str = "i") -> str:
            if node not in vectors:
                return names[node]
            return f"{names[node]}[{place if node.width > 1 else 0}]"

        def vector(node: Node) -> str:
            return names[node] if node in vectors else self.listed([names[node]])

        for node in graph.nodes():
            operation, arguments, own = node.operation, node.arguments, f"v{len(lines)}"
            self.helpers.add(operation)
            if operation == "constant":
                names[node] = self.table(node.data) if node.width > 1 else self.number(node.data[0])
                vectors.update([node] * (node.width > 1))
            elif operation == "take" and node.width == 1:
                names[node] = element(arguments[0], str(node.data[0]))
            elif operation in ("affine", "kernel", "average", "join"):
                parts = [vector(each) for each in arguments]
                lines.append(getattr(self, operation)(own, node, *parts))
                names[node] = own
                vectors.add(node)
            elif operation != "input":
                if operation == "take":
                    value = element(arguments[0], f"{self.table(node.data)}[i]")
                elif operation in ("sum", "largest"):
                    value = self.reduction(operation, vector(arguments[0]), arguments[0].width)
                else:
                    value = self.spelling(node).format(*map(element, arguments))
                lines.append(self.statement(own, value, node.width))
                names[node] = own
                vectors.update([node] * (node.width > 1))
        self.functions.append(self.body(name, lines, vector(graph.output), graph.output.width))

    def spelling(self, node: Node) -> str:
        return self.spellings[node.operation]

    def drawn(self, node: Node) -> str:
        """The name of the function that an average is of."""
        self.function(node.data.graph, name := f"with_draw_{next(self.averages)}")
        return name

    def number(self, value: float) -> str:
        if math.isnan(value):
            return self.nan
        text = self.infinity if math.isinf(value) else repr(abs(float(value)))
        return f"(-{text})" if value < 0 else text

    def table(self, values: np.ndarray) -> str:
        """The name of a flat array of these values, which is written only once."""
        if (key := (values.dtype.kind, values.tobytes())) not in self.tables:
            self.tables[key] = name = f"TABLE_{len(self.tables)}"
            is_whole, flat = values.dtype.kind == "i", values.ravel().tolist()
            numbers = [str(v) if is_whole else self.number(v).strip("()") for v in flat]
            step = 16 if is_whole else 4
            rows = (", ".join(numbers[k : k + step]) for k in range(0, len(numbers), step))
            self.definitions.append(self.array(name, "    " + ",\n    ".join(rows), is_whole))
        return self.tables[key]

    def array(self, name: str, rows: str, is_whole: bool) -> str:
        raise NotImplementedError

    def listed(self, numbers: list[str]) -> str:
        raise NotImplementedError

    def statement(self, name: str, value: str, width: int) -> str:
        """For a vector, the value is that of its element i."""
        raise NotImplementedError

    def reduction(self, operation: str, vector: str, width: int) -> str:
        raise NotImplementedError

    def body(self, name: str, lines: list[str], result: str, width: int) -> str:
        raise NotImplementedError
