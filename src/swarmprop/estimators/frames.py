"""Reads what people pass to an estimator: categories in data frames, dates, and gaps."""

from __future__ import annotations

import datetime
import re
import warnings
from collections.abc import Container
from typing import Any

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.checks import as_floats
from swarmprop.tables.cells import DATE, MISSING, as_label, is_number, is_quantity
from swarmprop.tables.values import EMPTY, MAX_LEVELS, Column, Encoding, Labels, rarely_repeat

TIMES = re.compile("date|time|duration|period", re.IGNORECASE)  # how the names of such types start


def refuse_times(frame: Any) -> None:
    if not hasattr(frame, "columns"):
        return
    for name, dtype in zip(frame.columns, getattr(frame, "dtypes", ()), strict=False):
        objects = np.asarray(frame[name])[:100].flat if str(dtype) == "object" else ()
        kinds = datetime.date | datetime.time | datetime.timedelta
        if TIMES.match(str(dtype)) or any(isinstance(value, kinds) for value in objects):
            raise ValueError(f"{name!r} has dates or times; drop it, or turn it into numbers")


def read_targets(y: Any) -> tuple[Any, Indices]:
    """``y`` with a stand-in for each row that has no target, and the numbers of those rows."""
    if TIMES.match(str(getattr(y, "dtype", ""))):
        raise ValueError("y has dates or times; turn them into numbers")
    refuse_times(y)
    y = y.toarray() if hasattr(y, "toarray") else y  # a sparse matrix
    values = np.asarray(y)
    # NumPy would spell a NaN in a list of text as "nan".
    values = np.array(y, object) if values.dtype.kind == "U" and isinstance(y, list) else values
    if not values.ndim or not values.size or values.dtype.kind not in "fO":
        return y, np.empty(0, np.intp)
    missing = np.isnan(values) if values.dtype.kind == "f" else np.vectorize(_is_missing)(values)
    missing = missing.reshape(len(values), -1).any(axis=1)
    if missing.all():
        raise ValueError("every row's target is missing or NaN")
    if missing.any():
        y = np.array(values[np.where(missing, missing.argmin(), np.arange(len(values)))].tolist())
    return y, np.flatnonzero(missing)


def _is_missing(value: object) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def with_nan_for_gaps(X: Any) -> Any:
    """Numbers that are held as objects or text may spell a gap in ways that NumPy does not know."""
    if hasattr(X, "iloc"):
        text = [i for i, dtype in enumerate(X.dtypes) if dtype.kind == "O"] if X.ndim == 2 else []
        X = X.copy() if text else X
        for i in text:
            X.isetitem(i, numbers_of(X.columns[i], np.asarray(X.iloc[:, i])))
    elif (
        isinstance(X, list | np.ndarray)
        and (values := np.asarray(X)).dtype == object
        and values.size
    ):
        return np.where(np.vectorize(_is_missing)(values), np.nan, values)
    return X


def learn_encoding(frame: Any, unused: Indices) -> Encoding | None:
    """None if it is not a data frame with named columns and some categories."""
    refuse_times(frame)
    names = list(getattr(frame, "columns", ()))
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return None
    categories = {}
    for name in names:
        values = np.asarray(frame[name])
        values = np.delete(values, unused[unused < len(values)])
        declared = str(frame[name].dtype).lower().startswith(("categor", "enum"))
        if declared or (values.dtype.kind in "OUT" and any(isinstance(v, str) for v in values)):
            labels = _labels(values, None if declared else ()).tidied(not declared)
            numbers = [level for level in labels.levels if is_number(level)]
            if declared or set(labels.levels) - {EMPTY, *numbers}:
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
        word = next(level for level in levels if level not in (EMPTY, *numbers))
        raise ValueError(
            f"{name!r} has numbers, and also the text {word!r}; correct it, or {advice}"
        )
    for level in levels:
        if is_quantity(level):
            raise ValueError(f"{name!r} has {level!r}, which may be a quantity; {advice}")
    if rarely_repeat(len(levels), len(labels.codes)) or all(
        map(DATE.fullmatch, filter(None, levels))
    ):
        raise ValueError(f"{name!r} looks like identifiers or dates; {advice}")


def _labels(values: np.ndarray, known: Container[str] | None) -> Labels:
    """Text such as N/A is a gap, as it is in a file, unless it is ``known``; None knows all."""

    def label(value: object) -> str:
        text = EMPTY if _is_missing(value) else as_label(str(value))
        return (
            EMPTY if text.lower() in MISSING and known is not None and text not in known else text
        )

    levels: dict[Any, int] = {}
    keys = (
        value if isinstance(value, str) or not _is_missing(value) else None
        for value in values.tolist()
    )
    codes = np.array([levels.setdefault(key, len(levels)) for key in keys], np.intp)
    distinct, moved = np.unique([label(level) for level in levels], return_inverse=True)
    return Labels(moved[codes], distinct.tolist())


def numbers_of(name: str, column: Any) -> Floats:
    if TIMES.match(str(getattr(column, "dtype", ""))):
        raise ValueError(f"{name!r} has dates or times; turn them into numbers")
    values = np.asarray(column)
    if values.dtype.kind in "OUT":
        gap = (_is_missing(v) or str(v).strip().lower() in (EMPTY, *MISSING) for v in values)
        values = np.where(np.fromiter(gap, bool), np.nan, values.astype(object))
    numbers = as_floats(name, values)
    if np.isinf(numbers).any():
        raise ValueError(f"{name!r} is infinite in row {np.isinf(numbers).argmax()}")
    return numbers


def columns_of(frame: Any, encoding: Encoding, warn: bool = True) -> list[Column]:
    """The encoding's columns, found by name, with their categories matched."""
    if missing := [name for name in encoding.columns if name not in getattr(frame, "columns", ())]:
        raise ValueError(f"a model with categories needs a data frame with the columns {missing}")
    refuse_times(frame[list(encoding.columns)])
    columns: list[Column] = []
    for name in encoding.columns:
        values = np.asarray(frame[name])
        if (known := encoding.categories.get(name)) is None:
            columns.append(numbers_of(name, values))
            continue
        columns.append(column := encoding.match(name, _labels(values, known)))
        for level in column.levels[len(known) :][: int(warn)]:
            what = f"the unseen category {level!r}" if level else "a gap, unseen in training"
            warnings.warn(f"{name!r} has {what}, which gets the mean prediction", stacklevel=4)
    return columns
