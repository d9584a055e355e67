"""Keeps our own linear algebra on one BLAS thread, since rounding depends on their number."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_holders = 0  # the limit is the whole process's, so the last thread to leave lifts it
_saved: dict[Any, int] = {}


@cache
def _libraries(scipy_is_loaded: bool) -> list[Any]:
    """Finding them takes milliseconds. SciPy brings its own, so look again once it is there."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _hold(change: int) -> None:
    global _holders
    with _lock:
        _holders += change
        if _holders:
            for library in _libraries("scipy.linalg" in sys.modules):
                if (threads := library.num_threads) != 1:
                    _saved[library] = threads
                    library.set_num_threads(1)
        while _saved and not _holders:
            library, threads = _saved.popitem()
            library.set_num_threads(threads)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Inside it, linear algebra rounds the same way on any number of processors."""
    _hold(1)
    try:
        yield
    finally:
        _hold(-1)


@contextmanager
def users_blas_threads() -> Iterator[None]:
    """Inside ``one_blas_thread``, lift the limit while the user's function runs."""
    _hold(-1)
    try:
        yield
    finally:
        _hold(1)
