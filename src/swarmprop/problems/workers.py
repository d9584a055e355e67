"""An expensive function, evaluated on worker processes."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager
from typing import Any

import cloudpickle
from loky import ProcessPoolExecutor

from swarmprop._types import Floats
from swarmprop.problems.function import Arrivals, Function, Wrapper

_function: Function  # in a worker


class OnWorkers(Wrapper):
    def __init__(self, inner: Function, pool: Any) -> None:
        super().__init__(inner)
        self.pool, self.lazy = pool, False

    def arrivals(self, x: Floats) -> Arrivals:
        rows = {self.pool.submit(_evaluate, x[row : row + 1].copy()): row for row in range(len(x))}
        for future in as_completed(rows):
            yield rows[future], future.result()


@contextmanager
def on_workers(function: Function, workers: int) -> Iterator[Function]:
    """loky's workers take lambdas, and need no ``if __name__ == "__main__"`` guard."""
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise ValueError(f"workers: the function cannot be sent to a process: {error}") from error
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(pickled, os.getpid()))
    try:
        yield OnWorkers(function, pool)
    finally:
        pool.shutdown(kill_workers=True)


def _start(pickled: bytes, parent: int) -> None:
    global _function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    _function = cloudpickle.loads(pickled)


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _evaluate(point: Floats) -> float:
    return next(_function.arrivals(point))[1]
