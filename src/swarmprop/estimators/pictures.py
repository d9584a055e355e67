"""A picture of a model: how well it predicts, where it misses, and what each input does."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swarmprop._types import Flags, Floats
from swarmprop.engine.result import Result
from swarmprop.estimators.importance import importances
from swarmprop.estimators.storage import Saved
from swarmprop.formulas.fitted import FittedFormula
from swarmprop.formulas.law import LawReport
from swarmprop.plots import (
    LITERAL,
    MOST_POINTS,
    confusion,
    learning_curve,
    predicted_against_actual,
)

PANEL = (4.6, 3.7)  # inches
MOST_EFFECTS, LEAST_IMPORTANCE = 5, 0.005
MOST_BARS, MOST_CLASSES, MOST_LEVELS, MOST_TARGETS = 12, 8, 20, 6
OTHER_ROWS, AVERAGED_ROWS, STEPS, LEVEL = 12, 50, 300, 0.9
WIDE, SKEW = 300, 8  # the largest value over the least and the median, for a logarithmic axis
ROWS: dict[str, Any] = {"ls": "", "marker": ".", "ms": 4, "alpha": 0.6, "color": "C0", "zorder": 1}
SUSPECTS: dict[str, Any] = {"ls": "", "marker": "x", "color": "C3", "label": "suspects"}


class Rows(NamedTuple):
    """``y`` and ``predictions`` are (rows, outputs). ``kind`` goes in the titles."""

    X: Floats
    y: Floats
    predictions: Floats
    suspect: Flags
    kind: str

    def shown(self, output: int) -> list[tuple[Any, dict[str, Any]]]:
        """Not too many of the sound rows and of the suspects, each with its style."""
        whole = np.isfinite(self.predictions[:, output] + self.y[:, output])
        if not whole.any():
            raise ValueError("no row has both a prediction and a target to draw")
        sets = (~self.suspect, ROWS | {"label": "rows"}), (self.suspect, SUSPECTS)
        found = ((np.flatnonzero(whole & rows), style) for rows, style in sets)
        return [
            (rows[:: -(-len(rows) // MOST_POINTS)], style) for rows, style in found if len(rows)
        ]


def draw_model(
    figure: Figure, saved: Saved, rows: Rows, searches: Sequence[Result], output: int = 0
) -> None:
    """A panel for each thing to see. The effects are those on one output."""
    checks: list[Callable[[Axes], None]] = []
    for k in range(len(saved.targets))[: 1 if saved.flat else MOST_TARGETS]:
        checks.append(partial(_comparison if saved.classes is None else _confusion, saved, rows, k))
    effects: list[Callable[[Axes], None]] = []
    is_curve = len(saved.encoding.columns) == 1
    if saved.classes is None:
        checks.append(partial(_residuals, saved, rows, output, is_curve))
    if saved.records:
        shares = importances(saved, output)
        ranked = np.argsort(-shares, kind="stable")[:MOST_EFFECTS]
        important = [k for k in ranked if shares[k] >= LEAST_IMPORTANCE or is_curve]
        effects = [partial(_Effect(saved, rows, output, k).draw) for k in important]
        checks += [partial(_ranking, saved, shares)] * (not is_curve)
    panels = [*effects, *checks] if is_curve else [*checks, *effects]
    if laws := getattr(saved.model, "laws", ()):
        panels.append(partial(_short_list, laws[output], saved.targets[output]))
    elif searches:
        panels.append(partial(_learning, searches))
    across = min(len(panels), 3) if len(panels) not in (4, 7, 8) else -(-len(panels) // 2)
    down = -(-len(panels) // across)
    figure.set_size_inches(PANEL[0] * across, PANEL[1] * down)
    for k, panel in enumerate(panels):
        panel(figure.add_subplot(down, across, k + 1))


def _short(name: object, width: int = 44) -> str:
    """The middle goes, since long names often differ at an end."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else f"{text[: width // 2]}\u2026{text[1 - width // 2 :]}"


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, fontsize="medium", **LITERAL)
    for set_label, text, width in ((axes.set_xlabel, x, 48), (axes.set_ylabel, y, 38)):
        set_label(textwrap.fill(_short(text, 2 * width - 10), width), **LITERAL)


def _comparison(saved: Saved, rows: Rows, output: int, axes: Axes) -> None:
    sets = [(rows.y[r, output], rows.predictions[r, output], own) for r, own in rows.shown(output)]
    predicted_against_actual(axes, sets, _is_wide(np.concatenate([*sets[0][:2], *sets[-1][:2]])))
    name = saved.targets[output]
    _label(axes, f"Predicted against actual, {rows.kind}", f"actual {name}", f"predicted {name}")


def _confusion(saved: Saved, rows: Rows, output: int, axes: Axes) -> None:
    if saved.flat:
        labels, pair = [_short(name, 20) for name in saved.targets], (rows.y, rows.predictions)
        confusion(axes, labels, *(each.argmax(axis=1) for each in pair))
    else:
        confusion(axes, ["0", "1"], *(1 * (e[:, output] > 0.5) for e in (rows.y, rows.predictions)))
    name = "Classes" if saved.flat else f"Label {saved.targets[output]}"
    _label(axes, f"{name}, {rows.kind}", "actual", "predicted")


def _residuals(saved: Saved, rows: Rows, output: int, is_curve: bool, axes: Axes) -> None:
    name, predictions = saved.targets[output], rows.predictions[:, output]
    along, label = predictions, f"predicted {name}"
    if is_curve and not saved.encoding.categories:
        along, label = rows.X[:, 0], saved.encoding.columns[0]
    for shown, style in (sets := rows.shown(output)):
        axes.plot(along[shown], (rows.y[:, output] - predictions)[shown], **style)
    axes.axhline(0, color="0.6", lw=1, zorder=0)
    axes.set_xscale("log" if _is_wide(along) else "linear")
    if len(sets) > 1:
        usual, gross = (np.abs((rows.y[:, output] - predictions)[r]).max() for r, _ in sets)
        if gross > SKEW * usual > 0:  # or the other rows would be a flat line
            axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(usual)), linscale=3)
        axes.legend(frameon=False, fontsize="small")
    _label(axes, f"Residuals, {rows.kind}", label, "actual less predicted")


def _ranking(saved: Saved, shares: Floats, axes: Axes) -> None:
    ranked = np.argsort(-shares, kind="stable")
    shown, rest = ranked[:MOST_BARS], ranked[MOST_BARS:]
    names = [_short(saved.encoding.columns[k], 22) for k in shown]
    values = [*shares[shown], *[shares[rest].sum()] * bool(len(rest))]
    names += [f"{len(rest):,} others"] * bool(len(rest))
    bars = axes.barh(range(len(values)), 100 * np.array(values), color="C0")
    axes.bar_label(bars, fmt="%.0f", padding=2, fontsize="small")
    axes.set_yticks(range(len(values)), names, fontsize="small", **LITERAL)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    _label(axes, "Which inputs matter", "importance, %", "")


class _Effect:
    """One column is varied, with the others as in a typical row, and faintly as in some more."""

    def __init__(self, saved: Saved, rows: Rows, output: int, column: int) -> None:
        self.saved, self.rows, self.output = saved, rows, output
        self.name, self.places = saved.encoding.columns[column], saved.encoding.places[column]
        self.levels = list(saved.encoding.categories.get(self.name, ()))
        self.records, self.typical = saved.require_records(), saved.typical_row()
        self.is_alone = len(saved.encoding.columns) == 1
        self.is_wide = _is_wide(self.records.X[:, self.places[0]])

    def _with(self, row: Floats, values: Floats) -> Floats:
        X = np.repeat(row[None], len(values), axis=0)
        X[:, self.places] = values
        return X

    def _grid(self) -> tuple[Floats, Floats]:
        """Positions on the axis, and the column's inputs there."""
        if self.levels:
            shares = np.array(list(self.saved.encoding.categories[self.name].values()))
            common = np.sort(np.argsort(-shares, kind="stable")[:MOST_LEVELS])
            return np.arange(len(common), dtype=float), np.eye(len(shares))[common]
        ends = self.records.ranges[:, self.places[0]]
        if self.is_alone:
            own = np.append(self.rows.X[:, 0], ends)
            ends = np.array([np.fmin.reduce(own), np.fmax.reduce(own)])
        grid = (np.geomspace if self.is_wide and ends[0] > 0 else np.linspace)(
            ends[0], ends[1], STEPS
        )
        return grid, grid[:, None]

    def draw(self, axes: Axes) -> None:
        at, values = self._grid()
        if self.saved.classes is None:
            self._numbers(axes, at, values)
        else:
            self._probabilities(axes, at, values)
        if self.levels:
            names = [_short(self.levels[k] or "(empty)", 16) for k in values.argmax(axis=1)]
            turn: Any = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 36 else {}
            axes.set_xticks(at, names, fontsize="small", **turn, **LITERAL)
            axes.set_xlim(-0.5, len(at) - 0.5)
        elif self.is_wide and at[0] > 0:
            axes.set_xscale("log")
        elif self.records.whole[self.places[0]]:
            axes.locator_params(axis="x", integer=True)
        target = (
            "mean probability"
            if self.saved.classes is not None
            else self.saved.targets[self.output]
        )
        title = "The fit" if self.is_alone else f"Effect of {_short(self.name, 32)}"
        _label(axes, title, self.name, target)

    def _probabilities(self, axes: Axes, at: Floats, values: Floats) -> None:
        """Their means over some rows, since at any one row most inputs change nothing."""
        X = self.records.sample
        X = self.saved.model.for_domain(X[:: -(-len(X) // AVERAGED_ROWS)])
        outputs = np.mean([self.saved.model.predict(self._with(row, values)) for row in X], axis=0)
        shown = np.sort(np.argsort(-outputs.max(axis=0), kind="stable")[:MOST_CLASSES])
        lines = axes.plot(at, outputs[:, shown], "o" if self.levels else "-")
        names = [_short(self.saved.targets[k], 20).replace("$", r"\$") for k in shown]
        title = self.saved.label and _short(self.saved.label, 20).replace("$", r"\$")
        labels = [f" {name}" for name in names]  # or one that starts with _ would be hidden
        axes.legend(lines, labels, title=title, frameon=False, fontsize="small")
        axes.set_ylim(-0.03, 1.03)

    def _numbers(self, axes: Axes, at: Floats, values: Floats) -> None:
        model, output, X = self.saved.model, self.output, self._with(self.typical, values)
        mean = model.predict(X)
        low, high = (mean[..., None] + model.margins(X, mean, LEVEL, 0 * mean, None))[:, output].T
        line = mean[:, output]
        band: Any = {"color": "C1", "label": f"{LEVEL:.0%} of new readings"}
        heights = self._points(axes, values)
        if self.levels:
            axes.vlines(at, low, high, lw=9, alpha=0.3, **band)
            axes.plot(at, line, "C1_", ms=20, mew=2, label="model")
        else:
            axes.fill_between(at, low, high, alpha=0.2, lw=0, **band)
            if isinstance(model, FittedFormula):
                reach, label = model.quantile(LEVEL) * model.band(X), f"{LEVEL:.0%} for the curve"
                axes.fill_between(
                    at, line - reach, line + reach, alpha=0.35, lw=0, color="C1", label=label
                )
            outside = model.extrapolates(X)
            axes.plot(at, np.where(outside, np.nan, line), "C1", label="model")
            axes.plot(at, line, "C1:", label="away from the data" if outside.any() else None)
            self._other_rows(axes, at, values)
        # The band may grow without limit away from the data, and must not set the scale.
        trusted = ~model.extrapolates(X) if not self.levels else np.ones(len(at), dtype=bool)
        seen = np.concatenate([heights, low[trusted], high[trusted]])
        if len(seen := seen[np.isfinite(seen)]) and (pad := 0.08 * np.ptp(seen)):
            is_wide = _is_wide(np.append(heights, line[trusted]))
            axes.set_yscale("log" if is_wide else "linear")
            axes.set_ylim(
                (heights.min() / 1.5, seen.max() * 1.5)
                if is_wide
                else (seen.min() - pad, seen.max() + pad)
            )
        if not any(other.get_legend() and other.collections for other in axes.figure.axes):
            axes.legend(frameon=False, fontsize="small")

    def _other_rows(self, axes: Axes, at: Floats, values: Floats) -> None:
        """Where these are not parallel to the model's line, the input interacts with others."""
        X, model = self.records.sample, self.saved.model
        for k, row in enumerate([] if self.is_alone else X[:: -(-len(X) // OTHER_ROWS)]):
            varied = self._with(row, values[::3])
            line = np.where(
                model.extrapolates(varied), np.nan, model.predict(varied)[:, self.output]
            )
            axes.plot(
                at[::3], line, color="0.8", lw=0.7, zorder=0, label=None if k else "at other rows"
            )

    def _points(self, axes: Axes, values: Floats) -> Floats:
        """Each row's residual, about the line; for one input that is the row itself.

        Returns the heights of the sound ones, or with one input of all.
        """
        rows, output, heights = self.rows, self.output, list[Floats]()
        for shown, style in rows.shown(output):
            own, height = rows.X[np.ix_(shown, self.places)], rows.y[shown, output]
            along = own[:, 0]
            if not self.is_alone:
                line = self.saved.model.predict(self._with(self.typical, own))[:, output]
                height = height - rows.predictions[shown, output] + line
                style = style | {
                    "label": "residuals" if style is not SUSPECTS else "suspects",
                    "ms": 3,
                }
            if self.levels:
                matches = own @ values.T
                along = np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
                along += np.random.default_rng(0).uniform(-0.25, 0.25, len(along))
            axes.plot(along, height, **style)
            heights += [height[np.isfinite(height + along)]] * (self.is_alone or not heights)
        return np.concatenate(heights)


def _is_wide(values: Floats) -> bool:
    """Whether they spread over decades, and do not merely come near to zero."""
    if not len(values := values[np.isfinite(values)]):
        return False
    return bool(0 < WIDE * values.min() < values.max() > SKEW * np.median(values))


def _learning(searches: Sequence[Result], axes: Axes) -> None:
    best = min(searches, key=lambda search: search.fun / (search.history[0] or 1))
    learning_curve(axes, best, [search for search in searches if search is not best])
    title = (
        f"The search that gained most, of {len(searches)}" if len(searches) > 1 else "The search"
    )
    _label(axes, title, "iteration", "training loss, on the scaled data")


def _short_list(law: LawReport, name: str, axes: Axes) -> None:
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
    axes.set_yscale("log" if errors.all() else "linear")
    axes.legend(frameon=False, fontsize="small")
    _label(axes, "The short list", "size: terms and factors", f"RMSE of {name}")
