"""A law, or a user's formula with its fitted values, in LaTeX."""

from __future__ import annotations

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy.core.parameters import distribute

from swarmprop._types import Floats
from swarmprop.estimators.storage import Saved
from swarmprop.formulas.expression import Token, read_formula
from swarmprop.formulas.fitted import FittedFormula

DIGITS, AGREEMENT = 6, 1e-4  # the least; and the share of the predictions' range that they may cost
NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
FUNCTIONS = {
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "pow": sympy.Pow,
    "log10": lambda x: sympy.Function(r"\log_{10}")(x),
    "log2": lambda x: sympy.Function(r"\log_{2}")(x),
    "expm1": lambda x: sympy.exp(x) - 1,
    "log1p": lambda x: sympy.log(1 + x),
    "Integer": sympy.Float,  # a tower of whole powers would never end
}
ESCAPES = {mark: f"\\{mark}" for mark in "#$%&_{}"}
ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


def equations(saved: Saved) -> list[str]:
    """One for each target. SymPy reads only numbers, functions and names of our own."""
    model, inputs = saved.model, saved.encoding.inputs
    symbols = [f"x{i}" for i in range(len(inputs))]
    if isinstance(model, FittedFormula):
        own = dict(zip(model.expression.columns, symbols, strict=True))
        tokens = tuple(
            Token("number", own[t.text]) if t.kind in ("name", "quoted") and t.text in own else t
            for t in model.expression.tokens
        )
        texts = [replace(model.expression, tokens=tokens).write(model.values.tolist())]
    elif model.laws:
        texts = [law.formula().write(symbols) for law in model.laws]
    else:
        raise ValueError(
            "only a law or your own formula can be written in LaTeX, and this model is a network; "
            "fit with product units"
        )
    names = {sympy.Symbol(s): _name(name) for s, name in zip(symbols, inputs, strict=True)}
    style = {"symbol_names": names, "mul_symbol": r"\,", "ln_notation": True}
    with distribute(False):  # or a*(t - 1700000000) would become the difference of two giants
        return [
            f"{_name(target)} = {sympy.latex(_read(text, _digits(text, saved, symbols)), **style)}"
            for target, text in zip(saved.targets, texts, strict=True)
        ]


def _digits(text: str, saved: Saved, symbols: list[str]) -> int:
    """The fewest with which the formula still gives its predictions for the training rows."""
    if saved.records is None or not re.search(r"\bx\d", text):
        return DIGITS

    def values(digits: int) -> Floats:
        rounded = NUMBER.sub(lambda match: f"{float(match[0]):.{digits}g}", text)
        return read_formula(rounded, symbols).evaluate(X, (), (), None, 1)[0]  # type: ignore[no-any-return]

    X = saved.records.sample
    exact = values(17)
    exact = np.where(np.isfinite(exact), exact, np.nan)
    allowed = AGREEMENT * (np.fmax.reduce(exact) - np.fmin.reduce(exact))
    return next(
        (d for d in range(DIGITS, 17) if not (np.abs(values(d) - exact) > allowed).any()), 17
    )


def _read(text: str, digits: int) -> Any:
    formula = sympy.parse_expr(text, local_dict=dict(FUNCTIONS))
    exponents = {power.exp for power in formula.atoms(sympy.Pow)}

    def rounded(number: Any) -> Any:
        simple = Fraction(float(number)).limit_denominator(3 if number in exponents else 1)
        is_simple = abs(simple - float(number)) < 1e-14 * abs(number) and abs(simple) < 1e15
        return sympy.Rational(simple) if is_simple else sympy.Float(number, digits)

    numbers = (each for each in formula.atoms(sympy.Float) if abs(each) < 1e300)
    return formula.xreplace({number: rounded(number) for number in numbers})


def _name(name: str) -> str:
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    return r"\text{" + "".join(ESCAPES.get(c, c if c.isprintable() else " ") for c in name) + "}"


def write(saved: Saved) -> bytes:
    return "".join(f"\\[ {equation} \\]\n" for equation in equations(saved)).encode()
