"""Pictures of a fit: its learning curve, a law's short list, and a formula's curve."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from swarmprop._types import Floats, Indices
from swarmprop.engine.result import Result
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.formulas.law import LawReport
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


def draw_short_list(axes: Axes, law: LawReport, name: str) -> None:
    """Each entry is marked with its number."""
    sizes, errors = np.transpose([(f.size, f.rmse) for f in law.formulas])
    errors = errors.clip(1e-16 * errors.max())
    axes.plot(sizes, errors, "C0o", label="entries")
    axes.plot(sizes[law.entry], errors[law.entry], "C1o", label="the model")
    near: dict[tuple[float, str], list[int]] = {}
    for entry, (size, error) in enumerate(zip(sizes, errors, strict=True)):
        near.setdefault((size, f"{error:.0e}"), []).append(entry)
    for entries in near.values():
        label, place = ", ".join(map(str, entries)), (sizes[entries[0]], errors[entries[0]])
        axes.annotate(label, place, xytext=(5, 3), textcoords="offset points")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="size: terms and factors", yscale="log" if errors.all() else "linear")
    axes.set_ylabel(f"RMSE of {name}", **LITERAL)
    axes.set_title("The short list")
    axes.legend(frameon=False)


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
