"""The hooks, and what plugins registered through them, by name."""

from __future__ import annotations

import keyword
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.metadata import EntryPoint

GROUP = "swarmprop"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


class Hooks:
    """Hooks only register. Nothing calls pluggy during a run."""

    @hookspec
    def swarmprop_optimizers(self) -> Mapping[str, type]:  # type: ignore[empty-body]
        """Return ``Optimizer`` subclasses by name."""

    @hookspec
    def swarmprop_functions(self) -> Mapping[str, object]:  # type: ignore[empty-body]
        """Return test functions by name."""


KINDS = ("optimizer", "function")


@dataclass(frozen=True)
class Entry:
    value: Any
    distribution: str


class Registry:
    """What some entry points provide. A faulty plugin is reported, and the rest still work."""

    def __init__(self, entry_points: Iterable[EntryPoint]) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.faults: list[str] = []
        self._hookless: list[tuple[object, str]] = []
        # Built-ins come first, so that no other plugin can take their names.
        for point in sorted(entry_points, key=lambda p: (_origin(p) != GROUP, _origin(p), p.name)):
            try:
                self._add(point.load(), _origin(point))
            except Exception as error:
                self.faults.append(f"plugin {_origin(point)} failed to load: {error!r}")

    def _add(self, plugin: object, distribution: str) -> None:
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(plugin)
        manager.check_pending()  # or a misspelt hook would never be called
        if not manager.get_hookcallers(plugin):
            self._hookless.append((plugin, distribution))
        for kind, entries in self.entries.items():
            for offered in getattr(manager.hook, f"swarmprop_{kind}s")():
                for name, value in offered.items():
                    subject = f"plugin {distribution}: the {kind} name {name!r}"
                    if not name.isidentifier() or keyword.iskeyword(name):
                        self.faults.append(f"{subject} is not a Python identifier")
                    elif name in entries:
                        self.faults.append(f"{subject} belongs to {entries[name].distribution}")
                    else:
                        entries[name] = Entry(value, distribution)

    def find(self, kind: str, name: str) -> Any:
        entries = self.entries[kind]
        if name not in entries:  # a module that used a scheme was only half imported then
            waiting, self._hookless = self._hookless, []
            for plugin, distribution in waiting:
                self._add(plugin, distribution)
        if name not in entries:
            hookless = [f"plugin {distribution} has no hooks" for _, distribution in self._hookless]
            known = f"unknown {kind} {name!r}; the {kind}s are {', '.join(sorted(entries))}"
            raise ValueError("; ".join([known, *self.faults, *hookless]))
        return entries[name].value

    def name_of(self, kind: str, value: object) -> str | None:
        return next((n for n, e in self.entries[kind].items() if e.value is value), None)


def _origin(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.value


@cache
def installed() -> Registry:
    """The installed plugins, loaded on first use."""
    from importlib.metadata import entry_points

    registry = Registry(entry_points(group=GROUP))
    for fault in registry.faults:
        warnings.warn(fault, stacklevel=2)
    return registry
