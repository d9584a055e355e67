"""Quadratic programs, as least-distance problems for NNLS (Lawson and Hanson, 1974, chapter 23)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from swarmprop._types import Floats, Indices

PINCHED = 1e-9  # two opposite faces that are this close are one equality
DEPENDENT = 1e-7  # a normal that is this near to the span of others adds nothing to it
SLACK = 1e-3  # the weight of a step beside that of what it leaves unmet


class Move(NamedTuple):
    step: Floats
    multipliers: Floats


class Polytope:
    """The steps d with ``gaps + jacobian @ d <= 0``, for any gaps whose equalities are these.

    Attributes:
        norms: The length of each row. One of no length is ignored, since no step can change it.
        pinched: The rows that come in opposite pairs, with no room between them.
    """

    def __init__(self, jacobian: Floats, gaps: Floats) -> None:
        largest = np.abs(jacobian).max(axis=1, initial=0)
        scaled = jacobian / np.where(largest > 0, largest, 1)[:, None]
        self.norms = largest * np.sqrt((scaled * scaled).sum(axis=1))
        self._divisors = np.where(largest > 0, self.norms, np.inf)
        self.normals, distances = jacobian / self._divisors[:, None], gaps / self._divisors
        self._first, self._second = _opposites(self.normals, distances)
        self.pinched = np.zeros(len(gaps), dtype=bool)
        self.pinched[self._first] = self.pinched[self._second] = True
        self._faces = np.flatnonzero((largest > 0) & ~self.pinched)
        self._identity = identity = np.eye(jacobian.shape[1])
        self._rows = np.concatenate([self.normals[self._faces], identity, -identity])
        self._inverse, self._tangents = np.empty((len(identity), 0)), identity
        if len(self._first):
            left, sizes, right = np.linalg.svd(self.normals[self._first])
            rank = int((sizes > DEPENDENT).sum())
            self._inverse = (right[:rank].T / sizes[:rank]) @ left[:, :rank].T
            self._tangents = right[rank:].T

    def solve(
        self,
        gaps: Floats,
        low: Floats,
        high: Floats,
        gradient: Floats | None = None,
        hessian: Floats | None = None,
    ) -> Move | None:
        """The step from low to high that is shortest, or lowest on a quadratic; None if none is."""
        from scipy.linalg.lapack import dpotrf, dtrtri

        distances, basis = gaps / self._divisors, self._tangents
        levels = (distances[self._second] - distances[self._first]) / 2
        step = self._inverse @ levels
        if len(levels) and _largest(self.normals[self._first] @ step - levels) > max(
            PINCHED, 1e3 * DEPENDENT * _largest(levels)
        ):
            return None
        if gradient is not None and hessian is not None and basis.size:
            root, failed = dpotrf(basis.T @ hessian @ basis)
            if failed:
                return None
            basis = basis @ dtrtri(root)[0]
            step = step - basis @ (basis.T @ (gradient + hessian @ step))
        room = np.concatenate([-distances[self._faces], high, -low])
        if (nearest := _least_distance(self._rows @ basis, room - self._rows @ step)) is None:
            return None
        step, forces = step + basis @ nearest.step, nearest.multipliers
        if (active := forces > 0).any():  # a long way back to the faces has lost digits
            rows = self._rows[active]
            missed = room[active] - rows @ step
            step += self._tangents @ np.linalg.lstsq(rows @ self._tangents, missed, DEPENDENT)[0]
        if not (self._rows @ step - room).max(initial=0) <= PINCHED + 1e-4 * _largest(step):
            return None
        multipliers = np.zeros(len(gaps))
        multipliers[self._faces] = forces[: len(self._faces)]
        if len(levels) and gradient is not None and hessian is not None:
            pulls = (gradient + hessian @ step + forces @ self._rows) @ self._inverse
            np.add.at(multipliers, self._first, np.maximum(-pulls, 0))
            np.add.at(multipliers, self._second, np.maximum(pulls, 0))
        return Move(step, multipliers / self._divisors)

    def approach(self, gaps: Floats, low: Floats, high: Floats) -> Floats:
        """The step that leaves the least sum of squared distances, where none meets all rows."""
        count, n = self.normals.shape
        rows = np.zeros((count + 2 * n, n + count))
        rows[:, :n] = np.concatenate([self.normals, self._identity, -self._identity])
        rows[:count, n:] = -SLACK * np.eye(count)
        nearest = _least_distance(rows, np.concatenate([-gaps / self._divisors, high, -low]))
        return np.zeros(n) if nearest is None else nearest.step[:n]

    def distances(self, gaps: Floats) -> Floats:
        """How far outside each face a point with these gaps is."""
        return np.asarray(np.maximum(gaps, 0) / self._divisors)


def _opposites(normals: Floats, distances: Floats) -> tuple[Indices, Indices]:
    """Pairs of faces that are one equality. Sorting finds them without comparing all with all."""
    along = normals @ np.cos(1.0 + np.arange(normals.shape[1]) ** 1.5)
    keys = along + np.arcsinh(distances)
    order = keys.argsort()
    after = keys[order].searchsorted(-keys)
    beside = order[np.clip([after - 1, after], 0, len(keys) - 1)]
    rows = np.arange(len(keys))
    others = beside[np.abs(keys[beside] + keys).argmin(axis=0), rows]
    paired = (normals * normals[others]).sum(axis=1) < DEPENDENT**2 - 1
    paired &= np.abs(distances + distances[others]) <= PINCHED * (1 + np.abs(distances))
    ends = np.array([rows, others])[:, paired]
    first, second = np.unique(np.sort(ends, axis=0), axis=1) if paired.any() else ends
    return first, second


def _largest(vector: Floats) -> float:
    return float(np.abs(vector).max(initial=0))


def _least_distance(rows: Floats, room: Floats) -> Move | None:
    """The shortest z with ``rows @ z <= room``."""
    from scipy.optimize import nnls

    norms = np.sqrt((rows * rows).sum(axis=1))
    live = (norms > 1e-13 * norms.max(initial=0)) & (room < np.inf)
    if (room[~live] < -PINCHED).any() or np.isnan(room).any():
        return None
    norms, multipliers = norms[live], np.zeros(len(room))
    room = room[live] / norms
    if not (worst := -room.min(initial=0)) > 0:
        return Move(np.zeros(rows.shape[1]), multipliers)
    system, target = np.empty((rows.shape[1] + 1, len(room))), np.zeros(rows.shape[1] + 1)
    system[:-1], system[-1], target[-1] = rows[live].T / -norms, np.maximum(room / -worst, -1e12), 1
    try:
        weights = nnls(system, target, maxiter=10 * len(room))[0]
    except (RuntimeError, ValueError):
        return None
    reached = system @ weights
    if not (left := 1 - reached[-1]) > 1e-12:
        return None
    multipliers[live] = weights * (worst / left) / norms
    return Move(reached[:-1] * (worst / left), multipliers)
