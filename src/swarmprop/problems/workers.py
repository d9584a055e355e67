"""An expensive function, evaluated on worker processes."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle

from swarmprop._types import Floats
from swarmprop.problems.function import Arrivals, Function, Wrapper
from swarmprop.processes import start_processes, usable_processes

_function: Function  # in a worker


class OnWorkers(Wrapper):
    def __init__(self, inner: Function, pool: Any) -> None:
        super().__init__(inner)
        self.pool, self.lazy = pool, False

    def arrivals(self, x: Floats) -> Arrivals:
        if len(x) == 1 and self.calls.jac is True:  # its gradient may be wanted next, and here
            yield from self.inner.arrivals(x)
            return
        rows = {self.pool.submit(_evaluate, x[row : row + 1].copy()): row for row in range(len(x))}
        while rows:  # on Windows, Ctrl-C cannot end a wait, so each is short
            for future in wait(rows, timeout=0.5, return_when=FIRST_COMPLETED).done:
                yield rows.pop(future), future.result()


@contextmanager
def on_workers(function: Function, workers: int) -> Iterator[Function]:
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise ValueError(f"workers: the function cannot be sent to a process: {error}") from error
    pool = start_processes(workers if workers > 0 else usable_processes(), partial(_load, pickled))
    try:
        yield OnWorkers(function, pool)
    finally:
        pool.shutdown(kill_workers=True)


def _load(pickled: bytes) -> None:
    global _function
    _function = cloudpickle.loads(pickled)


def _evaluate(point: Floats) -> float:
    return next(_function.arrivals(point))[1]
