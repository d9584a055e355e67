"""Writes files so that a failure leaves what was there before."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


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


def as_cell(value: object) -> object:
    """A CSV file's cell. A spreadsheet would run text that looks like a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if risky else value
