"""Laws as a model. Each is computed from its own text, by the kernel for users' formulas."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarmprop._core.threads import usable_cpus
from swarmprop._types import Floats
from swarmprop.formulas.expression import Expression, read_formula
from swarmprop.formulas.formula import Formula
from swarmprop.formulas.law import LawReport

COMPLEX = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "negate": np.negative,
    "abs": np.abs,
}


@dataclass(frozen=True, eq=False)
class Laws:
    """What was found for each target."""

    laws: tuple[LawReport, ...]

    @cached_property
    def expressions(self) -> list[Expression | float]:
        return [compiled(law.formula(), len(law.ranges)) for law in self.laws]

    @property
    def outputs(self) -> int:
        return len(self.laws)

    @property
    def hidden(self) -> int:
        """The product units."""
        return max(1, sum(bool(t.factors) for law in self.laws for t in law.formula().walk()))

    def predict(self, X: Floats, threads: int | None = None) -> Floats:
        """The outputs, as (rows, outputs)."""
        out = np.empty((len(X), len(self.laws)))
        for k, expression in enumerate(self.expressions):
            out[:, k] = compute(expression, X, threads)
        return out

    def doubt(self, X: Floats, threads: int | None = None) -> Floats:
        return np.zeros((len(X), len(self.laws)))

    def credibility(self, X: Floats) -> Floats:
        return self.doubt(X)

    def choose(self, output: int, entry: int) -> Laws:
        self.laws[output].formula(entry=entry)
        return Laws(
            tuple(
                replace(law, entry=entry) if k == output else law for k, law in enumerate(self.laws)
            )
        )


def compiled(formula: Formula, inputs: int) -> Expression | float:
    names = [f"x{i}" for i in range(inputs)]
    return read_formula(formula.write(names), names) if formula.terms else formula.intercept


def compute(expression: Expression | float, X: Floats, threads: int | None = None) -> Floats:
    """Where a row has no real value, as at the root of a negative number, the real part."""
    if not isinstance(expression, Expression):
        return np.full(len(X), expression)
    values = expression.evaluate(X, (), (), None, threads or usable_cpus())[0]
    if len(rows := np.flatnonzero(np.isnan(values))):
        values[rows] = _complex_values(expression, X[rows]).real
    return np.asarray(values)


def _complex_values(expression: Expression, X: Floats) -> np.ndarray:
    values: list[np.ndarray] = []
    with np.errstate(all="ignore"):
        for operation, first, second, _ in expression.steps:
            if operation in ("input", "constant"):
                value = X[:, int(first)] if operation == "input" else np.array(first)
            else:
                function = COMPLEX.get(operation) or getattr(np, operation)
                value = function(*(values[int(first)], values[second])[: function.nin])
            values.append(value + 0j)
    return values[-1]
