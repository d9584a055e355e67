"""The laws that a search has judged on the whole table, and which of them leads."""

from __future__ import annotations

import math
from functools import cache, partial

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop.formulas.search.evidence import Evidence
from swarmprop.formulas.search.skeletons import power_law

JUDGED_ROWS = 1500
#: In nats, for a turn that no row shows: for each fitted number past two, and if the law only
#: approximates the rows. Both are ways to have put it there by accident.
TURN_PER_NUMBER, TURN_IF_APPROXIMATE = 3.0, 21.0
PHASES_PER_TURN = 3  # the fewest distinct ones that show a wave
MULTIPLIED_OUT = 6  # of the best laws


class Archive:
    """The best law of each form, on the first rows of the evidence.

    Attributes:
        patterned: Whether even the closest law misses neighbouring rows alike.
        independence: What one row is then worth, as evidence for one law over another.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.table = evidence, evidence.table(slice(JUDGED_ROWS))
        self._is_sound, self._turns = cache(partial(_is_sound, self.table)), cache(evidence.turns)
        self.patterned, self.independence = False, 1.0
        (mean,) = self.table.settle([power_law([], 1.0, 0)], True) or [self.table.constant()]
        self.leader = mean
        self._closest: kernels.Skeleton | None = None
        self.laws = {mean.form: mean}

    def merit(self, law: kernels.Skeleton) -> float:
        """The score, with what the core cannot know: the rows' worth, and turns beyond them."""
        merit = law.score - (1 - self.independence) * law.misfit
        price = TURN_PER_NUMBER * max(0, law.numbers - 2) + TURN_IF_APPROXIMATE * self.patterned
        return merit + price if price and not law.exact and self._turns(law) else merit

    def is_on_offer(self, law: kernels.Skeleton) -> bool:
        """An exact law's poles are the truth's own, if it has rows to spare."""
        return (law.exact and self.table.rows > 2 * law.numbers + 2) or self._is_sound(law)

    def offers(self) -> list[kernels.Skeleton]:
        """Best first."""
        return sorted(filter(self.is_on_offer, self.laws.values()), key=self.merit)

    def refused(self) -> kernels.Skeleton | None:
        """A law that is no larger than need be and would win by far, but for its poles."""
        best = min(self.laws.values(), key=lambda law: law.score + law.cost)
        far = self.leader.score - best.score > self.table.rows / 2
        return best if far and not self.is_on_offer(best) else None

    def judge(self, laws: list[kernels.Skeleton], thoroughly: bool = False) -> bool:
        """Fit each as it is and with its exponents freed. Returns whether a new form leads."""
        for law in self.table.settle([*laws, *map(self.table.loosened, laws)], thoroughly):
            held = self.laws.setdefault(law.form, law)
            if law.score < held.score and self.is_on_offer(law) >= self.is_on_offer(held):
                self.laws[law.form] = law
        ranked = sorted(self.laws.values(), key=lambda law: law.score)
        closest = next(filter(self.is_on_offer, ranked))
        if closest is not self._closest:
            self._closest = closest
            self.patterned, self.independence = self.evidence.pattern(self.table, closest)
        old, self.leader = self.leader, closest
        for law in ranked:
            least = self.merit(self.leader)
            if law.score - (1 - self.independence) * law.misfit < least and self.merit(law) < least:
                self.leader = law if self.is_on_offer(law) else self.leader
        return self.leader.form != old.form and self.merit(self.leader) < self.merit(old) - 1

    def multiply_out(self) -> None:
        """A product of sums that is a short sum of power laws is written as one."""
        for law in self.offers()[:MULTIPLIED_OUT]:
            expanded = self.table.multiplied_out(law)
            if expanded is not None and self.is_on_offer(expanded):
                del self.laws[law.form]
                held = self.laws.get(expanded.form, expanded)
                self.laws[expanded.form] = min(expanded, held, key=lambda law: law.score)
        self.leader = self.offers()[0]


def _is_sound(table: kernels.Table, law: kernels.Skeleton) -> bool:
    """It has no pole, and no wave so fast that it could be chosen to pass through the rows."""
    waves = [j for j, (function, _, _) in enumerate(law.nodes) if function in ("sin", "cos")]
    phases = [table.sums(law)[j] for j in waves]
    slow = (len(np.unique(each)) >= PHASES_PER_TURN * np.ptp(each) / math.tau for each in phases)
    return all(slow) and table.is_regular(law)
