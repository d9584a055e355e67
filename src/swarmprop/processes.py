"""Worker processes that leave Ctrl-C to their parent, and do not outlive it."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from loky import ProcessPoolExecutor, cpu_count

from swarmprop.registry import PluginWarning

SPARE_FILES, FILES_PER_WORKER = 64, 16


def start_processes(
    count: int, prepare: Callable[[], None] | None = None, env: dict[str, str] | None = None
) -> Any:
    """loky's workers take lambdas, and need no ``if __name__ == "__main__"`` guard."""
    make_room_for(count)
    return ProcessPoolExecutor(count, initializer=_start, initargs=(os.getpid(), prepare), env=env)


def make_room_for(workers: int) -> None:
    """Raise the limit on open files, which on a Mac is 256, as far as they need and is allowed."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = SPARE_FILES + FILES_PER_WORKER * workers
    if soft != resource.RLIM_INFINITY and soft < needed:
        with suppress(OSError, ValueError):
            most = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _start(parent: int, prepare: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore", PluginWarning)  # the parent has given them
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    if prepare:
        prepare()


def _leave_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)


def usable_processes() -> int:
    """One for each processor, within a container's quota."""
    return int(cpu_count())
