"""What ``swarmprop fit --plot`` draws."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from swarmprop.estimators.assessment import Assessment
from swarmprop.tables.examples import Examples
from swarmprop.tables.values import Labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@contextmanager
def two_panels(file: BinaryIO, form: str) -> Iterator[Sequence[Axes]]:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        figure = Figure((11, 4.4), layout="constrained")
        yield list(figure.subplots(1, 2))
        figure.savefig(file, format=form)


def draw(examples: Examples, assessment: Assessment, file: BinaryIO, form: str) -> None:
    from swarmprop.estimators.pictures import draw_learning, draw_short_list
    from swarmprop.plots import confusion, predicted_against_actual

    y, test, outputs = examples.y, assessment.validation.tested, assessment.validation.outputs
    with two_panels(file, form) as (left, right):
        if laws := assessment.fitted.model.laws:
            draw_short_list(left, laws[0], examples.target)
        else:
            draw_learning(left, assessment.fitted.trainer.searches)
        if isinstance(y, Labels):
            confusion(right, y.levels, y.codes[test], outputs[test].argmax(axis=1))
            right.set_title("Held-out rows")
        else:
            sets = {"held-out rows": test & assessment.sound, "suspects": test & ~assessment.sound}
            points = {k: (y[rows], outputs[rows, 0]) for k, rows in sets.items() if rows.any()}
            predicted_against_actual(right, examples.target, points, bool(laws))
            right.set_title("Held-out predictions against actual")
