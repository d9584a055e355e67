"""Pictures of a fit: its learning curve, which is made of many searches, and a formula's curve."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from swarmprop._types import Floats, Indices
from swarmprop.engine.result import Result
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.plots import LITERAL, MOST_POINTS, learning_curve, predicted_against_actual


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


def draw_formula(
    axes: Sequence[Axes], model: FittedFormula, X: Floats, y: Floats, name: str, suspects: Indices
) -> None:
    """The curve through the data, or for several inputs predicted against actual; and residuals."""
    (curve, below), inputs = axes, model.expression.inputs
    predictions = model.predict(X)[:, 0]
    whole, suspect = np.isfinite(predictions + y), np.isin(np.arange(len(y)), suspects)
    if not whole.any():
        raise ValueError("no row has both a prediction and a target to draw")
    sets = {"rows": whole & ~suspect, "suspects": whole & suspect}
    sets = {label: rows for label, rows in sets.items() if rows.any()}
    along, label = predictions, f"predicted {name}"
    if len(inputs) == 1:
        along, label = X[:, model.expression.used[0]], inputs[0]
        if is_wide := 0 < 300 * along[whole].min() < along[whole].max():
            curve.set_xscale("log")
            below.set_xscale("log")
        grid = (np.geomspace if is_wide else np.linspace)(
            along[whole].min(), along[whole].max(), 600
        )
        _draw_bands(curve, model, grid)
        curve.set_xlabel(label, **LITERAL)
        curve.set_ylabel(name, **LITERAL)
    else:
        predicted_against_actual(curve, name, {k: (y[r], predictions[r]) for k, r in sets.items()})
    for (title, rows), marker in zip(sets.items(), ("C0.", "C3x"), strict=False):
        shown = np.flatnonzero(rows)[:: -(-int(rows.sum()) // MOST_POINTS)]
        below.plot(along[shown], (y - predictions)[shown], marker, label=title)
        if len(inputs) == 1:
            curve.plot(along[shown], y[shown], marker, label=title)
    if len(inputs) == 1:
        curve.legend(frameon=False)
    below.axhline(0, color="0.6", lw=1, zorder=0)
    below.set_xlabel(label, **LITERAL)
    below.set_ylabel(f"{name} less the formula", **LITERAL)
    curve.set_title("The fit")
    below.set_title("Residuals")


def _draw_bands(axes: Axes, model: FittedFormula, grid: Floats) -> None:
    X = np.repeat(grid[:, None], len(model.expression.columns), axis=1)
    mean = model.predict(X)
    wide, line = model.margins(X, mean, 0.95, mean, None)[:, 0, 1], mean[:, 0]
    bands = {"95% of new readings": wide, "95% for the curve": model.quantile(0.95) * model.band(X)}
    for (label, reach), alpha in zip(bands.items(), (0.15, 0.35), strict=True):
        axes.fill_between(
            grid, line - reach, line + reach, color="C1", alpha=alpha, lw=0, label=label
        )
    axes.plot(grid, line, "C1", label="formula")
