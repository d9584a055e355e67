"""A search whose function is outside Python, such as an experiment on a rig."""

from __future__ import annotations

import math
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from swarmprop.checks import Seed, as_floats, check_integer
from swarmprop.engine.arguments import (
    check_needs,
    read_known,
    read_noisy,
    read_problem,
)
from swarmprop.engine.campaign import Campaign, Setup
from swarmprop.engine.limits import read_limits
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.result import Result
from swarmprop.engine.schemes import parse_scheme
from swarmprop.engine.telling import match, read_told
from swarmprop.files import locked
from swarmprop.problems.function import Function
from swarmprop.problems.lines import Lines, digest, seed_of

FORMAT, VERSION = "swarmprop-ask-tell", 1
MOST_ASKED = 100_000  # at once


class AskTell:
    """Proposes points in batches, and learns from their values whenever they come.

    Example::

        search = AskTell([(20, 80), (0, 1)], max_evals=40, seed=0, journal="rig.journal")
        while len(points := search.ask(8)):
            search.tell(points, [measure(point) for point in points])
        print(search.result())

    The arguments are those of ``minimize``. Every point that it proposes meets the constraints.
    With a journal, making the same search again, in any process, goes on where the last left off.
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        method: str | Optimizer | None = "auto",
        x0: Any = None,
        integrality: ArrayLike | None = None,
        constraints: Any = (),
        known: tuple[Any, ArrayLike] | None = None,
        noisy: bool | Literal["auto"] = "auto",
        max_evals: int | None = None,
        seed: Seed = None,
        journal: str | os.PathLike[str] | None = None,
    ) -> None:
        problem, starts = read_problem(
            _outside, bounds, x0, integrality=integrality, constraints=constraints
        )
        assert isinstance(problem, Function)
        optimizer = None if method is None or method == "auto" else parse_scheme(method)
        if optimizer is not None:
            check_needs(optimizer, problem)
        self._setup = Setup(
            _keeping_all(problem),
            optimizer,
            read_limits("AskTell", max_evals=max_evals).get("max_evals", math.inf),
            starts,
            None if known is None else read_known(known, problem),
            read_noisy(noisy, problem),
        )
        self._path = None if journal is None else Path(journal).absolute()
        self._events: list[dict[str, Any]] = []  # every ask and tell, which decide the state
        self._campaign: Campaign | None = None
        self._unwind: Any = tuple  # ends the scheme, at the latest when this object goes
        self._size = 0  # of the journal, when it was last read or written
        with self._opened() as lines:
            saved = lines.header() if lines else {}
            _, self._seed, entropy = seed_of(saved, seed)
            run = {"method": str(optimizer or "auto"), "bounds": _describe(problem)}
            run["seed"] = self._seed
            if lines and saved:
                lines.require_same(saved, run)
            elif lines:
                lines.begin({**run, "entropy": entropy})
        with self._state():
            pass

    def ask(self, count: int = 1) -> Any:
        """The next points, as (count, variables) or as a list of dicts.

        There are fewer only when the budget ends, or when a discrete space has no more.
        """
        check_integer("ask", "count", count, 0, MOST_ASKED)
        with self._state() as (campaign, lines):
            self._campaign = None  # until it is sure to be whole
            if len(x := campaign.ask(count)):
                self._record(lines, {"ask": int(count), "x": x.tolist()})
            elif campaign.is_exhausted and not len(campaign.x):
                raise ValueError("AskTell: no point was found that meets the constraints")
            self._campaign = campaign
            return campaign.problem.to_user(x)

    def tell(self, points: Any, values: Any) -> None:
        """Give the values of any points that are pending. NaN or None is a failed experiment.

        Points may have been rounded a little. Telling a point its own value again does nothing, and
        another value is an error. After an error, nothing of that call has been taken.
        """
        with self._state() as (campaign, lines):
            x = read_told(points, campaign.setup.function)
            given = np.atleast_1d(as_floats("values", values))
            if given.shape not in ((len(x),), (len(x), 1)):
                raise ValueError(f"tell: there are {len(x)} points, but {given.size} values")
            fun = np.where(np.isfinite(given), given, np.inf).ravel().tolist()
            if rows := match(campaign, x, fun):
                numbers, new = list(rows), list(rows.values())
                x, fun = np.clip(x[new], *campaign.problem.bounds.T), [fun[row] for row in new]
                asked = [number - campaign.first_asked for number in numbers]
                self._campaign = None
                self._record(lines, {"tell": asked, "x": x.tolist(), "fun": fun})
                campaign.tell(numbers, x, fun)
                self._campaign = campaign

    @property
    def pending(self) -> Any:
        """The points that have been asked for, and not told."""
        with self._state() as (campaign, _):
            return campaign.problem.to_user(campaign.x[campaign.pending])

    def result(self) -> Result:
        """The best of all that has been told, at any time."""
        with self._state() as (campaign, _):
            return campaign.result()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_campaign": None, "_unwind": tuple}

    @contextmanager
    def _opened(self) -> Iterator[Lines | None]:
        """The journal is held only during a call, so no search keeps another from it."""
        if self._path is None:
            yield None
            return
        with self._path.open("a+b") as file, locked(file, f"the journal {self._path}"):
            yield Lines(file, self._path, FORMAT, VERSION)

    @contextmanager
    def _state(self) -> Iterator[tuple[Campaign, Lines | None]]:
        """It is replayed after an error, on another thread, or once the journal has changed."""
        with self._opened() as lines:
            if lines and lines.file.seek(0, os.SEEK_END) != self._size:
                self._campaign, self._events = None, self._read(lines)
            if self._campaign is None or self._campaign.thread != threading.get_ident():
                self._campaign = self._replay()
            yield self._campaign, lines

    def _read(self, lines: Lines) -> list[dict[str, Any]]:
        if lines.header().get("seed") != self._seed:
            raise ValueError(f"the journal {self._path} has been removed or replaced")
        events, asked, dim = list[dict[str, Any]](), list[Any](), self._setup.function.dim

        def take(event: dict[str, Any]) -> None:
            x = np.array(event["x"], dtype=float).reshape(-1, dim)
            if "ask" in event:
                asked.extend(x)
            else:
                for number, _, value in zip(event["tell"], x, event["fun"], strict=True):
                    asked[number] = float(value)
            events.append(event)

        lines.read(take)
        self._size = lines.file.seek(0, os.SEEK_END)
        return events

    def _record(self, lines: Lines | None, event: dict[str, Any]) -> None:
        if lines:
            lines.append(event)
            lines.sync()
            self._size = lines.file.seek(0, os.SEEK_END)
        self._events.append(event)

    def _replay(self) -> Campaign:
        campaign = Campaign(self._setup, int(self._seed, 16))
        self._unwind()  # the campaign before
        self._unwind = weakref.finalize(self, campaign.abandon_scheme)
        self._unwind.atexit = False
        for event in self._events:
            x = np.array(event["x"], dtype=float)
            if "ask" in event:
                campaign.ask_again(event["ask"], x)
            else:
                campaign.tell([k + campaign.first_asked for k in event["tell"]], x, event["fun"])
        return campaign


def _outside(x: Any) -> float:
    raise AssertionError("its values are told")


def _keeping_all(problem: Function) -> Function:
    """An experiment costs more than a constraint, so all are tested first."""
    kept = []
    for each in problem.calls.constraints:
        if each.matrix is None and (each.lower == each.upper).any():
            raise ValueError(
                f"AskTell: {each.name} is an equality, and so must be a LinearConstraint on "
                "variables that are no choices and on no log scale"
            )
        kept.append(each._replace(keep=each.lower < each.upper))
    calls = problem.calls._replace(constraints=tuple(kept))
    return Function(calls, problem.bounds, problem.init, problem.discrete)


def _describe(problem: Function) -> str:
    """A digest of the variables. Of an option that is an object, only its type lasts."""
    described: list[Any] = [problem.bounds.tolist()]
    for name, variable in problem.calls.space.variables.items() if problem.calls.space else ():
        options = getattr(variable, "options", ())
        plain = [each if np.isscalar(each) else type(each).__name__ for each in options]
        described.append((str(name), type(variable).__name__, list(map(str, plain))))
    return digest(repr(described).encode()).hex()
