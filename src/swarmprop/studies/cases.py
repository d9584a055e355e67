"""The problems of a checked spec, and their names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from swarmprop.engine.optimizer import Optimizer
from swarmprop.studies.methods import Method, Setting
from swarmprop.studies.problems import Variant
from swarmprop.studies.subjects import Fitted
from swarmprop.studies.trials import Protocol


@dataclass(frozen=True, eq=False)
class Case:
    """A problem, and the methods to run on it.

    Attributes:
        entry: The name of its entry, which the sizes of a sweep share.
        auto: The scheme that "auto" stands for.
    """

    name: str
    entry: str
    variant: Variant
    detail: str
    protocol: Protocol
    methods: dict[str, Method]
    auto: str
    published: Mapping[str, Any]

    def optimizer(self, method: Method, setting: Setting) -> Optimizer:
        return method.optimizer(setting, self.auto)


def named_apart(where: str, cases: list[Case]) -> list[Case]:
    """A problem without a name takes its function's, with whatever tells it from its namesakes."""
    traits = [_traits(case) for case in cases]
    named = []
    for case, own in zip(cases, traits, strict=True):
        alike = [
            t
            for c, t in zip(cases, traits, strict=True)
            if not c.entry and c.variant.label == case.variant.label
        ]
        telling = []
        for key, text in own.items():
            same = [other for other in alike if other.get(key) == text]
            telling += [text] * (len(same) < len(alike))
            alike = same
        entry = case.entry or " ".join(filter(None, [case.variant.label, *telling]))
        size = "" if case.variant.hidden is None else f" hidden={case.variant.hidden}"
        named.append(replace(case, name=entry + size, entry=entry))
    for name, count in Counter(case.name for case in named).items():
        if count > 1:
            raise ValueError(f"{where}: {count} problems are called {name!r}; give each a name")
    return named


def _traits(case: Case) -> dict[str, str]:
    subject = case.variant.subject
    if isinstance(subject, Fitted):
        network = subject.network
        size = f"hidden={network.sizes[1]}" if case.variant.hidden is None else ""
        own = network.offset if network.unit == "product" else network.activation
        return {
            "unit": network.unit,
            "hidden": size,
            "kind": own * (own not in ("distortion", "sigmoid")),
        }
    dim, shift, rotate = (getattr(subject, key, None) for key in ("dim", "shift", "rotate"))
    return {
        "dim": f"dim={dim}" * bool(dim),
        "shift": "centred" * (not shift),
        "rotate": "rotated" * bool(rotate),
    }
