"""Model files. docs/files.md describes the format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats, check_choice, check_integer
from swarmprop.ensembles.model import Model
from swarmprop.formulas.formula import Factor, Formula, LawReport, Term
from swarmprop.problems.network import Network
from swarmprop.statistics.scaling import Scaling
from swarmprop.tables.options import Notation
from swarmprop.tables.values import GUESSES, Column, Encoding

FORMAT = "swarmprop-model"
VERSION = 2  # version 1 lacks "encoding", "label" and "notation"


@dataclass(frozen=True, eq=False)
class Saved:
    """A model, with what an estimator needs to take it up again.

    Attributes:
        named: Whether the inputs' names came with the data.
        flat: Whether the one target was a vector, and not a column.
        classes: A classifier's labels.
        parameters: The estimator's.
    """

    model: Model
    encoding: Encoding
    targets: tuple[str, ...]
    named: bool
    flat: bool
    classes: np.ndarray | None
    parameters: dict[str, Any]
    label: str | None = None  # the name of the column of classes
    notation: dict[str, Any] = field(default_factory=dict)  # "na" and "decimal", of the table

    def predict(self, columns: list[Column], threads: int | None = None) -> Floats:
        """The outputs for matched columns, whose list it empties.

        A row with an unseen category gets the mean over the known ones.
        """
        pairs = zip(self.encoding.columns, columns, strict=True)
        unseen = np.any([self.encoding.unseen(*pair) for pair in pairs], axis=0)
        guesses = self.encoding.guesses(columns, unseen) if unseen.any() else ()
        guessed = sum(self.model.predict(X, threads) / GUESSES for X in guesses)
        outputs = self.model.predict(self.encoding.encode(columns), threads)
        outputs[unseen] = guessed
        return outputs


def write_model(saved: Saved, file: TextIO) -> None:
    model, classes = saved.model, saved.classes
    if classes is not None and not all(isinstance(c, str | int | float) for c in classes.tolist()):
        raise ValueError("only text, numbers and booleans can be saved as class labels")
    document = {
        "format": FORMAT,
        "version": VERSION,
        "network": asdict(model.network),
        "inputs": _describe(saved.encoding.inputs, model.input_scaling)
        | {"named": saved.named, "signed": model.signed},
        "targets": _describe(saved.targets, model.target_scaling) | {"flat": saved.flat},
        "classes": None
        if classes is None
        else {"labels": classes.tolist(), "dtype": classes.dtype.str},
        "label": saved.label,
        "notation": saved.notation,
        "encoding": asdict(saved.encoding) if saved.encoding.categories else None,
        "parameters": saved.parameters,
        "laws": [asdict(law) for law in model.laws],
        "members": model.members.tolist(),
    }
    json.dump(document, file, indent=1, allow_nan=False, default=np.generic.item)
    file.write("\n")


def _describe(names: tuple[str, ...], scaling: Scaling) -> dict[str, object]:
    return {"names": names, "shift": scaling.shift.tolist(), "scale": scaling.scale.tolist()}


def read_model(path: str | os.PathLike[str]) -> Saved:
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
        if version not in range(1, VERSION + 1):
            raise ValueError(f"its version is {version!r}")
        return _parse(document)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no {error}") from None
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _parse(document: dict[str, Any]) -> Saved:
    described, inputs, targets = (document[key] for key in ("network", "inputs", "targets"))
    network = Network(*(described[k] for k in ("sizes", "unit", "activation", "output", "offset")))
    signed = tuple(inputs["signed"])
    input_names, input_scaling = _columns(inputs, network.sizes[0] - len(signed))
    for index in signed:
        check_integer("inputs", "each of signed", index, 0, len(input_names) - 1)
    target_names, target_scaling = _columns(targets, network.sizes[-1])
    members = _numbers(document, "members", (max(1, len(document["members"])), network.n_weights))
    laws = tuple(_law(law, len(input_names)) for law in document["laws"])
    check_choice("laws", "their number", len(laws), (0, len(target_names)))
    classes = None
    if network.output != "linear":
        classes = np.array(document["classes"]["labels"])
        check_choice("classes", "their shape", classes.shape, [(len(target_names),)])
        dtype = np.dtype(document["classes"]["dtype"])
        classes = classes if dtype.kind == "U" else classes.astype(dtype)
    model = Model(network, members, input_scaling, target_scaling, signed, laws)
    named, flat = bool(inputs["named"]), bool(targets["flat"])
    encoding, parameters = (
        _encoding(document.get("encoding"), input_names),
        dict(document["parameters"]),
    )
    Notation(**(notation := document.get("notation", {})))
    label = document.get("label") and str(document["label"])
    return Saved(model, encoding, target_names, named, flat, classes, parameters, label, notation)


def _encoding(part: dict[str, Any] | None, inputs: tuple[str, ...]) -> Encoding:
    if part is None:
        return Encoding(inputs)
    categories = {
        name: {level: float(share) for level, share in levels.items()}
        for name, levels in part["categories"].items()
    }
    encoding = Encoding(tuple(part["columns"]), categories)
    if encoding.inputs != inputs or not all(categories.values()):
        raise ValueError("its encoding does not give its inputs")
    return encoding


def _law(law: dict[str, Any], inputs: int) -> LawReport:
    def factor(part: dict[str, Any]) -> Factor:
        check_integer("laws", "each input", part["input"], 0, inputs - 1)
        return Factor(
            part["input"], float(part["exponent"]), float(part["error"]), bool(part["odd"])
        )

    def formula(part: dict[str, Any]) -> Formula:
        terms = [
            Term(float(t["coefficient"]), tuple(map(factor, t["factors"]))) for t in part["terms"]
        ]
        errors = (float(part[key]) for key in ("rmse", "relative_error", "score"))
        return Formula(float(part["intercept"]), tuple(terms), *errors)

    ranges = tuple((low, high) for low, high in _numbers(law, "ranges", (inputs, 2)).tolist())
    floor = None if law["floor"] is None else float(law["floor"])
    report = LawReport(tuple(map(formula, law["formulas"])), law["chosen"], floor, ranges)
    report.formula(int(law["chosen"]))
    return report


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
