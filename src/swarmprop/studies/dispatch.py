"""Hands runs to a pool in batches, and stores their records as they come back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from swarmprop.studies.parcels import Parcel
from swarmprop.studies.pools import Pool
from swarmprop.studies.records import Record
from swarmprop.studies.store import Store
from swarmprop.studies.trials import failure, run_batch

BATCH_SECONDS = 0.25  # short runs travel together, so about this much finished work is in flight
GROWTH = 16  # of one batch over the last, since runs may take longer than the first few did
LARGEST_BATCH = 1000


@dataclass(eq=False)
class Work:
    """The runs that a cell still needs."""

    cell: int
    subject: Parcel
    trial: Parcel
    runs: deque[int]
    batch: int = 1


class Dispatcher:
    def __init__(self, pool: Pool, store: Store, stored: Callable[[int], None]) -> None:
        self.pool, self.store, self.stored = pool, store, stored
        self.waiting: deque[Work] = deque()
        self.suspects: deque[tuple[Work, int]] = deque()  # the runs of batches that were lost
        self.flying: dict[Future[Any], tuple[Work, list[int]]] = {}
        self.landed: SimpleQueue[Future[Any]] = SimpleQueue()
        self.shared: dict[Parcel, object] = {}

    def run(self, works: Iterable[Work]) -> None:
        self.waiting.extend(work for work in works if work.runs)
        self.store.add([])  # the new cells
        records: list[tuple[int, Record]] = []
        try:
            while True:
                try:
                    self._fill()  # first, so that no worker waits for the disk
                finally:
                    self.store.add(records)
                self.stored(len(records))
                if not self.flying:
                    return
                records = self._collect()
        finally:
            for future in self.flying:
                future.cancel()

    def _fill(self) -> None:
        while len(self.flying) < self.pool.slots and (self.suspects or self.waiting):
            if self.suspects:
                work, *runs = self.suspects.popleft()
            else:
                work = self.waiting[0]
                runs = [work.runs.popleft() for _ in range(min(work.batch, len(work.runs)))]
                if not work.runs:
                    self.waiting.popleft()
            if work.subject not in self.shared:
                self.shared[work.subject] = self.pool.share(work.subject)
            try:
                future = self.pool.submit(run_batch, self.shared[work.subject], work.trial, runs)
            except Exception as error:
                raise _gone(repr(error)) from error
            self.flying[future] = work, runs
            future.add_done_callback(self.landed.put)

    def _collect(self) -> list[tuple[int, Record]]:
        try:
            futures = [self.landed.get(timeout=0.5)]  # on Windows, Ctrl-C cannot end the wait
        except Empty:
            return []
        futures += [self.landed.get() for _ in range(self.landed.qsize())]
        return [pair for future in futures for pair in self._records(future)]

    def _records(self, future: Future[Any]) -> list[tuple[int, Record]]:
        work, runs = self.flying.pop(future)
        if future.cancelled():
            raise _gone("it cancelled a run")
        if (error := future.exception()) is None:
            records, seconds = future.result()
            fitting = BATCH_SECONDS * len(runs) / max(seconds, 1e-9)
            work.batch = int(max(1, min(fitting, GROWTH * len(runs), LARGEST_BATCH)))
            return [(work.cell, record) for record in records]
        if isinstance(error, BrokenExecutor) and not self.pool.heals:
            raise _gone(repr(error))
        if len(runs) > 1:  # each gets a batch of its own, so that only the culprit fails
            self.suspects.extend((work, run) for run in runs)
            return []
        died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
        what = "its worker died" if died else "its worker raised"
        return [(work.cell, failure(runs[0], what, error))]


def _gone(reason: str) -> OSError:
    return OSError(
        f"the executor stopped working: {reason}. "
        "The runs stored so far are safe, and the same study carries on"
    )
