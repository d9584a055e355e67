"""Walks all that an object refers to, as pickling would, but the same way in every process."""

from __future__ import annotations

import dis
import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

GLOBAL_GENERATOR = np.random.rand.__self__  # type: ignore[attr-defined]


@dataclass
class Reach:
    """It looks into what cannot be imported, and into the packages that ``opens`` accepts.

    Attributes:
        ignores: Types of which just the name counts.
        named: The packages of all that it did not look into.
        opened: The packages that it did look into.
        has_code: Whether it looked into any function.
    """

    opens: Callable[[str], bool]
    ignores: tuple[type, ...] = ()
    named: set[str] = field(default_factory=set)
    opened: set[str] = field(default_factory=set)
    has_code: bool = False

    def digest(self, subject: object) -> str:
        return hashlib.sha256(repr(list(self._parts(subject))).encode()).hexdigest()

    def _parts(self, subject: object) -> Iterator[object]:
        seen: dict[int, tuple[int, object]] = {id(GLOBAL_GENERATOR): (0, None)}
        waiting = [subject]
        while waiting:
            item = waiting.pop()
            if isinstance(item, int | float | complex | str | bytes | np.generic | None):
                yield repr(item)
            elif type(item) is np.ndarray and item.dtype != object:
                data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
                yield f"{item.dtype} {item.shape} {hashlib.sha256(data.data).hexdigest()}"
            elif id(item) in seen:
                yield seen[id(item)][0]
            else:
                if not isinstance(item, tuple | frozenset):  # equal ones are shared by chance
                    seen[id(item)] = len(seen), item
                contents = self._contents(item) if self._looks_into(item) else []
                name = item.__name__ if isinstance(item, ModuleType) else type(item).__name__
                yield str(getattr(item, "__qualname__", name)), len(contents)
                waiting += contents

    def _looks_into(self, item: object) -> bool:
        if isinstance(item, self.ignores):
            return False
        if not (package := _importable_from(item).partition(".")[0]):
            return True
        (self.opened if self.opens(package) else self.named).add(package)
        return package in self.opened

    def _contents(self, item: Any) -> list[object]:
        match item:
            case FunctionType():
                return self._of_function(item)
            case CodeType():
                return [item.co_code, item.co_exceptiontable, *item.co_names, *item.co_consts]
            case type() | ModuleType():
                own = {
                    k: v
                    for k, v in vars(item).items()
                    if not k.startswith("__") or (callable(v) and k != "__loader__")
                }
                return [own, getattr(item, "__bases__", None)]
            case staticmethod() | classmethod():
                return [item.__func__]
            case property():
                return [item.fget]
            case cached_property():
                return [item.func]
            case set() | frozenset():
                return sorted(item, key=repr)
            case dict():
                return [*item, *item.values()]
            case list() | tuple():
                return list(item)
        try:
            state = item.__reduce_ex__(4)
        except Exception:
            state = getattr(item, "__dict__", None)
        if isinstance(state, tuple):  # its last parts may be iterators over a container's items
            state = [list(part) if isinstance(part, Iterator) else part for part in state]
        return [type(item), state, getattr(item, "__wrapped__", None)]

    def _of_function(self, function: FunctionType) -> list[object]:
        self.has_code, used = True, []
        steps = [step for step in _steps(function.__code__) if step.opname != "EXTENDED_ARG"]
        for k, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                used.append(function.__globals__.get(step.argval))
            elif step.opname == "IMPORT_NAME":
                relative = steps[k - 2].argval  # the number of leading dots
                self.named.add((function.__module__ if relative else step.argval).partition(".")[0])
        cells = [c.cell_contents for c in function.__closure__ or () if "empty" not in repr(c)]
        options = function.__defaults__, function.__kwdefaults__, vars(function)
        return [function.__code__, *options, *cells, *used]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _importable_from(item: Any) -> str:
    if isinstance(item, ModuleType):
        return item.__name__
    module = str(item.__module__) if isinstance(item, FunctionType | type) else "__main__"
    if module.partition(".")[0] in sys.stdlib_module_names:
        return module
    try:
        found = module != "__main__" and attrgetter(item.__qualname__)(sys.modules[module]) is item
    except (KeyError, AttributeError):
        return ""
    return module if found else ""
