"""Where runs are done: on local processes, on a Dask cluster, or by any executor."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple

from swarmprop.processes import make_room_for, start_processes
from swarmprop.studies.parcels import Parcel

BACKLOG = 256  # batches handed to an executor of unknown size
LARGE = 2**16  # bytes; more than this is sent to a cluster once, not with each batch
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"  # Apple's Accelerate, which threadpoolctl cannot limit


class Pool(NamedTuple):
    """It takes ``slots`` batches at once.

    Attributes:
        share: Gives what to submit in place of a parcel that many batches need.
        heals: Whether it goes on after a process has died.
    """

    submit: Callable[..., Future[Any]]
    slots: int
    share: Callable[[Parcel], object] = lambda parcel: parcel
    heals: bool = True


class Lanes:
    """Each process is an executor of its own, so one that dies takes no other's work with it."""

    def __init__(self) -> None:
        self.all: set[Any] = set()
        self.idle: list[Any] = []

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        fresh = not self.idle
        lane = start_processes(1, env=ONE_THREAD) if fresh else self.idle.pop()
        self.all.add(lane)
        try:
            future: Future[Any] = lane.submit(function, *arguments)
        except BrokenExecutor:  # its process died during the last batch, or since
            self.all.remove(lane)
            lane.shutdown(kill_workers=True)
            if fresh:
                raise
            return self.submit(function, *arguments)
        future.add_done_callback(lambda _: self.idle.append(lane))
        return future


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    lanes = Lanes()
    make_room_for(jobs)
    try:
        yield Pool(lanes.submit, jobs)
    finally:
        for lane in lanes.all:
            lane.shutdown(kill_workers=True)


def executor_pool(executor: Executor, jobs: int | None) -> Pool:
    return Pool(executor.submit, jobs or BACKLOG, heals=False)


@contextmanager
def dask_pool(address: str, jobs: int | None) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a Dask cluster needs swarmprop's extra 'dask' to be installed") from None

    def share(parcel: Parcel) -> object:
        # Unlike scattered data, a task's result is made again if the worker holding it dies.
        return client.submit(copy, parcel, pure=False) if len(parcel.pickled) > LARGE else parcel

    with Client(address, set_as_default=False) as client:
        if not (threads := sum(client.nthreads().values())):
            warnings.warn(f"the scheduler at {address} has no workers yet; waiting", stacklevel=2)
        slots = jobs or max(BACKLOG, 2 * threads)
        yield Pool(client.get_executor(pure=False).submit, slots, share)
