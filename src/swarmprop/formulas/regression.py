"""Fits a user's formula to a table: by plain least squares, unless the data clearly object."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Flags, Floats, Indices
from swarmprop.checks import Seed, check_choice, check_flag, check_number, read_seed, refuse
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.result import Result
from swarmprop.engine.schemes import parse_scheme
from swarmprop.formulas.estimation import SAME, Estimation, Solution, extreme_rows
from swarmprop.formulas.expression import Expression
from swarmprop.formulas.fitted import FittedFormula, covariance_root
from swarmprop.formulas.weighting import likeliest_noise
from swarmprop.problems.box import read_bounds
from swarmprop.statistics.noise import Noise
from swarmprop.statistics.outliers import FINEST, LEAST_GROSS, MOST_SUSPECTS, HeldOut, find_outliers
from swarmprop.statistics.readings import merge_repeats
from swarmprop.statistics.scaling import normalising

POOR = 0.5  # a descent that leaves this share of the variance may be in the wrong valley
FALSE_ALARM = 1e-3  # the chance that a table of sound rows has one set aside
CLEAR = 7.0  # twice the log-likelihood that growing noise must gain
PINNING = 0.95  # the leverage of a row that a fit follows wherever it lies
SCREENED, KEPT_ROWS = 4000, 100_000
PASSES = 3


@dataclass(frozen=True)
class Options:
    """``start`` has NaN where none is given, and ``bounds`` is (2, parameters) or None."""

    start: Floats
    bounds: Floats | None = None
    method: str | Optimizer = "auto"
    error: str = "auto"
    robust: bool = True
    absolute_sigma: bool = False
    threads: int = 1
    seed: Seed = None

    def check(self, has_weights: bool) -> None:
        if self.error != "auto":
            check_choice("a formula", "error", self.error, ("auto", "absolute", "relative"))
        check_flag("a formula", "robust", self.robust)
        check_flag("a formula", "absolute_sigma", self.absolute_sigma)
        if has_weights and self.error == "relative":
            raise ValueError("give measurement errors or say that the error is relative, not both")
        if self.absolute_sigma and not has_weights:
            raise ValueError("an absolute sigma needs --sigma, or sample_weight=1 / sigma**2")
        if self.method != "auto":
            parse_scheme(self.method)


class _State(NamedTuple):
    """A solution on the rows that are not ``suspect``, with weights whose roots are ``root``."""

    solution: Solution
    root: Floats | None
    suspect: Flags | None
    noise: Noise | None
    estimation: Estimation


class _Residuals(NamedTuple):
    """``scores`` are weighted, and scaled so that each has the noise's variance, fitted or not."""

    predictions: Floats
    scores: Floats
    leverage: Floats


@dataclass
class Regression:
    """The rows are all finite, and ``weight`` is positive or None."""

    expression: Expression
    X: Floats
    y: Floats
    weight: Floats | None
    options: Options
    searches: list[Result] = field(default_factory=list)

    def fit(self) -> tuple[FittedFormula, Indices]:
        """The model, and the rows that were set aside."""
        options = self.options
        options.check(self.weight is not None)
        self.low, self.high = float(self.y[self.y.argmin()]), float(self.y[self.y.argmax()])
        root = None if self.weight is None else np.sqrt(self.weight / self.weight.max())
        # A power of two keeps the squares from overflowing, and changes no digit.
        size = max(-self.low, self.high)
        self.unit = 1.0 if not size or 1e-50 < size < 1e50 else 2.0 ** round(math.log2(size))
        weighs = options.error != "absolute" and root is None
        if options.error == "relative":
            root = self._relative_to_targets()
        state = self._solve(root, None, None, None)
        if options.robust or weighs:
            residuals = self._residuals(state)
            if options.robust:
                state, residuals = self._set_outliers_aside(state, residuals)
            if weighs and (options.error == "relative" or self._noise_grows(state, residuals)):
                state = self._weigh(state, residuals)
        suspects = np.empty(0, np.intp) if state.suspect is None else np.flatnonzero(state.suspect)
        return self._describe(state), suspects

    def _solve(
        self, root: Floats | None, suspect: Flags | None, noise: Noise | None, last: _State | None
    ) -> _State:
        options, rows = self.options, slice(None) if suspect is None else ~suspect
        X, y, scaled = self.X[rows], self.y[rows], None if root is None else root[rows]
        if self.unit != 1:
            scaled = (np.ones(len(y)) if scaled is None else scaled) / self.unit
        estimation = Estimation(self.expression, X, y, scaled, options.bounds, options.threads)
        if len(y) < len(estimation.movable):
            raise ValueError(
                f"the formula has {len(estimation.movable)} parameters to fit, "
                f"and only {len(y)} sample{'s' * (len(y) != 1)} of data"
            )
        start, found = options.start if last is None else last.solution.values, None
        given = not any(math.isnan(start[i]) for i in estimation.needed)
        if given and (options.method == "auto" or last):
            found = estimation.descend(np.where(start == start, start, 0.0))
        is_good = (
            found is not None
            and estimation.is_near(found, start)
            and found.squares <= POOR * estimation.rows.spread
        )
        # Rows that are set aside may have held the last fit in another valley.
        anew = last and self.searches and suspect is not last.suspect
        if found is None or (estimation.needed and (anew or not is_good)):
            rng = read_seed("FormulaRegressor", options.seed)
            explored = estimation.explore(options.start, options.method, rng)
            self.searches += estimation.searches
            if found is None or (
                explored.squares + estimation.grain < found.squares * (1 - 1000 * SAME)
            ):
                found = explored
            elif found.squares < math.inf:
                found = estimation.nearest(found, start)
        if found.squares == math.inf:
            self._explain_failure(found.values)
        return _State(found, root, suspect, noise, estimation)

    def _explain_failure(self, values: Floats) -> None:
        rows = kernels.Rows(self.expression.program, self.X)
        predictions = kernels.Squares(rows, np.nan_to_num(values, nan=1), (), ()).predict()[0]
        row = self.X[np.isfinite(predictions).argmin()]
        at = ", ".join(f"{self.expression.columns[i]} = {row[i]:g}" for i in self.expression.used)
        raise ValueError(
            f"no values of the parameters were found that make the formula finite in every row, "
            f"as at {at}; look for a division by zero, or a root or logarithm of a negative number"
        )

    def _residuals(self, state: _State) -> _Residuals:
        solution, rows = state.solution, state.estimation.rows
        if state.suspect is not None:
            root = (np.ones(len(self.y)) if state.root is None else state.root) / self.unit
            rows = kernels.Rows(self.expression.program, self.X, None, root)
        squares = kernels.Squares(rows, solution.values, (), solution.free, self.options.threads)
        predictions, leverage = squares.predict(covariance_root(solution.triangle).root)
        shrunk = leverage if state.suspect is None else np.where(state.suspect, -leverage, leverage)
        scores = kernels.studentise(self.y, predictions, shrunk)
        if state.root is not None:
            scores *= state.root
        return _Residuals(predictions, scores, leverage)

    def _set_outliers_aside(
        self, state: _State, residuals: _Residuals
    ) -> tuple[_State, _Residuals]:
        """Doubtful rows are left out on trial, and judged by a fit of the others."""
        trial, whole = self._doubtful(state, residuals), (state, residuals)
        if state.suspect is not None:
            trial = state.suspect if trial is None else trial | state.suspect
        for _ in range(PASSES):
            if trial is None:
                break
            state = self._solve(state.root, trial, state.noise, state)
            residuals = self._residuals(state)
            gross = self._gross(state, residuals)
            if (gross == trial).all():
                return state, residuals
            trial = gross if gross.any() else None
        if trial is None and whole[0].suspect is None:
            return whole
        state = self._solve(state.root, trial, state.noise, state)
        return state, self._residuals(state)

    def _doubtful(self, state: _State, residuals: _Residuals) -> Flags | None:
        """A quick look, which most tables pass."""
        count, dof = len(self.y), len(state.estimation.y) - len(state.solution.free)
        if dof < 3:
            return None
        scores = residuals.scores
        some = np.abs(scores[:: 1 + count // SCREENED])
        some.partition(len(some) // 2)
        # Against the median, or so large a part of the sum as a masked error is.
        least = min(
            1.4826 * float(some[len(some) // 2]) * (1.5 + math.sqrt(2 * math.log(count))),
            self.unit * math.sqrt(state.solution.squares * (1 - (0.05 / count) ** (2 / dof))),
        )
        span = self.high - self.low
        if state.root is not None:
            span = float(np.median(np.abs(self.y - self.low) * state.root))
        least = max(least, FINEST * span)
        highest = residuals.leverage[residuals.leverage.argmax()]  # quicker than max
        pins = dof >= 3 * len(state.solution.free) and highest > PINNING
        if not (pins or scores[scores.argmax()] > least or -scores[scores.argmin()] > least):
            return None
        sizes = np.where(pins & (residuals.leverage > PINNING), np.inf, np.abs(scores))
        most = max(1, min(int(MOST_SUSPECTS * count), dof - 3))
        trial = np.zeros(count, dtype=bool)
        trial[np.argpartition(-sizes, most)[:most]] = True
        return trial & (sizes > least)

    def _gross(self, state: _State, residuals: _Residuals) -> Flags:
        """Beyond chance by Student's t, and no noise, peak or edge by the shared model."""
        from scipy.special import stdtrit

        count, dof = len(self.y), len(state.estimation.y) - len(state.solution.free)
        deviation = self.unit * math.sqrt(state.solution.squares / dof)
        limit = max(LEAST_GROSS, -float(stdtrit(dof, FALSE_ALARM / 2 / count))) * deviation
        finite = np.isfinite(residuals.scores)
        if not (beyond := finite & (np.abs(residuals.scores) > limit)).any():
            return beyond
        # Weights have taken the place of any growth, so with them the residuals are shown alone.
        X, m = self.X[:, self.expression.used], residuals.predictions * (state.root is None)
        y = np.where(finite, m + residuals.scores, 0)
        readings, of_row = merge_repeats(X, y[:, None], finite.astype(float))
        predictions = np.empty((len(readings.X), 1))
        predictions[readings.setting[of_row[finite]], 0] = m[finite]
        Z, none = normalising(readings.X).apply_bounded(readings.X), np.zeros(len(readings.X))
        held_out = HeldOut(predictions, none[:, None], Z, np.ones(Z.shape[1]), none)
        return beyond & find_outliers(readings, held_out, Z[:, :0]).gross[of_row]

    def _noise_grows(self, state: _State, residuals: _Residuals) -> bool:
        rows = slice(None) if state.suspect is None else ~state.suspect
        m, errors = (each[rows][:: 1 + len(self.y) // SCREENED] for each in residuals[:2])
        dof = len(m) - len(state.solution.free)
        if dof < 4 or state.solution.squares <= 1e4 * state.estimation.grain:
            return False
        # Rows that the fit has used up are no evidence.
        return kernels.growth_evidence(m, errors, self.unit) * dof / len(m) > CLEAR

    def _relative_to_targets(self) -> Floats | None:
        """Roots of weights for relative noise, until there are predictions to take them from."""
        if self.low <= 0 <= self.high:
            return None
        sizes = np.abs(self.y)
        return np.asarray(1 / np.maximum(sizes / sizes.max(), 1e-30))

    def _weigh(self, state: _State, residuals: _Residuals) -> _State:
        """Weights and fit in turns. A row that seemed a gross error gets a new trial."""
        # A plain fit follows the largest rows, and may be far off at all the others.
        if state.root is None and (root := self._relative_to_targets()) is not None:
            state = self._solve(root, state.suspect, None, state)
            residuals = self._residuals(state)
        for turn in range(PASSES + 1):
            rows = (
                np.arange(len(self.y)) if state.suspect is None else np.flatnonzero(~state.suspect)
            )
            rows, m = rows[:: 1 + len(rows) // SCREENED], np.nan_to_num(residuals.predictions)
            noise = likeliest_noise(
                self.expression,
                state.solution,
                self.X[rows],
                self.y[rows],
                m[rows],
                self.options.error,
            )
            root = noise.unit / noise.deviation(m, self.X[:, :0])
            state = self._solve(root, state.suspect, noise, state)
            residuals = self._residuals(state)
            if turn in (0, 2) and self.options.robust:
                state, residuals = self._set_outliers_aside(state, residuals)
        return state

    def _describe(self, state: _State) -> FittedFormula:
        solution, estimation = state.solution, state.estimation
        root, unresolved, rank = covariance_root(solution.triangle)
        dof, spread = len(estimation.y) - rank, estimation.rows.spread
        deviation = math.sqrt(solution.squares / dof) if dof else math.nan
        # What turns a weighted residual into that of a row of weight 1, and of a typical row.
        one = self.unit * (1.0 if self.weight is None else math.sqrt(self.weight.max()))
        typical = 1.0 if self.weight is None else math.sqrt(np.mean(1 / self.weight))
        known = self.options.absolute_sigma
        noise = state.noise and replace(
            state.noise,
            coefficients=state.noise.coefficients * (deviation * one / state.noise.unit) ** 2,
        )
        X = estimation.X
        if len(X) > KEPT_ROWS:
            ends = extreme_rows(X, self.expression.used)
            X = np.vstack([X[:: len(X) // KEPT_ROWS + 1], X[ends]])
        statuses = ["fixed"] * len(solution.values)
        for i in estimation.movable:
            statuses[i] = "at a bound"
        for i, hidden in zip(solution.free, unresolved, strict=True):
            statuses[i] = "undetermined" if hidden else "fitted"
        weighting = "noise" if noise else "none" if self.weight is None else "given"
        return FittedFormula(
            self.expression,
            solution.values,
            tuple(statuses),
            root * (1 / one if known else deviation),
            len(estimation.y),
            dof,
            1 - solution.squares / spread if spread else math.nan,
            deviation * one,
            (1.0 if known else deviation * one) * typical,
            "known" if known else weighting,
            noise,
            solution.converged,
            X.take(self.expression.used, axis=1),
        )


def read_guesses(
    expression: Expression, start: Mapping[str, object] | None, bounds: Mapping[str, Any] | None
) -> tuple[Floats, Floats | None]:
    """What ``Options`` takes, from values by name."""
    names, given = expression.parameters, dict(start or {})
    for name, value in given.items():
        if not (isinstance(value, float) and math.isfinite(value)):
            check_number("start", name, value)
    values = np.array([given.get(name, math.nan) for name in names], dtype=float)
    if not bounds:
        return values, None
    walls = np.array([[-math.inf, math.inf]] * len(names))
    for name, pair in bounds.items():
        try:
            walls[names.index(name)] = low, high = read_bounds([pair], 1)[0]
        except ValueError:
            refuse("bounds", name, "(lower, upper) with lower <= upper, and None if open", pair)
        if low == high:
            values[names.index(name)] = low
        elif name in given and not low <= values[names.index(name)] <= high:
            refuse("start", name, f"within its bounds, {low} to {high}", given[name])
    return values, np.ascontiguousarray(walls.T)
