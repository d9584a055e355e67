"""A small Gaussian process of a function's values, and the points that it expects most of.

The kernel is Matern's 5/2, with a length for each variable. All options of a choice are equally far
apart. The lengths and the noise climb the marginal likelihood by one step of Rprop at each fit, so
a fit costs one factorisation.
"""

from __future__ import annotations

import math

import numpy as np

from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.problems.constrained import INFEASIBLE
from swarmprop.problems.problem import Problem

MOST_POINTS = 100  # in the model: those nearest to the best
CANDIDATES, PARENTS = 160, 20
LENGTH, LENGTH_SPREAD = 3.0, 1.0  # the prior's median, in deviations; and its spread in logarithms
LEAST_NOISE, NOISE_SPREAD = 1e-8, 6.0
FIRST_STEPS = 8
MOST_OPTIONS = 100  # of a choice; a longer list is taken to be in order
SQUASH = 0.2  # values count by their logarithm from 1 / this times the median's height on
SHORTEST = 0.003  # of a candidate's steps, in lengths
ANYWHERE, ALONG = 0.05, 0.3  # the shares of candidates that are random, and that follow two others


class GaussianProcess:
    """Points are in the problem's units. Values that are not finite or feasible count as poor."""

    def __init__(self, problem: Problem) -> None:
        self.problem, n = problem, problem.dim
        low, high = np.clip(problem.init.T, -1e300, 1e300)  # so that no difference overflows
        self.low, self.width = low, np.where(high > low, high - low, 1.0)
        self.is_choice = np.zeros(n, dtype=bool) if problem.unordered is None else problem.unordered
        self.is_choice = self.is_choice & (self.width <= MOST_OPTIONS)
        self.least_step = 0.0 if problem.discrete is None else problem.discrete * 0.6
        # Each feature's variable, and for a choice its option.
        counts = np.where(self.is_choice, np.rint(self.width), 1).astype(int)
        self.owner = np.repeat(np.arange(n), counts)
        self.option = np.concatenate([np.arange(count) for count in counts])
        self.logs = np.append(np.zeros(n), math.log(1e-3))  # of the lengths, and of the noise
        self.rates, self.slopes = np.full(n + 1, 0.3), np.zeros(n + 1)
        self.fits = 0

    def suggest(
        self,
        x: Floats,
        values: Floats,
        pending: Floats,
        count: int,
        rng: np.random.Generator,
        noisy: bool,
    ) -> Floats:
        """Up to ``count`` points that may be evaluated, by their expected improvement.

        Each choice, and each pending point, is believed to have its predicted value. Without noise,
        all are new.
        """
        seen = set(map(np.ndarray.tobytes, pending if noisy else (*x, *pending)))
        good = values[values < INFEASIBLE]
        if len(x) < self.first_size or not len(good) or good.min() == values.max():
            return self.admitted(self.hypercube(count, rng), seen)
        with one_blas_thread():
            self._fit(x, values, squash=True)
            candidates = self.admitted(self._candidates(CANDIDATES + 4 * count, rng), seen)
            return self._choose(pending[-MOST_POINTS:], candidates, count)

    def hypercube(self, count: int, rng: np.random.Generator) -> Floats:
        """A Latin one."""
        cells = rng.permuted(np.tile(np.arange(count), (self.problem.dim, 1)), axis=1).T
        return np.asarray(self.low + self.width * (cells + rng.random(cells.shape)) / count)

    def estimate(self, x: Floats, values: Floats) -> tuple[Floats, float, float]:
        """Of noisy readings' points, the one of lowest mean; with that, and its standard error."""
        self.fits, good = 0, values < INFEASIBLE
        with one_blas_thread():
            for _ in range(3 * FIRST_STEPS):
                self._fit(x[good], values[good], squash=False)
            mean, variance, _ = self._predict(self.features)
        best = int((mean + np.sqrt(variance * self.amplitude)).argmin())
        error = self.scale * math.sqrt(variance[best] * self.amplitude)
        return self.x[best], self.origin + self.scale * float(mean[best]), error

    @property
    def first_size(self) -> int:
        """How many points are spread over the box before any model is made."""
        return min(2 * self.problem.dim, self.problem.dim + 10)

    def _encode(self, x: Floats) -> Floats:
        own = x[:, self.owner]
        plain = (own - self.centre[self.owner]) / self.spread[self.owner]
        return np.asarray(np.where(self.is_choice[self.owner], (own == self.option) * 2.0, plain))

    def _fit(self, x: Floats, values: Floats, squash: bool) -> None:
        order = values.argsort(kind="stable")
        if len(x) > MOST_POINTS:
            away = np.where(self.is_choice, (x != x[order[0]]) / 4, (x - x[order[0]]) / self.width)
            near = (away * away).sum(axis=1)[order].argsort(kind="stable")[:MOST_POINTS]
            order = order[np.sort(near)]
        self.x, values = x[order], values[order]
        good = values < INFEASIBLE
        y = values[good] / 2 - values[0] / 2
        size = float(y[len(y) // 2] or y[-1] or 1.0)
        y = np.log1p(y / size * SQUASH) if squash else y / size
        self.y = np.append(y, np.full(len(values) - len(y), y[-1]))
        level = float(self.y.mean())
        self.y -= level
        self.origin, self.scale = float(values[0]) + 2 * size * level, 2 * size
        self.centre = self.x[0]
        self.spread = (
            np.maximum(((self.x - self.centre) / self.width).std(axis=0), 1e-12) * self.width
        )
        self.spread = np.maximum(self.spread, self.least_step)
        encoded = self._encode(self.x)
        for _ in range(1 if self.fits else FIRST_STEPS):
            self._climb(encoded)
        self.fits += 1

    def _climb(self, encoded: Floats) -> None:
        """Factor the kernel, and then move its parameters for the next time."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        self.inverse_lengths = np.exp(-self.logs[:-1]) / LENGTH
        self.features = z = encoded * self.inverse_lengths[self.owner]
        distance = _distances(z, z)
        kernel, failed = _matern(distance), True
        while failed:
            self.noise = math.exp(self.logs[-1])
            np.fill_diagonal(kernel, 1 + self.noise)
            root, failed = dpotrf(kernel)
            self.logs[-1] += 2 * bool(failed)
        self.whitening = dtrtri(root, overwrite_c=True)[0]
        inverse = self.whitening @ self.whitening.T
        self.weights = inverse @ self.y
        self.amplitude = max(float(self.weights @ self.y) / len(z), 1e-300)
        pull = np.outer(self.weights, self.weights / self.amplitude) - inverse
        on_noise = pull.trace() * self.noise / 2
        pull *= kernel * (1 + distance) / (1 + distance * (1 + distance / 3))
        along = 5 / 3 * (pull.sum(axis=1) @ (z * z) - ((pull @ z) * z).sum(axis=0))
        slopes = np.append(np.bincount(self.owner, along), on_noise)
        slopes[:-1] -= self.logs[:-1] / LENGTH_SPREAD**2
        slopes[-1] -= (self.logs[-1] - math.log(1e-3)) / NOISE_SPREAD**2
        self.rates = np.clip(self.rates * np.where(slopes * self.slopes > 0, 1.4, 0.5), 0.05, 0.7)
        self.logs += np.sign(slopes) * self.rates
        self.logs[-1] = min(max(self.logs[-1], math.log(LEAST_NOISE)), 3.0)
        self.slopes = slopes

    def _predict(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance as a share of the amplitude, and the whitened kernel."""
        kernel = _matern(_distances(z, self.features))
        whitened = kernel @ self.whitening
        variance = np.maximum(1 - np.einsum("ij,ij->i", whitened, whitened), 1e-14)
        return kernel @ self.weights, variance, whitened

    def _candidates(self, count: int, rng: np.random.Generator) -> Floats:
        """Near the best points, at every scale, in some or all variables or along a valley."""
        n, elite = self.problem.dim, min(PARENTS, len(self.x))
        rank, scale, share, kind = rng.random((4, count, 1))
        parents = self.x[(rank[:, 0] ** 3 * elite).astype(int)]
        reach = np.minimum(self.spread / self.inverse_lengths, self.width) / 3
        steps = rng.standard_normal((count, n)) * reach * SHORTEST**scale
        ahead, behind = self.x[rng.integers(elite, size=(2, count))]
        along = kind > 1 - ALONG
        steps = np.where(along, 2 * scale**2 * (ahead - behind) + SHORTEST * steps, steps)
        steps += np.sign(steps) * self.least_step * (rng.random((count, n)) < 0.3)
        odds = 1.5 * np.maximum(share, 1 / n)
        moved = rng.random((count, n)) < np.where(self.is_choice, 0.4 * odds, odds + along)
        anywhere = self.low + self.width * rng.random((count, n))
        near = np.where(moved, np.where(self.is_choice, anywhere, parents + steps), parents)
        return np.asarray(np.where(kind < ANYWHERE, anywhere, near))

    def admitted(self, x: Floats, seen: set[bytes]) -> Floats:
        """As the gate would have them, less those that have been seen or would be refused."""
        problem = self.problem
        x = problem.repair(problem.legal(np.clip(x, problem.lower, problem.upper)))
        rows = dict(zip(map(np.ndarray.tobytes, x), range(len(x)), strict=True))
        x = x[[row for key, row in rows.items() if key not in seen]]
        return np.asarray(x[np.isnan(problem.screen(x))]) if problem.screens else x

    def _choose(self, pending: Floats, candidates: Floats, count: int) -> Floats:
        from scipy.special import erfcx

        x = np.concatenate([pending, candidates])
        z = self._encode(x) * self.inverse_lengths[self.owner]
        mean, variance, whitened = self._predict(z)
        best = float((self.y - self.noise * self.weights).min())
        is_open, rows, updates = (
            np.arange(len(x)) >= len(pending),
            list[int](),
            np.empty((0, len(x))),
        )
        while len(rows) < len(pending) + count and is_open.any():
            if (row := len(rows)) >= len(pending):
                deviation = np.sqrt(variance * self.amplitude)
                t = np.clip((mean - best) / deviation, -30, 1e4)
                # The logarithm of the expected improvement, which stays exact far into the tail.
                tail = 1 - t * math.sqrt(math.pi / 2) * erfcx(t / math.sqrt(2))
                promise = np.log(deviation * np.maximum(tail, 1e-300)) - t * t / 2
                row = int(np.where(is_open, promise, -np.inf).argmax())
            rows.append(row)
            if len(rows) == len(pending) + count:
                break
            is_open[row] = False
            shared = _matern(_distances(z, z[row, None]))[:, 0] - whitened @ whitened[row]
            update = (shared - updates[:, row] @ updates) / math.sqrt(variance[row] + self.noise)
            variance = np.maximum(variance - update * update, 1e-14)
            updates, best = np.vstack([updates, update]), min(best, float(mean[row]))
        return x[rows[len(pending) :]]


def _distances(a: Floats, b: Floats) -> Floats:
    """Times the root of 5."""
    squares = a @ (-10 * b.T)
    squares += 5 * (a * a).sum(axis=1)[:, None]
    squares += 5 * (b * b).sum(axis=1)
    return np.sqrt(np.clip(squares, 0, 1e4, out=squares), out=squares)


def _matern(distance: Floats) -> Floats:
    return np.asarray((1 + distance * (1 + distance / 3)) * np.exp(-distance))
