"""Decides which cells a study needs, round by round, since tuning depends on earlier results."""

from __future__ import annotations

import hashlib
import math
from collections import deque
from collections.abc import Generator, Iterator
from functools import cache
from typing import Any

import numpy as np

from swarmprop.studies.cases import Case
from swarmprop.studies.dispatch import Work
from swarmprop.studies.keys import blaming
from swarmprop.studies.methods import Method, Score, Setting
from swarmprop.studies.parcels import Packer, Parcel
from swarmprop.studies.records import FINISHED
from swarmprop.studies.spec import Spec
from swarmprop.studies.store import Store
from swarmprop.studies.subjects import Fitted
from swarmprop.studies.trials import Trial


class Plan:
    """``layout`` is complete once ``rounds`` is used up. docs/files.md describes it."""

    def __init__(self, spec: Spec, store: Store) -> None:
        self.spec, self.store, self.packer = spec, store, Packer()
        self._subject = cache(self._read_subject)
        self._asked: dict[int, Work] = {}
        self._seen: set[int] = set()
        self.reused = 0
        self.total = spec.runs * sum(1 + m.count for c in spec.cases for m in c.methods.values())
        self.layout: dict[str, Any] = {
            "title": spec.title,
            "notes": spec.notes,
            "seed": spec.seed,
            "runs": spec.runs,
            "problems": [self._describe(case) for case in spec.cases],
        }

    def stream(self, case: Case, purpose: str = "compare") -> str:
        """What the seeds come from. Tuning has its own, or a lucky setting would keep its luck."""
        return f"{self.spec.seed}/{purpose}/{case.variant.source}"

    def rounds(self) -> Iterator[list[Work]]:
        """The work of each round, which must be done before the next is asked for."""
        waiting = [
            self._settle(case, method, problem["methods"][name])
            for case, problem in zip(self.spec.cases, self.layout["problems"], strict=True)
            for name, method in case.methods.items()
        ]
        while waiting:
            waiting = [steps for steps in waiting if next(steps, False)]
            yield list(self._asked.values())
            self._asked.clear()

    def _describe(self, case: Case) -> dict[str, Any]:
        subject = case.variant.subject
        return {
            "name": case.name,
            "entry": case.entry,
            "label": case.variant.label,
            "detail": case.detail,
            "hidden": case.variant.hidden,
            "data": self._same_data(case, subject) if isinstance(subject, Fitted) else None,
            "scale_targets": getattr(subject, "scale_targets", None),
            "stream": self.stream(case),
            **case.protocol._asdict(),
            "published": case.published,
            "methods": {name: {} for name in case.methods},
        }

    def _same_data(self, case: Case, subject: Fitted) -> str:
        """It is equal for networks whose errors can be compared."""
        alike = subject.data, subject.scale_targets, case.variant.source
        with blaming(f"the problem {case.name!r} cannot be sent to a worker"):
            return self.packer.pack(alike).digest[:16]

    def _settle(self, case: Case, method: Method, entry: dict[str, Any]) -> Generator[bool]:
        """Tunes a method, and then asks for its own runs. It yields to wait for a round."""
        tried, search, scores = dict[str, Any](), method.choose(), None
        try:
            while True:
                settings = search.send(scores)  # type: ignore[arg-type]
                cells = [self._ask(case, method, setting, "tune") for setting in settings]
                yield True
                scores = [self._score(case, method, cell["cell"]) for cell in cells]
                tried |= {cell["setting"]: cell for cell in cells}
        except StopIteration as end:
            entry.update(self._ask(case, method, end.value, "compare"), tuning=list(tried.values()))

    def _ask(self, case: Case, method: Method, setting: Setting, purpose: str) -> dict[str, Any]:
        try:
            optimizer = case.optimizer(method, setting)
        except ValueError:  # values that are each allowed, but not together
            return {"cell": None, "setting": _text(setting), "scheme": ""}
        trial = Trial(optimizer, method.solve_output, case.protocol, self.stream(case, purpose))
        with blaming(f"{method.where} cannot be sent to a worker"):
            parcel = self.packer.pack(trial)
        subject = self._subject(case)
        key = hashlib.sha256((subject.digest + parcel.digest).encode()).hexdigest()
        scheme = str(optimizer) + ", output solved" * method.solve_output
        cell = self.store.cell(key, f"{case.variant.label}: {case.detail}", scheme)
        if cell not in self._seen:
            self._seen.add(cell)
            missing = self.store.missing(cell, self.spec.runs)
            self.reused += self.spec.runs - len(missing)
            self._asked[cell] = Work(cell, subject, parcel, deque(missing))
        return {"cell": cell, "setting": _text(setting), "scheme": scheme}

    def _read_subject(self, case: Case) -> Parcel:
        with blaming(f"the problem {case.name!r} cannot be sent to a worker"):
            return self.packer.pack(case.variant.subject)

    def _score(self, case: Case, method: Method, cell: int | None) -> Score:
        """By the mean, fewer lost runs come first. To the median, a lost run is just the worst."""
        if cell is None:
            return math.inf, math.inf
        field = "validation_loss" if isinstance(case.variant.subject, Fitted) else "loss"
        runs = self.store.read(cell, self.spec.runs, ["outcome", field])
        errors = np.array([error if outcome == FINISHED else math.inf for outcome, error in runs])
        finite = errors[errors < math.inf]
        if method.select == "median":
            return float(np.median(errors)), len(errors) - len(finite)
        return len(errors) - len(finite), float((finite / len(finite)).sum())


def _text(setting: Setting) -> str:
    return ", ".join(f"{name}={value}" for name, value in setting.items())
