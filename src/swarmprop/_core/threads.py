"""Helper threads for the kernels.

OpenMP is avoided because its runtime clashes with other libraries' copies and hangs after
``fork``. ``ThreadPoolExecutor`` refuses work once the main thread has ended, and takes
longer to hand a task over than a small kernel takes to run.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue


class _Task:
    """A call that runs at most once: on a helper, unless its owner withdraws it first."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.work: Callable[[], None] | None = work
        self.running = threading.Lock()
        self.error: BaseException | None = None

    def run(self) -> None:
        with self.running:
            try:
                if self.work:
                    self.work()
            except BaseException as error:
                self.error = error

    def settle(self) -> None:
        with self.running:
            self.work = None


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.tasks: SimpleQueue[_Task] = SimpleQueue()
        self.size = 0

    def submit(self, tasks: list[_Task]) -> None:
        while self.size < len(tasks):
            self.size += 1
            threading.Thread(target=self.serve, name="swarmprop", daemon=True).start()
        for task in tasks:
            self.tasks.put(task)

    def serve(self) -> None:
        while True:
            self.tasks.get().run()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # a child inherits no threads


def together(work: Callable[[], None], threads: int) -> None:
    """Call ``work``, which drains a shared queue, here and on up to ``threads - 1`` helpers."""
    tasks = [_Task(work) for _ in range(threads - 1)]
    _pool.submit(tasks)
    try:
        work()
    except InterruptedError:  # a helper failed, and its error follows
        if not any(_settled(tasks)):
            raise
    finally:
        errors = _settled(tasks)
    for error in errors:
        raise error


def _settled(tasks: list[_Task]) -> list[BaseException]:
    for task in tasks:
        task.settle()
    return [t.error for t in tasks if t.error and not isinstance(t.error, InterruptedError)]


def usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
