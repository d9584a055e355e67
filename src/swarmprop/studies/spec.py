"""Reads a study's spec, and refuses a bad one before any run. docs/studies.md lists the keys."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from swarmprop.checks import check_integer, check_number, refuse
from swarmprop.engine.arguments import check_needs
from swarmprop.engine.defaults import default_run
from swarmprop.engine.limits import Limits, read_limits
from swarmprop.studies.cases import Case, named_apart
from swarmprop.studies.keys import blaming, check_keys, check_list, check_table, check_text, plain
from swarmprop.studies.methods import Method, read_methods
from swarmprop.studies.problems import read_variants
from swarmprop.studies.subjects import Fitted
from swarmprop.studies.trials import Protocol

Source: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any]"

BUNDLED = {"thesis": Path(__file__).with_name("thesis.toml")}
BUDGETS = ("max_evals", "max_iter", "max_time")
PROTOCOL = (*BUDGETS, "stop_at", "levels", "read_at")
KEYS = ("title", "notes", "seed", "runs", *PROTOCOL, "methods", "problems")
PROBLEM_KEYS = ("name", "methods", "only", "published", *PROTOCOL)
PUBLISHED = ("train", "test", "iterations", "reached")
LEVELS = (0.1, 0.01, 0.001)
MAX_RUNS, MAX_LEVELS = 1_000_000, 100


@dataclass(frozen=True)
class Spec:
    title: str
    notes: list[str]
    seed: int
    runs: int
    cases: list[Case]
    files: list[Path]


def read_spec(source: Source, runs: int | None = None) -> Spec:
    """From a mapping, a TOML file, or the name of a bundled spec."""
    if isinstance(source, Mapping):
        where, given, file = "the spec", plain(source), None
    elif isinstance(source, str | os.PathLike):
        where = os.fspath(source)
        file = Path(source) if Path(source).is_file() else BUNDLED.get(where, Path(source))
        try:
            given = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{where} is not valid TOML in UTF-8: {error}") from None
    else:
        refuse("a study", "the spec", "a mapping, the path of a TOML file, or 'thesis'", source)
    check_keys(where, given, KEYS)
    seed, runs = given.get("seed", 0), given.get("runs", 30) if runs is None else runs
    check_integer(where, "seed", seed, 0)
    check_integer(where, "runs", runs, 1, MAX_RUNS)
    title = check_text(where, "title", given.get("title", file.stem if file else "Study"))
    notes = [
        check_text(where, "notes", n) for n in check_list(where, "notes", given.get("notes", []), 0)
    ]
    _read_protocol(where, given, {})
    methods, cases = read_methods(where, given.get("methods", {})), list[Case]()
    for number, entry in enumerate(check_list(where, "problems", given.get("problems")), 1):
        place = f"{where}: problem {number}"
        folder = file.parent if file else Path()
        cases += _read_cases(place, check_table(place, "it", entry), given, methods, folder)
    files = [path for path in (file, *(case.variant.file for case in cases)) if path]
    return Spec(title, notes, int(seed), int(runs), named_apart(where, cases), files)


def _read_protocol(where: str, own: Mapping[str, Any], shared: Mapping[str, Any]) -> Protocol:
    budgeted = own if any(key in own for key in BUDGETS) else shared
    limits = read_limits(where, **{key: budgeted.get(key) for key in BUDGETS})
    limits = {key: (float if key == "max_time" else int)(limit) for key, limit in limits.items()}
    given = {**shared, **own}
    levels = check_list(where, "levels", given.get("levels", LEVELS), 0)
    for level in levels:
        check_number(where, "each of levels", level)
    if len(set(levels)) < len(levels) or len(levels) > MAX_LEVELS:
        refuse(where, "levels", f"at most {MAX_LEVELS} different numbers", levels)
    check_number(where, "stop_at", given.get("stop_at"), optional=True)
    check_integer(where, "read_at", given.get("read_at"), 1, optional=True)
    return Protocol(limits, given.get("stop_at"), tuple(map(float, levels)), given.get("read_at"))


def _read_cases(
    where: str,
    entry: Mapping[str, Any],
    shared: Mapping[str, Any],
    methods: dict[str, Method],
    folder: Path,
) -> list[Case]:
    variants = read_variants(where, entry, PROBLEM_KEYS, folder)
    protocol = _read_protocol(where, entry, shared)
    if Limits(**protocol.limits).endless:
        raise ValueError(f"{where} has no budget; set max_evals, max_iter or max_time")
    methods = methods | read_methods(where, entry.get("methods", {}))
    if not methods:
        raise ValueError(f"{where} has no methods; list some under [methods]")
    only = [
        check_text(where, "only", n)
        for n in check_list(where, "only", entry.get("only", list(methods)))
    ]
    check_keys(f"{where}: only", dict.fromkeys(only), methods)
    methods = {name: method for name, method in methods.items() if name in only}
    published = check_keys(f"{where}: published", entry.get("published", {}), methods)
    for name, cells in published.items():
        _check_published(f"{where}: published.{name}", cells, len(protocol.levels))
    name = check_text(where, "name", entry["name"]) if "name" in entry else ""
    cases = []
    for variant in variants:
        with blaming(where):
            problem = variant.subject.instance(0, False).problem
        detail = variant.detail
        if not isinstance(variant.subject, Fitted):
            known = "less the minimum" if problem.minimum is not None else "with no known minimum"
            detail = ", ".join(filter(None, [f"{problem.dim} variables", detail, known]))
        auto, _ = default_run(problem, Limits(**protocol.limits))
        cases.append(Case("", name, variant, detail, protocol, methods, auto, published))
        for method in methods.values():
            _check_method(where, cases[-1], method)
    return cases


def _check_method(where: str, case: Case, method: Method) -> None:
    optimizers = [case.optimizer(method, setting) for setting in method.first_settings()]
    with blaming(f"{method.where} cannot run on {where.rpartition(': ')[2]}"):
        if method.solve_output and not isinstance(case.variant.subject, Fitted):
            raise ValueError("solve_output is for networks")
        problem = case.variant.subject.instance(0, method.solve_output).problem
        for optimizer in optimizers:
            check_needs(optimizer, problem)


def _check_published(where: str, cells: object, levels: int) -> None:
    def numbers(key: str, values: object, count: int) -> None:
        if len(listed := check_list(where, key, values, 0)) != count:
            refuse(where, key, f"{count} numbers", values)
        for number in listed:
            check_number(where, key, number, "[0, inf]")

    for key, value in check_keys(where, cells, PUBLISHED).items():
        if key != "iterations":
            numbers(key, value, levels if key == "reached" else 2)
        elif len(pairs := check_list(where, key, value, 0)) > levels:
            refuse(where, key, f"at most {levels} pairs", value)
        else:
            for pair in pairs:
                numbers(key, pair, 2)
