"""The hooks, and what plugins registered through them, by name."""

from __future__ import annotations

import keyword
import os
import re
import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from inspect import get_annotations
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.metadata import EntryPoint

GROUP = "swarmprop"
SWITCH = "SWARMPROP_DISABLE_PLUGINS"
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


# What each hook offers: whether that is a class, and the names of the bases that it may have.
KINDS = {"optimizer": (True, ("Optimizer",)), "function": (False, ("Curve", "Landscape"))}
HOOKS = [f"{GROUP}_{kind}s" for kind in KINDS]


class PluginWarning(UserWarning):
    """An installed plugin has a fault. The others still work."""


@dataclass(frozen=True)
class Entry:
    value: Any
    distribution: str


class Registry:
    """What some entry points provide. A faulty plugin is reported, and the rest still work.

    ``disabled`` lists distributions, or says "all". Those are never imported.
    """

    def __init__(self, entry_points: Iterable[EntryPoint], disabled: str = "") -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.faults: list[str] = []
        self.switched_off: set[str] = set()
        self._hookless: list[tuple[object, str]] = []
        off = set(map(_normal, disabled.replace(",", " ").split()))
        # Built-ins come first, so that no other plugin can take their names.
        for point in sorted(entry_points, key=lambda p: (_origin(p) != GROUP, _origin(p), p.name)):
            origin = _origin(point)
            if origin != GROUP and off & {"all", _normal(origin)}:
                self.switched_off.add(origin)
                continue
            try:
                with redirect_stdout(sys.stderr):  # what it prints is no part of a command's output
                    self._add(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.faults.append(f"plugin {origin} failed to load: {error!r}")
        for name in sorted(off - {"all", *map(_normal, self.switched_off)}):
            self.faults.append(f"{SWITCH} names {name}, which is not an installed plugin")

    def _add(self, plugin: object, distribution: str) -> None:
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        for name in dir(plugin):
            marked = manager.parse_hookimpl_opts(plugin, name)
            hook = (marked.get("specname") if marked else None) or name
            if marked and hook not in HOOKS and not marked.get("optionalhook"):
                known = " and ".join(HOOKS)
                self.faults.append(f"plugin {distribution}: {hook} is not one of the hooks {known}")
            elif not marked and name.startswith(f"{GROUP}_") and callable(getattr(plugin, name)):
                self.faults.append(f"plugin {distribution}: {name} lacks @swarmprop.hookimpl")
        manager.register(plugin)
        if not manager.get_hookcallers(plugin):
            self._hookless.append((plugin, distribution))
        for kind, hook in zip(KINDS, HOOKS, strict=True):
            caller = getattr(manager.hook, hook)
            offers = [offered for offered in caller() if isinstance(offered, Mapping)]
            if len(offers) < len(caller.get_hookimpls()):
                self.faults.append(f"plugin {distribution}: {hook} must return a dictionary")
            for offered in offers:
                for name, value in offered.items():
                    if fault := self._fault(kind, name, value):
                        self.faults.append(f"plugin {distribution}: the {kind} {name!r} {fault}")
                    else:
                        self.entries[kind][name] = Entry(value, distribution)

    def _fault(self, kind: str, name: object, value: object) -> str | None:
        is_class, bases = KINDS[kind]
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            return "needs a name that is a Python identifier"
        if name in self.entries[kind] or name == "auto":
            owner = GROUP if name == "auto" else self.entries[kind][name].distribution
            return f"is left out, since that name belongs to {owner}"
        own = value if isinstance(value, type) else type(value)
        ours = {base.__name__ for base in own.__mro__ if base.__module__.startswith(f"{GROUP}.")}
        if (own is value) != is_class or ours.isdisjoint(bases):
            return f"must be {'a subclass' if is_class else 'an object'} of " + " or ".join(bases)
        options = [
            text for text in map(str, get_annotations(own).values()) if "ClassVar" not in text
        ]
        if is_class and options and "__dataclass_fields__" not in vars(own):
            return "needs @dataclass(frozen=True), or its options cannot be set"
        return None

    def remarks(self) -> list[str]:
        """Every reason why something may be missing."""
        return [
            *self.faults,
            *(f"plugin {distribution} has no hooks" for _, distribution in self._hookless),
            *(f"plugin {name} is switched off by {SWITCH}" for name in sorted(self.switched_off)),
        ]

    def find(self, kind: str, name: str) -> Any:
        entries = self.entries[kind]
        if name not in entries:  # a module that used a scheme was only half imported then
            waiting, self._hookless = self._hookless, []
            for plugin, distribution in waiting:
                self._add(plugin, distribution)
        if name not in entries:
            known = f"unknown {kind} {name!r}; the {kind}s are {', '.join(sorted(entries))}"
            raise ValueError("; ".join([known, *dict.fromkeys(self.remarks())]))
        return entries[name].value

    def name_of(self, kind: str, value: object) -> str | None:
        return next((n for n, e in self.entries[kind].items() if e.value is value), None)


def _origin(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.value


def _normal(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


@cache
def installed() -> Registry:
    """The installed plugins, loaded on first use."""
    from importlib.metadata import entry_points

    registry = Registry(entry_points(group=GROUP), os.environ.get(SWITCH, ""))
    for fault in registry.faults:
        warnings.warn(fault, PluginWarning, stacklevel=2)
    return registry
