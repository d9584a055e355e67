"""A law's formula as data, and as text that SymPy reads."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

Interval: TypeAlias = tuple[float, float]

STEP = 1e-300  # as an exponent: 0 at zero, and exactly 1 elsewhere


@dataclass(frozen=True)
class Factor:
    """``abs(base) ** exponent``, times ``sign(base)`` if ``odd``.

    The base is an ``input`` over its ``scale``, or else a ``function`` of an ``argument``.

    Attributes:
        estimate: The exponent before it was snapped or rounded. ``error`` is its standard error,
            and ``interval`` its 95% interval. Files of the first two formats have only the error.
        signed: Whether the base can be negative.
        function: "power" stands for the argument as it is.
    """

    input: int | None
    exponent: float
    error: float
    odd: bool = False
    estimate: float | None = None
    interval: Interval | None = None
    signed: bool = False
    scale: float = 1.0
    function: str | None = None
    argument: Sum | None = None

    def base(self, names: Sequence[str]) -> str:
        if self.argument:
            name = {"power": "", "arcsin": "asin"}.get(str(self.function), self.function)
            return f"{name}({self.argument.write(names)})"
        name = names[self.input or 0]
        return name if self.scale == 1 else f"({name}/{self.scale!r})"

    def write(self, names: Sequence[str], roots: bool) -> str:
        name, exponent = self.base(names), self.exponent
        inside = name[1:-1] if name[0] == "(" else name
        if exponent == STEP:
            return f"abs(sign({inside}))" if self.signed and not self.odd else f"sign({inside})"
        plain = not self.signed or exponent % 2 == self.odd
        power = name if plain else f"abs({inside})"
        thirds = Fraction(exponent).limit_denominator(3)
        if thirds.denominator == 3 and float(thirds) == exponent:
            power += f"**({thirds})"
        elif roots and exponent == 0.5:
            power = f"sqrt({inside if plain else power})"
        elif exponent != 1:
            power += f"**{_number(exponent)}"
        if plain or not self.odd:
            return power
        return f"sign({inside})*{power}" if exponent else f"sign({inside})"


@dataclass(frozen=True)
class Term:
    """A coefficient times some factors.

    Attributes:
        estimate: The coefficient where all exponents are free, with its 95% ``interval``.
        conditional: Its 95% interval if the snapped exponents are right.
    """

    coefficient: float
    factors: tuple[Factor, ...]
    estimate: float | None = None
    interval: Interval | None = None
    conditional: Interval | None = None

    def write(self, names: Sequence[str], in_full: bool = False) -> str:
        """``in_full`` shows the coefficient and each exponent. Otherwise it is a fraction."""
        if in_full:
            return "*".join(
                [repr(self.coefficient), *(f.write(names, False) for f in self.factors)]
            )
        above = [f.write(names, True) for f in self.factors if f.exponent >= 0]
        below = [
            replace(f, exponent=-f.exponent).write(names, True)
            for f in self.factors
            if f.exponent < 0
        ]
        size = abs(self.coefficient)
        text = "*".join(
            [_number(size) if size == 1 or not (self.factors or self.interval) else repr(size)]
            * (size != 1 or not above)
            + above
        )
        if below:
            single = len(below) == 1 and not below[0].startswith("sign(")
            text += f"/{below[0]}" if single else f"/({'*'.join(below)})"
        return "-" * (self.coefficient < 0) + text


@dataclass(frozen=True)
class Sum:
    """Some ``terms``, and perhaps a ``constant`` one, which has no factors."""

    constant: Term | None
    terms: tuple[Term, ...]

    @property
    def intercept(self) -> float:
        return self.constant.coefficient if self.constant else 0.0

    @property
    def parts(self) -> tuple[Term, ...]:
        return (self.constant, *self.terms) if self.constant else self.terms

    def walk(self) -> Iterator[Term]:
        """Every term, at any depth."""
        for term in self.parts:
            yield term
            for factor in term.factors:
                yield from factor.argument.walk() if factor.argument else ()

    def write(self, names: Sequence[str]) -> str:
        first = self.parts[0].factors if len(self.parts) > 1 else ()
        shared = [f for f in first if f.argument and all(_has(t, f) for t in self.parts)]
        if not shared:
            parts = sorted(self.parts, key=lambda term: term.coefficient < 0)
            return _joined([term.write(names) for term in parts])
        common = Term(1.0, tuple(shared))
        rest = (
            replace(t, factors=tuple(f for f in t.factors if not _has(common, f)))
            for t in self.parts
        )
        inner = Factor(None, 1.0, 0.0, function="power", argument=Sum(None, tuple(rest)))
        return Term(1.0, (inner, *shared)).write(names)


@dataclass(frozen=True)
class Formula(Sum):
    """A law, with its errors on the distinct rows that it was fitted on.

    Attributes:
        relative_error: The median of ``abs(error / target)``.
        score: Minus twice the logarithm of its posterior probability, but for a constant.
        price: The part of the score that its form and its numbers cost.
    """

    rmse: float
    relative_error: float
    score: float
    price: float | None = None

    @property
    def is_power_sum(self) -> bool:
        return not any(factor.argument for term in self.terms for factor in term.factors)

    @property
    def is_plain(self) -> bool:
        """Whether it is one power law and nothing else."""
        return self.is_power_sum and len(self.terms) == 1 and not self.constant

    @property
    def size(self) -> int:
        """The number of its terms and factors."""
        return sum(1 + len(term.factors) for term in self.walk())

    @property
    def numbers(self) -> float:
        """How many were fitted. A whole or half exponent counts as half of one."""
        terms = set(self.walk())
        exponents = [f.exponent for term in terms for f in term.factors if f.interval]
        return sum(bool(t.interval) for t in terms) + sum(
            1 if 2 * p % 1 else 0.5 for p in exponents
        )

    def write(self, names: Sequence[str]) -> str:
        """In Python's syntax, with any name that SymPy would misread quoted."""
        symbols = [_symbol(name) for name in names]
        if self.is_power_sum:
            return _joined([term.write(symbols, in_full=True) for term in self.parts] or ["0.0"])
        return super().write(symbols)


def _has(term: Term, factor: Factor) -> bool:
    def key(f: Factor) -> tuple[object, ...]:
        return f.function, f.argument, f.exponent, f.odd

    return key(factor) in map(key, term.factors)


def _joined(parts: list[str]) -> str:
    return parts[0] + "".join(f" - {p[1:]}" if p[0] == "-" else f" + {p}" for p in parts[1:])


def _number(value: float) -> str:
    return repr(int(value) if value % 1 == 0 else value)


def _symbol(name: str) -> str:
    """A name that SymPy would misread, such as E, I or one with a space or a mark, is quoted."""
    taken = keyword.iskeyword(name) or hasattr(builtins, name) or name in _sympy_words()
    plain = name.isidentifier() and bool(re.fullmatch(r"\w+", name))
    plain = plain and unicodedata.normalize("NFKC", name) == name
    return name if plain and not taken else f"Symbol({name!r})"


@cache
def _sympy_words() -> set[str]:
    """SymPy's ``__all__``, read from its file, since importing it takes as long as a fit."""
    text = Path(find_spec("sympy").origin).read_text(encoding="utf-8")  # type: ignore[union-attr, arg-type]
    return set(re.findall(r"""['"](\w+)['"]""", text[text.index("__all__") :]))
