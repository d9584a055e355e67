"""The learning curve of a fit, which is made of many searches."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes

from swarmprop.engine.result import Result
from swarmprop.plots import learning_curve


def draw_learning(axes: Axes, searches: Sequence[Result]) -> None:
    if not searches:
        axes.set_axis_off()
        return
    best = min(searches, key=lambda search: search.fun / (search.history[0] or 1))
    learning_curve(axes, best, [search for search in searches if search is not best])
    title = (
        f"The search that gained most, of {len(searches)}" if len(searches) > 1 else "The search"
    )
    axes.set(title=title, ylabel="training loss, on the scaled data")
