"""Model files. docs/files.md describes the format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats
from swarmprop.models.model import Model
from swarmprop.models.scaling import Scaling
from swarmprop.problems.network import Network

FORMAT = "swarmprop-model"
VERSION = 1


def write_model(model: Model, file: TextIO) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "network": asdict(model.network),
        "inputs": _describe(model.inputs, model.input_scaling),
        "targets": _describe(model.targets, model.target_scaling),
        "members": model.members.tolist(),
    }
    json.dump(document, file, indent=1, allow_nan=False)
    file.write("\n")


def _describe(names: tuple[str, ...], scaling: Scaling) -> dict[str, object]:
    return {"names": names, "shift": scaling.shift.tolist(), "scale": scaling.scale.tolist()}


def read_model(path: str | os.PathLike[str]) -> Model:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a model file, or is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a swarmprop model file")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this swarmprop reads up to "
            f"version {VERSION}; upgrade swarmprop"
        )
    try:
        if version != VERSION:
            raise ValueError(f"its version is {version!r}")
        return _parse(document)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _parse(document: dict[str, Any]) -> Model:
    described = document["network"]
    network = Network(*(described[k] for k in ("sizes", "unit", "activation", "output", "offset")))
    inputs, input_scaling = _columns(document["inputs"], network.sizes[0])
    targets, target_scaling = _columns(document["targets"], network.sizes[-1])
    members = _numbers(document, "members", (max(1, len(document["members"])), network.n_weights))
    return Model(network, members, input_scaling, target_scaling, inputs, targets)


def _columns(part: dict[str, Any], count: int) -> tuple[tuple[str, ...], Scaling]:
    names = part["names"]
    if not isinstance(names, list) or [type(name) for name in names] != [str] * count:
        raise ValueError(f"names must be {count} strings")
    scaling = Scaling(_numbers(part, "shift", (count,)), _numbers(part, "scale", (count,)))
    if not scaling.scale.all():
        raise ValueError("scale must not be zero")
    return tuple(names), scaling


def _numbers(part: dict[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    values = as_floats(key, part[key])
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"{key} must be finite numbers of shape {shape}")
    return values
