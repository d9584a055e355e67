"""Conditions on settings, such as ``cement + slag <= 400``. Nothing in one is executed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.formulas.expression import Expression, read_formula, split_target
from swarmprop.tables.cells import find_name, fold

SIGNS = {"<=": "<=", "=<": "<=", "\u2264": "<=", ">=": ">=", "=>": ">=", "\u2265": ">="}
SIGNS |= {"==": "=", "!=": "!=", "<>": "!=", "\u2260": "!=", "<": "<", ">": ">", "=": "="}
PARTS = re.compile(f"`[^`]*`|'[^']*'|\"[^\"]*\"|({'|'.join(SIGNS)})")
CONSTANTS = {"pi": "pi", "true": "1", "false": "0"}
EXAMPLE = "'cement + slag <= 400'"


class Comparison(NamedTuple):
    left: str
    sign: str
    right: str


class Condition(NamedTuple):
    """``difference``, which is the left side less the right, has this ``sign`` to zero."""

    text: str
    difference: Expression
    sign: str

    def values(self, rows: Floats) -> Floats:
        return np.asarray(self.difference.evaluate(rows, (), (), None, 1)[0])

    def as_line(self) -> tuple[Floats, float] | None:
        """Its slopes and its value at zero, if it is linear."""
        lines: list[Floats] = []
        unit = np.eye(len(self.difference.columns) + 1)
        for operation, first, second, _ in self.difference.steps:
            if operation in ("input", "constant"):
                lines.append(unit[int(first)] if operation == "input" else first * unit[-1])
                continue
            a, b = lines[int(first)], lines[second]
            if operation in ("+", "-", "negate"):
                lines.append(-a if operation == "negate" else a + b if operation == "+" else a - b)
            elif operation == "*" and not (a[:-1].any() and b[:-1].any()):
                lines.append(a * b[-1] if a[:-1].any() else b * a[-1])
            elif operation == "/" and b[-1] and not b[:-1].any():
                lines.append(a / b[-1])
            else:
                return None
        return lines[-1][:-1], float(lines[-1][-1])


def comparisons(text: object) -> Iterator[Comparison]:
    """A chain such as ``1 <= x <= 2`` has two."""
    signs = [m for m in PARTS.finditer(text) if m[1]] if isinstance(text, str) else []
    if not isinstance(text, str) or not signs:
        raise ValueError(f"a condition must compare two things, as in {EXAMPLE}, got {text!r}")
    edges = [0, *(edge for sign in signs for edge in sign.span()), len(text)]
    sides = [text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)]
    for sign, (left, right) in zip(signs, pairwise(sides), strict=True):
        yield Comparison(left, SIGNS[sign[1]], right)


def read_condition(comparison: Comparison, names: Sequence[str]) -> Condition:
    """Over these columns, which may be written in any letter case."""
    text = " ".join(comparison)
    if comparison.sign == "!=":
        raise ValueError(f"in {text!r}, != is for categories; compare numbers with < or >")
    sides = []
    for side in (comparison.left, comparison.right):
        if any(fold(side) == fold(name) for name in names):  # which may have spaces
            sides.append(f"x{find_name(side, names)}")
            continue
        sides.append(" ".join(_spelt(*token, names) for token in split_target(side)[1]))
    try:
        difference = read_formula(
            "({}) - ({})".format(*sides), [f"x{k}" for k in range(len(names))]
        )
    except ValueError:
        raise ValueError(
            f"cannot read the condition {text!r}. Write it like {EXAMPLE}, with a column in it, "
            "each * written, and backticks around a name with spaces"
        ) from None
    return Condition(text, difference, comparison.sign)


def _spelt(kind: str, word: str, names: Sequence[str]) -> str:
    if kind not in ("name", "quoted"):
        return word
    if word not in names and word.lower() in ("and", "or"):
        raise ValueError(f"a condition cannot have {word!r}; give several, which must all hold")
    constant = None if word in names else CONSTANTS.get(word.lower())
    return constant or f"x{find_name(word, names)}"
