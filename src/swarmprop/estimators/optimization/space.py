"""The settings that a search may try: ranges, whole numbers, categories and fixed inputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import as_floats, refuse
from swarmprop.estimators.optimization.conditions import (
    Comparison,
)
from swarmprop.estimators.optimization.optimum import Request
from swarmprop.estimators.storage import Saved
from swarmprop.tables.cells import as_label, find_name, fold
from swarmprop.tables.values import EMPTY

EXACT = 1e-9


class InputSpace:
    """A coordinate for each column. A category's is its place among those that are allowed."""

    def __init__(self, saved: Saved, request: Request) -> None:
        self.encoding = encoding = saved.encoding
        records, self.names = saved.require_records(), list(map(str, encoding.columns))
        first = [places[0] for places in encoding.places]
        self.bounds, self.whole = records.ranges[:, first].T.copy(), records.whole[first]
        self.levels = {
            k: list(encoding.categories.get(n, ())) for k, n in enumerate(encoding.columns)
        }
        self.levels = {k: levels for k, levels in self.levels.items() if levels}
        # Not knowing a category is no setting.
        self.allowed = {
            k: [j for j, level in enumerate(levels) if level != EMPTY] or [0]
            for k, levels in self.levels.items()
        }
        self.fixed: set[int] = set()
        fractional = (
            [request.fractional] if isinstance(request.fractional, str) else request.fractional
        )
        for name in fractional:
            self.whole[self._numeric(name)] = False
        for name, ends in request.ranges.items():
            self._set_range(self._numeric(name), ends)
        for name, value in request.fix.items():
            self._fix(find_name(name, self.names, "inputs"), value)

    def _numeric(self, name: str) -> int:
        if (k := find_name(name, self.names, "inputs")) in self.levels:
            raise ValueError(f"{name!r} has categories; choose among them with fix or where")
        return k

    def _set_range(self, k: int, ends: Any) -> None:
        """An open side keeps the data's."""
        given = as_floats(f"the range of {self.names[k]!r}", ends)
        if given.shape == (2,):
            self.bounds[k] = np.where(np.isfinite(given), given, self.bounds[k])
        if (
            given.shape != (2,)
            or np.isinf(given).any()
            or not self.bounds[k, 0] <= self.bounds[k, 1]
        ):
            refuse(
                "optimize",
                f"the range of {self.names[k]!r}",
                "a finite (low, high), in order",
                ends,
            )
        if self.whole[k]:
            self.bounds[k] = np.ceil(self.bounds[k, 0]), np.floor(self.bounds[k, 1])
            if self.bounds[k, 0] > self.bounds[k, 1]:
                raise ValueError(f"{self.names[k]!r} has whole numbers, and none is in its range")

    def _fix(self, k: int, value: Any) -> None:
        if k in self.fixed:
            raise ValueError(f"{self.names[k]!r} is fixed twice")
        self.fixed.add(k)
        if k in self.levels:
            self.allowed[k] = [self._level(k, value)]
            return
        try:
            number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
        except (TypeError, ValueError):
            number = np.nan
        if not np.isfinite(number):
            refuse("optimize", f"the value of {self.names[k]!r}", "a number", value)
        self.bounds[k], self.whole[k] = number, self.whole[k] and not number % 1

    def _level(self, k: int, value: Any) -> int:
        return find_name(as_label(str(value)), self.levels[k], f"categories of {self.names[k]!r}")

    def narrow_categories(self, comparison: Comparison) -> bool:
        """Returns whether it was about a category."""
        left, sign, right = comparison
        for name, level in ((left, right), (right, left)):
            for k in (k for k in self.levels if fold(name.strip("`")) == fold(self.names[k])):
                if sign not in ("=", "!="):
                    raise ValueError(f"{self.names[k]!r} has categories; compare it with = or !=")
                chosen = self._level(k, level)
                self.allowed[k] = [j for j in self.allowed[k] if (j == chosen) == (sign == "=")]
                if not self.allowed[k]:
                    raise ValueError(f"the conditions leave no category of {self.names[k]!r}")
                return True
        return False

    def relations(self, X: Floats) -> tuple[Floats, Floats]:
        """The linear equations that these rows all obey, as a mixture's parts add up to 100."""
        points = X[:, [places[0] for places in self.encoding.places]]
        points = points[np.isfinite(points).all(axis=1)]
        used = [
            k for k in range(len(self.names)) if k not in self.levels and len(set(points[:, k])) > 1
        ]
        slopes = np.zeros((0, len(self.names)))
        if not 2 < 2 * len(used) < len(np.unique(points, axis=0)):
            return slopes, slopes[:, 0]
        mean, spread = points[:, used].mean(axis=0), points[:, used].std(axis=0)
        _, sizes, axes = np.linalg.svd((points[:, used] - mean) / spread, full_matrices=False)
        axes = axes[sizes < EXACT * sizes[0]]
        slopes = np.zeros((len(axes), len(self.names)))
        slopes[:, used] = np.where(np.abs(axes) > EXACT, axes, 0) / spread
        # Only a free real input can take up the rounding in one.
        slopes = slopes[
            slopes[:, ~self.whole & (self.bounds[:, 0] < self.bounds[:, 1])].any(axis=1)
        ]
        return slopes, slopes[:, used] @ mean

    def box(self) -> Floats:
        bounds = self.bounds.copy()
        for k, allowed in self.allowed.items():
            bounds[k] = 0, len(allowed) - 1
        return bounds

    def inputs(self, points: Floats) -> Floats:
        """As the model takes them."""
        X = np.zeros((len(points), len(self.encoding.inputs)))
        for k, places in enumerate(self.encoding.places):
            if k in self.allowed:
                chosen = np.take(self.allowed[k], points[:, k].astype(int))
                X[np.arange(len(points)), places[0] + chosen] = 1
            else:
                X[:, places[0]] = points[:, k]
        return X

    def nearest_points(self, X: Floats) -> Floats:
        """The legal points that are nearest to these rows."""
        points = X[:, [places[0] for places in self.encoding.places]]
        for k, allowed in self.allowed.items():
            points[:, k] = X[:, np.take(self.encoding.places[k], allowed)].argmax(axis=1)
        low, high = self.box().T
        points = np.clip(np.where(np.isnan(points), low / 2 + high / 2, points), low, high)
        return np.asarray(np.where(self.whole, points.round(), points))

    def settings(self, row: Floats) -> dict[str, Any]:
        values = self.encoding.decode(row).items()
        return {
            name: int(value) if whole and isinstance(value, float) and value % 1 == 0 else value
            for (name, value), whole in zip(values, self.whole, strict=True)
        }
