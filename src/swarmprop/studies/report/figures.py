"""A problem's pictures: learning profiles, and what the networks learned."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from swarmprop._types import Floats
from swarmprop.studies.report.text import number
from swarmprop.studies.summaries import Outcome

WIDTH, PANEL, ROW = 11.0, 2.9, 0.28  # inches: of a figure, of a row of plots, of a legend's row
MOST_DECADES = 3  # shown above the typical start, where runs that blow up would flatten the rest
BELOW_LEVELS = 1e-5  # of the last level; nor may runs that reach rounding error flatten them


def figures_of(outcome: Outcome) -> Iterator[tuple[str, Figure]]:
    """Each picture, with its caption."""
    if any(cell.profiles for cell in outcome.cells.values()):
        caption = "The error of the best point so far: median and quartiles."
        if lowest := _lowest(outcome):
            caption += f" Errors below {lowest:g} are drawn at that height."
        yield caption, _profiles(outcome)
    fits = {name: cell.fit[1] for name, cell in outcome.cells.items() if cell.fit}
    if fits:
        draw = (_scatters, _curves, _surfaces)[outcome.about["drawn_inputs"]]
        yield "Each method's finished run of median test error, in raw units.", draw(outcome, fits)


def _lowest(outcome: Outcome) -> float:
    return max(BELOW_LEVELS * float(min(outcome.about["levels"], default=0)), 0)


def _style(outcome: Outcome, method: str) -> dict[str, str]:
    k = list(outcome.cells).index(method)
    return {"color": f"C{k % 10}", "linestyle": ("-", "--", ":", "-.")[k // 10 % 4]}


def _columns(labels: Collection[str]) -> int:
    """How many of a legend's entries fit across the figure."""
    return max(1, min(5, 110 // (8 + max(map(len, labels), default=0))))


def _canvas(
    rows: int, columns: int, height: float, legend: Collection[str] = ()
) -> tuple[Figure, list[Axes]]:
    """Margins are fixed, since fitting them would take longer than all the drawing."""
    top, bottom = 0.35 + ROW * math.ceil(len(legend) / _columns(legend)), 0.5
    figure = Figure((WIDTH, whole := top + rows * height + bottom - 0.4))
    margins = {"left": 0.09, "right": 0.98, "top": 1 - top / whole, "bottom": bottom / whole}
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | {"hspace": 0.3})
    return figure, list(axes.flat)


def _legend(figure: Figure, outcome: Outcome, methods: list[str], *first: Line2D) -> None:
    lines = [*first, *(Line2D([], [], label=m, **_style(outcome, m)) for m in methods)]  # type: ignore[arg-type]
    labels = [str(line.get_label()) for line in lines]
    legend = figure.legend(
        lines, ["-"] * len(lines), loc="upper center", ncols=_columns(labels), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # a legend would drop a name that starts with _


def _profiles(outcome: Outcome) -> Figure:
    cells = {name: cell for name, cell in outcome.cells.items() if cell.profiles}
    sets = ["training error", "test error"] if outcome.has_data else ["error"]
    figure, axes = _canvas(len(sets), 2, PANEL, cells)
    for k, panel in enumerate(axes):
        axis, which = ("evaluations", "iterations")[k % 2], k // 2
        curves = {name: cell.profiles[axis] for name, cell in cells.items()}
        medians = [quartiles[1, :, which] for _, quartiles in curves.values()]
        starts = [m[m < math.inf].max() for m in medians if m.min() < math.inf]
        values = np.concatenate([quartiles[..., which].ravel() for _, quartiles in curves.values()])
        # Logarithms are drawn on plain axes, which takes a third of the time of logarithmic ones.
        floor = max(np.min(values, where=values > 0, initial=1.0) / 10, _lowest(outcome))
        logarithmic = not (values < -1e-9).any()
        for name, (x, quartiles) in curves.items():
            low, median, high = _scale(quartiles[..., which], floor, logarithmic)
            style = _style(outcome, name)
            panel.plot(np.log10(x), median, **style)  # type: ignore[arg-type]
            panel.fill_between(np.log10(x), low, high, color=style["color"], alpha=0.15, lw=0)
        if logarithmic and starts:
            start = np.log10(max(np.quantile(starts, 0.5, method="lower"), floor, 5e-324))
            panel.set_ylim(top=min(panel.get_ylim()[1], start + MOST_DECADES))
        for scale in (panel.xaxis, panel.yaxis)[: 1 + logarithmic]:
            scale.set_major_locator(MaxNLocator(6, integer=True))
            scale.set_major_formatter(FuncFormatter(lambda v, _: number(10.0 ** min(v, 308))))
        panel.set(xlabel=axis, ylabel=sets[which] if k % 2 == 0 else "")
    _legend(figure, outcome, list(cells))
    return figure


def _scale(values: Floats, floor: float, logarithmic: bool) -> Floats:
    """Zero is drawn a decade below the least error above it."""
    shown = np.log10(np.maximum(values, max(floor, 5e-324))) if logarithmic else values
    return np.where(np.abs(shown) < 1e300, shown, np.nan)


def _limits(targets: Floats) -> tuple[float, float]:
    """A network with a pole must not set the scale."""
    finite = targets[np.isfinite(targets)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    margin = 0.1 * (high - low) or 1
    return float(low - margin), float(high + margin)


def _curves(outcome: Outcome, fits: dict[str, Floats]) -> Figure:
    figure, (panel,) = _canvas(1, 1, PANEL, ["the function", *fits])
    x, target, _ = next(iter(fits.values())).T
    (truth,) = panel.plot(x, target, color="0.8", linewidth=6, label="the function")
    low, high = _limits(target)
    for name, points in fits.items():
        shown = np.clip(points[:, 2], 2 * low - high, 2 * high - low)
        panel.plot(x, shown, linewidth=1.2, **_style(outcome, name))  # type: ignore[arg-type]
    panel.set(ylim=(low, high), xlabel="x0")
    _legend(figure, outcome, list(fits), truth)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure, axes = _canvas(math.ceil(count / 4), 4, 2.5)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _surfaces(outcome: Outcome, fits: dict[str, Floats]) -> Figure:
    x0, x1, target, _ = next(iter(fits.values())).T
    maps = [("the function", target), *((name, points[:, 3]) for name, points in fits.items())]
    (figure, axes), (low, high), side = _panels(len(maps)), _limits(target), math.isqrt(len(target))
    box = x0.min(), x0.max(), x1.min(), x1.max()
    for panel, (name, values) in zip(axes, maps, strict=True):
        grid = np.clip(values, low, high).reshape(side, side)
        image = panel.imshow(
            grid,
            vmin=low,
            vmax=high,
            extent=box,
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        panel.set_title(name, fontsize="medium")
        panel.locator_params(nbins=3)
        panel.tick_params(labelleft=False)
    figure.colorbar(image, cax=axes[0].inset_axes((-0.1, 0, 0.05, 1)), location="left")
    figure.supxlabel(f"x0, with x1 rising from {box[2]:.3g} to {box[3]:.3g}", fontsize="medium")
    return figure


def _scatters(outcome: Outcome, fits: dict[str, Floats]) -> Figure:
    figure, axes = _panels(len(fits))
    limits = _limits(np.concatenate([points[:, 0] for points in fits.values()]))
    for panel, (name, points) in zip(axes, fits.items(), strict=True):
        panel.plot(limits, limits, color="0.8")
        color = _style(outcome, name)["color"]
        panel.plot(points[:, 0], np.clip(points[:, 1], *limits), ".", markersize=3, color=color)
        panel.set(xlim=limits, ylim=limits)
        panel.set_title(name, fontsize="medium")
    figure.supxlabel("test target", fontsize="medium")
    figure.supylabel("prediction", fontsize="medium", x=0.005)
    return figure
