"""What the engine asks of anything that it minimises."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.checks import check_choice
from swarmprop.primitives import fill_uniform
from swarmprop.problems.box import frozen
from swarmprop.problems.units import Units

CAPABILITIES = {
    "gradient": "a gradient",
    "epochs": "pattern-wise epochs",
    "least_squares": "a least-squares problem",
    "blocks": "layers and units",
}


class Problem:
    """A search space and a way to score its points.

    Only the objective gate calls these methods during a run. It passes finite points inside
    the bounds, which they must not change.
    """

    #: Whether ``gradient`` is implemented. If not, the gate takes finite differences.
    exact_gradient = False
    #: Whether ``score`` evaluates no point before it is asked for, so a batch can be left.
    lazy = False
    #: Whether it is known to have no noise, and any gradient to be right. If not, a run spends
    #: a few evaluations on looking for noise and on confirming convergence.
    trusted = False
    #: Whether its variables may be in any units. If not, optimizers see them as they are.
    has_units = True
    #: Which variables take whole numbers alone, or None if none does.
    discrete: Flags | None = None
    #: Which of those are choices, whose order may mean nothing; or None.
    unordered: Flags | None = None
    #: Whether it ranks points under constraints, and whether it ``screen``s them first.
    constrained = screens = False
    #: The least value, if it is known.
    minimum: float | None = None

    def __init__(self, bounds: Floats, init: Floats) -> None:
        self.dim = len(bounds)
        self.bounds, self.init = frozen(bounds), frozen(init)
        self.lower, self.upper = frozen(bounds.T)
        self.bounded = bool(np.isfinite(bounds).any())

    @cached_property
    def own_units(self) -> Units:
        return Units(self.bounds, self.init, natural=False)

    @cached_property
    def natural_units(self) -> Units:
        """What optimizers work in, unless they are given a length."""
        return Units(self.bounds, self.init, natural=True) if self.has_units else self.own_units

    def score(self, x: Floats, cutoff: Floats | None) -> Floats | Iterator[float]:
        """The value of each row: a new array, or an iterator if each one takes a while.

        A value above its cutoff may be given as infinity.
        """
        raise NotImplementedError

    def gradient(self, x: Floats, /) -> tuple[float, Floats]:
        raise NotImplementedError

    def gauss_newton(self, x: Floats, /) -> tuple[float, Floats, Floats]:
        raise NotImplementedError

    def blocks(self, by: str) -> list[slice]:
        raise NotImplementedError

    def epoch(
        self,
        x: Floats,
        velocity: Floats,
        rng: np.random.Generator,
        batch_size: int,
        learning_rate: float,
        momentum: float,
    ) -> None:
        """Descend once through the shuffled rows, changing ``x`` and ``velocity`` in place."""
        raise NotImplementedError

    def lacks(self, capability: str) -> str | None:
        """Why the problem does not offer one of ``CAPABILITIES``, or None if it does."""
        return None if capability == "gradient" else "the problem is not a network on data"

    def require(self, capability: str, user: str) -> None:
        check_choice(user, "each of needs", capability, CAPABILITIES)
        if reason := self.lacks(capability):
            raise ValueError(f"{user} needs {CAPABILITIES[capability]}, but {reason}")

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        low, high = self.init.T
        return fill_uniform(np.empty((count, self.dim)), low, high, rng)

    @cached_property
    def is_lattice(self) -> bool:
        """Whether no variable is real, so that no slope means anything."""
        return self.discrete is not None and bool(self.discrete.all())

    def legal(self, x: Floats) -> Floats:
        """With the discrete variables rounded, and no negative zero among them."""
        return x if self.discrete is None else np.where(self.discrete, np.rint(x) + 0.0, x)

    def repair(self, x: Floats) -> Floats:
        """Legal points, moved onto any linear constraints."""
        return x

    def screen(self, x: Floats, kept_only: bool = False) -> Floats:
        """The rank of each row that is not to be scored, and NaN for the others."""
        raise NotImplementedError

    def adopt(self, x: Floats, values: Sequence[float]) -> Floats:
        """Values from elsewhere, as they rank."""
        return np.where(np.isfinite(values), values, np.inf)

    def shown(self, ranks: Any) -> Any:
        """Values as the user sees them."""
        return ranks

    def to_search(self, points: Floats) -> Floats:
        """The part of the user's points that the search covers."""
        return points

    def to_user(self, x: Floats) -> Floats:
        """A point of the search, or a row for each of several, as the user sees it, in a copy."""
        return self.legal(x).copy()
