"""Kriging with the kernel exp(-sum(rates * |x - x'|)), for the local effects that networks miss.

The kernel is rough and follows the axes, as trees do. The rates and the noise maximise the marginal
likelihood. A k-d tree cuts the rows into leaves that are solved apart, so time grows with the rows
and not with their cube, and a prediction mostly reads one leaf.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmprop._core import vectors
from swarmprop._core.threads import together
from swarmprop._types import Floats, Indices
from swarmprop.statistics.readings import Sample, rows_within

MOST_ROWS, MOST_NUMBERS = 20_000, 500_000  # that a model keeps
LEAF = 400  # rows at most, or twice that if it spares a small table most of its cuts
BLOCK, TUNING_ROWS, EVALUATIONS = 192, 2000, 20  # the likelihood is summed over small leaves
#: Prior deviations of logarithms: of the mean rate, of each input's beside it, and of the noise.
COMMON_RATE, OWN_RATE, NOISE = 2.0, 0.7, 4.0
ROWS_PER_RATE = 50
ROWS_AT_ONCE = 1024


class Split(NamedTuple):
    """Rows whose input is up to ``low`` go to the node ``below``, and from ``high`` to ``above``.

    No training row lies between. A new one there gets a blend, so that predictions do not jump.
    """

    input: int
    low: float
    high: float
    below: int
    above: int


class Leaf(NamedTuple):
    centres: Floats  # in Fortran order
    weights: Floats  # (centres, outputs)


@dataclass(frozen=True, eq=False)
class Kriging:
    """The tree's root is its first node. Splits and centres are times ``rates``."""

    rates: Floats
    nodes: tuple[Split | Leaf, ...]

    def predict(self, Z: Floats, threads: int = 1) -> Floats:
        last, points = self.nodes[-1], Z * self.rates
        assert isinstance(last, Leaf)
        jobs = [
            (leaf, rows[first : first + ROWS_AT_ONCE], shares[first : first + ROWS_AT_ONCE, None])
            for leaf, rows, shares in self._route(points)
            for first in range(0, len(rows), ROWS_AT_ONCE)
        ]
        waiting, sums = enumerate(jobs), dict[int, Floats]()

        def work() -> None:
            for k, (leaf, rows, _) in waiting:
                sums[k] = vectors.kernel_sums(points[rows], *leaf)

        together(work, min(threads, 1 + len(Z) // ROWS_AT_ONCE))
        out = np.zeros((len(Z), last.weights.shape[1]))
        for k, (_, rows, shares) in enumerate(jobs):
            out[rows] += shares * sums[k]
        return out

    def _route(self, points: Floats) -> Iterator[tuple[Leaf, Indices, Floats]]:
        """Each leaf with its rows, and its share of each."""
        waiting = [(self.nodes[0], np.arange(len(points)), np.ones(len(points)))]
        while waiting:
            node, rows, shares = waiting.pop()
            if isinstance(node, Leaf):
                yield node, rows, shares
                continue
            if len(rows) == 1 and not node.low < (at := points[rows[0], node.input]) < node.high:
                waiting.append(
                    (self.nodes[node.below if at <= node.low else node.above], rows, shares)
                )
                continue
            above = ((points[rows, node.input] - node.low) / (node.high - node.low)).clip(0, 1)
            for child, part in ((node.below, 1 - above), (node.above, above)):
                if (some := part != 0).any():
                    waiting.append((self.nodes[child], rows[some], (shares * part)[some]))

    def times(self, factors: Floats) -> Kriging:
        """With each output multiplied by its factor."""
        nodes = (
            Leaf(n.centres, np.asfortranarray(n.weights * factors)) if isinstance(n, Leaf) else n
            for n in self.nodes
        )
        return Kriging(self.rates, tuple(nodes))


class Hyperparameters(NamedTuple):
    rates: Floats
    noise: float  # its variance over the kernel's


def most_rows(inputs: int) -> int:
    return rows_within(MOST_NUMBERS, inputs, 500, MOST_ROWS)


def solve(sample: Sample, tuned: Hyperparameters) -> tuple[Kriging, Floats]:
    """The model of centred targets, and its prediction of each row when that is left out."""
    points, left_out = sample.X * tuned.rates, np.empty(sample.y.shape)
    nodes: list[Split | Leaf] = []
    for node in _partition(points, LEAF * (2 if len(points) <= 4 * LEAF else 1)):
        if isinstance(node, Split):
            nodes.append(node)
            continue
        centres, y = np.asfortranarray(points[node]), sample.y[node]
        kernel = vectors.city_block(centres, centres, True)
        inverse, _ = _invert(kernel, tuned.noise / sample.weight[node])
        nodes.append(Leaf(centres, np.asfortranarray(inverse @ y)))
        # Without the row, the mean that the targets were centred on would have been another.
        moved = y * sample.shares_of_rest()[node]
        misses = inverse @ y + inverse.sum(axis=1, keepdims=True) * moved
        left_out[node] = y - misses / inverse.diagonal()[:, None]
    return Kriging(tuned.rates, tuple(nodes)), left_out


def tune(sample: Sample, rng: np.random.Generator) -> Hyperparameters:
    from scipy.optimize import minimize

    spread = sample.X.std(axis=0)
    live = spread > 0
    start = np.where(live, 0.5 / max(live.sum(), 1) / np.where(live, spread, 1), 0)
    leaves = [node for node in _partition(sample.X * start, BLOCK) if not isinstance(node, Split)]
    wanted = max(1, round(TUNING_ROWS * len(leaves) / len(sample)))
    blocks = [sample[leaves[k]] for k in rng.permutation(len(leaves))[:wanted]]
    prior = np.concatenate([[COMMON_RATE**-2, NOISE**-2], np.ones(len(start))])

    # With few rows for each input, rates of their own would follow the noise.
    leeway = OWN_RATE * math.sqrt(min(1, len(sample) / len(start) / ROWS_PER_RATE))

    def unpack(x: Floats) -> Hyperparameters:
        return Hyperparameters(start * np.exp(x[0] + leeway * x[2:]), math.exp(x[1]))

    def cost(x: Floats) -> tuple[float, Floats]:
        misfit, rates, noise = _misfit(blocks, unpack(x))
        slope = np.concatenate([[rates.sum(), noise], leeway * rates])
        return misfit + float(prior @ x**2) / 2, slope + prior * x

    bounds = [(-7, 7), (-12, 7)] + [(-10, 10)] * len(start)
    x0 = np.zeros(len(prior))
    found = minimize(
        cost, x0, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": EVALUATIONS}
    )
    return unpack(found.x)


def _misfit(blocks: list[Sample], tuned: Hyperparameters) -> tuple[float, Floats, float]:
    """Minus the log-likelihood at the best amplitude, and its slopes in the logarithms."""
    solved, squares, volume = [], 1e-200, 0.0
    for block in blocks:
        points = np.asfortranarray(block.X * tuned.rates)
        kernel = vectors.city_block(points, points, True)
        inverse, log_determinant = _invert(kernel, tuned.noise / block.weight)
        solved.append((points, kernel, inverse, weights := inverse @ block.y))
        squares, volume = squares + float((weights * block.y).sum()), volume + log_determinant
    count, outputs = sum(block.y.size for block in blocks), blocks[0].y.shape[1]
    rates, noise = np.zeros(len(tuned.rates)), 0.0
    for block, (points, kernel, inverse, weights) in zip(blocks, solved, strict=True):
        pull = outputs * inverse - weights @ (weights.T * (count / squares))
        rates -= vectors.distance_sums(points, pull * kernel)
        noise += float(pull.diagonal() @ (tuned.noise / block.weight)) / 2
    return (count * math.log(squares) + outputs * volume) / 2, rates, noise


def _invert(kernel: Floats, noise: Floats) -> tuple[Floats, float]:
    """The inverse of the kernel with noise on its diagonal, and the log of the determinant."""
    from scipy.linalg.lapack import dpotrf, dpotri

    matrix = kernel.copy().T
    np.fill_diagonal(matrix, 1 + noise + 1e-9)
    root, _ = dpotrf(matrix, lower=True, overwrite_a=True)
    log_determinant = 2 * float(np.log(root.diagonal()).sum())
    half, _ = dpotri(root, lower=True, overwrite_c=True)
    inverse = np.ascontiguousarray(half.T + half)
    np.fill_diagonal(inverse, half.diagonal())
    return inverse, log_determinant


def _partition(points: Floats, most: int) -> list[Split | Indices]:
    """A k-d tree, cut near the median of the most spread input, with the rows of each leaf."""
    nodes: list[Split | Indices] = [np.arange(len(points))]
    for at, rows in enumerate(nodes):  # which grows as it is read
        assert not isinstance(rows, Split)
        if len(rows) <= most:
            continue
        some = points[rows]
        column = int(np.abs(some - some.mean(axis=0)).mean(axis=0).argmax())
        values = np.sort(some[:, column])
        if len(cuts := np.flatnonzero(values[1:] > values[:-1])):
            cut = cuts[np.abs(cuts - len(rows) / 2).argmin()]
            low, high = values[cut : cut + 2].tolist()
            below = some[:, column] <= low
            nodes[at] = Split(column, low, high, len(nodes), len(nodes) + 1)
            nodes += [rows[below], rows[~below]]
    return nodes
