"""Model files. docs/files.md describes the format."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import check_choice, check_integer
from swarmprop.estimators.model import OLD_FILE, Model
from swarmprop.estimators.serialization import (
    describe_formula,
    describe_model,
    describe_records,
    parse_formula,
    parse_model,
    parse_records,
)
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.statistics.records import Records
from swarmprop.tables.cells import find_name
from swarmprop.tables.options import Notation
from swarmprop.tables.values import Encoding

FORMAT = "swarmprop-model"
VERSION = 3


@dataclass(frozen=True, eq=False)
class Saved:
    """A model, with what an estimator needs to take it up again.

    Attributes:
        named: Whether the inputs' names came with the data.
        flat: Whether the one target was a vector, and not a column.
        classes: A classifier's labels.
        parameters: The estimator's.
        suspects: The training rows that were set aside as gross errors.
    """

    model: Model | FittedFormula
    encoding: Encoding
    targets: tuple[str, ...]
    named: bool
    flat: bool
    classes: np.ndarray | None
    parameters: dict[str, Any]
    suspects: tuple[int, ...] = ()
    label: str | None = None  # the name of the column of classes
    notation: dict[str, Any] = field(default_factory=dict)  # "na" and "decimal", of the table
    records: Records | None = None

    def require_records(self) -> Records:
        if self.records is None:
            raise ValueError(OLD_FILE.format("training rows"))
        return self.records

    def typical_row(self) -> Floats:
        """The training row whose inputs rank nearest to the middle, with any gaps filled."""
        X = self.require_records().sample
        ranks = np.array(
            [
                np.sort(own).searchsorted(own) + np.sort(own).searchsorted(own, "right")
                for own in X.T
            ]
        )
        away = np.where(np.isnan(X.T), 2, np.abs(ranks / (2 * len(X)) - 0.5))
        row = X[[(away**2).sum(axis=0).argmin()]]
        return np.asarray((self.model.imputer.fill(row)[0] if self.model.imputer else row)[0])

    def find_output(self, given: object) -> int:
        """The place of a target or a class, by name; or for a regressor, by number too."""
        is_place = isinstance(given, int | np.integer) and 0 <= given < len(self.targets)
        if is_place and self.classes is None:
            return int(given)  # type: ignore[call-overload, no-any-return]
        return find_name(given, self.targets, "targets" if self.classes is None else "classes")

    def plain_classes(self) -> list[Any]:
        labels = [] if self.classes is None else self.classes.tolist()
        if not all(isinstance(label, str | int | float) for label in labels):
            raise ValueError("only text, numbers and booleans can be saved as class labels")
        return labels

    def equations(self) -> list[str]:
        """In Python's syntax, for a model that is a formula."""
        if isinstance(model := self.model, FittedFormula):
            return [f"{self.targets[0]} = {model.expression.write(model.values.tolist())}"]
        pairs = zip(self.targets, model.laws, strict=False)
        return [f"{y} = {law.formula().write(self.encoding.inputs)}" for y, law in pairs]


def write_model(saved: Saved, file: TextIO) -> None:
    model, classes = saved.model, saved.classes
    parts = describe_formula(model) if isinstance(model, FittedFormula) else describe_model(model)
    labels = saved.plain_classes()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "inputs": {"names": saved.encoding.inputs, "named": saved.named} | parts.pop("inputs", {}),
        "targets": {"names": saved.targets, "flat": saved.flat} | parts.pop("targets", {}),
        "classes": None if classes is None else {"labels": labels, "dtype": classes.dtype.str},
        "label": saved.label,
        "notation": saved.notation,
        "encoding": asdict(saved.encoding) if saved.encoding.categories else None,
        "parameters": saved.parameters,
        "suspects": saved.suspects,
        **parts,
        "records": saved.records and describe_records(saved.records),
    }
    encode = json.JSONEncoder(allow_nan=False, default=lambda numbers: numbers.tolist()).encode
    lines = (f" {encode(key)}: {encode(value)}" for key, value in document.items())
    file.write("{\n" + ",\n".join(lines) + "\n}\n")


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
        return _parse(_upgraded(document))
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no {error}") from None
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """An older version is the current one without some of its keys."""
    if document["version"] < 2:
        document |= {"encoding": None, "label": None, "notation": {}}
    if document["version"] < 3:
        document |= {"stack": None, "gaps": None, "domain": None, "uncertainty": [], "suspects": []}
        document["records"] = None
        document["inputs"]["warps"] = document["targets"]["warps"] = []
        signed = document["inputs"]["signed"]
        document["laws"] = laws = [_upgraded_law(law, signed) for law in document["laws"]]
        # The same laws were stored as a network too, which shows if a part is missing.
        own = [law["formulas"][law["entry"]] for law in laws]
        terms = [term for formula in own for term in formula["terms"]]
        numbers = [f[key] for term in terms for f in term["factors"] for key in ("exponent", "odd")]
        numbers += [term["coefficient"] for term in terms] + [each["intercept"] for each in own]
        if laws and np.count_nonzero(numbers) != np.count_nonzero(document["members"]):
            raise ValueError("its laws and its network differ")
    return document


def _upgraded_law(law: dict[str, Any], signed: list[int]) -> dict[str, Any]:
    """Versions 1 and 2 had a sum of power laws for each number of terms, with no estimates."""
    unknown: dict[str, Any] = {"estimate": None, "interval": None}
    plain = unknown | {"scale": 1.0, "function": None, "argument": None}
    for formula in law["formulas"]:
        for term in formula["terms"]:
            factors = [f | plain | {"signed": f["input"] in signed} for f in term["factors"]]
            term |= unknown | {"factors": factors}
        constant: dict[str, Any] = unknown | {"coefficient": formula["intercept"], "factors": []}
        formula |= {"constant": constant if formula["intercept"] else None, "price": None}
    entry = [len(formula["terms"]) for formula in law["formulas"]].index(law["chosen"])
    return law | {"entry": entry, "disagreements": [], "refused": None}


def _parse(document: dict[str, Any]) -> Saved:
    inputs, targets = (_names(document[key]) for key in ("inputs", "targets"))
    model: Model | FittedFormula
    if "formula" in document:
        model, outputs, classifies = parse_formula(document, inputs), 1, False
        document["parameters"]["text"] = model.expression.text
    else:
        model = parse_model(document, len(inputs))
        outputs, classifies = model.predictor.outputs, model.classifies
    check_choice("targets", "their number", len(targets), [outputs])
    classes = None
    if classifies:
        classes = np.array(document["classes"]["labels"])
        check_choice("classes", "their shape", classes.shape, [(len(targets),)])
        dtype = np.dtype(document["classes"]["dtype"])
        classes = classes if dtype.kind == "U" else classes.astype(dtype)
    for row in document["suspects"]:
        check_integer("suspects", "each row", row, 0, 2**62)
    Notation(**document["notation"])
    return Saved(
        model,
        _encoding(document["encoding"], inputs),
        targets,
        named=bool(document["inputs"]["named"]),
        flat=bool(document["targets"]["flat"]),
        classes=classes,
        parameters=dict(document["parameters"]),
        suspects=tuple(document["suspects"]),
        label=document["label"] and str(document["label"]),
        notation=document["notation"],
        records=parse_records(part, len(inputs), outputs)
        if (part := document["records"])
        else None,
    )


def _names(part: dict[str, Any]) -> tuple[str, ...]:
    names = part["names"]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("names must be a list of strings")
    return tuple(names)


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
