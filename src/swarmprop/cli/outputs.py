"""Where commands write."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from swarmprop.files import replacing


def open_output(path: Path | None, *inputs: Path) -> AbstractContextManager[TextIO | None]:
    """Enter this before the work starts, so that an unwritable path fails at once."""
    if path is None:
        return nullcontext()
    refuse_inputs(path, *inputs)
    return replacing(path)


def refuse_inputs(path: Path, *inputs: Path) -> None:
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input of this command; write to another file")


def picture_format(path: Path | None, other_output: Path | None) -> str:
    if path is None:
        return ""
    if other_output and path.resolve() == other_output.resolve():
        raise ValueError(f"--plot and --out are both {path}; give each its own file")
    if (form := path.suffix.lower()[1:]) not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise ValueError(f"--plot must end in .png, .svg, .pdf or .jpg, got {path}")
    return form
