"""Which particles of a swarm hear of each other's best points."""

from __future__ import annotations

import math

import numpy as np

from swarmprop._types import Indices

TOPOLOGIES = ("global", "ring", "von_neumann")


def neighbours(topology: str, size: int) -> Indices | None:
    """A row per particle: itself, then its neighbours. None means everyone.

    The von Neumann grid is wound as a helix, so that it fits a swarm of any size.
    """
    if topology == "global":
        return None
    width = round(math.sqrt(size))
    offsets = [0, -1, 1] if topology == "ring" else [0, -1, 1, -width, width]
    table: Indices = np.add.outer(np.arange(size), offsets) % size
    return table
