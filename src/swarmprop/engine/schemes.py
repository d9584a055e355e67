"""Reads schemes such as ``pso(size=40)+backprop``. Nothing in one is ever executed."""

from __future__ import annotations

import ast
import inspect
import math
from functools import cache

from swarmprop.engine.chain import Chain
from swarmprop.engine.optimizer import STOP_OPTIONS, Optimizer
from swarmprop.registry import installed

MAX_LENGTH = 10_000
MAX_DEPTH = 20
EXAMPLE = "'pso(size=40, max_iter=100)+backprop'"

_signature = cache(inspect.signature)


def parse_scheme(scheme: str | Optimizer) -> Optimizer:
    """The optimizer that a scheme describes. An optimizer is returned as it is."""
    if isinstance(scheme, Optimizer):
        return scheme
    if not isinstance(scheme, str):
        raise ValueError(f"method must be an optimizer or a scheme like {EXAMPLE}, got {scheme!r}")
    if len(scheme) > MAX_LENGTH:
        raise ValueError(
            f"a scheme may have at most {MAX_LENGTH:,} characters, got {len(scheme):,}"
        )
    try:
        tree = ast.parse(" ".join(scheme.splitlines()).strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"cannot read the scheme {scheme!r}; {_hint()}") from None
    return _build(tree.body, 1)


def _hint() -> str:
    """For a name from another library too, such as L-BFGS-B."""
    names = ", ".join(sorted(installed().entries["optimizer"]))
    return f"write it like {EXAMPLE}. The optimizers are {names}"


def _build(node: ast.expr, depth: int) -> Optimizer:
    if depth > MAX_DEPTH:
        raise ValueError(f"a scheme may nest at most {MAX_DEPTH} deep")
    later: list[Optimizer] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        later.append(_build(node.right, depth + 1))
        node = node.left
    match node:
        case ast.Name(id=name):
            first = _construct(name, [], [], depth)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            first = _construct(name, arguments, keywords, depth)
        case _:
            raise ValueError(f"a scheme has only names, options and +; {_hint()}")
    return Chain((first, *reversed(later))) if later else first


def _construct(
    name: str, arguments: list[ast.expr], keywords: list[ast.keyword], depth: int
) -> Optimizer:
    factory = installed().find("optimizer", name)
    signature = _signature(factory)
    parameters = signature.parameters
    options = [name for name, p in parameters.items() if p.kind != p.VAR_KEYWORD]
    options.sort(key=STOP_OPTIONS.__contains__)
    named = {str(keyword.arg): keyword.value for keyword in keywords}
    try:
        for option in named.keys() - options:
            raise TypeError(f"unknown option {option!r}")
        if any(parameters[option].kind == inspect.Parameter.VAR_POSITIONAL for option in named):
            raise TypeError("its schemes take no name")
        if len(named) < len(keywords):
            raise TypeError("an option is given twice")
        given = signature.bind(*arguments, **named).arguments
    except TypeError as error:
        raise ValueError(f"{name}: {error}; the options are {', '.join(options)}") from None
    several, values = [], dict[str, object]()
    for option, node in given.items():
        if parameters[option].kind == inspect.Parameter.VAR_POSITIONAL:
            several = [_build(each, depth + 1) for each in node]
        elif "Optimizer" in str(parameters[option].annotation):
            values[option] = _build(node, depth + 1)
        else:
            values[option] = _literal(name, option, node)
    optimizer: Optimizer = factory(*several, **values)
    return optimizer


def _literal(name: str, option: str, node: ast.expr) -> object:
    """A Python literal. A bare word is text, which spares shell users a level of quotes."""
    if isinstance(node, ast.Name):
        return math.inf if node.id == "inf" else node.id
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        raise ValueError(f"{name}: {option} must be a plain number, word or tuple") from None
