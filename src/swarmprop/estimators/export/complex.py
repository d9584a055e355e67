"""A law where it has no real value, as at the root of a negative number: its real part."""

from __future__ import annotations

import math
from typing import NamedTuple

from swarmprop.estimators.export.graph import Node, apply, below, clip, constant, where
from swarmprop.formulas.expression import Expression, is_binary

ZERO = constant(0)
PARTIAL = ("**", "sqrt", "log", "arcsin")  # which some real numbers have no real value of


class Complex(NamedTuple):
    real: Node
    imaginary: Node = ZERO


def real_part(expression: Expression, x: Node) -> Node | None:
    """None if it is always real. The branches are NumPy's."""
    values: list[Complex] = []
    for operation, first, second, _ in expression.steps:
        if operation in ("input", "constant"):
            values.append(Complex(x[int(first)] if operation == "input" else constant(first)))
            continue
        arguments = [values[k] for k in (int(first), second)[: 1 + is_binary(operation)]]
        is_safe = operation not in PARTIAL or (
            operation != "arcsin" and arguments[0].real.operation == "abs"
        )
        if is_safe and all(each.imaginary is ZERO for each in arguments):
            values.append(Complex(apply(operation, *(each.real for each in arguments))))
        else:
            values.append(_applied(operation, arguments[0], arguments[-1]))
    return values[-1].real if any(value.imaginary is not ZERO for value in values) else None


def _applied(operation: str, z: Complex, w: Complex) -> Complex:
    (a, b), (c, d) = z, w
    match operation:
        case "+" | "-":
            return Complex(apply(operation, a, c), b if d is ZERO else apply(operation, b, d))
        case "negate":
            return Complex(-a, -b)
        case "*":
            if b is ZERO or d is ZERO:
                return Complex(a * c, a * d if b is ZERO else b * c)
            return Complex(a * c - b * d, a * d + b * c)
        case "/":
            if d is ZERO:
                return Complex(a / c, b / c)
            size = c * c + d * d
            return _applied("*", z, Complex(c / size, -d / size))
        case "abs":
            return Complex(_size(z))
        case "sign":
            size = _size(z) + apply("==", _size(z), 0)
            return Complex(a / size, b / size)
        case "exp":
            return _polar(apply("exp", a), b)
        case "log":
            return Complex(apply("log", _size(z)), _angle(z))
        case "sqrt" if b is ZERO:
            return Complex(apply("sqrt", apply("max", a, 0)), apply("sqrt", apply("max", -a, 0)))
        case "sqrt":
            return _polar(apply("sqrt", _size(z)), _angle(z) * 0.5)
        case "**":  # a law's exponents are real
            return _polar(apply("**", _size(z), c), _angle(z) * c)
        case "sin":
            return Complex(apply("sin", a) * _cosh(b), apply("cos", a) * apply("sinh", b))
        case "cos":
            return Complex(apply("cos", a) * _cosh(b), -apply("sin", a) * apply("sinh", b))
        case "tanh":
            a = clip(a, -40, 40)
            size = _cosh(a * 2) + apply("cos", b * 2)
            return Complex(apply("sinh", a * 2) / size, apply("sin", b * 2) / size)
    assert operation == "arcsin"
    mean = apply("max", (_size(Complex(a + 1, b)) + _size(Complex(a - 1, b))) * 0.5, 1)
    if b is ZERO:  # exactly, since the arcsine is steep at its ends
        mean = apply("max", apply("abs", a), 1)
    height = apply("log", mean + apply("sqrt", mean * mean - 1))
    return Complex(apply("arcsin", clip(a / mean, -1, 1)), where(below(b, 0), -height, height))


def _cosh(x: Node) -> Node:
    return (apply("exp", x) + apply("exp", -x)) * 0.5


def _polar(size: Node, angle: Node) -> Complex:
    return Complex(size * apply("cos", angle), size * apply("sin", angle))


def _size(z: Complex) -> Node:
    a, b = z
    return apply("abs", a) if b is ZERO else apply("sqrt", a * a + b * b)


def _angle(z: Complex) -> Node:
    """By the tangent of half of it, from whichever side loses no digits."""
    a, b = z
    if b is ZERO:
        return below(a, 0) * math.pi
    reach = _size(z) + apply("abs", a)
    half = apply("arctan", b / (reach + apply("==", reach, 0))) * 2
    return where(below(a, 0), where(below(b, 0), -math.pi, math.pi) - half, half)
