"""A model as a file that runs without swarmprop.

``tracing`` states what ``predict`` computes once, as a ``graph``, and each format writes that out.
"""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path

from swarmprop.estimators.storage import Saved
from swarmprop.files import replacing

FORMATS = {".onnx": "onnx", ".c": "c", ".py": "python", ".xlsx": "workbook", ".tex": "latex"}


def export(saved: Saved, path: str | os.PathLike[str]) -> None:
    """The suffix picks the format. A failure leaves any old file whole."""
    if (module := FORMATS.get(Path(path).suffix.lower())) is None:
        *others, last = FORMATS
        raise ValueError(f"an export must end in {', '.join(others)} or {last}, got {path}")
    content = import_module(f"{__name__}.{module}").write(saved)
    with replacing(path) as file:
        file.buffer.write(content)
