"""Trains a few networks to average."""

from __future__ import annotations

import numpy as np

from swarmprop._types import Floats
from swarmprop.ensembles.tasks import MANY_ROWS, Task
from swarmprop.ensembles.validation import CrossValidation, Member, outclassed_above
from swarmprop.statistics.samples import FOLDS, Sample

FEW_ROWS = 4000  # up to here two members share each fold; on more rows they differ too little


def for_choosing(sample: Sample, rng: np.random.Generator) -> Sample:
    """The rows on which size and decay are chosen: of a long table, a part is enough."""
    return sample.at_most(min(max(len(sample) // 2, FEW_ROWS), MANY_ROWS), rng)


def train_members(task: Task, sample: Sample) -> Floats:
    """The members' weights, a row each."""
    settings, trainer = task.trainer.settings, task.trainer
    auto = FOLDS * (2 if len(sample) <= FEW_ROWS else 1)
    count = auto if isinstance(settings.members, str) else settings.members
    rows = for_choosing(sample, trainer.rng)
    # A whole grid has no unseen rows to prepare for, and leaving one out says nothing of it.
    if settings.penalty == "auto" and len(rows) >= FOLDS and not rows.is_small_grid():
        members, held_out = CrossValidation(task, rows, -(-count // FOLDS)).run()
    else:
        decay, held_out = task.first_decay / 10, 0.0
        if not isinstance(settings.penalty, str):
            decay = task.uniform_decay(settings.penalty * len(sample))
        share = len(rows) / len(sample)
        members = [Member(task.explore(rows, decay * share), decay) for _ in range(count)]
    settled = []
    for done, (weights, decay) in enumerate(members):
        trainer.show("settling on all rows", 0.8 + 0.2 * done / len(members))
        settled.append(task.refine(sample, decay, weights, effort=1.5))
    losses = np.array([task.loss(weights, sample) for weights in settled])
    if isinstance(settings.members, str):
        count = int((losses <= outclassed_above(task, losses.min(), held_out)).sum())
    return np.array(settled)[np.argsort(losses, kind="stable")[:count]]
