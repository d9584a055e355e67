"""The search for one target's law: many short evolutions, each on a few of the rows.

Work is counted by the core, and not by a clock, so a seed gives one law on any number of threads.
A unit of it takes about a second on one core.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Floats
from swarmprop.ensembles.trainer import Trainer
from swarmprop.formulas.search.archive import Archive
from swarmprop.formulas.search.evidence import Evidence
from swarmprop.formulas.search.numbers import SkeletonProblem
from swarmprop.formulas.search.skeletons import (
    Power,
    line,
    power_law,
    products_of,
    with_a_parity_changed,
)

FEW_ROWS = (48, 64, 64, 96, 128, 192)
BROOD = 48  # children in one generation
SHORTEST_RUN, MOST_WORK = 0.01, 12.0
BARREN_RUNS = 3  # in a row with no new form, after which sums of power laws are exhausted
LEAST_RUNS = 4  # unless the law is exact
SWARM = "pso(size=24, topology=ring, max_iter=30)+lm(max_iter=30)"
POLISH = "lm(max_iter=10)"


class Pool:
    """The best law of each niche on one table. ``price`` multiplies the cost of a form."""

    def __init__(self, price: float, laws: Iterable[kernels.Skeleton]) -> None:
        self.price, self.laws = price, dict[int, kernels.Skeleton]()
        self.take(laws)

    def value(self, law: kernels.Skeleton) -> float:
        return law.score + (self.price - 1) * law.cost

    def take(self, laws: Iterable[kernels.Skeleton]) -> None:
        for law in laws:
            if self.value(law) < self.value(self.laws.setdefault(law.niche, law)):
                self.laws[law.niche] = law

    def best(self) -> kernels.Skeleton:
        return min(self.laws.values(), key=self.value)

    def _ranked(self) -> tuple[list[kernels.Skeleton], Floats]:
        """The laws, and for each the number that are both cheaper and closer to the rows."""
        laws = list(self.laws.values())
        score, cost = np.array([(law.score, law.cost) for law in laws]).T
        fit = score - cost
        return laws, ((cost <= cost[:, None]) & (fit < fit[:, None])).sum(axis=1)

    def parents(self, rng: np.random.Generator) -> list[kernels.Skeleton]:
        laws, beaten = self._ranked()
        shares = np.cumsum((1.0 + beaten) ** -1.5 / [law.cost + 10 for law in laws])
        return [laws[k] for k in shares.searchsorted(shares[-1] * rng.random(BROOD)).tolist()]

    def champions(self) -> list[kernels.Skeleton]:
        """The best at this price and by the score, and the simplest that no other beats."""
        laws, beaten = self._ranked()
        front = [law for law, rivals in zip(laws, beaten, strict=True) if not rivals and law.units]
        return [
            *sorted(laws, key=self.value)[:3],
            *sorted(laws, key=lambda law: law.score)[:2],
            *sorted(front, key=lambda law: law.cost)[:6],
        ]


class Search:
    """``show`` is called after each evolution."""

    def __init__(
        self, evidence: Evidence, trainer: Trainer, effort: float, show: Callable[[Search], None]
    ) -> None:
        self.evidence, self.trainer, self.effort, self.show = evidence, trainer, effort, show
        self.archive, self.rng = Archive(evidence), trainer.rng
        self._bred = 0.0  # the work of the evolutions
        self._improved = 0.0  # all work up to the last new leader
        self._judged: set[tuple[int, bool]] = set()

    @property
    def spent(self) -> float:
        return self._bred + self.archive.table.spent

    @property
    def end(self) -> float:
        """The work at which the search stops, unless another law takes the lead."""
        return min(self._improved + self.effort * self._patience(), self.effort * MOST_WORK)

    def run(self, earlier: list[kernels.Skeleton]) -> Archive:
        """``earlier`` laws are those of a search on nearly the same rows."""
        archive = self.archive
        self._judge(self._first_laws(archive.table), thoroughly=True)
        self._judge(earlier)
        known = [0] * BARREN_RUNS  # the number of forms after each run
        for number in count(1) if self.evidence.family.columns else ():
            left = self.end - self.spent
            if left <= 0 and (number > LEAST_RUNS or archive.leader.exact):
                break
            # Runs take Luby's lengths, 1, 2, 1, 4, 1, 2, 1, 8, as no one length suits all laws.
            length = min(SHORTEST_RUN * (number & -number), max(left, SHORTEST_RUN / 2))
            length *= min(1, self.evidence.family.most_units / 4)
            self._evolve(length, first=number == 1)
            self.show(self)
            known.append(len(archive.laws))
            if known[-1] == known[-1 - BARREN_RUNS] and not self.evidence.family.functions:
                break
        if archive.leader.exact and archive.leader.heavy:  # its faults may be where a sign changes
            self._judge(with_a_parity_changed(archive.leader), thoroughly=True)
        self._search_numbers(archive.leader, POLISH, archive.table)
        self._judge([archive.leader], thoroughly=True)
        archive.multiply_out()
        return archive

    def _patience(self) -> float:
        """The work after which a leader is taken to be the best.

        It is little for a sum of simple powers that leaves only noise. It grows with a law's odd
        parts, which may imitate something simpler, and with the precision of one that leaves a
        pattern.
        """
        law, table = self.archive.leader, self.archive.table
        powers = [power for product in products_of(law) for power in product.powers]
        unusual = [p.exponent * 2 % 1 > 0 or abs(p.exponent) > 4 for p in powers]
        odd = sum(p.free or (u and not law.exact) for p, u in zip(powers, unusual, strict=True))
        odd += len(law.nodes) - 1
        work = 0.005 * math.exp(min(law.cost / 12 + odd / 2, 10)) if odd else 0.02 * (law.units > 3)
        if not law.exact:
            work = max(work, 0.06 * (1 + 2 * min(odd, 6)))
        if self.archive.patterned:
            work = max(work, 1.5 * math.sqrt(table.spread(law) / math.sqrt(law.variance)))
        return min(work, MOST_WORK / 2) * min(1, (table.rows + 150) / 400)

    def _first_laws(self, table: kernels.Table) -> list[kernels.Skeleton]:
        """A constant and a power law, under absolute and under relative noise; and a line."""
        family, floors = self.evidence.family, (0, len(self.evidence.floors) - 1)
        most = min(table.rows // 2, kernels.MOST_TERMS - 1)
        every = [Power(i, 0.0) for i in np.flatnonzero(~family.zeroed & ~family.flags)[:most]]
        sign = math.copysign(1, np.median(self.evidence.targets[0]))
        laws = [power_law(powers, sign, floor) for powers in ([], every) for floor in floors]
        return [*laws, line(min(len(family.columns), most))]

    def _evolve(self, patience: float, first: bool) -> None:
        """Breed a new pool until it stalls. The first has only sums of power laws."""
        archive, rng = self.archive, self.rng
        # Where only noise is left, it takes many rows to show what the leader lacks.
        noisy = not (first or archive.patterned or archive.leader.exact)
        strictness = math.exp(rng.uniform(-2, 0.4)) * (0.3 if noisy else 1)
        table, starts = self._draw_table(first, noisy)
        pool = Pool(1 + strictness * table.rows / 32, table.settle(starts) or [table.constant()])
        best, improved, bred = math.inf, 0.0, dict[int, kernels.Skeleton]()
        while table.spent - improved < patience and table.spent < 8 * patience:
            children = table.breed(pool.parents(rng), rng, strictness)
            pool.take(children)
            if (value := pool.value(pool.best())) < best - max(1, table.rows / 20):
                best, improved = value, table.spent
            exact = [law for law in children if law.exact and law.form not in bred]
            bred |= {law.form: law for law in children if noisy or law.exact}
            if self._judge(sorted(exact, key=lambda law: law.cost)[:2]) and archive.leader.exact:
                improved = table.spent
                break
        self._bred += improved
        close = sorted(bred.values(), key=lambda law: law.score)[: 2 + 200 // archive.table.rows]
        self._judge([*pool.champions(), *close])
        if self.trainer.named or (archive.patterned and len(pool.best().nodes) > 1):
            self._search_numbers(pool.best(), SWARM, table)
        self._bred += table.spent - improved

    def _draw_table(self, first: bool, noisy: bool) -> tuple[kernels.Table, list[kernels.Skeleton]]:
        """Some rows, perhaps with fewer kinds of law or of noise allowed; and the first laws."""
        evidence, rng, leader = self.evidence, self.rng, self.archive.leader
        size = int(rng.choice(FEW_ROWS) * (rng.choice([1, 3, 6]) if noisy else 1))
        rows = (
            rng.choice(len(evidence), size, replace=False) if size < len(evidence) else slice(size)
        )
        only_sums = first or (
            (len(leader.nodes) == 1 or self.archive.patterned) and rng.random() < 0.15
        )
        # A target that changes sign is too rough under relative noise, until the law is near.
        floors = None if first or rng.random() < 0.6 else int(rng.integers(1, 3))
        table = evidence.table(rows, floors, only_sums)
        starts = self._first_laws(table)
        if not only_sums and rng.random() < (0.8 if leader.exact else 0.3):
            starts += [leader, *Pool(1, self.archive.laws.values()).champions()]
        return table, list(dict.fromkeys(starts))

    def _judge(self, laws: list[kernels.Skeleton], thoroughly: bool = False) -> bool:
        """A form that has been judged gets another chance now and then, with other numbers."""
        new = [
            law
            for law in dict.fromkeys(laws)
            if thoroughly or (law.form, law.exact) not in self._judged or self.rng.random() < 0.2
        ]
        self._judged.update((law.form, law.exact) for law in new)
        if leads := bool(new) and self.archive.judge(new, thoroughly):
            self._improved = self.spent
        return leads

    def _search_numbers(self, law: kernels.Skeleton, scheme: str, table: kernels.Table) -> None:
        """By the user's method, or else by this scheme."""
        problem = SkeletonProblem(table, table.loosened(law))
        found = problem.law(self.trainer.explore(problem, scheme, np.zeros(problem.dim)).x)
        if self.archive.judge([found]):
            self._improved = self.spent
