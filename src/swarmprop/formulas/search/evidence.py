"""Readings as the core's tables, with the floors of the noise that a law may choose among."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Floats, Indices
from swarmprop.ensembles.settings import Settings
from swarmprop.formulas.search.family import Family
from swarmprop.statistics.noise import GRAIN
from swarmprop.statistics.outliers import MANY_COPIES
from swarmprop.statistics.readings import Readings

FLOOR_QUANTILES = (0.8, 0.5, 0.25, 0.1, 0.02)  # of the targets' sizes
RELATIVE_PRICE, FLOOR_PRICE = 0.5, 3.0  # in nats
COMPARED_ROWS, NEIGHBOURS, SIGNIFICANT = 600, 3, 3.0
PROBES, WAVY = 96, 0.2
FEWEST_ROWS = 30  # that a table is worth, however alike their errors


class Likelihood(NamedTuple):
    """Arrays have an entry, or a row, for each floor. ``Data`` in the core describes them."""

    floors: Floats
    targets: Floats
    offsets: Floats
    spreads: Floats
    grains: Floats
    steps: Floats
    within: Floats
    repeats: float
    robust: bool


class Evidence:
    """One target at each setting that has readings. The settings' order is a random one.

    For each floor, ``targets`` has each setting's mean of asinh(target / floor), ``scatter`` the
    squares of its readings about that, and ``stretch`` what that change of scale does to their
    density.
    """

    def __init__(
        self, readings: Readings, output: int, family: Family, settings: Settings, threads: int
    ) -> None:
        self.family, self.threads, self.robust = family, threads, settings.robust
        self._neighbours: dict[tuple[int, ...], Indices] = {}
        y, at = readings.y[:, output] / family.unit, readings.setting
        total = readings.total(readings.weight)
        kept = np.flatnonzero(total)
        self.X = np.ascontiguousarray(readings.X[kept][:, family.columns] / family.scale)
        self.weight = total[kept] / total[kept].mean()
        self.floors, self.prices = _floors(y, settings.error)
        self.targets, self.stretch, self.scatter = np.zeros((3, len(self.floors), len(kept)))
        share = readings.weight / total[at]
        for k, floor in enumerate(self.floors):
            z = np.arcsinh(y / floor) if k else y
            mean = np.zeros(len(total))
            mean[at] = z  # sums of differences from one reading keep more digits
            mean += readings.total(share * (z - mean[at]))
            self.targets[k] = mean[kept]
            self.scatter[k] = readings.total(share * (z - mean[at]) ** 2)[kept] * self.weight
            self.stretch[k] = readings.total(np.log(np.hypot(y, floor)))[kept] if k else 0
        self.repeats = readings.total(np.ones(len(y)))[kept] - 1
        # Many readings that agree to the last digit show that there is no noise.
        many = 2 if family.designed else MANY_COPIES
        self.copied = not self.repeats.any() and readings.count.min() >= many
        step = 0 if self.copied else _last_digit(readings.y[:, output]) / family.unit
        self.steps = step**2 / math.tau * np.exp(-2 * self.stretch.sum(axis=1) / len(y))

    def __len__(self) -> int:
        return len(self.X)

    def table(
        self,
        rows: Indices | slice = slice(None),
        floors: int | None = None,
        only_sums: bool = False,
    ) -> kernels.Table:
        """Of some settings. With a number of ``floors``, only the highest are allowed."""
        targets, weight = self.targets[:, rows], self.weight[rows]
        deviations = targets - (targets @ weight / weight.sum())[:, None]
        grains = GRAIN**2 * np.maximum((targets**2).mean(axis=1), 1e-30)
        repeats = float(self.repeats[rows].sum())
        steps = np.maximum(self.steps, grains)
        within = np.maximum(self.scatter[:, rows].sum(axis=1) / max(repeats, 1), steps)
        offsets = self.stretch[:, rows].sum(axis=1) + repeats / 2 * np.log(within) + self.prices
        if floors and offsets[:floors].min() < math.inf:
            offsets[floors:] = math.inf
        spreads = np.sqrt(deviations**2 @ weight / weight.sum() + grains)
        likelihood = Likelihood(
            self.floors,
            targets,
            offsets,
            spreads,
            grains,
            steps / (1 + repeats / len(weight)),
            within,
            repeats + self.copied * (MANY_COPIES - 1) * len(weight),
            self.robust,
        )
        family = replace(self.family, functions=()) if only_sums else self.family
        return kernels.Table(family, self.X[rows], np.sqrt(weight), likelihood, self.threads)

    def turns(self, law: kernels.Skeleton) -> bool:
        """Whether it runs one way with some input at the rows, and the other way beyond them."""
        inputs = self.X.shape[1]
        values = self._probes.sums(law)[0].reshape(1 + inputs, 2, -1)
        slopes = np.nan_to_num(np.sign(values[1:] - values[0]))
        way = np.sign(slopes[:, 0].sum(axis=1))[:, None, None]
        inside, outside = (slopes * way < 0).mean(axis=2).T
        return bool(((inside < WAVY) & (outside > inside + 0.01)).any())

    @cached_property
    def _probes(self) -> kernels.Table:
        """Some rows, and points in ranges thrice as wide; then all with each input raised."""
        family, rng = self.family, np.random.default_rng(0)
        rows = self.X[np.arange(PROBES) % len(self)]
        shares = rng.uniform(-1, 2, rows.shape)
        low, high, positive = family.low, family.high, family.low > 0
        wide = np.where(positive, low * (high / low) ** shares, low + (high - low) * shares)
        points = np.vstack(
            [rows, np.where(family.flags, rows, wide.clip(np.where(low < 0, -np.inf, 0)))]
        )
        steps = 1e-6 * (np.abs(points) + ~positive) * ~family.flags
        X = np.vstack([points, *(points + steps * unit for unit in np.eye(len(low)))])
        ones = np.ones(1)
        blank = Likelihood(ones, np.zeros((1, len(X))), ones, ones, ones, ones, ones, 0, False)
        return kernels.Table(family, X, np.ones(len(X)), blank, 1)

    def pattern(self, table: kernels.Table, law: kernels.Skeleton) -> tuple[bool, float]:
        """Whether a law misses neighbouring rows alike, and if so what one row is worth.

        The table has the first settings. Neighbours are sought along each input and each of the
        law's sums, in its inputs together, and in all inputs.
        """
        rows, every = min(table.rows, COMPARED_ROWS), tuple(range(self.X.shape[1]))
        if law.exact or rows < 3 * NEIGHBOURS or not every:
            return False, 1.0
        ranks = _centred_ranks(table.residuals(law)[:rows, None])[:, 0]
        lines = [*self.X[:rows].T, *(each[:rows] for each in table.sums(law))]
        ordered = ranks[np.argsort(lines, axis=1, kind="stable")]
        along = sum(ordered * np.roll(ordered, k + 1, axis=1) for k in range(NEIGHBOURS))
        likeness = float(np.mean(along, axis=1).max()) / NEIGHBOURS
        for inputs in (law.inputs, every):
            if len(inputs) > 1:
                around = ranks[self._nearest(inputs, rows)].mean(axis=1)
                likeness = max(likeness, float(ranks @ around) / rows)
        if likeness * math.sqrt(rows * NEIGHBOURS / 2) < SIGNIFICANT:
            return False, 1.0
        return True, min(1.0, max((1 - likeness) / (1 + likeness), FEWEST_ROWS / table.rows))

    def _nearest(self, inputs: tuple[int, ...], rows: int) -> Indices:
        if inputs not in self._neighbours:
            points = _centred_ranks(self.X[:rows, inputs]).astype(np.float32)
            distances = (points**2).sum(axis=1) - 2 * points @ points.T
            np.fill_diagonal(distances, np.inf)
            nearest = np.empty((rows, NEIGHBOURS), dtype=np.intp)
            for column in nearest.T:
                column[:] = distances.argmin(axis=1)
                distances[np.arange(rows), column] = np.inf
            self._neighbours[inputs] = nearest
        return self._neighbours[inputs]


def _centred_ranks(X: Floats) -> Floats:
    """With a variance of 1 in each column. Equal values get one rank."""
    ranks = np.array([np.sort(column).searchsorted(column) for column in X.T], dtype=float).T
    return np.asarray((ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(1e-9))


def _last_digit(y: Floats) -> float:
    """The place of the last decimal digit that any of these has, or 0 if they have over twelve."""
    size = float(np.abs(y).max()) or 1.0
    for digits in range(12):
        multiples = y / (step := 10.0 ** (math.floor(math.log10(size)) - digits))
        if (np.abs(multiples - np.rint(multiples)) <= 1e-14 * 10**digits).all():
            return step
    return 0.0


def _floors(y: Floats, error: str) -> tuple[Floats, Floats]:
    """From infinity, which is absolute error, down to one under every target; and their prices."""
    sizes = np.abs(y[y != 0]) if y.any() else np.ones(1)
    least = max(sizes.min() / 30, 1e-100)
    floors = [math.inf]
    for floor in np.quantile(sizes, FLOOR_QUANTILES):
        if 30 * least * 2 < floor < floors[-1] / 2:
            floors.append(floor)
    prices = np.array([0.0, *[FLOOR_PRICE] * (len(floors) - 1), RELATIVE_PRICE])
    if error != "auto":
        prices = np.where(
            np.arange(len(prices)) == (error == "relative") * len(floors), 0, math.inf
        )
    return np.array([*floors, least]), prices
