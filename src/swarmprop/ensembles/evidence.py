"""Weight decay by MacKay's evidence rule (1992), with a decay of its own for each input."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.ensembles.tasks import Task
from swarmprop.statistics.samples import Sample

POOLING = 5.0  # each input's decay leans to the common one, with the weight of this many weights
FLATTERY = 8.0  # the most by which the training error may understate the noise
LEAST_NOISE = 1e-26


def determined(task: Task, rows: Sample, decay: Floats, weights: Floats) -> Floats:
    """For each weight, from 0 to 1, how far the data decides it and not the decay."""
    hessian = task.problem(rows, decay, whole=True).gauss_newton(weights)[2]
    free = np.ones(len(weights), dtype=bool)
    if (bounds := task.limits[0]) is not None:
        free = bounds[:, 0] < bounds[:, 1]
    hessian = hessian[free][:, free]
    hessian[np.diag_indices_from(hessian)] *= 1 + 1e-13  # when the decay is below rounding
    shares = np.zeros(len(weights))
    shares[free] = 1 - 2 * decay[free] / len(rows) * np.linalg.inv(hessian).diagonal()
    return np.clip(shares, 0, 1)


def next_decay(task: Task, rows: Sample, decay: Floats, weights: Floats, held_out: float) -> Floats:
    """The decay that these weights call for. It falls to nothing as the error does.

    The rule alone can talk itself into fitting the noise, so the noise is taken to be at least
    a share of the ``held_out`` error.
    """
    error = task.loss(weights, rows)
    if not task.has_curvature:
        return task.uniform_decay(max(error, held_out / FLATTERY, LEAST_NOISE))
    shares, count = determined(task, rows, decay, weights), rows.y.size
    noise = max(
        error * count / max(count - shares.sum(), count / 10), held_out / FLATTERY, LEAST_NOISE
    )

    # The groups are each input's weights, the hidden biases, the output weights, and their biases.
    inputs = task.network.sizes[0]
    groups = np.full(len(weights), inputs + 1)
    first, last = task.network.layers(groups)
    first[:], last[:, -1] = np.arange(inputs + 1), inputs + 2
    counts, squares = np.bincount(groups, shares) + 1e-3, np.bincount(groups, weights**2) + 1e-9
    squares[:inputs] += POOLING * squares[:inputs].sum() / counts[:inputs].sum()
    counts[:inputs] += POOLING
    precision = np.clip(counts / squares, 1e-8, 1e4)
    precision[-1] = 1e-8
    decays: Floats = precision[groups] * noise / task.network.sizes[-1]
    return decays
