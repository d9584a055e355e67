"""A study's methods: a scheme, and any values to tune it over."""

from __future__ import annotations

import math
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import product
from string import Template
from typing import Any

from swarmprop.checks import check_choice, check_flag, refuse
from swarmprop.engine.chain import Chain
from swarmprop.engine.optimizer import Optimizer, name_of
from swarmprop.engine.schemes import parse_scheme
from swarmprop.studies.keys import blaming, check_keys, check_list, check_table

KEYS = ("scheme", "solve_output", "tune", "search", "select")
MAX_SETTINGS = 10_000

Setting = dict[str, Any]
Score = tuple[float, float]


@dataclass(frozen=True)
class Method:
    where: str
    scheme: str | Optimizer
    solve_output: bool = False
    tune: Mapping[str, list[Any]] = field(default_factory=dict)
    search: str = "one_at_a_time"
    select: str = "mean"

    @property
    def count(self) -> int:
        """How many settings the search tries, at most."""
        lengths = [len(values) for values in self.tune.values()]
        if self.search == "grid" and lengths:
            return math.prod(lengths)
        return sum(lengths) - len(lengths) + bool(lengths)

    def optimizer(self, setting: Setting, auto: str) -> Optimizer:
        """A value replaces ``$name`` in the scheme, or else the option of that name."""
        with blaming(f"{self.where} with {setting}" if setting else self.where):
            scheme = auto if self.scheme == "auto" else self.scheme
            if isinstance(scheme, str) and (marked := Template(scheme).get_identifiers()):
                for name in set(marked) - set(setting):
                    raise ValueError(f"the scheme has ${name}, but tune has no values for it")
                scheme = Template(scheme).substitute(setting)
                setting = {name: value for name, value in setting.items() if name not in marked}
            optimizer = parse_scheme(scheme)
            for name, value in setting.items():
                optimizer = _with_option(optimizer, name, value)
            return optimizer

    def first_settings(self) -> list[Setting]:
        """The whole grid; or each value once, with the first values of the other parameters."""
        if self.search == "grid" or not self.tune:
            return [dict(zip(self.tune, row, strict=True)) for row in product(*self.tune.values())]
        start = {name: values[0] for name, values in self.tune.items()}
        return [start | {name: value} for name, values in self.tune.items() for value in values]

    def choose(self) -> Generator[list[Setting], list[Score], Setting]:
        """Yields the settings to try next, is sent their scores, and returns the best."""
        if self.tune and self.search == "grid":
            scores = yield (settings := self.first_settings())
            return settings[scores.index(min(scores))]
        best = {name: values[0] for name, values in self.tune.items()}
        for name, values in self.tune.items():
            scores = yield (settings := [best | {name: value} for value in values])
            best = settings[scores.index(min(scores))]
        return best


def read_methods(where: str, table: object) -> dict[str, Method]:
    given = check_table(where, "methods", table)
    return {name: _read_method(f"{where}: methods.{name}", entry) for name, entry in given.items()}


def _read_method(where: str, entry: object) -> Method:
    given = (
        dict(check_keys(where, entry, KEYS)) if isinstance(entry, Mapping) else {"scheme": entry}
    )
    if not isinstance(scheme := given.get("scheme"), str | Optimizer):
        refuse(where, "the scheme", "text such as 'pso+lm', or an object such as PSO()", scheme)
    given["tune"] = {
        name: [
            tuple(v) if isinstance(v, list) else v for v in check_list(where, f"tune.{name}", vs)
        ]
        for name, vs in check_table(where, "tune", given.get("tune", {})).items()
    }
    method = Method(where, **given)
    check_flag(where, "solve_output", method.solve_output)
    check_choice(where, "search", method.search, ("one_at_a_time", "grid"))
    check_choice(where, "select", method.select, ("mean", "median"))
    if method.count > MAX_SETTINGS:
        refuse(where, "the number of settings in tune", f"at most {MAX_SETTINGS:,}", method.count)
    return method


def _with_option(optimizer: Optimizer, name: str, value: object) -> Optimizer:
    stages = list(optimizer.stages) if isinstance(optimizer, Chain) else [optimizer]
    owners = [i for i, stage in enumerate(stages) if name in (f.name for f in fields(stage))]
    if len(owners) != 1:
        whose = " and ".join(name_of(stages[i]) for i in owners) or "no stage"
        raise ValueError(
            f"tune.{name} is an option of {whose}; write ${name} in the scheme where it belongs"
        )
    options: dict[str, Any] = {name: value}
    stages[owners[0]] = replace(stages[owners[0]], **options)
    return replace(optimizer, stages=tuple(stages)) if isinstance(optimizer, Chain) else stages[0]
