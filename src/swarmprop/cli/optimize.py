"""``swarmprop optimize``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swarmprop.cli.reports import AsJson, print_json


def optimize(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model that fit saved.")],
    maximize: Annotated[bool, Option("--maximize", help="Find the highest prediction.")] = False,
    minimize: Annotated[bool, Option("--minimize", help="Find the lowest prediction.")] = False,
    equal: Annotated[float | None, Option(metavar="VALUE", help="Find this prediction.")] = None,
    fix: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Hold an input at this value.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Such as 'cement + slag <= 400'.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=LOW:HIGH", help="In place of its range in the data."),
    ] = None,
    fractional: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Allow fractions, though the data has whole numbers alone."),
    ] = None,
    output: Annotated[
        str | None,
        Option("--output", "--class", metavar="NAME", help="One of several targets, or a class."),
    ] = None,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Also allow settings that are unlike the data.")
    ] = False,
    interval: Annotated[float, Option(metavar="LEVEL", help="Of the interval.")] = 0.9,
    seed: Annotated[int, Option(min=0, help="Sets the search.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the settings of a model's inputs that give the best prediction."""
    from swarmprop.estimators.optimization.optimum import Request
    from swarmprop.estimators.optimization.search import optimize as search
    from swarmprop.estimators.storage import read_model

    if maximize + minimize + (equal is not None) != 1:
        raise ValueError("give one of --maximize, --minimize and --equal VALUE")
    saved = read_model(model_file)
    names = saved.encoding.columns
    spans = {
        name: [side.strip() or None for side in text.split(":")]
        for name, text in _pairs("range", "LOW:HIGH", ranges, names).items()
    }
    request = Request(
        ("maximize" if maximize else "minimize") if equal is None else equal,
        _pairs("fix", "VALUE", fix, names),
        where or (),
        spans,
        fractional or (),
        output,
        extrapolate,
        interval,
        seed,
    )
    best = search(saved, request)
    if as_json:
        print_json(asdict(best))
    else:
        print(best)


def _pairs(
    option: str, form: str, entries: list[str] | None, names: Sequence[str]
) -> dict[str, str]:
    """A name may itself have an equals sign, and so may a category."""
    pairs = {}
    for entry in entries or ():
        own = max((name for name in names if entry.startswith(f"{name}=")), key=len, default=None)
        name = entry.partition("=")[0] if own is None else own
        if name == entry:
            raise ValueError(f"--{option} must be like NAME={form}, got {entry!r}")
        if name in pairs:
            raise ValueError(f"--{option} is given twice for {name!r}")
        pairs[name] = entry[len(name) + 1 :]
    return pairs
