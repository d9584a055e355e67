"""What ``swarmprop fit --plot`` draws."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import BinaryIO

from matplotlib import style
from matplotlib.figure import Figure

from swarmprop.engine.result import Result
from swarmprop.estimators.assessment import Assessment
from swarmprop.estimators.pictures import Rows, draw_model
from swarmprop.estimators.storage import Saved
from swarmprop.tables.examples import Examples


def draw(saved: Saved, rows: Rows, searches: Sequence[Result], file: BinaryIO, form: str) -> None:
    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        draw_model(figure := Figure(layout="constrained"), saved, rows, searches)
        figure.savefig(file, format=form)


def held_out_rows(examples: Examples, assessment: Assessment) -> Rows:
    test, outputs = assessment.validation.tested, assessment.validation.outputs
    suspect = ~assessment.sound[test]
    return Rows(examples.X[test], assessment.targets[test], outputs[test], suspect, "held out")
