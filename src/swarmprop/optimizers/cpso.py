"""Cooperative PSO, and its hybrid CPSO-H (van den Bergh and Engelbrecht, 2004)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from swarmprop import Objective, Population
from swarmprop._types import Floats
from swarmprop.checks import check_flag, check_integer
from swarmprop.optimizers.pso import PSO, Swarm
from swarmprop.primitives import keep_better

AUTO_GROUPS = 6


@dataclass(frozen=True)
class CPSO(PSO):
    """A swarm for each group of variables, scored inside a context that holds every group's best.

    An iteration is one sweep over the groups. It has all of ``pso``'s options.

    Attributes:
        size: The particles in each swarm.
        groups: A number of equal groups; or, on a network, "layer" or "unit" (each unit's
            incoming weights). "auto" is "unit" on a network, and otherwise 6.
        hybrid: Follow each sweep with a step of a swarm over all variables. Each side hands
            its best to a random particle of the other.
    """

    size: int = 20
    groups: int | str = "auto"
    hybrid: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.groups not in ("auto", "layer", "unit"):
            check_integer("cpso", "groups, if not 'auto', 'layer' or 'unit',", self.groups, 1)
        check_flag("cpso", "hybrid", self.hybrid)

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("blocks",) if self.groups in ("layer", "unit") else ()

    def split(self, objective: Objective) -> list[slice]:
        if isinstance(self.groups, str) and objective.offers("blocks"):
            return objective.blocks("layer" if self.groups == "layer" else "unit")
        count = min(objective.dim, AUTO_GROUPS if isinstance(self.groups, str) else self.groups)
        edges = [objective.dim * k // count for k in range(count + 1)]
        return list(map(slice, edges, edges[1:]))

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population]:
        first = objective.populate(self.size, start, rng)
        context = Context(objective, first)
        groups = self.split(objective)
        swarms = [Subswarm(self, objective, first, rng, group) for group in groups]
        whole = Swarm(self, objective, first, rng) if self.hybrid else None
        while True:
            yield context.best if whole is None else context.best.join(whole.best)
            for swarm in swarms:
                swarm.step_in(context)
            if whole is not None:
                whole.welcome(context.best.x[0], context.best.fun[0])
                whole.step()
                context.offer(slice(None), leader := whole.best.best())
                for swarm in swarms:
                    swarm.welcome(leader.x[0, swarm.group], np.inf)
                    swarm.scored_in = None


class Context:
    """The best whole vector. It changes only when the whole vector improves."""

    def __init__(self, objective: Objective, first: Population) -> None:
        self.objective, self.best = objective, first.best()
        self.points = np.tile(self.best.x, (2 * len(first), 1))
        self.version = 0

    def score(self, group: slice, parts: Floats, cutoff: Floats | None = None) -> Floats:
        """On a network, the core sees what the rows share, and computes that only once."""
        points = self.points[: len(parts)]
        points[:, group] = parts
        return self.objective.evaluate(points, cutoff)

    def offer(self, group: slice, members: Population) -> None:
        """Take the best of these scored parts if it improves the whole."""
        leader = members.fun.argmin()
        if members.fun[leader] < self.best.fun[0]:
            self.best.x[0, group], self.best.fun[0] = members.x[leader], members.fun[leader]
            self.version += 1
        self.points[:, group] = self.best.x[0, group]


class Subswarm(Swarm):
    def __init__(
        self,
        options: CPSO,
        objective: Objective,
        first: Population,
        rng: np.random.Generator,
        group: slice,
    ) -> None:
        best = Population(first.x[:, group].copy(), first.fun.copy())
        super().__init__(options, objective, best, rng, group)
        self.group = group
        self.scored_in: int | None = None  # the version of the context that ``best.fun`` is for

    def step_in(self, context: Context) -> None:
        best, size = self.best, len(self.x)
        self.move()
        if self.scored_in == context.version:
            fun = context.score(self.group, self.x, best.fun)
        else:  # the personal bests are stale, and are scored again in the same batch
            both = context.score(self.group, np.concatenate([best.x, self.x]))
            best.fun, fun = both[:size], both[size:]
        keep_better(best.x, best.fun, self.x, fun)
        context.offer(self.group, best)
        self.scored_in = context.version
