"""Digests of the code behind a run, so that a store never answers for code that has changed.

Code reaches a worker in one of two ways, and is digested in the same way. What can be imported
goes by name, so its package's files count. Anything else, such as a notebook's class, goes by
value, so all that it refers to in memory counts.
"""

from __future__ import annotations

import dis
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from swarmprop.problems.fingerprints import contents

OWN, OWN_NEEDS = "swarmprop", {"numpy", "scipy"}
NOT_IN_RUNS = ("cli", "models", "studies/report")  # of our own package
SUFFIXES = (".py", ".so", ".pyd")
LIBRARY_FILES = 200  # an installed package of more files is known by their names and sizes
IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)


class Package(NamedTuple):
    digest: str
    python_digest: str  # of the Python files, which are the same on any platform; or empty
    imports: set[str]
    installed: bool


class Source(NamedTuple):
    """``packages`` holds the digests that a worker's copies must match."""

    digest: str
    packages: dict[str, str]


class Sources:
    """Reads each package once, so it suits one study."""

    def __init__(self) -> None:
        self._package = cache(_read_package)

    def of(self, subject: object) -> Source:
        used = {OWN}
        whole = hashlib.sha256(repr(list(_parts(subject, used))).encode())
        direct, waiting = set(used), list(used)
        while waiting:  # through the user's own packages, and one step into the installed ones
            name = waiting.pop()
            if (package := self._package(name)) and (name in direct or not package.installed):
                waiting += package.imports - used
                used |= package.imports
        found = {name: package for name in sorted(used) if (package := self._package(name))}
        whole.update(repr([(name, package.digest) for name, package in found.items()]).encode())
        shared = {n: p.python_digest for n, p in found.items() if n in direct or not p.installed}
        return Source(whole.hexdigest(), {name: text for name, text in shared.items() if text})


def check_worker(packages: dict[str, str]) -> None:
    for name, digest in packages.items():
        if _as_loaded(name, id(getattr(sys.modules.get(name), "__spec__", None))) != digest:
            raise ImportError(
                f"the worker's copy of {name} is not the one that the study started with; "
                "install the same one, and restart the worker"
            )


@cache
def _as_loaded(name: str, load: int) -> str | None:
    """Read once for each load of a package, since a worker keeps running the code it loaded."""
    package = _read_package(name)
    return package and package.python_digest


def _parts(subject: object, packages: set[str]) -> Iterator[str]:
    """What goes by value. The packages of all else are added to ``packages``."""
    seen: dict[int, object] = {}
    waiting = [subject]
    while waiting:
        item = waiting.pop()
        if isinstance(item, int | float | complex | str | bytes | np.generic | None):
            yield repr(item)
        elif isinstance(item, np.ndarray) and item.dtype != object:
            data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
            yield f"{item.dtype} {item.shape} {hashlib.sha256(data.data).hexdigest()}"
        elif id(item) not in seen:
            seen[id(item)] = item
            yield str(getattr(item, "__qualname__", type(item).__name__))
            if module := _importable_from(item):
                packages.add(module.partition(".")[0])
            else:
                waiting += _contents(item)
            if isinstance(item, CodeType):
                imports = (i for i in dis.get_instructions(item) if i.opname == "IMPORT_NAME")
                packages.update(i.argval.partition(".")[0] for i in imports)


def _importable_from(item: Any) -> str | None:
    if isinstance(item, ModuleType):
        return item.__name__
    if not isinstance(item, FunctionType | type) or item.__module__ == "__main__":
        return None
    if item.__module__.partition(".")[0] in sys.stdlib_module_names:
        return item.__module__
    try:
        found = attrgetter(item.__qualname__)(sys.modules[item.__module__])
    except (KeyError, AttributeError):
        return None
    return item.__module__ if found is item else None


def _contents(item: Any) -> list[object]:
    match item:
        case type():
            own = [v for name, v in vars(item).items() if callable(v) or not name.startswith("__")]
            return [*own, *item.__bases__]
        case staticmethod() | classmethod():
            return [item.__func__]
        case property():
            return [item.fget]
        case cached_property():
            return [item.func]
        case set() | frozenset():
            return sorted(item, key=repr)
        case np.ndarray():
            return list(item.flat)
        case FunctionType() | CodeType() | dict() | list() | tuple():
            return contents(item, foreign=True)
    try:
        state = item.__reduce_ex__(4)
    except Exception:
        state = getattr(item, "__dict__", None)
    if isinstance(state, tuple):  # its last parts may be iterators over a container's items
        state = [list(part) if isinstance(part, Iterator) else part for part in state]
    return [type(item), state, getattr(item, "__wrapped__", None)]


def _read_package(name: str) -> Package | None:
    try:
        spec = None if name in sys.stdlib_module_names or name == "__main__" else find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not (places := spec.submodule_search_locations or [spec.origin or ""])[0]:
        return None
    files = {
        relative: path
        for place in map(Path, places)
        for path in sorted(place.rglob("*") if place.is_dir() else [place])
        if path.suffix in SUFFIXES and path.is_file()
        if not (relative := path.relative_to(place).as_posix()).startswith(NOT_IN_RUNS)
        or name != OWN
    }
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(places[0]).parts)
    if installed and len(files) > LIBRARY_FILES and name != OWN:
        sizes = [(relative, path.stat().st_size) for relative, path in files.items()]
        return Package(hashlib.sha256(repr(sizes).encode()).hexdigest(), "", set(), installed)
    python, compiled, imports = hashlib.sha256(), hashlib.sha256(), set[str]()
    for relative, path in files.items():
        if path.suffix != ".py":
            compiled.update(path.read_bytes())
            continue
        text = path.read_bytes().replace(b"\r\n", b"\n")
        python.update(relative.encode() + text)
        for single, several in IMPORT.findall(text):
            imports.update(re.findall(r"(?:^|,)\s*(\w+)", (single or several).decode()))
    digest = python.hexdigest() + compiled.hexdigest()
    return Package(digest, python.hexdigest(), OWN_NEEDS if name == OWN else imports, installed)
