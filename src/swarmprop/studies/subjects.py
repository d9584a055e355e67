"""What a study's methods are run on. Each run gets an instance of its own, made from a seed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine.arguments import read_problem
from swarmprop.functions.kinds import Curve, Landscape, Rows, Sets
from swarmprop.problems.network import Network
from swarmprop.problems.problem import Problem
from swarmprop.problems.training import Training
from swarmprop.statistics.folds import deal
from swarmprop.statistics.scaling import Scaling, standardising, unscaled

SHARES = (0.2, 0.2)  # of a table's distinct rows, for testing and for validation


class Instance(NamedTuple):
    """``sets`` are scaled, as the network sees them."""

    problem: Problem
    sets: Sets | None = None
    input_scaling: Scaling = unscaled(1)
    target_scaling: Scaling = unscaled(1)


@dataclass(frozen=True)
class Shifted:
    landscape: Landscape
    dim: int | None
    shift: bool
    rotate: bool

    def instance(self, seed: int, solve_output: bool) -> Instance:
        return Instance(
            self.landscape.problem(self.dim, shift=self.shift, rotate=self.rotate, seed=seed)
        )


@dataclass(frozen=True)
class Plain:
    """A Python function, the same in every run."""

    function: Callable[[Floats], Any]
    bounds: Any
    minimum: float | None
    options: dict[str, Any]  # of `minimize`, that describe the problem

    def instance(self, seed: int, solve_output: bool) -> Instance:
        problem = read_problem(self.function, self.bounds, **self.options)[0]
        problem.minimum = self.minimum
        return Instance(problem)


@dataclass(frozen=True, eq=False)
class Dealt:
    """A table. Rows with the same inputs always go to the same set."""

    X: Floats
    y: Floats

    def draw(self, seed: int) -> Sets:
        hand = deal(self.X, SHARES, np.random.default_rng(seed))
        return Sets(*(Rows(self.X[hand == k], self.y[hand == k]) for k in range(3)))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A network on data. Any scaling is found from the training set alone."""

    data: Curve | Dealt
    network: Network
    scale_inputs: bool
    scale_targets: bool

    def instance(self, seed: int, solve_output: bool) -> Instance:
        raw = self.data.draw(seed)
        inputs = self._input_scaling(raw.train.X)
        targets = _zero_to_one(raw.train.y) if self.scale_targets else unscaled(1)
        sets = Sets(*(Rows(inputs.apply(X), targets.apply(y)) for X, y in raw))
        problem = Training(self.network, *sets.train, threads=1, solve_output=solve_output)
        return Instance(problem, sets, inputs, targets)

    def _input_scaling(self, X: Floats) -> Scaling:
        if not self.scale_inputs:
            return unscaled(X.shape[1])
        if self.network.unit == "sum":
            return standardising(X, np.ones(len(X)))
        # A shift would spoil a power law, so only the geometric mean of the sizes is set to 1.
        logs = np.log(np.abs(X), out=np.zeros_like(X), where=X != 0)
        counts = np.maximum(np.count_nonzero(X, axis=0), 1)
        return Scaling(np.zeros(X.shape[1]), np.exp(logs.sum(axis=0) / counts))

    def errors(self, weights: Floats, rows: Rows) -> Floats:
        """The mean squared error of each row of weights. One that overflows is infinite."""
        if not len(weights):
            return np.empty(0)
        errors = Training(self.network, *rows, threads=1).evaluate(weights)
        return np.where(np.isnan(errors), math.inf, errors)


def _zero_to_one(y: Floats) -> Scaling:
    return Scaling(np.array([y.min()]), np.array([np.ptp(y) or 1.0]))


Subject = Shifted | Plain | Fitted
