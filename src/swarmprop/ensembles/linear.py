"""The direct path from inputs to outputs: a ridge regression, or one product unit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.statistics.readings import Sample, rows_within
from swarmprop.statistics.scaling import Scaling, standardising, varying

ROWS_AT_ONCE = 2**15
RIDGES = np.geomspace(1e-16, 100, 37)  # per row
MOST_ROWS, MOST_NUMBERS = 20_000, 2_000_000  # more would hardly change it


class Product(NamedTuple):
    """Adds ``coefficient * prod(scaled[inputs] - centres)`` to one output."""

    output: int
    inputs: tuple[int, ...]
    centres: tuple[float, ...]
    coefficient: float

    def of(self, scaled: Floats) -> Floats:
        return np.asarray(self.coefficient * (scaled[:, self.inputs] - self.centres).prod(axis=1))


@dataclass(frozen=True, eq=False)
class Linear:
    """``scaling.apply(X) @ slopes + intercepts``, and any products."""

    scaling: Scaling
    slopes: Floats
    intercepts: Floats
    products: tuple[Product, ...] = ()

    @cached_property
    def is_constant(self) -> bool:
        return not (self.products or self.slopes.any())

    def predict(self, X: Floats) -> Floats:
        if self.is_constant:
            return self.intercepts + np.zeros((len(X), 1))
        if len(X) > ROWS_AT_ONCE:
            return np.vstack(
                [self.predict(X[k : k + ROWS_AT_ONCE]) for k in range(0, len(X), ROWS_AT_ONCE)]
            )
        scaled = self.scaling.apply(X)
        out: Floats = np.einsum("ri,ik->rk", np.ascontiguousarray(scaled), self.slopes)
        for product in self.products:
            out[:, product.output] += product.of(scaled)
        return out + self.intercepts

    def times(self, factors: Floats, plus: Floats) -> Linear:
        products = (
            p._replace(coefficient=p.coefficient * float(factors[p.output])) for p in self.products
        )
        return replace(
            self,
            slopes=self.slopes * factors,
            intercepts=self.intercepts * factors + plus,
            products=tuple(products),
        )


def most_rows(inputs: int) -> int:
    return rows_within(MOST_NUMBERS, inputs, 500, MOST_ROWS)


def solve(sample: Sample) -> tuple[Linear, Floats]:
    """The model, and its prediction of each row when that is left out, which sets the ridge."""
    scaling, share = standardising(sample.X, sample.weight), sample.weight / sample.weight.sum()
    scaled, root = scaling.apply(sample.X) * varying(sample.X), np.sqrt(share)[:, None]
    mean = share @ sample.y
    left, singular, right = np.linalg.svd(scaled * root, full_matrices=False)
    singular[singular < 1e-7] = 0
    shrunk = singular**2 / (singular**2 + RIDGES[:, None])
    unexplained = np.maximum(1 - share - shrunk @ (left**2).T, 1e-9)
    slopes, left_out, products = np.empty((len(right.T), len(mean))), sample.y.copy(), []
    for k, y in enumerate(sample.y.T):
        if exact := _exact_product(scaled, y, k):
            slopes[:, k], mean[k] = 0, y[0] - exact.of(scaled[:1])[0]
            products.append(exact)
            continue
        centred = (y - mean[k]) * root[:, 0]
        along = centred @ left
        misses = (centred - (shrunk * along) @ left.T) / unexplained
        # A row that alone decides a slope is missed by much, and rounding would hide that.
        losses = np.where(unexplained.min(axis=1) > 1e-7, (misses**2).sum(axis=1), np.inf)
        best = np.flatnonzero(losses == losses.min())[-1]
        slopes[:, k] = singular / (singular**2 + RIDGES[best]) * along @ right
        left_out[:, k] -= misses[best] / root[:, 0]
    return Linear(scaling, slopes, mean, tuple(products)), left_out


def _exact_product(scaled: Floats, y: Floats, output: int) -> Product | None:
    """The product of all inputs, from their low ends, middles or high ends, if it is the target.

    In a factorial design this is the highest interaction. Each row is the only witness of its
    corner, so held-out rows cannot show it; but noise never follows two numbers exactly.
    """
    inputs = np.flatnonzero(scaled.any(axis=0))
    if not 2 <= len(inputs) <= np.log2(len(y)) or not np.ptp(y):
        return None
    low, high = scaled[:, inputs].min(axis=0), scaled[:, inputs].max(axis=0)
    for centres in (low, (low + high) / 2, high):
        unit = Product(output, tuple(inputs.tolist()), tuple(centres.tolist()), 1.0)
        values = unit.of(scaled)
        values -= values.mean()
        coefficient = float(values @ y / (values @ values or 1))
        if np.ptp(y - coefficient * values) < 1e-9 * np.ptp(y):
            return unit._replace(coefficient=coefficient)
    return None
