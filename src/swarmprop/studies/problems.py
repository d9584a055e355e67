"""Reads what a spec's ``[[problems]]`` entry is about: a function, a curve or a table."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmprop.checks import as_floats, check_choice, check_flag, check_number, refuse
from swarmprop.functions.kinds import Curve, Landscape, get_function
from swarmprop.problems.network import Network
from swarmprop.problems.rows import require_finite
from swarmprop.studies.keys import blaming, check_keys, check_list, check_text
from swarmprop.studies.subjects import Dealt, Fitted, Plain, Shifted, Subject
from swarmprop.tables.options import Notation, Roles
from swarmprop.tables.values import Labels

NETWORK = ("unit", "hidden", "activation", "offset", "scale_inputs", "scale_targets")
NOTATION = ("sheet", "separator", "decimal", "header_line", "last_line", "encoding", "na")
ROLES = ("target", "inputs", "ignore", "categorical", "missing")
PLAIN = ("constraints", "integrality", "jac", "args")
TABLE_HIDDEN = {"sum": 8, "product": 4}


class Variant(NamedTuple):
    """One of an entry's problems. It has several if it lists hidden sizes."""

    subject: Subject
    source: str  # the function's name, which is part of the seeds; empty for data
    label: str  # of the function or the file
    detail: str = ""
    hidden: int | None = None
    file: Path | None = None


def read_variants(
    where: str, entry: Mapping[str, Any], shared_keys: tuple[str, ...], folder: Path
) -> list[Variant]:
    def keys(*own: str) -> None:
        check_keys(where, entry, (*own, *shared_keys))

    if ("function" in entry) == ("data" in entry):
        keys("function", "data", "dim", "shift", "rotate", *NOTATION, *ROLES, *NETWORK)
        raise ValueError(f"{where}: give one of the keys 'function' and 'data'")
    if "data" in entry:
        keys("data", *(NOTATION + ROLES) * isinstance(entry["data"], str | os.PathLike), *NETWORK)
        with blaming(f"{where}: data"):
            data, file, notes = _read_data(entry, folder)
        for note in notes[1:]:
            warnings.warn(f"{file}: {note}", stacklevel=2)
        variants = _networks(where, entry, data, "", file.stem if file else "data", file)
        return [v._replace(detail="; ".join([*notes, v.detail])) for v in variants]

    function = entry["function"]
    source = function if isinstance(function, str) else ""
    with blaming(f"{where}: function"):
        function = get_function(source) if source else function
    label = source or getattr(function, "__name__", type(function).__name__.lower())
    if isinstance(function, Curve):
        keys("function", *NETWORK)
        return _networks(where, entry, function, source, label, None)
    if isinstance(function, Landscape):
        keys("function", "dim", "shift", "rotate")
        shift = _flag(where, entry, "shift", function.is_movable)
        rotate = _flag(where, entry, "rotate", False)
        detail = "shifted" if shift else "not shifted"
        subject = Shifted(function, entry.get("dim"), shift, rotate)
        return [Variant(subject, source, label, detail + ", rotated" * rotate)]
    if not callable(function):
        refuse(where, "function", "the name of a test function", function)
    keys("function", "bounds", "minimum", *PLAIN)
    check_number(where, "minimum", entry.get("minimum"), optional=True)
    if "bounds" not in entry:
        raise ValueError(f"{where}: a Python function needs the key 'bounds'")
    options = {key: entry[key] for key in PLAIN if key in entry}
    return [Variant(Plain(function, entry["bounds"], entry.get("minimum"), options), source, label)]


def _flag(where: str, entry: Mapping[str, Any], key: str, default: bool) -> bool:
    check_flag(where, key, value := entry.get(key, default))
    return bool(value)


def _read_data(entry: Mapping[str, Any], folder: Path) -> tuple[Dealt, Path | None, list[str]]:
    data, file, notes = entry["data"], None, list[str]()
    if isinstance(data, str | os.PathLike):
        from swarmprop.tables.examples import read_examples
        from swarmprop.tables.layout import open_table

        notation, roles = (
            {key: entry[key] for key in keys if key in entry} for keys in (NOTATION, ROLES)
        )
        check_choice("a table", "missing", roles.setdefault("missing", "error"), ("error", "drop"))
        examples = read_examples(
            open_table(file := folder / data, Notation(**notation)), Roles(**roles)
        )
        if isinstance(examples.y, Labels):
            raise ValueError(f"a study predicts numbers, and {examples.target!r} holds text")
        data = examples.X, examples.y
        notes = [f"{len(examples.X):,} rows of {examples.target}", *examples.notes]
    elif not isinstance(data, tuple | list) or len(data) != 2:
        raise ValueError(
            f"it must be the path of a table, or a pair (X, y), got {type(data).__name__}"
        )
    X, y = as_floats("X", data[0]), as_floats("y", data[1])
    if X.ndim != 2 or y.shape != X.shape[:1]:
        raise ValueError(f"X must be (rows, inputs) and y (rows,), got {X.shape} and {y.shape}")
    require_finite("X", X)
    require_finite("y", y[:, None])
    dealt = Dealt(np.ascontiguousarray(X), np.ascontiguousarray(y))
    if not all(len(rows.y) for rows in dealt.draw(0)):
        raise ValueError("it needs at least 5 rows with different inputs")
    return dealt, file, notes


def _networks(
    where: str,
    entry: Mapping[str, Any],
    data: Curve | Dealt,
    source: str,
    label: str,
    file: Path | None,
) -> list[Variant]:
    is_curve, unit = isinstance(data, Curve), check_text(where, "unit", entry.get("unit", "sum"))
    inputs = len(data.ranges) if isinstance(data, Curve) else data.X.shape[1]
    usual = data.hidden if isinstance(data, Curve) else TABLE_HIDDEN
    hidden = entry.get("hidden", usual.get(unit, 1))
    sweeps = not np.isscalar(hidden)
    scale_inputs = _flag(where, entry, "scale_inputs", not is_curve)
    scale_targets = _flag(where, entry, "scale_targets", True)
    options = {key: entry[key] for key in ("activation", "offset") if key in entry}
    with blaming(where):
        Network([inputs, 1, 1], unit, **options)
    variants = []
    for size in check_list(where, "hidden", hidden) if sweeps else [hidden]:
        with blaming(f"{where}: hidden = {size!r}"):
            network = Network([inputs, size, 1], unit, **options)
        kind = f"product units with a {network.offset}"
        kind = kind if unit == "product" else f"{network.activation} summation units"
        detail = (
            f"{inputs}:{size}:1 network of {kind}; "
            f"{'scaled' if scale_inputs else 'raw'} inputs, "
            f"{'targets scaled to [0, 1]' if scale_targets else 'raw targets'}"
        )
        subject = Fitted(data, network, scale_inputs, scale_targets)
        variants.append(Variant(subject, source, label, detail, size if sweeps else None, file))
    return variants
