"""The statistics of a study. In all samples, lower is better and infinity is the worst."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # its stats take most of a second, and load on first use

from swarmprop._types import Floats

ALPHA = 0.05


class Difference(NamedTuple):
    """``chance`` is how often a run of the first sample beats one of the second, ties halved."""

    p: float
    chance: float


def mean_with_interval(values: Floats) -> tuple[float, float]:
    """The mean, and half the width of its 95% confidence interval by Student's t."""
    if not len(values) or not np.isfinite(values).all():
        return (math.inf if len(values) else math.nan), math.nan
    size = float(np.abs(values).max()) or 1.0  # keeps the squares in range
    mean = float((values / size).mean()) * size
    if len(values) == 1:
        return mean, math.nan
    error = float((values / size).std(ddof=1)) / math.sqrt(len(values))
    return mean, float(scipy.stats.t.ppf(1 - ALPHA / 2, len(values) - 1)) * error * size


def rank_test(first: Floats, second: Floats) -> Difference:
    """Mann and Whitney's two-sided test. It is exact for small samples without ties."""
    ranks = scipy.stats.rankdata(np.concatenate([first, second]))
    if ranks.min() == ranks.max():
        return Difference(1.0, 0.5)
    test = scipy.stats.mannwhitneyu(ranks[len(first) :], ranks[: len(first)])
    return Difference(float(test.pvalue), float(test.statistic) / (len(first) * len(second)))


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's correction, which bounds the chance of even one false finding among these tests."""
    order, corrected = np.argsort(ps, kind="stable"), np.empty(len(ps))
    scaled = np.array(ps)[order] * np.arange(len(ps), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(p) for p in corrected]


def friedman(scores: Floats) -> tuple[Floats, float]:
    """The mean rank of each column of (problems, methods), and the p of Friedman's test."""
    ranks = scipy.stats.rankdata(scores, axis=1)
    if len(ranks) < 2:
        return ranks.mean(axis=0), math.nan
    if (ranks == ranks[:, :1]).all():
        return ranks.mean(axis=0), 1.0
    if ranks.shape[1] == 2:  # for two methods it is the sign test
        wins, losses = (int((ranks[:, 0] == rank).sum()) for rank in (1, 2))
        return ranks.mean(axis=0), float(scipy.stats.binomtest(wins, wins + losses).pvalue)
    return ranks.mean(axis=0), float(scipy.stats.friedmanchisquare(*ranks.T).pvalue)
