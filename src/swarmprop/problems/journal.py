"""A record of evaluations, so that a killed run need not pay for them again.

A run is decided by its seed and its function's values. Started again, it asks for the same
points, and gets the recorded answers. If it asks for others, as after an upgrade, a new leg
begins, which is handed all that is recorded. docs/files.md describes the format.
"""

from __future__ import annotations

import math
import os
import random
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path
from types import GeneratorType
from typing import Any, BinaryIO, NoReturn

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import Seed
from swarmprop.files import locked
from swarmprop.problems.constraints import Measured
from swarmprop.problems.function import Arrivals, Diverted, Function, Wrapper, most_repeated
from swarmprop.problems.least_squares import SumOfSquares
from swarmprop.problems.lines import Lines, digest, seed_of
from swarmprop.problems.reach import Reach

# A source of noise is in a new state at each start, which is no change to the function.
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
NOISE = (
    *GENERATORS,
    GeneratorType,
    count,
    cycle,
    type(iter([0])),
    type(iter((0,))),
    type(iter(range(0))),
)
FORMAT, VERSION = "swarmprop-journal", 2
SECONDS_PER_SYNC = 1.0
Key = tuple[str, bytes]  # a kind of record, and a digest of its point
READINGS, ERRORS = 8, 6  # of a noisy function that has changed; their mean may be so far off


class Journal(Wrapper):
    """The function behind its journal.

    Attributes:
        rng: The generator of the present leg.
        known: The points and values of the legs before it, if any.
    """

    def __init__(self, inner: Function, file: BinaryIO, path: Path) -> None:
        super().__init__(inner)
        self.lines, self.path = Lines(file, path, FORMAT, VERSION), path
        function, jac, args, _, space, _ = inner.calls
        variables = [(name, vars(each)) for name, each in space.variables.items()] if space else []
        limits = [(each.function, each.args) for each in self.late]
        self.code = Reach(_is_users, NOISE).digest((function, jac, *args, *variables, *limits))
        self.codes: set[str] = set()  # of the functions that have written to it
        self.records: list[tuple[str, Floats, Any]] = []  # as it was opened: kind, point, answer
        self.leg, self.leg_start = 0, 0  # its number, and its first record
        self.doubted: set[str] = set()  # kinds of record to check, since the code has changed
        self.changed = False  # whether single values must be checked against the function
        self.confirmed: set[Key] = set()
        self.unwritten: list[dict[str, Any]] = []  # lines that wait for a record to follow them
        self.synced = time.monotonic()

    def open(self, scheme: str, seed: Seed) -> None:
        saved = self.lines.header()
        self.rng, self.seed, entropy = seed_of(saved, seed)
        bounds = digest(self.bounds.tobytes()).hex()
        run: dict[str, Any] = {"method": scheme, "bounds": bounds, "seed": self.seed}
        kind = "residuals" if self.has_residuals else None
        if (every := self.calls.constraints) or "constraints" in saved:
            limits = [
                [np.asarray(n).tolist() for n in (c.lower, c.upper, c.keep, c.matrix)]
                for c in every
            ]
            run["constraints"] = digest(repr(limits).encode()).hex()
        if saved and saved.get("function") != kind:
            raise ValueError(f"the journal {self.path} is of another function; use a new path")
        if not saved:
            self.codes.add(self.code)
            more = {"function": kind} if kind else {}
            self.lines.begin({**run, "entropy": entropy, "code": self.code, **more})
        else:
            if saved["version"] == 1:  # it left out options that had the defaults of its day
                run["method"] = scheme.partition("(")[0]
                saved["method"] = str(saved.get("method")).partition("(")[0]
            self.lines.require_same(saved, run)
            self.codes.add(str(saved.get("code")))
            self.lines.read(self._read)
        self._rewind()
        if self.codes == {self.code}:
            return
        if repeated := most_repeated(*self._evaluations(len(self.records))):
            self._check_mean(*repeated)
        else:  # the best and a failure are checked before more is paid for
            self.changed = True
            self.doubted, values = {"fun", "jac"}, [r for r in self.records if r[0] == "fun"]
            finite = sorted((r for r in values if math.isfinite(r[2])), key=lambda r: r[2])
            for record in finite[:1] + [r for r in values if not math.isfinite(r[2])][:1]:
                self._check(*record)

    def begin_leg(self) -> None:
        self.leg, self.leg_start = self.leg + 1, len(self.records)
        self.unwritten.append({"leg": self.leg})
        self._rewind()

    def confirm(self, x: Floats) -> None:
        """Check a result against the function as it is now, if that may have changed."""
        for kind, point, answer in self.records if self.changed else ():
            if kind == "fun" and point.tobytes() == x.tobytes():
                return self._check(kind, point, answer)

    def _rewind(self) -> None:
        # A queue per point, because a noisy function gives a new value each time.
        self.answers: defaultdict[Key, deque[Any]] = defaultdict(deque)
        for kind, point, answer in self.records[self.leg_start :]:
            self.answers[_key(kind, point)].append(answer)
        self.ahead = {key for key in self.answers if key[0] == "fun"}
        self.known = self._evaluations(self.leg_start) if self.leg else None
        # Earlier legs' answers hold however often they are asked for, unless there is noise.
        self.earlier: dict[Key, Any] = {}
        self.values: dict[Key, float] = {}  # of this leg, which would show that
        if self.known:
            self.rng = np.random.default_rng([int(self.seed, 16), self.leg])
            past = () if most_repeated(*self.known) else self.records[: self.leg_start]
            self.earlier = {_key(kind, point): answer for kind, point, answer in past}

    def _evaluations(self, records: int) -> tuple[Floats, list[float]]:
        past = [record for record in self.records[:records] if record[0] == "fun"]
        points = np.array([point for _, point, _ in past]).reshape(-1, self.dim)
        return points, [value for _, _, value in past]

    def _recall(self, kind: str, x: Floats) -> Any:
        if (key := _key(kind, x)) in self.earlier:
            return self.earlier[key]
        if not (answers := self.answers.get(key)):
            return None
        if kind in self.doubted and np.isfinite(answers[0]).all():
            self._check(kind, x, answers[0])
            self.doubted.remove(kind)
        self.ahead.discard(key)
        return answers.popleft()

    def arrivals(self, x: Floats) -> Arrivals:
        for row, value in self._recalled_or_new(x):
            if self.earlier and math.isfinite(value):
                first = self.values.setdefault(_key("fun", x[row]), value)
                self.earlier = self.earlier if math.isclose(first, value, rel_tol=1e-12) else {}
            yield row, value

    def _recalled_or_new(self, x: Floats) -> Arrivals:
        new = []
        for row, point in enumerate(x):
            if (value := self._recall("fun", point)) is None:
                new.append(row)
            else:
                yield row, value
        if new and self.ahead:
            raise Diverted
        for i, value in self.inner.arrivals(x[new]) if new else ():
            self._write({"x": x[new[i]].tolist(), "fun": value, **_details(value)})
            yield new[i], value

    def slope(self, x: Floats) -> Floats:
        if (gradient := self._recall("jac", x)) is None:
            gradient = self.inner.slope(x).tolist()
            self._write({"x": x.tolist(), "jac": gradient})
        return np.array(gradient)

    def _check(self, kind: str, point: Floats, recorded: Any) -> None:
        if (key := _key(kind, point)) in self.confirmed:
            return
        now = (
            self.inner.slope(point) if kind == "jac" else next(self.inner.arrivals(point[None]))[1]
        )
        if not np.allclose(now, recorded, rtol=1e-12, atol=0, equal_nan=True):
            self._refuse(kind, recorded, now)
        if isinstance(now, Measured):
            for own, old in zip(now.constraints, recorded.constraints, strict=True):
                if own.shape != old.shape or not np.allclose(own, old, 1e-12, 0, equal_nan=True):
                    self._refuse("constraint", old.tolist(), own.tolist())
        self.confirmed.add(key)

    def _check_mean(self, point: Floats, recorded: Floats) -> None:
        now = np.array([value for _, value in self.inner.arrivals(point[None].repeat(READINGS, 0))])
        if len(now := now[np.isfinite(now)]) < 2:
            self._refuse("mean", recorded.mean(), "too few finite values")
        deviation = max(now.std(ddof=1), recorded.std(ddof=1))
        error = deviation * math.sqrt(1 / len(now) + 1 / len(recorded))
        if abs(now.mean() - recorded.mean()) > ERRORS * error:
            self._refuse("mean", recorded.mean(), now.mean())

    def _refuse(self, kind: str, recorded: object, now: object) -> NoReturn:
        raise ValueError(
            f"the journal {self.path} is of another function: it has the {kind} {recorded} "
            f"where this one gives {now}; use a new path"
        )

    def _write(self, record: dict[str, Any]) -> None:
        if self.code not in self.codes:
            self.codes.add(self.code)
            self.unwritten.append({"code": self.code})
        for line in (*self.unwritten, record):
            self.lines.append(line)
        self.unwritten.clear()
        if time.monotonic() - self.synced > SECONDS_PER_SYNC:
            self.lines.sync()
            self.synced = time.monotonic()

    def _read(self, record: dict[str, Any]) -> None:
        if "code" in record:
            self.codes.add(record["code"])
        elif "leg" in record:
            self.leg, self.leg_start = self.leg + 1, len(self.records)
        else:
            kind = "jac" if "jac" in record else "fun"
            point = np.array(record["x"], dtype=float).reshape(self.dim)
            shape = () if kind == "fun" else -1 if self.has_residuals else self.dim
            answer = np.array(record[kind], dtype=float).reshape(shape).tolist()
            if kind == "fun" and self.has_residuals:
                answer = SumOfSquares(record["residuals"])
            if kind == "fun" and self.late:
                answer = Measured(answer, [np.array(v, dtype=float) for v in record["constraints"]])
            self.records.append((kind, point, answer))


@contextmanager
def open_journal(
    function: Function, path: str | os.PathLike[str], scheme: str, seed: Seed
) -> Iterator[Journal]:
    """Without a seed, the run has the journal's own."""
    with Path(path).open("a+b") as file, locked(file, f"the journal {path}"):
        journal = Journal(function, file, Path(path))
        journal.open(scheme, seed)
        yield journal


def _details(value: float) -> dict[str, Any]:
    if isinstance(value, Measured):
        return _details(value.value) | {"constraints": [v.tolist() for v in value.constraints]}
    return {"residuals": value.residuals.tolist()} if isinstance(value, SumOfSquares) else {}


def _is_users(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and package not in ("swarmprop", *sys.stdlib_module_names)


def _key(kind: str, point: Floats) -> Key:
    return kind, digest(point.tobytes())
