"""Text columns of data frames, as categories."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from swarmprop.checks import as_floats
from swarmprop.tables.cells import DATE, MISSING, as_label, is_number, is_quantity
from swarmprop.tables.values import MAX_LEVELS, Column, Encoding, Labels, rarely_repeat


def learn_encoding(frame: Any) -> Encoding | None:
    """None if it is not a data frame with named columns and some categories."""
    names = list(getattr(frame, "columns", ()))
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return None
    categories = {}
    for name in names:
        values = np.asarray(frame[name])
        if values.dtype.kind in "Mm":
            raise ValueError(f"{name!r} has dates or times; drop it, or turn it into numbers")
        declared = str(frame[name].dtype).lower().startswith(("categor", "enum"))
        if declared or (values.dtype.kind in "OUT" and any(isinstance(v, str) for v in values)):
            labels = _labels(name, values).tidied(not declared)
            numbers = [level for level in labels.levels if is_number(level)]
            if declared or len(numbers) < len(labels.levels):
                _check_levels(name, labels, numbers, declared)
                categories[name] = labels.shares()
    return Encoding(tuple(names), categories) if categories else None


def _check_levels(name: str, labels: Labels, numbers: list[str], declared: bool) -> None:
    levels, advice = labels.levels, "drop it, or give it a categorical dtype if it is meant so"
    if len(levels) > MAX_LEVELS:
        raise ValueError(f"{name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS}")
    if declared:
        return
    if numbers:
        word = next(level for level in levels if level not in numbers)
        raise ValueError(
            f"{name!r} has numbers, and also the text {word!r}; correct it, or {advice}"
        )
    for level in levels:
        if level.lower() in ("", *MISSING) or is_quantity(level):
            raise ValueError(f"{name!r} has {level!r}, which may be a gap or a quantity; {advice}")
    if rarely_repeat(len(levels), len(labels.codes)) or all(map(DATE.fullmatch, levels)):
        raise ValueError(f"{name!r} looks like identifiers or dates; {advice}")


def _labels(name: str, values: np.ndarray) -> Labels:
    levels: dict[Any, int] = {}
    codes = np.array([levels.setdefault(value, len(levels)) for value in values.tolist()], np.intp)
    for level, code in levels.items():
        if not isinstance(level, str) and str(level) in ("None", "nan", "<NA>", "NaT"):
            raise ValueError(f"{name!r} has a missing value in row {np.argmax(codes == code)}")
    return Labels(codes, [as_label(str(level)) for level in levels])


def columns_of(frame: Any, encoding: Encoding) -> list[Column]:
    """The encoding's columns, found by name, with their categories matched."""
    if missing := [name for name in encoding.columns if name not in getattr(frame, "columns", ())]:
        raise ValueError(f"a model with categories needs a data frame with the columns {missing}")
    columns: list[Column] = []
    for name in encoding.columns:
        if name in encoding.categories:
            columns.append(column := encoding.match(name, _labels(name, np.asarray(frame[name]))))
            for level in column.levels[len(encoding.categories[name]) :][:1]:
                message = (
                    f"{name!r} has the unseen category {level!r}, which gets the mean prediction"
                )
                warnings.warn(message, stacklevel=4)
        else:
            columns.append(values := as_floats(name, np.asarray(frame[name])))
            if not np.isfinite(values).all():
                raise ValueError(
                    f"{name!r} is missing or infinite in row {np.argmin(np.isfinite(values))}"
                )
    return columns
