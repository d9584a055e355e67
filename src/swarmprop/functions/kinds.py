"""The two kinds of test function: one to fit, and one to minimise."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import Seed, read_seed
from swarmprop.problems.problem import Problem
from swarmprop.registry import installed


class Rows(NamedTuple):
    X: Floats
    y: Floats


class Sets(NamedTuple):
    train: Rows
    test: Rows
    validation: Rows


@dataclass(frozen=True)
class Curve:
    """A formula for a network to learn.

    Attributes:
        formula: Takes a column per input, and returns the targets.
        ranges: Each input is uniform on its (low, high).
        rows: The size of each set.
        hidden: A suitable number of hidden units for each kind of unit.
    """

    formula: Callable[..., Floats]
    ranges: tuple[tuple[float, float], ...]
    rows: int
    hidden: Mapping[str, int] = field(default_factory=lambda: {"sum": 8, "product": 4})

    def draw(self, seed: Seed = None) -> Sets:
        """Independent training, test and validation sets."""
        low, high = np.transpose(self.ranges)
        inputs = read_seed("draw", seed).uniform(low, high, (3, self.rows, len(low)))
        return Sets(*(Rows(X, self.formula(*X.T)) for X in inputs))


class Landscape:
    """A function to minimise. A plugin subclasses this and writes ``problem``."""

    #: Whether it can be shifted and rotated.
    is_movable: ClassVar[bool] = True

    def problem(
        self, dim: int | None = None, *, shift: bool = False, rotate: bool = False, seed: Seed = 0
    ) -> Problem:
        """An instance to pass to ``minimize``, with its least value as ``minimum`` if known.

        ``shift`` moves the optimum to a random point, and ``rotate`` turns the axes about it.
        """
        raise NotImplementedError


def get_function(name: str) -> Curve | Landscape:
    """A registered test function."""
    found: Curve | Landscape = installed().find("function", name)
    return found
