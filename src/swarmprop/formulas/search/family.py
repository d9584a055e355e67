"""The laws that a search may find: their inputs, functions and limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Flags, Floats
from swarmprop.ensembles.settings import Settings
from swarmprop.statistics.metrics import rms
from swarmprop.statistics.scaling import varying

# An input may reach zero if its least magnitude is under this share of its eighth least. Uniform
# inputs that start at zero fail that test 1 time in 600, whatever the number of rows.
NEAR_ZERO, NEIGHBOUR = 0.6, 8


@dataclass(frozen=True, eq=False)
class Family:
    """The search sees each of ``columns`` over its ``scale``, and the target over its ``unit``.

    Only division keeps a power law a power law.

    Attributes:
        choices: The number of columns that those were picked from.
        low: Each scaled input's least value, as ``high`` has its greatest.
        least: The least magnitude that it can have.
        zeroed: Whether it is ever zero; and ``near_zero``, whether it could be.
        flags: Whether it has just one magnitude but for zero, so that an exponent says nothing.
        designed: Whether each input has just two values. Then a function would only rewrite a sum
            of products, and no setting of the inputs can be new.
    """

    columns: list[int]
    choices: int
    scale: Floats
    unit: float
    low: Floats
    high: Floats
    least: Floats
    zeroed: Flags
    near_zero: Flags
    flags: Flags
    designed: bool
    functions: tuple[str, ...]
    max_exponent: float
    most_units: int


def survey(
    X: Floats,
    y: Floats,
    columns: list[int],
    choices: int,
    settings: Settings,
    like: Family | None = None,
) -> Family:
    """It keeps the scales of a family that it is ``like``, so that their laws are alike too."""
    scale, least, near_zero, flags = np.zeros((4, len(columns)))
    low, high = X.min(axis=0)[columns], X.max(axis=0)[columns]
    for i, column in enumerate(columns):
        sizes = np.unique(np.abs(X[:, column]))
        scale[i] = like.scale[i] if like else np.exp(np.log(sizes[sizes > 0]).mean())
        flags[i] = np.count_nonzero(sizes) <= 1
        near_zero[i] = 0 < sizes[0] < NEAR_ZERO * sizes[:NEIGHBOUR][-1]
        if low[i] < 0 < high[i]:
            # Zero is inside the range, unless the gap there is far wider than the next ones.
            least[i] = 0 if near_zero[i] else sizes[0]
        else:
            least[i] = sizes[0]
    designed = bool(((X[:, columns] == low) | (X[:, columns] == high)).all())
    limit = settings.max_hidden if isinstance(settings.hidden, str) else settings.hidden
    functions = kernels.FUNCTIONS if settings.functions == "auto" else settings.functions
    return Family(
        columns,
        choices,
        scale,
        like.unit if like else rms(y) or 1.0,
        low / scale,
        high / scale,
        least / scale,
        (X[:, columns] == 0).any(axis=0),
        near_zero > 0,
        flags > 0,
        designed,
        () if designed or limit == 1 else tuple(functions),
        settings.max_exponent,
        min(limit or kernels.MOST_TERMS, kernels.MOST_TERMS),
    )


def distinct_quantities(X: Floats) -> list[int]:
    """The columns that vary. The same one again, in any units, would split its exponent."""
    columns, seen = [], dict[bytes, list[int]]()
    sizes = np.abs(X).max(axis=0)
    for i in np.flatnonzero(varying(X)).tolist():
        shape = X[:, i] / sizes[i]
        alike = seen.setdefault(shape[:16].astype(np.float16).tobytes(), [])
        if not any(np.allclose(X[:, j] / sizes[j], shape, 1e-9, 0) for j in alike):
            alike.append(i)
            columns.append(i)
    return columns


def most_alike(X: Floats, y: Floats, columns: list[int]) -> list[int]:
    """The columns, by the rank correlation of their values or magnitudes with y's, best first."""
    from scipy.stats import rankdata

    def agreement(X: Floats, y: Floats) -> Floats:
        a, b = (rankdata(values, axis=0) - (len(y) + 1) / 2 for values in (X, y))
        return np.asarray(np.nan_to_num(abs(b @ a) / np.linalg.norm(a, axis=0) / np.linalg.norm(b)))

    X = X[:, columns]
    strength = np.maximum(agreement(X, y), agreement(np.abs(X), np.abs(y - np.median(y))))
    return [columns[k] for k in np.argsort(-strength, kind="stable")]
