"""Reads a formula's text into steps for the core. Nothing in it is ever executed."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._core import expression as kernels
from swarmprop._types import Floats

MAX_LENGTH, MAX_DEPTH, MAX_PARAMETERS = 10_000, 150, 100
ROWS_AT_ONCE = 2**16
EXAMPLE = "'rate = vmax*conc/(km + conc)'"
MOST_MULTIPLIED = 16  # a whole power up to this is taken by multiplying
UNARY = (
    *("exp", "log", "sqrt", "abs", "sign", "sin", "cos", "tanh", "sinh", "arcsin", "arctan"),
    *("erf", "expm1", "log1p", "log10", "log2", "tan", "cosh", "arccos", "erfc"),
)
BINARY = ("min", "max", "pow")
ALIASES = {"ln": "log", "minimum": "min", "maximum": "max", "power": "pow"}
ALIASES |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan")}
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
#: Signs as documents have them.
PASTED = {"\u00b7": "*", "\u00d7": "*", "\u22c5": "*", "\u2212": "-", "\u2013": "-", "\u00f7": "/"}
PASTED |= {"\u00b2": "**2", "\u00b3": "**3"}
SUBSCRIPTS = re.compile("[\u2080-\u2089]")
# Python would refuse a name such as lambda, and change one such as the micro sign.
TOKENS = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|`(?P<quoted>[^`]+)`"
    r"|(?:np|numpy|math)\.(?P<euler>e)\b|(?:(?:np|numpy|math)\.)?"
    rf"(?P<name>(?![{''.join(PASTED)}])[^\W\d][^\s\x00-/:-@\[-^`{{-~{''.join(PASTED)}]*)"
    r"|(?P<other>\*\*|\S)",
)


class Step(NamedTuple):
    """As the core's ``Program`` takes it."""

    operation: str
    first: float
    second: int = 0
    logarithm: int = 0


class Token(NamedTuple):
    kind: str  # "number", "quoted", "name", "function" or "other"
    text: str


@dataclass(frozen=True, eq=False)
class Expression:
    """A formula in the ``columns`` of a table, of which it reads those ``used``.

    ``target`` is the name before an equals sign, if there is one.
    """

    text: str
    target: str | None
    columns: tuple[str, ...]
    used: tuple[int, ...]
    parameters: tuple[str, ...]
    steps: tuple[Step, ...]
    tokens: tuple[Token, ...]

    def __reduce__(self) -> tuple[object, ...]:
        return read_formula, (self.text, self.columns, self.parameters)

    @cached_property
    def program(self) -> kernels.Program:
        return kernels.Program(self.steps, len(self.columns), len(self.parameters))

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.columns[i] for i in self.used)

    def evaluate(
        self, X: Floats, values: ArrayLike, free: Sequence[int], root: Floats | None, threads: int
    ) -> Floats:
        """As the core's ``Squares.predict``."""
        out = np.empty((1 if root is None else 2, len(X)))
        for first in range(0, len(X), ROWS_AT_ONCE):
            rows = kernels.Rows(self.program, X[first : first + ROWS_AT_ONCE])
            squares = kernels.Squares(rows, values, (), free, threads)
            out[:, first : first + ROWS_AT_ONCE] = squares.predict(root)
        return out

    def linear_among(self, candidates: tuple[int, ...]) -> tuple[int, ...]:
        """As many of these parameters as enter linearly together, the first in the text first."""
        return _linear_among(self.steps, candidates)

    def write(self, values: Sequence[float | str]) -> str:
        """In Python's syntax, with these values for the parameters."""
        known, parts = dict(zip(self.parameters, values, strict=True)), list[str]()
        for token, after in zip(self.tokens, [*self.tokens[1:], Token("", "")], strict=True):
            text = f"`{token.text}`" if token.kind == "quoted" else token.text
            if token.kind == "function":
                text = text.replace("arc", "a")
            elif token.kind == "name" and token.text in known:
                text = str(known[token.text])
                before = parts[-1].strip() if parts else "("
                if text[0] == "-" and (after.text == "**" or before not in "(,+-"):
                    text = f"({text})"
                elif text[0] == "-" and before in "+-":
                    flipped = parts[-1].translate(str.maketrans("+-", "-+"))
                    parts[-1], text = "" if flipped == "+" else flipped, text[1:]
            elif token.kind == "name" and token.text == "e" and "e" not in self.columns:
                text = repr(math.e)
            elif text in "+-" and parts and parts[-1][-1:] not in "(*/,+- ":
                text = f" {text} "
            parts.append(text + " " * (text == ","))
        return "".join(parts)


def split_target(text: object) -> tuple[str | None, tuple[Token, ...]]:
    if not isinstance(text, str):
        raise ValueError(f"the formula must be text such as {EXAMPLE}, got {text!r}")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula may have at most {MAX_LENGTH:,} characters, got {len(text):,}")
    return _split_target(text)


@lru_cache(maxsize=256)
def _split_target(text: str) -> tuple[str | None, tuple[Token, ...]]:
    tokens = list(_tokenise(text))
    for k, (kind, word) in enumerate(tokens):
        if kind == "name" and tokens[k + 1 : k + 2] == [("other", "(")]:
            tokens[k] = Token("function", ALIASES.get(word.lower(), word.lower()))
    if ("other", "=") not in tokens:
        return None, tuple(tokens)
    if tokens.index(Token("other", "=")) != 1 or tokens[0].kind not in ("name", "quoted"):
        raise ValueError(
            f"the left of a formula's = must be one column's name, as in {EXAMPLE}; put a name "
            "with spaces in backticks, and move any function to the right"
        )
    return tokens[0].text, tuple(tokens[2:])


def _tokenise(text: str) -> Iterator[Token]:
    for match in TOKENS.finditer(text):
        kind, word = str(match.lastgroup), match[str(match.lastgroup)]
        if kind == "other" and word in (*PASTED, "^"):
            yield from _tokenise(PASTED.get(word, "**"))
        elif kind == "euler" or (kind == "name" and word == "\u03c0"):
            yield Token("number", repr(math.e if kind == "euler" else math.pi))
        elif kind == "name" and not SUBSCRIPTS.sub("0", word).isidentifier():
            raise ValueError(
                f"cannot read {word!r} in the formula; if it is a column, put it in backticks"
            )
        else:
            yield Token(
                kind,
                str(int(word))
                if kind == "number" and len(word) < 20 and word.isdecimal()
                else word,
            )


def read_formula(text: str, columns: Sequence[str], declared: Collection[str] = ()) -> Expression:
    """A name that is no column is a parameter. Those ``declared`` are no misspellings."""
    split_target(text)
    return _read_formula(text, tuple(columns), frozenset(declared))


@lru_cache(maxsize=256)
def _read_formula(text: str, columns: tuple[str, ...], declared: frozenset[str]) -> Expression:
    target, tokens = _split_target(text)
    builder = _Builder(text, tokens, columns)
    used = tuple(sorted({int(s.first) for s in builder.steps if s.operation == "input"}))
    parameters = tuple(builder.parameters)
    if target in parameters or target in [columns[i] for i in used]:
        raise ValueError(f"{target!r} is on both sides of the formula")
    unused = [name for i, name in enumerate(columns) if i not in used and name != target]
    for name in parameters:
        if name not in declared and (column := _near_miss(name, unused)):
            raise ValueError(
                f"the formula has {name!r}, which is no column, and leaves out {column!r}. Write "
                f"{_spelt(column)} for the column; or rename the parameter, or give it a start"
            )
    if not used:
        shown = ", ".join(map(_spelt, unused[:20])) + ", ..." * (len(unused) > 20)
        raise ValueError(f"the formula uses no column; the columns are {shown}")
    for name in sorted(declared - set(parameters)):
        raise ValueError(f"{name!r} is not one of the parameters: {', '.join(parameters)}")
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(f"a formula may have {MAX_PARAMETERS} parameters, got {len(parameters)}")
    return Expression(text, target, columns, used, parameters, tuple(builder.steps), tokens)


def _spelt(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"


def _near_miss(name: str, unused: Sequence[str]) -> str | None:
    """The same but for case and punctuation; or for a word, but for a letter or an ending."""
    plain = {re.sub(r"[\W_]", "", column).casefold(): column for column in unused}
    word = name.replace("_", "").casefold()
    close = [word] * (word in plain)
    if len(word) >= 3:
        close += get_close_matches(word, plain, 1, 0.75) + [c for c in plain if c.startswith(word)]
    return plain[close[0]] if close else None


class _Builder:
    """Turns Python's tree into steps, each of which is made once however often it is written."""

    def __init__(self, text: str, tokens: Sequence[Token], columns: tuple[str, ...]) -> None:
        self.text, self.tokens, self.columns = text, tokens, columns
        self.steps: list[Step] = []
        self.places: dict[Step, int] = {}
        self.parameters: list[str] = []
        for kind, word in tokens:
            if kind == "other" and word not in (*"+-*/(),", "**"):
                self.refuse(f"it has {word!r}")
        words = (t.text if t.kind == "other" else f"t{k}" for k, t in enumerate(tokens))
        try:
            tree = ast.parse(" ".join(words), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            self.refuse(
                "check its brackets, write each *, and put backticks around a name with spaces"
            )
        # Where e only ever has a power, it is Euler's number. Otherwise it follows a, b, c and d.
        texts = [token.text for token in tokens]
        bases = (
            texts[k + 1 : k + 2] == ["**"] or texts[max(0, k - 2) : k + 2] == ["pow", "(", "e", ","]
            for k, token in enumerate(tokens)
            if token == ("name", "e")
        )
        self.constants = {"pi": math.pi} | ({"e": math.e} if all(bases) else {})
        if (last := self.build(tree, 1)) != len(self.steps) - 1:
            self.add("+", last, self.constant(0))

    def refuse(self, reason: str) -> NoReturn:
        raise ValueError(f"cannot read the formula {self.text!r}: {reason}") from None

    def add(self, operation: str, first: float, second: int = 0, logarithm: int = 0) -> int:
        step = Step(operation, first, second, logarithm)
        if step not in self.places:
            self.places[step] = len(self.steps)
            self.steps.append(step)
        return self.places[step]

    def constant(self, value: float) -> int:
        return self.add("constant", float(value))

    def build(self, node: ast.expr, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise ValueError(
                f"a formula may nest {MAX_DEPTH} deep, where each term of a sum counts"
            )
        match node:
            case ast.Name(id=name):
                return self.leaf(self.tokens[int(name[1:])])
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.build(operand, depth + 1)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                step = self.steps[inner := self.build(operand, depth + 1)]
                is_number = step.operation == "constant"
                return self.constant(-step.first) if is_number else self.add("negate", inner)
            case ast.BinOp(left=left, op=op, right=right):
                a, b = self.build(left, depth + 1), self.build(right, depth + 1)
                return (
                    self.power(a, b) if type(op) is ast.Pow else self.add(OPERATORS[type(op)], a, b)
                )
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                parts = [self.build(argument, depth + 1) for argument in arguments]
                return self.call(self.tokens[int(name[1:])], parts)
        self.refuse("it may have only numbers, names, functions and + - * / ^, with each * written")

    def leaf(self, token: Token) -> int:
        kind, name = token
        if kind == "number":
            if not math.isfinite(float(name)):
                self.refuse(f"{name} is too large")
            return self.constant(float(name))
        if name in self.columns:
            return self.add("input", self.columns.index(name))
        if kind == "quoted":
            close = _near_miss(name, self.columns)
            raise ValueError(f"there is no column {name!r}" + f"; is it {close!r}?" * bool(close))
        if name in self.constants:
            return self.constant(self.constants[name])
        if name not in self.parameters:
            self.parameters.append(name)
        return self.add("parameter", self.parameters.index(name))

    def power(self, base: int, exponent: int) -> int:
        operation, n, *_ = self.steps[exponent]
        if self.steps[base] == Step("constant", math.e):
            return self.add("exp", exponent)
        if operation != "constant" or 2 * n % 1 or not 0 < abs(n) <= MOST_MULTIPLIED:
            return self.add("**", base, exponent, self.add("log", base))
        if n < 0:
            return self.add("/", self.constant(1), self.power(base, self.constant(-n)))
        if n in (0.5, 1):
            return base if n == 1 else self.add("sqrt", base)
        part = n % 1 or n // 2
        return self.add("*", *(self.power(base, self.constant(k)) for k in (n - part, part)))

    def call(self, token: Token, arguments: list[int]) -> int:
        name, add, constant = token.text, self.add, self.constant
        if token.kind != "function" or name not in UNARY + BINARY:
            self.refuse(
                f"{name!r} is not a function. For a product, write the *. "
                f"The functions are {', '.join(sorted(UNARY + BINARY))}"
            )
        if len(arguments) != (count := 1 + (name in BINARY)):
            self.refuse(f"{name} takes {count} argument{'s' * (count > 1)}")
        a, b = arguments[0], arguments[-1]
        match name:
            case "pow":
                return self.power(a, b)
            case "min":
                return add("negate", add("max", add("negate", a), add("negate", b)))
            case "log10" | "log2":
                return add("/", add("log", a), constant(math.log(int(name[3:]))))
            case "tan":
                return add("/", add("sin", a), add("cos", a))
            case "cosh":
                return add("/", add("+", add("exp", a), add("exp", add("negate", a))), constant(2))
            case "arccos":
                return add("-", constant(math.pi / 2), add("arcsin", a))
        return add(name, a, b if name == "max" else 0)


@lru_cache(maxsize=256)
def _linear_among(steps: tuple[Step, ...], candidates: tuple[int, ...]) -> tuple[int, ...]:
    def degree(chosen: tuple[int, ...]) -> float:
        degrees: list[float] = []
        for operation, first, second, _ in steps:
            if operation in ("constant", "input", "parameter"):
                degrees.append(operation == "parameter" and first in chosen)
                continue
            a, b = degrees[int(first)], degrees[second if is_binary(operation) else int(first)]
            if operation in ("+", "-", "negate", "*"):
                degrees.append(a + b if operation == "*" else max(a, b))
            else:
                degrees.append(math.inf if b or (a and operation != "/") else a)
        return degrees[-1]

    linear: tuple[int, ...] = ()
    for candidate in candidates:
        linear += (candidate,) * (degree((*linear, candidate)) <= 1)
    return linear


def is_binary(operation: str) -> bool:
    return operation in ("+", "-", "*", "/", "**", "max")
