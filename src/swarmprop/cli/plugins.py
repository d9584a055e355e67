"""``swarmprop plugins``."""

from __future__ import annotations

import inspect
import textwrap
import warnings
from typing import Annotated, Any

from typer import Argument

from swarmprop.cli.reports import AsJson, print_json
from swarmprop.engine.optimizer import STOP_OPTIONS
from swarmprop.functions.kinds import Curve
from swarmprop.registry import Entry, PluginWarning, installed

WIDTH = 100


def plugins(
    name: Annotated[str | None, Argument(help="An optimizer to describe in full.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the optimizers and test functions, with the distributions that they come from."""
    with warnings.catch_warnings(action="ignore", category=PluginWarning):  # they are listed below
        registry = installed()
    optimizers = {n: _optimizer(entry) for n, entry in registry.entries["optimizer"].items()}
    if name is not None:
        factory = registry.find("optimizer", name)
        if as_json:
            return print_json(optimizers[name])
        print(f"{name}, from {optimizers[name]['distribution']}\n\n{inspect.getdoc(factory)}")
        print("\nOptions and defaults", *_options(optimizers[name]), sep="\n  ")
        return print(f"\nEvery optimizer also takes {', '.join(STOP_OPTIONS)}.")
    functions = {n: _function(entry) for n, entry in registry.entries["function"].items()}
    if as_json:
        remarks = registry.remarks()
        return print_json({"optimizers": optimizers, "functions": functions, "remarks": remarks})
    _list("Optimizers", optimizers, [", ".join(_options(o)) for o in optimizers.values()])
    _list("Functions", functions, [function["kind"] for function in functions.values()])
    print(*registry.remarks(), "swarmprop plugins NAME describes an optimizer.", sep="\n")


def _optimizer(entry: Entry) -> dict[str, Any]:
    options = {
        name: None if option.default is option.empty else repr(option.default)
        for name, option in inspect.signature(entry.value).parameters.items()
        if name not in STOP_OPTIONS and option.kind != option.VAR_KEYWORD
    }
    return {"distribution": entry.distribution, "options": options}


def _function(entry: Entry) -> dict[str, Any]:
    kind = "to fit" if isinstance(entry.value, Curve) else "to minimise"
    return {"distribution": entry.distribution, "kind": kind}


def _options(optimizer: dict[str, Any]) -> list[str]:
    return [f"{name}={value}" if value else name for name, value in optimizer["options"].items()]


def _list(title: str, items: dict[str, dict[str, Any]], details: list[str]) -> None:
    print(title)
    names = max(map(len, items), default=0)
    origins = max((len(item["distribution"]) for item in items.values()), default=0)
    for (name, item), detail in zip(items.items(), details, strict=True):
        start = f"  {name:{names}}  {item['distribution']:{origins}}  "
        print(
            start + f"\n{' ' * len(start)}".join(textwrap.wrap(detail, max(40, WIDTH - len(start))))
        )
    print()
