"""Pictures of runs and models. Each draws on the axes that it is given, or on a new figure's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swarmprop._types import Floats

if TYPE_CHECKING:
    from swarmprop.engine.result import Result

MOST_POINTS = 2000
MOST_WRITTEN = 15  # classes whose counts are written in their squares
LITERAL: dict[str, Any] = {"parse_math": False}  # or a name with $ would be set as mathematics


def new_figure() -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(5.5, 4.4), layout="constrained")


def learning_curve(axes: Axes, result: Result, others: Sequence[Result] = ()) -> None:
    """The best value so far, in a colour for each optimizer, with other runs in grey behind it."""
    for k, other in enumerate(others):
        label = "other searches" if k == 0 else None
        axes.plot(np.arange(1, other.nit + 1), other.history, color="0.85", lw=1, label=label)
    for k, name in enumerate(dict.fromkeys(result.history_stage.tolist())):
        shown = result.history_stage == name
        shown[:-1] |= shown[1:]  # joined to the iteration before
        values = np.where(shown, result.history, np.nan)
        marker = "." if result.nit < 30 else ""
        axes.plot(
            np.arange(1, result.nit + 1), values, f"C{k % 10}{marker}-", label=name.lstrip("_")
        )
    finite = result.history[np.isfinite(result.history)]
    if len(finite) and finite.min() >= 0 and finite.max() > 0:
        axes.set_yscale("log")
    axes.set(xlabel="iteration", ylabel="best value so far")
    axes.legend(frameon=False, fontsize="small")


def predicted_against_actual(
    axes: Axes, sets: Sequence[tuple[Floats, Floats, dict[str, Any]]], logarithmic: bool
) -> None:
    """``sets`` has the targets, the predictions and the style of each set of rows."""
    for actual, predicted, style in sets:
        axes.plot(actual, predicted, **style)
    ends = [end for actual, *_ in sets for end in (actual.min(), actual.max())]
    axes.plot(line := [min(ends), max(ends)], line, color="0.6", lw=1, zorder=0)
    if logarithmic:
        axes.set(xscale="log", yscale="log")


def confusion(axes: Axes, labels: Sequence[str], actual: np.ndarray, predicted: np.ndarray) -> None:
    """``actual`` and ``predicted`` are positions in ``labels``."""
    size = len(labels)
    counts = np.bincount(predicted * size + actual, minlength=size * size).reshape(size, size)
    axes.imshow(counts, cmap="Blues", origin="lower", vmin=0)
    if size <= MOST_WRITTEN:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(size), labels, rotation=45, ha="right", **LITERAL)
    axes.set_yticks(range(size), labels, **LITERAL)
