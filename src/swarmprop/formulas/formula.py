"""Laws as users read them."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from pathlib import Path

STEP = 1e-300  # as an exponent: 0 at zero, and exactly 1 elsewhere


@dataclass(frozen=True)
class Factor:
    """``abs(x) ** exponent``, times ``sign(x)`` if ``odd``. On a positive input, ``x ** exponent``.

    ``error`` is the standard error that the exponent had before it was snapped or rounded.
    """

    input: int
    exponent: float
    error: float
    odd: bool = False


@dataclass(frozen=True)
class Term:
    coefficient: float
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """A sum of terms, with its errors on the distinct rows that it was fitted on."""

    intercept: float
    terms: tuple[Term, ...]
    rmse: float
    relative_error: float  # the median of abs(error / target)
    score: float  # minus twice the log-likelihood, plus the price of the parameters

    def write(self, names: Sequence[str], signed: Sequence[int]) -> str:
        """In Python syntax, with nothing but ``abs``, ``sign`` and ``Symbol`` beside the names."""
        parts = [repr(self.intercept)] if self.intercept or not self.terms else []
        for term in self.terms:
            factors = (_power(f, _symbol(names[f.input]), f.input in signed) for f in term.factors)
            parts.append("*".join([repr(term.coefficient), *factors]))
        return parts[0] + "".join(f" - {p[1:]}" if p[0] == "-" else f" + {p}" for p in parts[1:])


@dataclass(frozen=True)
class LawReport:
    """What the search found for one target.

    Attributes:
        formulas: The best for each number of terms, fewest first.
        chosen: The number of terms of the one that the model computes.
        floor: The noise is relative for targets above this size, and absolute below. None
            means absolute everywhere.
        ranges: Each input's least and greatest value in the training rows.
    """

    formulas: tuple[Formula, ...]
    chosen: int
    floor: float | None
    ranges: tuple[tuple[float, float], ...]

    def formula(self, terms: int | None = None) -> Formula:
        sizes = {len(formula.terms): formula for formula in self.formulas}
        if terms is not None and terms not in sizes:
            raise ValueError(f"terms must be one of {', '.join(map(str, sizes))}, got {terms!r}")
        return sizes[self.chosen if terms is None else terms]

    def describe(self, names: Sequence[str], signed: Sequence[int]) -> str:
        chosen = self.formula()
        weighting = "absolute" if self.floor is None else f"relative above {self.floor:.2g}"
        lines = [chosen.write(names, signed), f"Errors were weighted as {weighting}."]
        lines += ["Exponents, with standard errors:"] * bool(chosen.terms)
        for number, term in enumerate(chosen.terms, start=1):
            powers = (
                f"{names[f.input]} {round(f.exponent, 12):.4g} +- {f.error:.2g}"
                for f in term.factors
            )
            lines.append(f"  term {number}: {', '.join(powers)}")
        lines.append("Fitted on:")
        lines += [
            f"  {n} from {a:.6g} to {b:.6g}" for n, (a, b) in zip(names, self.ranges, strict=True)
        ]
        lines.append("The best for each number of terms, with RMSE and median relative error:")
        for formula in self.formulas:
            errors = f"{formula.rmse:9.3g} {formula.relative_error:8.2%}"
            mark = "*" if formula is chosen else " "
            lines.append(f" {mark}{len(formula.terms)} {errors}  {formula.write(names, signed)}")
        return "\n".join(lines)


def _power(factor: Factor, name: str, signed: bool) -> str:
    exponent = factor.exponent
    if exponent == STEP:
        return f"abs(sign({name}))" if signed and not factor.odd else f"sign({name})"
    plain = not signed or exponent % 2 == factor.odd
    base = name if plain else f"abs({name})"
    thirds = Fraction(exponent).limit_denominator(3)
    if thirds.denominator == 3 and float(thirds) == exponent:
        power = f"{base}**({thirds})"
    else:
        power = (
            base
            if exponent == 1
            else f"{base}**{int(exponent) if exponent % 1 == 0 else exponent!r}"
        )
    if plain or not factor.odd:
        return power
    return f"sign({name})*{power}" if exponent else f"sign({name})"


def _symbol(name: str) -> str:
    """A name that SymPy would misread, such as E, I or one with a space, is quoted."""
    taken = keyword.iskeyword(name) or hasattr(builtins, name) or name in _sympy_words()
    plain = name.isidentifier() and unicodedata.normalize("NFKC", name) == name
    return name if plain and not taken else f"Symbol({name!r})"


@cache
def _sympy_words() -> set[str]:
    """SymPy's ``__all__``, read from its file, since importing it takes as long as a fit."""
    text = Path(find_spec("sympy").origin).read_text(encoding="utf-8")  # type: ignore[union-attr, arg-type]
    return set(re.findall(r"""['"](\w+)['"]""", text[text.index("__all__") :]))
