"""What ``swarmprop fit --plot`` draws."""

from __future__ import annotations

import warnings
from typing import BinaryIO

from swarmprop.estimators.holdout import Tested
from swarmprop.tables.examples import Examples
from swarmprop.tables.values import Labels


def draw(examples: Examples, tested: Tested, file: BinaryIO, form: str) -> None:
    from matplotlib import style
    from matplotlib.figure import Figure

    from swarmprop.estimators.pictures import draw_learning
    from swarmprop.plots import confusion, predicted_against_actual

    y, test, outputs = examples.y, tested.test, tested.outputs
    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        figure = Figure((11, 4.4), layout="constrained")
        left, right = figure.subplots(1, 2)
        draw_learning(left, tested.trainer.searches)
        if isinstance(y, Labels):
            confusion(right, y.levels, y.codes[test], outputs[test].argmax(axis=1))
            right.set_title("Held-out rows")
        else:
            sets = {"training rows": ~test, "held-out rows": test}
            points = {name: (y[rows], outputs[rows, 0]) for name, rows in sets.items()}
            predicted_against_actual(right, examples.target, points, bool(tested.saved.model.laws))
            right.set_title("Predicted against actual")
        figure.savefig(file, format=form)
