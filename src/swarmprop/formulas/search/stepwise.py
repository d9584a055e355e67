"""The best law for each number of terms, by adding terms and taking them away again."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from swarmprop.formulas.search.domain import Domain
from swarmprop.formulas.search.fitter import Fitter
from swarmprop.formulas.search.law import Law
from swarmprop.formulas.search.simplify import drop_idle

LOOK_AHEAD = 2  # sizes past the best one. A law with spare terms often leads back to the true one


class Search:
    def __init__(self, fitter: Fitter) -> None:
        self.fitter, constant = fitter, fitter.constant()
        #: By number of terms: the best of all, to build on; and the best that can be offered.
        self.leads, self.sound = {0: constant}, {0: constant}

    @property
    def best(self) -> Law:
        return min(self.sound.values(), key=lambda law: law.score)

    def run(self, most: int) -> None:
        fitter = self.fitter
        most = min(most, len(fitter.rows) // 2) if fitter.domain.upper.any() else 0
        for terms in range(1, most + 1):
            leader = min(self.leads.values(), key=lambda law: law.score)
            if leader.is_exact or terms > len(leader) + LOOK_AHEAD:
                return
            fitter.trainer.show(f"laws of {terms} terms", terms / (most + 1))
            # Where nothing more can be added, the search is a little longer instead.
            for _ in range(3 if terms == most else 1):
                self._grow(terms)

    def confine(self, domain: Domain) -> None:
        """Keep to a narrower domain from now on, and forget the laws outside it."""
        self.fitter = replace(self.fitter, domain=domain)
        self.sound = {
            k: law for k, law in self.sound.items() if (law.exponents >= domain.lower).all()
        }

    def _grow(self, terms: int) -> None:
        fitter, rows = self.fitter, self.fitter.rows
        base = self.leads[max(size for size in self.leads if size < terms)]
        typical = rows.noise.nearest(float(np.median(np.abs(rows.y))))
        ridge = fitter.ridge(base) / 10 if base.floor == math.inf else 0.0
        kept = base.exponents
        plans = [
            (kept, floor)
            for floor in dict.fromkeys([base.floor, typical, rows.noise.nearest(math.inf)])
        ]
        if len(kept):  # in case what is kept is wrong
            plans += [
                (np.delete(kept, fitter.trainer.rng.integers(len(kept)), axis=0), base.floor),
                (kept[:0], typical),
            ]
        found = []
        for old, floor in plans:
            found.append(fitter.explore(old, terms - len(old), floor, ridge * (floor == math.inf)))
            if found[-1].is_exact:
                break
        found.sort(key=lambda law: law.score)
        self.consider(found[0])
        if not found[0].is_sound and (modest := next((law for law in found if law.is_sound), None)):
            self.consider(modest)

    def consider(self, law: Law) -> None:
        """Record a law, and then whatever is left of it without each of its terms."""
        if law.score == math.inf:
            return
        law = drop_idle(self.fitter, law)
        size = len(law)
        if law.is_sound and (size not in self.sound or law.score < self.sound[size].score):
            self.sound[size] = law
        if size in self.leads and law.score > self.leads[size].score - 1:
            return
        self.leads[size] = law
        if size > 1:
            rests = [np.delete(law.exponents, term, axis=0) for term in range(size)]
            smaller = [
                self.fitter.refit(law, rest, self.fitter.movable(rest), True) for rest in rests
            ]
            best = min(smaller, key=lambda law: law.score)
            # It still has to drop its idle factors, so its score is higher than it will be.
            slack = self.fitter.rows.price * best.parameters
            if size - 1 not in self.leads or best.score - slack < self.leads[size - 1].score:
                self.consider(best)
