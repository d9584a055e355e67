"""Notices that a function is noisy, and then chooses and measures the result by averaging.

The lowest reading of a noisy function is mostly luck. So the candidates are averages of where the
search has been. They race on a part of the budget that was held back, and the winner's value
comes from new readings, which took no part in the choice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine._gate import Stop
from swarmprop.engine.memory import forgetting
from swarmprop.engine.objective import Objective
from swarmprop.engine.population import Population
from swarmprop.engine.result import Estimate
from swarmprop.engine.runner import hand_over

LEAST_BUDGET = 10  # under it, no evaluation is spent on looking for noise
MOST_PROBES, RETRIES = 6, 4  # the latter of a reading that fails
ROUNDING = 1e-13  # a sum that is taken in another order differs by less than this share
HELD_SHARE, LEAST_HELD, MOST_HELD = 0.06, 12, 1000
READINGS = 10  # of a point that seems to have reached the target
RECENCY = np.array([5.0, 20.0, 2.0])  # an iteration's weight in each average is time to this power
STAGES = 3  # whose averages are candidates
BEATEN, PREFERRED = 3.0, 1.5  # standard errors


class Trail:
    """Running averages of the better half of a stage's populations (Shamir and Zhang, 2013)."""

    def __init__(self, dim: int) -> None:
        self.averages, self.last = np.zeros((len(RECENCY), dim)), np.zeros(dim)
        self.level, self.time = 0.0, 0

    def extend(self, members: Population, time: int) -> None:
        better = members.best((len(members) + 1) // 2)
        self.last = (better.x / len(better)).sum(axis=0)
        kept = (self.time / time) ** (RECENCY + 1)
        self.averages = kept[:, None] * self.averages + (1 - kept[:, None]) * self.last
        self.level = kept[0] * self.level + (1 - kept[0]) * float(better.fun[-1])
        self.time = time


class NoiseWatch:
    """Holds back a part of the run's budget until ``conclude``.

    With ``gives_way``, it ends the search when it finds noise, for another to take over.
    ``repeated`` is a point with differing readings from an earlier run.
    """

    def __init__(
        self,
        whole: Objective,
        noisy: bool | None,
        gives_way: bool,
        repeated: tuple[Floats, Floats] | None,
    ) -> None:
        self.whole, self.gives_way = whole, gives_way
        self.budget, self.time, self.target = whole.max_evals, whole.max_time, whole.target
        self.looking = noisy is None and self.budget >= LEAST_BUDGET
        self.recorded = whole.best  # in an earlier run, which has paid for it
        self.repeated = repeated
        self.probes, self.size, self.scatter = 0, 0.0, 0.0
        self.last: Estimate | None = None  # the last look's reading, if that showed the noise
        self.trails: dict[Objective, Trail] = {}
        self.arrived: Floats | None = None  # at the target
        self.next_try = 0.0
        if noisy or (noisy is None and repeated):
            self._expect_noise()
        elif self.looking:
            whole.max_evals -= 1
            whole.alarm, whole.on_alarm = 0, self._look

    def _look(self, stage: Objective) -> None:
        whole = self.whole
        if whole.problem.shown(whole.best_fun) == math.inf or whole.halt:
            return
        self._probe(stage)
        if whole.run.noisy:
            whole.halt = "noise" if self.gives_way else None
        elif self.probes < MOST_PROBES and could_tie(whole.best_fun):
            whole.alarm = 3 * whole.nfev + LEAST_BUDGET
        else:
            whole.alarm = math.inf

    def _probe(self, stage: Objective | None) -> Estimate | None:
        """Evaluate the best point again, and return that reading if it shows noise."""
        whole, repeat = self.whole, None
        x, before = whole.best, whole.best_fun
        with self._unhindered(), forgetting(whole):
            if x is self.recorded and stage is not None:  # another point takes its place
                x = whole.problem.sample(1, np.random.default_rng(whole.nfev))[0]
                (before,) = whole.score(x[None]).tolist()
            if x is None or x is self.recorded or whole.problem.shown(before) == math.inf:
                return None
            for _ in range(RETRIES):
                if (again := float(whole.problem.shown(whole.score(x[None]))[0])) < math.inf:
                    break
            self.probes += 1
            self.size = self.size or (0.0 if could_tie(before) else abs(before))
            # Squares that cancel near zero keep some of the rounding of their earlier size.
            size = max(
                abs(before), math.sqrt(self.size) * math.sqrt(abs(before)), ROUNDING * self.size
            )
            if ROUNDING * size < abs(again - before) < math.inf:
                self.scatter = abs(again - before)
                repeat = Estimate(x, again, self.scatter / math.sqrt(2))
        if repeat:
            self._expect_noise()
        return repeat

    def _expect_noise(self) -> None:
        whole = self.whole
        whole.run.noisy, whole.memory, self.looking = True, None, False
        if self.budget < math.inf:
            whole.max_evals = self.budget - _held(self.budget)
        whole.max_time = (1 - HELD_SHARE) * self.time
        whole.target = -math.inf  # one reading below it proves nothing
        whole.alarm, whole.on_alarm = 0, self._follow

    def _follow(self, stage: Objective) -> None:
        if not stage.nfev or not (members := hand_over(stage, with_best=False)):
            return
        trail = self.trails.pop(stage, None) or Trail(stage.dim)
        trail.extend(members, stage.nfev)
        if len(self.trails) > 10 * STAGES:
            del self.trails[max(self.trails, key=lambda old: self.trails[old].level)]
        self.trails[stage] = trail
        if members.fun[len(members) // 2] <= self.target and self.whole.nfev >= self.next_try:
            self.next_try = (1 + HELD_SHARE) * self.whole.nfev + READINGS / HELD_SHARE
            with self._unhindered():
                found = _estimate(self.whole, trail.last, READINGS)
                if found.fun + BEATEN * found.error <= self.target:
                    self.arrived, self.whole.halt = found.x, "target"

    @contextmanager
    def _unhindered(self) -> Iterator[None]:
        """These evaluations belong to no iteration, and are wanted also at the target."""
        whole = self.whole
        limits, whole.target, whole.max_iter = (whole.target, whole.max_iter), -math.inf, math.inf
        try:
            with suppress(Stop):
                yield
        finally:
            whole.target, whole.max_iter = limits

    def look_last(self) -> None:
        """Spend the evaluation that was held back."""
        if self.looking and self.whole.halt is None:
            self.whole.max_evals, self.whole.alarm, self.looking = self.budget, math.inf, False
            self.last = self._probe(None)

    def conclude(self, population: Population | None) -> Estimate | None:
        """The result of a noisy function, or None if it has no noise."""
        whole = self.whole
        self.look_last()
        halt, found, count = whole.halt, self.last, 0
        if self.repeated:
            x, readings = self.repeated
            found, count = Estimate(x, *_mean_and_error(readings)), len(readings)
        whole.alarm, whole.max_evals, whole.max_time = math.inf, self.budget, self.time
        if (
            not whole.run.noisy
            or whole.best is None
            or whole.problem.shown(whole.best_fun) == math.inf
        ):
            return None
        if halt != "interrupted":
            whole.halt = None
            with self._unhindered():
                allowed = min(
                    whole.evals_left(), _held(min(self.budget, whole.nfev / (1 - HELD_SHARE)))
                )
                if allowed > count:
                    found = self._choose(whole.best, population, allowed) or found
            whole.halt = halt
        # With no reading to spare, the best one is all there is, and its error is unknown.
        return found or Estimate(whole.best, whole.best_fun, math.nan)

    def _choose(
        self, luckiest: Floats, population: Population | None, allowed: float
    ) -> Estimate | None:
        whole, x, before = self.whole, self.arrived, self.whole.nfev
        if x is None:
            x = _race(whole, self._candidates(luckiest, population), allowed // 2)
        count = int(allowed) - (whole.nfev - before)
        final = _estimate(whole, x, count)
        # Where noise was seen, readings that all agree leave room for one as bad as a neighbour's.
        worst = float(np.ptp(population.fun)) if population and self.scatter else 0.0
        error = final.error or max(self.scatter, worst) / max(count, 1)
        return final._replace(error=error) if final.fun < math.inf else None

    def _candidates(self, luckiest: Floats, population: Population | None) -> Floats:
        """The likeliest first."""
        trails = sorted(self.trails.values(), key=lambda trail: trail.level)[:STAGES]
        points = [trail.averages[0] for trail in trails]
        points += [*trails[0].averages[1:], trails[0].last] if trails else []
        points += [self.repeated[0]] if self.repeated else []
        points += [luckiest, *(population.x[:3] if population else ())]
        if self.whole.constrained:  # an average may be just outside, and then tells nothing
            points = [points[0], luckiest, *points[1:]]
        return np.array(list({point.tobytes(): point for point in points}.values()))


def _held(budget: float) -> int:
    return int(min(max(HELD_SHARE * budget, LEAST_HELD), budget / 3, MOST_HELD))


def could_tie(value: float) -> bool:
    """Whether it looks like a count or a rounded number, which noise may give twice."""
    if float(f"{value:.4g}") == value:
        return True
    return abs(value) < 1e7 and float(Fraction(value).limit_denominator(1000)) == value


def _race(whole: Objective, points: Floats, allowed: float) -> Floats:
    """Drop the points that are clearly beaten. The first of the rest wins, unless one is ahead."""
    points, stop = points[: max(1, int(allowed // 3))], whole.nfev + allowed
    readings, started = np.empty((0, len(points))), whole.elapsed
    time, winner = (whole.max_time - started) / 2, 0
    while len(points) > 1 and whole.elapsed - started < time:
        count = int(min(max(3, len(readings) // 2), (stop - whole.nfev) // len(points)))
        if not count:
            break
        values = whole.score(np.tile(points, (count, 1))).reshape(count, -1)
        readings = np.concatenate([readings, values])
        means, errors = np.array([_mean_and_error(column) for column in readings.T]).T
        leader = means.argmin()
        with np.errstate(invalid="ignore"):
            behind, error = means - means[leader], np.hypot(errors, errors[leader])
        # A few readings give too rough an error to trust by itself.
        alive = ~(behind > BEATEN * (1 + 2 / len(readings)) * error)
        close = ~(behind > PREFERRED * error)
        points, readings, winner = points[alive], readings[:, alive], int(close[alive].argmax())
    chosen: Floats = points[winner]
    return chosen


def _estimate(whole: Objective, x: Floats, count: int) -> Estimate:
    points = whole.admit(x[None].repeat(max(1, count), axis=0))
    return Estimate(points[0], *_mean_and_error(whole.problem.shown(whole.score(points))))


def _mean_and_error(readings: Floats) -> tuple[float, float]:
    """Of those that did not fail. One reading has an unknown error, and none ranks last."""
    finite = readings[readings < math.inf]
    if len(finite) < 2:
        return (float(finite[0]), math.nan) if len(finite) else (math.inf, 0.0)
    size = float(np.abs(finite).max()) or 1.0
    finite = finite / size
    return size * float(finite.mean()), size * float(finite.std(ddof=1)) / math.sqrt(len(finite))
