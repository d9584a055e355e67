"""Keeps our own linear algebra on one BLAS thread, since rounding depends on their number."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_holds = Counter[
    int
]()  # by thread; the limit is the whole process's, so the last to leave lifts it
_saved: dict[Any, int] = {}


@cache
def _libraries(scipy_is_loaded: bool) -> list[Any]:
    """Finding them takes milliseconds. SciPy brings its own, so look again once it is there."""
    from threadpoolctl import ThreadpoolController

    if sys.platform == "win32":
        _recognise_numpys_library()
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def _recognise_numpys_library() -> None:
    """NumPy 2.6 gives its OpenBLAS for Windows a file name that threadpoolctl 3.8 does not know."""
    from threadpoolctl import OpenBLASController, register

    register(type("NumPys", (OpenBLASController,), {"filename_prefixes": ("scipy_openblas",)}))


def _hold(change: int) -> None:
    with _lock:
        _holds[thread := threading.get_ident()] += change
        if not _holds[thread]:
            del _holds[thread]
        if _holds:
            for library in _libraries("scipy.linalg" in sys.modules):
                if (threads := library.num_threads) != 1:
                    _saved[library] = threads
                    _set(library, 1)
        while _saved and not _holds:
            _set(*_saved.popitem())


def _set(library: Any, threads: int) -> None:
    """threadpoolctl obeys only the first thread that sets OpenBLAS's limit, until told not to.

    So that neither our threads nor the user's are ignored, nobody keeps that right.
    """
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(threads)
    OpenBLASController.clear_controlling_thread(force=True)


def _after_fork() -> None:
    """The child has one thread, and the others will never let go."""
    for thread in _holds.keys() - {threading.get_ident()}:
        del _holds[thread]
    _lock.release()
    _hold(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork
    )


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
