"""Finds the readings that are gross errors, and not noise, a peak, or the edge of the data."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from swarmprop._core import vectors
from swarmprop._types import Flags, Floats, Indices
from swarmprop.statistics.contamination import are_gross
from swarmprop.statistics.noise import fit_noise
from swarmprop.statistics.readings import Readings
from swarmprop.statistics.scaling import SURVEYED, TRIMMED, central_range

UNUSUAL, LEAST_GROSS = 3.0, 5.0  # times the noise
TAIL = 0.05  # of the targets, at each end
FINEST = 0.003  # of the targets' range: the least noise assumed, however exact the rest is
MOST_SUSPECTS = 0.2  # of the readings
EDGE = 0.015  # of the settings, at each end of an input
WILD = 1.5  # of remoteness
LEAST_REPEATS = 3  # readings at a setting that can outvote one of their number
MANY_COPIES = 10  # fewer readings that agree to the last digit may be a weight, and have one vote
NEIGHBOURS, FLANK = 6, 0.1  # a peak's flanks are missed by this share of what its top is
COINCIDENCE = 0.005  # the chance that some gross errors in a table pass for a peak
MOST_SEARCHED, MOST_DISTANCES = 100_000, 10**9  # in the search for neighbours


class HeldOut(NamedTuple):
    """What a model says of each setting that it has not seen.

    Attributes:
        doubt: How far off the model itself may be, as it is at a sharp peak or in a corner.
        Z: The scaled settings.
        rates: For each input, a factor under which near settings have like targets.
        remoteness: How far each setting lies from all others, as ``measure_remoteness`` has it.
    """

    predictions: Floats
    doubt: Floats
    Z: Floats
    rates: Floats
    remoteness: Floats


class Verdict(NamedTuple):
    """``sizes`` has each reading's residual over the noise, or 0 where something excuses it."""

    gross: Flags
    sizes: Floats


def find_outliers(readings: Readings, held_out: HeldOut, gaps: Floats) -> Verdict:
    """Which readings are gross errors in some output. ``gaps`` flags each setting's inputs."""
    gross, sizes = np.zeros(len(readings), dtype=bool), np.zeros(len(readings))
    for output in range(readings.y.shape[1]):
        judge = _Judge(readings, output, gaps)
        for verdict in (judge.by_model(held_out), judge.by_repeats()):
            gross, sizes = gross | verdict.gross, np.maximum(sizes, verdict.sizes)
    return Verdict(gross, sizes)


class _Judge:
    """Of one output's readings."""

    def __init__(self, readings: Readings, output: int, gaps: Floats) -> None:
        self.readings, self.output, self.gaps = readings, output, gaps[readings.setting]
        self.y = y = readings.y[:, output]
        values, which = np.unique(y, return_inverse=True)
        counts = np.bincount(which, readings.count)
        # A value that most rows have, such as no claim or no wear, is a point mass and not noise.
        self.noisy = (counts[which] <= counts.sum() / 2) & (len(values) > 2)
        self.grain = float(np.diff(values).min(initial=np.inf)) / 2
        self.medians = readings.medians(y)
        self.repeated = readings.total(readings.count)[readings.setting] >= LEAST_REPEATS

    def by_model(self, held_out: HeldOut) -> Verdict:
        at = self.readings.setting
        prediction, remoteness = held_out.predictions[at, self.output], held_out.remoteness[at]
        far, misses = remoteness > 0, self.y - prediction
        gross, scale = self._weigh(self.noisy & ~far.all(), prediction)
        sizes, mistyped = np.abs(misses) / scale, np.zeros(len(at), dtype=bool)
        sizes[self._confirmed(misses)] = 0
        # A target that is right but for its decimal point has no other excuse.
        slipped = np.abs(self.y / 10 - prediction) < np.minimum(
            UNUSUAL * scale, np.abs(prediction) / 2
        )
        if far.any() and not far.all():
            least, low, high, most = np.quantile(self.y[~far], [0, TAIL, 1 - TAIL, 1])
            # One slip cannot make both an input and the target extreme, the way the trend goes.
            beyond = ((self.y < least) & (prediction < low)) | (
                (self.y > most) & (prediction > high)
            )
            sizes[far & beyond & ~slipped] = 0
            # But an ordinary target beside a wild input speaks of one, even where a model that
            # levels off happens to agree with it.
            mistyped = (remoteness > WILD) & (low < self.y) & (self.y < high) & ~self.repeated
        if (large := sizes >= LEAST_GROSS).any():
            sizes[_find_peaks(large, misses, held_out, at) & ~slipped] = 0
            sizes = self._allow_for_doubt(sizes, scale, held_out)
        return Verdict(gross & (sizes >= LEAST_GROSS) | mistyped, sizes)

    def _confirmed(self, misses: Floats) -> Flags:
        """Which readings have enough repeats on their side, against the model."""
        agrees, count = np.abs(self.y - self.medians) <= np.abs(misses) / 2, self.readings.count
        votes = np.where(agrees, np.where(count < MANY_COPIES, 1, count), 0.0)
        return agrees & (self.readings.total(votes)[self.readings.setting] >= LEAST_REPEATS)

    def _allow_for_doubt(self, sizes: Floats, scale: Floats, held_out: HeldOut) -> Floats:
        at = self.readings.setting
        span = np.ptp(np.quantile(self.y, [TAIL, 1 - TAIL])) / LEAST_GROSS
        # At the edge of the data, a held-out prediction is an extrapolation.
        doubt = np.maximum(held_out.doubt[at, self.output], _at_edge(held_out)[at] * span / 2)
        doubt[held_out.remoteness[at] > 0] = 0  # but far out, a mistyped input is what causes it
        # Two gross errors side by side cause it too, as is likely in a table that has others.
        if np.count_nonzero(sizes / np.hypot(1, doubt / scale) >= LEAST_GROSS) > 1:
            doubt = np.minimum(doubt, span)
        return np.asarray(sizes / np.hypot(1, doubt / scale))

    def by_repeats(self) -> Verdict:
        # Copies show no scatter, and would make any real scatter look gross.
        distinct = self.readings.total(np.ones(len(self.y)))[self.readings.setting]
        rows = self.noisy & self.repeated & (distinct > 1)
        gross, scale = self._weigh(rows & (rows.sum() >= LEAST_REPEATS**2), self.medians)
        return Verdict(gross, np.abs(self.y - self.medians) / scale)

    def _weigh(self, rows: Flags, prediction: Floats) -> tuple[Flags, Floats]:
        """Which of these readings are gross, and their noise, which for the rest is infinite."""
        gross, scale = np.zeros(len(rows), dtype=bool), np.full(len(rows), np.inf)
        if not rows.any():
            return gross, scale
        y, m, gaps = self.y[rows], prediction[rows], self.gaps[rows]
        span = float(np.ptp(np.quantile(y, [TAIL, 1 - TAIL], method="nearest")))
        fitted = fit_noise(m, y, np.ones(len(y)), gaps)
        # A gap costs at most the target's own spread, whatever the few rows that have it say.
        most = np.hypot(fitted.deviation(m, 0 * gaps), span / 3)
        noise = np.minimum(fitted.deviation(m, gaps), most)
        scale[rows] = np.hypot(noise, max(FINEST * span, self.grain))
        if (large := np.abs(y - m) >= LEAST_GROSS * scale[rows]).any():
            found = are_gross(y, m, noise, gaps, self.grain) & large
            gross[rows] = found & (found.sum() <= max(1, MOST_SUSPECTS * len(y)))
        return gross, scale


def measure_remoteness(Z: Floats, sound: Flags) -> Floats:
    """How far each setting lies past where even an exponential tail of some input would reach.

    It is in widths of that input's usual range, and 0 for a setting that is not isolated.
    """
    usual = Z[np.flatnonzero(sound)[:SURVEYED]]
    (low, high), (inner_low, inner_high) = (central_range(usual, k * TRIMMED) for k in (1, 3))
    lengths, remoteness = (math.log(1 + TRIMMED * len(usual)) + 3) / math.log(3), np.zeros(len(Z))
    for i in np.flatnonzero((width := high - low) > 0):
        steps = np.array([inner_low[i] - low[i], high[i] - inner_high[i]]) / width[i]
        below, above = np.clip(lengths * steps, 0.15, 1)
        place = (Z[:, i] - low[i]) / width[i]
        remoteness = np.maximum(remoteness, np.maximum(-below - place, place - 1 - above))
    return remoteness


def _at_edge(held_out: HeldOut) -> Flags:
    """Which settings are among the most extreme in an input that matters."""
    Z, (low, high) = held_out.Z, central_range(held_out.Z, EDGE)
    importance, edge = held_out.rates * (high - low), np.zeros(len(Z), dtype=bool)
    for i in np.flatnonzero(importance >= importance.mean() / 2):
        edge |= (Z[:, i] < low[i]) | (Z[:, i] > high[i])
    return edge


def _find_peaks(large: Flags, misses: Floats, held_out: HeldOut, at: Indices) -> Flags:
    """Gross errors strike at random, so any whose neighbours miss the same way are a peak."""
    Z, rates = held_out.Z, held_out.rates
    rows, peaks = np.flatnonzero(large), np.zeros(len(large), dtype=bool)
    searched = min(MOST_SEARCHED, MOST_DISTANCES // len(rows) // len(rates))
    others = np.arange(0, len(large), 1 + len(large) // max(searched, 100))
    centres, count = np.asfortranarray(Z[at[others]] * rates), min(NEIGHBOURS, len(others) - 1)
    ordered = {sign: np.sort(sign * misses) for sign in (-1, 1)}
    for row in rows:
        distances = vectors.city_block(Z[at[[row]]] * rates, centres)[0]
        distances[others == row] = np.inf
        near, sign = others[distances.argpartition(count)[:count]], int(np.sign(misses[row]))
        flank = FLANK * abs(misses[row])
        alike = near[sign * misses[near] >= flank]
        share = (len(large) - 1 - ordered[sign].searchsorted(flank)) / (len(large) - 1)
        chance = math.comb(count, len(alike)) * share ** len(alike)
        if chance * len(rows) < COINCIDENCE:
            peaks[row] = peaks[alike] = True
    return peaks
