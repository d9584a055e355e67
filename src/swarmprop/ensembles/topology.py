"""Topology search: a population optimizer switches units and connections on and off."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from swarmprop._types import Flags, Floats
from swarmprop.engine.minimize import minimize
from swarmprop.ensembles.trainer import Trainer, uninterrupted

EVALUATIONS = 1200


def search_topology(
    cost: Callable[[Flags], float], units: int, inputs: int, trainer: Trainer
) -> Flags:
    """The (units, inputs) connections of least cost. A unit that is off has none.

    The optimizer sees a variable in [0, 1] for each unit and each connection, on above a half.
    """
    known: dict[bytes, float] = {}

    def switches(x: Floats) -> Flags:
        on = x.reshape(units, inputs + 1) > 0.5
        return on[:, :-1] & on[:, -1:]

    def score(x: Floats) -> float:
        connected = switches(x)
        if (key := connected.tobytes()) not in known:
            known[key] = cost(connected)
            trainer.show("searching topologies", len(known) / EVALUATIONS)
        return known[key]

    # The search starts from the whole network, and from ever sparser parts of it.
    dim = units * (inputs + 1)
    on = trainer.rng.random((20, dim)) < np.linspace(1, 0.5, 20)[:, None]
    result = minimize(
        score,
        [(0, 1)] * dim,
        method=trainer.settings.topology_method,
        x0=0.5 + np.where(on, 1, -1) * trainer.rng.uniform(0.01, 0.3, on.shape),
        max_evals=EVALUATIONS,
        seed=trainer.rng,
    )
    return switches(uninterrupted(result).x)
