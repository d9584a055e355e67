"""Digests of the files of importable packages."""

from __future__ import annotations

import hashlib
import re
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

OWN, OWN_NEEDS = "swarmprop", {"numpy", "scipy"}
NOT_IN_RUNS = ("cli", "estimators", "formulas", "studies/report", "tables")  # of our own package
SUFFIXES = (".py", ".so", ".pyd")
LIBRARY_FILES = 200  # an installed package of more files is known by their names and sizes
IMPORT = re.compile(rb"(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)


class Package(NamedTuple):
    digest: str
    python_digest: str  # of the Python files, which are the same on any platform; or empty
    imports: set[str]
    installed: bool
    compiled: bool


def read_package(name: str) -> Package | None:
    """A top-level package or module, unless it is Python's own or has no files."""
    try:
        spec = None if name in sys.stdlib_module_names or name == "__main__" else find_spec(name)
    except (ImportError, ValueError):
        return None
    found = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    places = [Path(place) for place in found if place]
    files = {
        path.relative_to(place).as_posix(): path
        for place in places
        for path in sorted(place.rglob("*") if place.is_dir() else [place])
        if path.suffix in SUFFIXES and path.is_file()
    }
    if not files:
        return None
    if name == OWN:
        files = {key: path for key, path in files.items() if not key.startswith(NOT_IN_RUNS)}
    installed = not {"site-packages", "dist-packages"}.isdisjoint(places[0].parts)
    compiled = any(path.suffix != ".py" for path in files.values())
    if installed and len(files) > LIBRARY_FILES and name != OWN:
        sizes = repr([(key, path.stat().st_size) for key, path in files.items()])
        return Package(hashlib.sha256(sizes.encode()).hexdigest(), "", set(), installed, compiled)
    python, rest, imports = hashlib.sha256(), hashlib.sha256(), set[str]()
    for key, path in files.items():
        if path.suffix != ".py":
            rest.update(path.read_bytes())
            continue
        text = path.read_bytes().replace(b"\r\n", b"\n")
        python.update(key.encode() + text)
        for single, several in IMPORT.findall(text) if name != OWN else ():
            imports.update(re.findall(r"(?:^|,)\s*(\w+)", (single or several).decode()))
    digest, needs = python.hexdigest() + rest.hexdigest(), OWN_NEEDS if name == OWN else imports
    return Package(digest, python.hexdigest(), needs, installed, compiled)


def check_worker(packages: dict[str, str]) -> None:
    """Compare this process's packages with these digests of their Python files."""
    for name, digest in packages.items():
        if _as_loaded(name, id(getattr(sys.modules.get(name), "__spec__", None))) != digest:
            raise ImportError(
                f"the worker's copy of {name} is not the one that the study started with; "
                "install the same one, and restart the worker"
            )


@cache
def _as_loaded(name: str, load: int) -> str | None:
    """Read once for each load of a package, since a worker keeps running the code it loaded."""
    package = read_package(name)
    return package and package.python_digest
