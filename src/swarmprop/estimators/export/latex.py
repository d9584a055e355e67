"""A law, or a user's formula with its fitted values, in LaTeX."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any

import sympy

from swarmprop.estimators.storage import Saved
from swarmprop.formulas.expression import Token
from swarmprop.formulas.fitted import FittedFormula

DIGITS = 6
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
    return [
        f"{_name(target)} = "
        + sympy.latex(_read(text), symbol_names=names, mul_symbol=r"\,", ln_notation=True)
        for target, text in zip(saved.targets, texts, strict=True)
    ]


def _read(text: str) -> Any:
    formula = sympy.parse_expr(text, local_dict=dict(FUNCTIONS))
    exponents = {power.exp for power in formula.atoms(sympy.Pow)}

    def rounded(number: Any) -> Any:
        simple = Fraction(float(number)).limit_denominator(3 if number in exponents else 1)
        is_simple = abs(simple - float(number)) < 1e-14 * abs(number) and abs(simple) < 10**DIGITS
        return sympy.Rational(simple) if is_simple else sympy.Float(number, DIGITS)

    numbers = (each for each in formula.atoms(sympy.Float) if abs(each) < 1e300)
    return formula.xreplace({number: rounded(number) for number in numbers})


def _name(name: str) -> str:
    if len(name) == 1 and name.isascii() and name.isalpha():
        return name
    return r"\text{" + "".join(ESCAPES.get(c, c if c.isprintable() else " ") for c in name) + "}"


def write(saved: Saved) -> bytes:
    return "".join(f"\\[ {equation} \\]\n" for equation in equations(saved)).encode()
