"""What repeated readings add to a model: the mean at their own setting, however odd it is.

Validation holds out whole settings, so it rewards only what one setting says about another. Five
doses that do not lie on a smooth curve say nothing of one another, and yet a thousand readings fix
each mean. Where the scatter of repeats (the pure error) shows such a lack of fit, the prediction
moves to each setting's mean, by Buhlmann's credibility.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from swarmprop._core import vectors
from swarmprop._types import Floats, Indices
from swarmprop.statistics.readings import Readings, rows_within

MOST_SETTINGS, MOST_NUMBERS = 2000, 200_000
SEARCHED = 20_000  # settings among which the nearest is sought
CLEAR = 3.0  # standard deviations by which the misfit must exceed the pure error
STEEPEST = 8
ROWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Corrections:
    """Each fades from its centre as a power of (1 - distance / reach).

    Attributes:
        centres: Repeated settings, scaled as the model's inputs are.
        reach: Each one's city-block distance to the nearest other setting.
        credibility: (centres, outputs), from 0 to 1.
        shifts: What is added to the prediction at each centre.
    """

    centres: Floats
    reach: Floats
    credibility: Floats
    shifts: Floats

    def shifts_at(self, Z: Floats) -> Floats:
        """Along one input this interpolates. With more, it keeps closer to the centres."""
        return self._spread(Z, self.shifts, min(Z.shape[1], STEEPEST))

    def credibility_at(self, Z: Floats) -> Floats:
        """It fades far sooner, since nothing shows that the misfit goes on beside a setting."""
        return self._spread(Z, self.credibility, STEEPEST)

    def _spread(self, Z: Floats, values: Floats, power: int) -> Floats:
        out, centres = np.empty((len(Z), values.shape[1])), np.asfortranarray(self.centres)
        for first in range(0, len(Z), ROWS_AT_ONCE):
            distances = vectors.city_block(Z[first : first + ROWS_AT_ONCE], centres)
            heights = np.maximum(1 - distances / self.reach, 0) ** power
            total = np.maximum(heights.sum(axis=1, keepdims=True), 1)
            out[first : first + ROWS_AT_ONCE] = heights @ values / total
        return out


def find_credible(
    readings: Readings, held_out: Floats, unit: Floats, pooled: bool
) -> tuple[Indices, Floats]:
    """The repeated settings whose means say more than the model does, and their credibility.

    ``unit`` is the size of each output, and ``pooled`` gives all outputs one credibility.
    """
    sample, counts = readings.sample, readings.total(readings.count)
    repeated = np.flatnonzero(counts >= 2)
    if not len(repeated) or len(sample) < 2:
        return repeated[:0], np.empty((0, len(unit)))

    def squares(differences: Floats) -> Floats:
        each = (differences / unit) ** 2
        return each.sum(axis=1, keepdims=True) if pooled else each

    mean = sample.weight @ sample.y / sample.weight.sum()
    # Readings that agree to the last digit may be copies, and say nothing of the noise. Until
    # some differ, it is taken to be all of the target's variance.
    freedom = (counts - 1)[readings.total(np.ones(len(readings))) > 1].sum()
    misses = readings.y - (held_out[readings.setting] if freedom else mean)
    variance = readings.count @ squares(misses) / readings.count.sum()
    scatter = readings.count @ squares(readings.y - sample.y[readings.setting])
    pure_error = (scatter + variance) / (freedom + 1) + 1e-300
    n, misfit = counts[repeated, None], squares(sample.y[repeated] - held_out[repeated])
    chance = 1 + CLEAR * np.sqrt(2 / len(repeated) + 2 * (freedom > 0) / max(freedom, 1))
    lack_of_fit = np.maximum((n * misfit - pure_error).sum(axis=0) / n.sum(), 0)
    lack_of_fit[(n * misfit).mean(axis=0) <= chance * pure_error] = 0
    credibility = lack_of_fit / (lack_of_fit + pure_error / n) * np.ones(len(unit))
    most = rows_within(MOST_NUMBERS, sample.X.shape[1], 100, MOST_SETTINGS)
    chosen = np.argsort(-n[:, 0], kind="stable")[: most if lack_of_fit.any() else 0]
    return repeated[chosen], credibility[chosen]


def reach_of(centres: Floats, settings: Floats) -> Floats:
    """The distance from each centre to the nearest other setting."""
    others, reach = np.asfortranarray(np.vstack([centres, settings[:SEARCHED]])), []
    for first in range(0, len(centres), ROWS_AT_ONCE):
        distances = vectors.city_block(centres[first : first + ROWS_AT_ONCE], others)
        reach.append(distances.min(axis=1, where=distances > 0, initial=centres.shape[1] * 10.0))
    return np.concatenate(reach)
