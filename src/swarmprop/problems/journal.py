"""A record of evaluations, so that a killed run need not pay for them again.

A run is decided by its seed and its function's values. Started again, it asks for the same
points, and gets the recorded answers. docs/files.md describes the format.
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from swarmprop._types import Floats
from swarmprop.checks import Seed, read_seed
from swarmprop.problems.function import Arrivals, Function, Wrapper
from swarmprop.problems.reach import Reach

# A source of noise is in a new state at each start, and a noisy function cannot be checked.
NOISE = (np.random.Generator, np.random.RandomState, random.Random, Iterator)
FORMAT, VERSION = "swarmprop-journal", 1
SECONDS_PER_SYNC = 1.0


class Journaled(Wrapper):
    def __init__(self, inner: Function, file: BinaryIO, path: Path) -> None:
        super().__init__(inner)
        self.file, self.path = file, path
        # A queue per point, because a noisy function gives a new value each time.
        self.answers: defaultdict[tuple[str, bytes], deque[Any]] = defaultdict(deque)
        self.doubted: set[str] = set()  # kinds of record to check, since the code has changed
        self.synced = time.monotonic()

    def recall(self, kind: str, x: Floats) -> Any:
        answers = self.answers.get((kind, _digest(x.tobytes())))
        if not answers:
            return None
        self._confirm(kind, x, answers[0])
        return answers.popleft()

    def write(self, record: dict[str, Any]) -> None:
        self.file.write(json.dumps(record).encode() + b"\n")
        self.file.flush()
        if time.monotonic() - self.synced > SECONDS_PER_SYNC:
            os.fsync(self.file.fileno())
            self.synced = time.monotonic()

    def arrivals(self, x: Floats) -> Arrivals:
        new = []
        for row, point in enumerate(x):
            if (value := self.recall("fun", point)) is None:
                new.append(row)
            else:
                yield row, value
        if new:
            for i, value in self.inner.arrivals(x[new]):
                self.write({"x": x[new[i]].tolist(), "fun": value})
                yield new[i], value

    def slope(self, x: Floats) -> Floats:
        if (gradient := self.recall("jac", x)) is None:
            gradient = self.inner.slope(x).tolist()
            self.write({"x": x.tolist(), "jac": gradient})
        return np.array(gradient)

    def _confirm(self, kind: str, point: Floats, recorded: Any) -> None:
        if kind not in self.doubted or not np.isfinite(recorded).all():
            return
        now = (
            self.inner.slope(point) if kind == "jac" else next(self.inner.arrivals(point[None]))[1]
        )
        if not np.allclose(now, recorded, rtol=1e-12, atol=0):
            raise ValueError(
                f"the journal {self.path} is of another function: it has the {kind} {recorded} "
                f"where this one gives {now}; use a new path"
            )
        self.doubted.remove(kind)

    def load(self, size: int) -> None:
        """Read the records after the header's ``size`` bytes, and drop a last one that is torn."""
        for number, line in enumerate(self.file, start=2):
            if not line.endswith(b"\n"):
                break
            try:
                record = json.loads(line)
                kind = "jac" if "jac" in record else "fun"
                point = np.array(record["x"], dtype=float).reshape(self.dim)
                answer = np.array(record[kind], dtype=float).reshape(
                    point.shape if kind == "jac" else ()
                )
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"the journal {self.path} is damaged at line {number}") from None
            self.answers[kind, _digest(point.tobytes())].append(answer.tolist())
            size += len(line)
        self.file.truncate(size)


@contextmanager
def journaled(
    function: Function, path: str | os.PathLike[str], scheme: str, seed: Seed
) -> Iterator[tuple[Function, Seed]]:
    """Yield the function with its journal, and the seed: the journal's own, if none is given."""
    with Path(path).open("a+b") as file:
        file.seek(0)
        journal, first = Journaled(function, file, Path(path)), file.readline()
        saved = _read_header(first, path) if first else {}
        entropy = saved.get("entropy", np.random.SeedSequence().entropy)
        seed = entropy if seed is None else seed
        state = read_seed("minimize", seed).bit_generator.state
        run = {
            "method": scheme,
            "bounds": _digest(function.bounds.tobytes()).hex(),
            "seed": _digest(repr(state).encode()).hex(),
        }
        code = Reach(_is_users, NOISE).digest((function.function, function.jac))
        if not saved:
            journal.write(
                {"format": FORMAT, "version": VERSION, **run, "entropy": entropy, "code": code}
            )
        elif changed := [name for name in run if saved.get(name) != run[name]]:
            names = " and ".join(changed)
            raise ValueError(f"the journal {path} is of another run's {names}; use a new path")
        else:
            journal.load(len(first))
            journal.doubted = set() if saved.get("code") == code else {"fun", "jac"}
        yield journal, seed


def _is_users(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and package not in ("swarmprop", *sys.stdlib_module_names)


def _read_header(line: bytes, path: object) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads(line)
        if header["format"] != FORMAT or not line.endswith(b"\n"):
            raise ValueError
        newer = header["version"] > VERSION
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} exists, and is not a swarmprop journal") from None
    if newer:
        raise ValueError(f"the journal {path} is of a newer version; upgrade swarmprop")
    return header


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
