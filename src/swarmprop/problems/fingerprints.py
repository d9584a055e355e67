"""Notices, without calling it, that a function may have changed since an earlier run."""

from __future__ import annotations

import hashlib
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

MAX_PARTS = 10_000


def describe(subject: object) -> str:
    """The code and the data that a function reaches within its own module.

    That covers defaults, closures, globals, helpers, and the attributes of objects. It errs
    towards a difference, which only costs the caller a check.
    """
    parts: list[str] = []
    seen: dict[int, object] = {}
    waiting = [subject]
    while waiting and len(parts) < MAX_PARTS:
        item = waiting.pop()
        if isinstance(item, int | float | complex | str | bytes | np.generic | None):
            parts.append(repr(item))
        elif isinstance(item, np.ndarray) and item.dtype != object:
            parts.append(hashlib.blake2b(item.tobytes()).hexdigest())
        elif id(item) not in seen:
            seen[id(item)] = item
            parts.append(getattr(item, "__name__", type(item).__name__))
            waiting += _contents(item)
    return repr(parts)


def _contents(item: object) -> list[object]:
    match item:
        case FunctionType():
            cells = [
                cell.cell_contents for cell in item.__closure__ or () if "empty" not in repr(cell)
            ]
            used = [item.__globals__.get(name) for name in _names(item.__code__)]
            used = [value for value in used if not _is_foreign(value, item.__module__)]
            return [item.__code__, item.__defaults__, item.__kwdefaults__, *cells, *used]
        case CodeType():
            return [item.co_code, *item.co_names, *item.co_consts]
        case MethodType():
            return [item.__func__, item.__self__]
        case partial():
            return [item.func, item.args, item.keywords]
        case dict():
            return [*item, *item.values()]
        case list() | tuple():
            return list(item)
        case ModuleType() | type():
            return []
    methods = [value for value in vars(type(item)).values() if isinstance(value, FunctionType)]
    return [getattr(item, "__dict__", None), *(methods if callable(item) else ())]


def _names(code: CodeType) -> list[str]:
    inner = [
        name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const)
    ]
    return [*code.co_names, *inner]


def _is_foreign(value: object, module: str) -> bool:
    return isinstance(value, FunctionType) and value.__module__ != module
