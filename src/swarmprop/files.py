"""Writes files so that neither a failure nor another process spoils what was there."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Open a new text file, which takes the place of ``path`` if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or a pipe; a folder fails here
        with target.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    target = target.resolve()
    draft = target.with_name(f".swarmprop-{os.urandom(6).hex()}.tmp")
    try:
        if target.exists():  # on Windows, one that is open in Excel could not be replaced
            target.open("ab").close()
        file = draft.open("x", encoding="utf-8", newline="")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(file: BinaryIO, name: str) -> Iterator[None]:
    """Keep others out of an open file. The system lifts the lock if this process dies."""
    try:
        _lock(file, True)
    except (BlockingIOError, PermissionError):
        raise ValueError(f"{name} is in use by another run; wait, or use a new path") from None
    try:
        yield
    finally:
        _lock(file, False)  # closing would not do, if a forked child has the file too


def _lock(file: BinaryIO, on: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        # Windows refuses to read locked bytes, so it is one that no file reaches.
        place = os.lseek(file.fileno(), 0, os.SEEK_CUR)  # which the file's buffer counts from
        os.lseek(file.fileno(), 2**40, os.SEEK_SET)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)
        finally:
            os.lseek(file.fileno(), place, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN)


def as_cell(value: object) -> object:
    """A CSV file's cell. A spreadsheet would run text that looks like a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if risky else value
