"""``swarmprop export``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swarmprop.cli.outputs import refuse_inputs


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model that fit saved.")],
    out: Annotated[Path, Option(help="A file that ends in .xlsx, .py, .c, .onnx or .tex.")],
) -> None:
    """Write a model as a workbook, Python, C or ONNX; or a formula as LaTeX."""
    from swarmprop.estimators.export import export as write
    from swarmprop.estimators.storage import read_model

    saved = read_model(model_file)
    refuse_inputs(out, model_file)
    write(saved, out)
    print(f"Wrote {out}")
