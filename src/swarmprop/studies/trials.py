"""One run of one method on one problem. This is all that a worker does."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter
from traceback import walk_tb
from typing import Any, NamedTuple

import numpy as np

from swarmprop._types import Floats, Indices
from swarmprop.blas import one_blas_thread
from swarmprop.engine.minimize import minimize
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.result import Result
from swarmprop.problems.constrained import under_constraints
from swarmprop.studies.parcels import Parcel
from swarmprop.studies.records import FAILED, FINISHED, GRID, INFEASIBLE, OVERFLOW, Record, pack
from swarmprop.studies.subjects import Fitted, Instance, Subject

LONGEST_REASON = 500
MARKED = 10**7  # the test error is followed for this many iterations


class Protocol(NamedTuple):
    """What all runs of a problem share. ``target`` and ``levels`` count from a known minimum."""

    limits: dict[str, Any]
    target: float | None
    levels: tuple[float, ...]
    read_at: int | None


class Seeds(NamedTuple):
    data: int
    search: int


def seeds_of(stream: str, run: int) -> Seeds:
    """They have 48 bits, which a spreadsheet shows in full."""
    digest = hashlib.blake2b(f"{stream}/{run}".encode(), digest_size=12).digest()
    return Seeds(int.from_bytes(digest[:6]), int.from_bytes(digest[6:]))


@dataclass(frozen=True)
class Trial:
    """All that sets a run's result, but for the problem and the number of the run."""

    optimizer: Optimizer
    solve_output: bool
    protocol: Protocol
    stream: str

    def run(self, subject: Subject, run: int) -> Record:
        limits, target, _, read_at = self.protocol
        seeds = seeds_of(self.stream, run)
        instance = subject.instance(seeds.data, self.solve_output)
        minimum = instance.problem.minimum or 0.0
        marks = None
        if isinstance(subject, Fitted):
            marks = np.append(_grid_to(limits.get("max_iter", MARKED)), read_at or 1)
        result = minimize(
            instance.problem,
            method=self.optimizer,
            target=None if target is None else target + minimum,
            seed=seeds.search,
            snapshots=marks,
            **limits,
        )
        if result.status == "interrupted" or not result.nfev:
            raise RuntimeError("it was interrupted" if result.nfev else "it evaluated nothing")
        return self._record(run, result, result.history - minimum, subject, instance)

    def _record(
        self, run: int, result: Result, errors: Floats, subject: Subject, instance: Instance
    ) -> Record:
        spent, last = result.history_nfev, result.nit - 1
        read = min(last, (self.protocol.read_at or result.nit) - 1)
        diverged = [stage.status == "diverged" for stage in result.stages]
        overflowed = errors[read] == math.inf or (read == last and diverged and all(diverged))
        curves = np.empty((1 + result.nit, 1 + isinstance(subject, Fitted)))  # after 0, 1, 2...
        curves[0], curves[1:, 0], network = math.inf, errors, dict[str, Any]()
        if isinstance(subject, Fitted):
            curves[1:, 1], network = _generalisation(result, read, subject, instance)
            overflowed = overflowed or network["test_loss"] == math.inf

        outcome = OVERFLOW if overflowed else FINISHED
        if not result.feasible or (errors[read] == math.inf and result.fun < math.inf):
            outcome = INFEASIBLE if under_constraints(instance.problem).constrained else outcome

        # Errors never rise, so each level is first reached where it would be sorted in.
        first = (result.nit - errors[::-1].searchsorted(self.protocol.levels, "right")).tolist()
        reached = [i + 1 if i <= last else math.nan for i in first]
        reached += [spent[i] if i <= last else math.nan for i in first]
        by_iteration = curves.take(_grid_to(result.nit), 0, mode="clip")
        by_evaluation = curves.take(spent.searchsorted(_grid_to(result.nfev), "right"), 0)
        return Record(
            run,
            outcome,
            result.status,
            sum(diverged),
            loss=float(errors[read]),
            iterations=read + 1,
            evaluations=int(spent[read]),
            last_evaluations=result.nfev,
            seconds=float(result.history_time[read]),
            reached=pack(np.array(reached, dtype=float)),
            by_iteration=pack(by_iteration),
            by_evaluation=pack(by_evaluation),
            **network,
        )


@lru_cache(64)
def _grid_to(count: int) -> Indices:
    return GRID[: GRID.searchsorted(count) + 1]


def _generalisation(
    result: Result, read: int, subject: Fitted, instance: Instance
) -> tuple[Floats, dict[str, Any]]:
    """The test error after each iteration, held from one snapshot to the next; and the fields."""
    assert instance.sets is not None
    kept = result.snapshots | {result.nit: result.x}
    weights = kept[read + 1]
    at_marks = subject.errors(np.array(list(kept.values())), instance.sets.test)
    tests = np.repeat(at_marks, np.diff([*kept, result.nit + 1]))
    scale, span = float(instance.target_scaling.scale[0]), float(np.ptp(instance.sets.train.y))
    return tests, {
        "test_loss": float(tests[read]),
        "validation_loss": float(subject.errors(weights[None], instance.sets.validation)[0]),
        "last_test_loss": float(tests[-1]),
        "to_raw": scale * scale,
        "to_scaled": 1 / (span * span or 1),
        "weights": pack(weights),
    }


def run_batch(subject: Parcel, trial: Parcel, runs: list[int]) -> tuple[list[Record], float]:
    """The records, and the seconds that they took. What raises here fails only its own run."""
    try:
        subject.open(), trial.open()  # imports are not timed
    except Exception as error:
        return [failure(run, "the worker could not load it", error) for run in runs], 0.0
    records, started = [], perf_counter()
    with one_blas_thread():
        for run in runs:
            try:
                records.append(trial.open().run(subject.open(), run))
            except (Exception, SystemExit) as error:
                records.append(failure(run, f"it raised{_place(error)}", error))
    return records, perf_counter() - started


def _place(error: BaseException) -> str:
    """The first line of code, on the way to an error, that is not swarmprop's."""
    for frame, line in walk_tb(error.__traceback__):
        if not (module := str(frame.f_globals.get("__name__"))).startswith("swarmprop."):
            return f" in {module}, line {line}"
    return ""


def failure(run: int, what: str, error: BaseException) -> Record:
    reason = " ".join(f"{what}: {type(error).__name__}: {error}".split())
    return Record(run, FAILED, reason[:LONGEST_REASON].encode(errors="replace").decode())
