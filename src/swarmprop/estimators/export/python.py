"""A model as one file of Python, which needs only the standard library."""

from __future__ import annotations

from swarmprop.estimators.export.graph import Node
from swarmprop.estimators.export.source import SPELLINGS, Source
from swarmprop.estimators.export.tracing import trace
from swarmprop.estimators.storage import Saved
from swarmprop.tables.cells import MISSING

OPENING = '''\
"""A model that swarmprop has fitted.

predict(X) takes a list of rows, an array or a data frame, and returns a list. A row has a value for
each of INPUTS, in that order or as a dict. A gap is None or NaN, and a category is its text.
"""

import math
import re
import unicodedata
from math import atan, erf, erfc, inf, isnan, nan, tanh  # noqa: F401
'''
ARITHMETIC = '''\
def lenient(function):
    """Where Python would raise an error, it gives what other languages do."""

    def call(a, *others):
        try:
            return function(a, *others)
        except OverflowError:
            return math.copysign(inf, a)
        except ValueError:
            return (inf if others else -inf) if a == 0 else nan

    return call


exp, log, sqrt, power = map(lenient, (math.exp, math.log, math.sqrt, math.pow))
sin, cos, sinh, asin = map(lenient, (math.sin, math.cos, math.sinh, math.asin))
asinh, expm1, log1p = map(lenient, (math.asinh, math.expm1, math.log1p))


def divide(a, b):
    return a / b if b else a * math.copysign(inf, b)
'''
HELPERS = {
    "sign": "def sign(a):\n    return 1.0 if a > 0 else -1.0 if a < 0 else a\n",
    "max": "def larger(a, b):\n    return a if a > b or isnan(a) else b\n",
    "min": "def smaller(a, b):\n    return a if a < b or isnan(a) else b\n",
    "affine": """\
def affine(x, matrix, offsets):
    rows = (matrix[k : k + len(x)] for k in range(0, len(matrix), len(x)))
    return [b + sum(w * a for w, a in zip(row, x)) for row, b in zip(rows, offsets)]
""",
    "kernel": """\
def kernel(x, share, centres, weights, reach, exponent, width):
    y, n = [0.0] * width, len(x)
    for c in range(len(centres) // n if share else 0):
        distance = sum(abs(a - b) for a, b in zip(x, centres[c * n : c * n + n]))
        height = max(1 - distance / reach[c], 0) ** exponent if reach else exp(-distance)
        y = [a + share * height * w for a, w in zip(y, weights[c * width : c * width + width])]
    return y
""",
    "average": """\
def average(function, x, table, width):
    drawn = [function(x + table[k : k + width]) for k in range(0, len(table), width)]
    return [sum(each) / len(drawn) for each in zip(*drawn)]
""",
}
READING = '''\
def as_number(name, value):
    is_gap = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>"))
    if name not in CATEGORIES:
        return nan if is_gap or str(value).strip().lower() in GAPS else float(value)
    text = "" if is_gap else " ".join(str(value).replace("\\u2212", "-").split())
    text = re.sub(r"^(-?\\d+)[.,]0{1,2}$", r"\\1", text)
    text = "" if text.lower() in GAPS and text not in CATEGORIES[name] else text
    if text in CATEGORIES[name]:
        return CATEGORIES[name].index(text)
    alike = [k for k, each in enumerate(CATEGORIES[name]) if fold(each) == fold(text)]
    return alike[0] if len(alike) == 1 else -1


def fold(text):
    return "_".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def outputs(X):
    """For each row, a list with a number for each of OUTPUTS."""
    if hasattr(X, "columns"):
        names = INPUTS if all(isinstance(name, str) for name in X.columns) else X.columns
        X = zip(*(X[name] for name in names))
    results = []
    for row in X:
        row = [row[name] for name in INPUTS] if hasattr(row, "keys") else list(row)
        if len(row) != len(INPUTS):
            raise ValueError(f"a row must have a value for each of {INPUTS}, got {row}")
        results.append(model([as_number(*pair) for pair in zip(INPUTS, row)]))
    return results
'''
PREDICT = {
    (False, True): "[y[0] for y in outputs(X)]",
    (False, False): "outputs(X)",
    (True, True): "[CLASSES[y.index(max(y))] for y in outputs(X)]",
    (True, False): "[[int(p > 0.5) for p in y] for y in outputs(X)]",
}


class _Python(Source):
    spellings = SPELLINGS | {
        "**": "power({0}, {1})",
        "abs": "abs({0})",
        "where": "{1} if {0} else {2}",
    }
    nan, infinity = "nan", "inf"

    def spelling(self, node: Node) -> str:
        if node.operation == "/" and not node.arguments[1].is_never_zero:
            return "divide({0}, {1})"
        return super().spelling(node)

    def array(self, name: str, rows: str, is_whole: bool) -> str:
        return f"{name} = [\n{rows},\n]\n"

    def listed(self, numbers: list[str]) -> str:
        return f"[{', '.join(numbers)}]"

    def statement(self, name: str, value: str, width: int) -> str:
        return f"{name} = {value}" if width == 1 else f"{name} = [{value} for i in range({width})]"

    def reduction(self, operation: str, vector: str, width: int) -> str:
        return f"{'sum' if operation == 'sum' else 'max'}({vector})"

    def join(self, name: str, node: Node, *parts: str) -> str:
        return f"{name} = [{', '.join(f'*{part}' for part in parts)}]"

    def affine(self, name: str, node: Node, x: str) -> str:
        return f"{name} = affine({x}, {', '.join(map(self.table, node.data))})"

    def kernel(self, name: str, node: Node, x: str, share: str) -> str:
        centres, weights, reach, power = node.data
        part = f"{share}[0]"
        tables = self.table(centres), self.table(weights), reach is not None and self.table(reach)
        return f"{name} = kernel({', '.join(map(str, (x, part, *tables, power, node.width)))})"

    def average(self, name: str, node: Node, x: str, when: str, otherwise: str) -> str:
        table = node.data.table
        mean = f"average({self.drawn(node)}, {x}, {self.table(table)}, {table.shape[1]})"
        return f"{name} = {mean} if {when}[0] else {otherwise}"

    def body(self, name: str, lines: list[str], result: str, width: int) -> str:
        return "\n    ".join([f"def {name}(x):", *lines, f"return list({result})\n"])


def write(saved: Saved) -> bytes:
    """Users' text stands in literals alone."""
    source, encoding, classifies = _Python(), saved.encoding, saved.classes is not None
    source.function(trace(saved), "model")
    names = {
        "INPUTS": list(map(str, encoding.columns)),
        "CATEGORIES": {str(name): list(levels) for name, levels in encoding.categories.items()},
        "GAPS": ["", *MISSING],
        "OUTPUTS": list(map(str, saved.targets)),
    }
    if saved.classes is not None:
        names["CLASSES"] = saved.plain_classes()
    parts = [
        OPENING,
        "".join(f"{name} = {value!r}\n" for name, value in names.items()),
        f"def predict(X):\n    return {PREDICT[classifies, saved.flat]}\n",
        *["def predict_proba(X):\n    return outputs(X)\n"] * classifies,
        READING,
        *reversed(source.functions),
        ARITHMETIC,
        *(text for name, text in HELPERS.items() if name in source.helpers),
        "".join(source.definitions),
    ]
    return "\n\n".join(parts).encode()
