"""The constrained search of a model's predictions, within the region where it can be trusted."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from swarmprop._types import Floats
from swarmprop.blas import one_blas_thread
from swarmprop.checks import check_flag, check_number, read_seed
from swarmprop.engine.minimize import minimize
from swarmprop.engine.result import Result
from swarmprop.estimators.optimization.conditions import (
    Comparison,
    Condition,
    comparisons,
    read_condition,
)
from swarmprop.estimators.optimization.optimum import Neighbour, Optimum, Request
from swarmprop.estimators.optimization.space import InputSpace
from swarmprop.estimators.storage import Saved
from swarmprop.problems.constraints import Constraint

MOST_VARIABLES = 200
STARTS, GENERATIONS = 60, 100
EXACT = 1e-6  # of a value, within which it is reached
STRICT = 1e-9  # of a condition's size, by which < differs from <=
TRUST = "the distance from the training data"


def optimize(saved: Saved, request: Request) -> Optimum:
    check_number("optimize", "level", request.level, "(0, 1)")
    check_flag("optimize", "extrapolate", request.extrapolate)
    if request.goal not in ("maximize", "minimize"):
        check_number("optimize", "goal, if not 'maximize' or 'minimize',", request.goal)
    with one_blas_thread():
        return _Search(saved, request).run()


class _Search:
    def __init__(self, saved: Saved, request: Request) -> None:
        self.saved, self.request, self.model = saved, request, saved.model
        self.records, self.space = saved.require_records(), InputSpace(saved, request)
        assert saved.model.domain
        self.domain = saved.model.domain
        self.output, self.rng = _output(saved, request.output), read_seed("optimize", request.seed)
        texts = [request.where] if isinstance(request.where, str) else request.where
        asked = [
            each
            for text in texts
            for each in comparisons(text)
            if not self.space.narrow_categories(each)
        ]
        self.starts = self.space.nearest_points(self.records.X[self.records.sound])
        self.constraints = [self._constraint(each) for each in asked]
        if len(self.space.names) - len(self.space.fixed) > MOST_VARIABLES:
            raise ValueError(f"optimize varies at most {MOST_VARIABLES} inputs; fix some of them")

    def _predict(self, points: Floats) -> Floats:
        return np.asarray(self.model.predict(self.space.inputs(points), 1))

    def _remoteness(self, points: Floats) -> Floats:
        return self.domain.remoteness(self.model.for_domain(self.space.inputs(points)))

    def _excess(self, points: Floats) -> Floats:
        return self.domain.excess(self.model.for_domain(self.space.inputs(points)))

    def _constraint(self, comparison: Comparison) -> Constraint:
        """It may also name a target, which stands for its prediction."""
        names, space = [*self.space.names, *self.saved.targets], self.space
        condition = read_condition(comparison, names)
        if wrong := set(condition.difference.used) & set(space.levels):
            name = names[min(wrong)]
            raise ValueError(f"in {condition.text!r}, {name!r} has categories and no numbers")
        values = partial(self._condition_values, condition)
        sizes = np.abs(values(self.starts))
        slack = STRICT * float(np.median(sizes[np.isfinite(sizes)].tolist() or 0) or 1)
        slack *= condition.sign in ("<", ">")
        lower = -np.inf if "<" in condition.sign else slack
        upper = np.inf if ">" in condition.sign else -slack
        line, name = condition.as_line(), repr(condition.text)
        if line is None or line[0][len(space.names) :].any():
            return _batched(name, lower, upper, values)
        low, high = np.array([[lower], [upper]]) - line[1]
        slopes = line[0][None, : len(space.names)]
        return Constraint(name, low, high, np.array([False]), matrix=slopes)

    def _condition_values(self, condition: Condition, points: Floats) -> Floats:
        needs_outputs = condition.difference.used[-1] >= points.shape[1]
        outputs = (
            self._predict(points)
            if needs_outputs
            else np.zeros((len(points), len(self.saved.targets)))
        )
        return condition.values(np.hstack([points, outputs]))

    def _cost(self, points: Floats) -> Floats:
        goal, predictions = self.request.goal, self._predict(points)[:, self.output]
        if isinstance(goal, str):
            return -predictions if goal == "maximize" else predictions
        return np.asarray(np.abs(predictions - goal))

    def run(self) -> Optimum:
        goal = self.request.goal
        for region in self._regions():
            if (found := self._explore(self._cost, limits := self.constraints + region)).feasible:
                break
        if not found.feasible or not math.isfinite(found.fun):
            raise ValueError(self._why_not(found))
        if not isinstance(goal, str) and not self.space.whole.all():
            # Of all settings that give the value, the one nearest to the data is the surest.
            exactly = _batched("the goal", goal, goal, lambda x: self._predict(x)[:, self.output])
            exact = self._minimize(self._remoteness, [*limits, exactly], found.x, "sqp", 3000)
            found = exact if exact.feasible else found
        return self._answer(found.x)

    def _regions(self) -> list[list[Constraint]]:
        """Where to search: among the rows; or if nothing there is allowed, where new rows lie."""
        if self.request.extrapolate:
            return [[]]
        among = [_batched(TRUST, -np.inf, 1.0, self._remoteness)]
        inside = _batched(TRUST, -np.inf, 0.0, self._excess)
        slopes, levels = self.space.relations(self.records.sample)
        keep = np.zeros(len(levels), dtype=bool)
        among += [Constraint(TRUST, levels, levels, keep, matrix=slopes)] * bool(len(levels))
        return [among + [inside] * bool(self.request.ranges or self.request.fix), [inside]]

    def _explore(self, cost: Callable[[Floats], Floats], limits: list[Constraint]) -> Result:
        """From the best real rows, so that it starts inside the data however thin that is."""
        starts = np.unique(self.starts, axis=0)
        starts = starts[self.rng.permutation(len(starts))[: 10 * STARTS]]
        budget = len(starts) + STARTS * (GENERATIONS + 3 * len(self.space.names))
        swarm = f"de(size={STARTS}, max_evals={budget * 2 // 3})"
        scheme = f"{swarm}+refine(sqp, best=3)+hop(sqp, misses=2)"
        best = self.starts[np.argsort(cost(self.starts), kind="stable")[:STARTS]]
        return self._minimize(cost, limits, np.vstack([best, starts]), scheme, budget + 3000)

    def _minimize(
        self,
        cost: Callable[[Floats], Floats],
        limits: list[Constraint],
        starts: Floats,
        scheme: str,
        budget: int,
    ) -> Result:
        box = self.space.box()
        if (box[:, 0] == box[:, 1]).all():
            raise ValueError("every input is fixed, so there is nothing to choose; use predict")
        result = minimize(
            cost,
            box,
            method=scheme,
            x0=starts,
            integrality=self.space.whole,
            constraints=limits,
            vectorized=True,
            noisy=False,
            max_evals=budget,
            seed=self.rng,
        )
        if result.status == "interrupted":
            raise KeyboardInterrupt
        return result

    def _why_not(self, found: Result) -> str:
        if found.feasible:
            return "the model has no finite prediction at any setting that is allowed"
        if self.constraints and not self._explore(self._cost, self.constraints).feasible:
            listed = " and ".join(each.name for each in self.constraints)
            return f"no setting within the inputs' ranges meets {listed}"
        return (
            "every setting that is allowed is unlike the training data, so the model cannot be "
            "trusted there. Loosen what is fixed or required, or ask it to extrapolate"
        )

    def _answer(self, point: Floats) -> Optimum:
        saved, records, request, space = self.saved, self.records, self.request, self.space
        rounding = 4 * np.spacing(np.abs(space.box()).max(axis=1))
        for wall in space.box().T:  # a change of units may have left it a last digit short
            point = np.where(np.abs(point - wall) <= rounding, wall, point)
        row = space.inputs(point[None])
        mean, interval = self.model.predict(row), None
        prediction = float(mean[0, self.output])
        if saved.classes is None:
            margins = self.model.margins(row, mean, request.level, 0 * mean, 1)[0, self.output]
            interval = (prediction + float(margins[0]), prediction + float(margins[1]))
        sound = np.flatnonzero(records.sound)
        own, others = map(self.model.for_domain, (row, records.X[sound]))
        near = sound[self.domain.distances(own[0], others).argmin()]
        value = records.y[near, self.output].item()
        if saved.classes is not None and saved.flat:
            value = saved.plain_classes()[records.y[near].argmax()]
        reached = isinstance(goal := request.goal, str)
        if not isinstance(goal, str):
            sizes = np.abs(records.y[sound, self.output])
            reached = abs(prediction - goal) <= EXACT * (abs(goal) or np.quantile(sizes, 0.75))
        at_limits = (
            name
            for k, (name, ends) in enumerate(zip(space.names, space.bounds, strict=True))
            if k not in space.levels and ends[0] < ends[1] and point[k] in ends
        )
        return Optimum(
            saved.targets[self.output],
            space.settings(row[0]),
            prediction,
            interval,
            request.level,
            Neighbour(int(records.numbers[near]), space.settings(records.X[near]), value),
            bool(reached),
            bool(self.model.extrapolates(row)[0]),
            tuple(at_limits),
        )


def _batched(
    name: str, lower: float, upper: float, values: Callable[[Floats], Floats]
) -> Constraint:
    limits = np.array([lower]), np.array([upper]), np.array([False])
    return Constraint(name, *limits, values, batched=True)


def _output(saved: Saved, given: object) -> int:
    """By name; or for a regressor, by number too."""
    what = "targets" if saved.classes is None else "classes"
    if given is None and len(saved.targets) > 1:
        listed = ", ".join(map(repr, saved.targets[:20]))
        raise ValueError(f"choose the output to optimise among the model's {what}: {listed}")
    return 0 if given is None else saved.find_output(given)
