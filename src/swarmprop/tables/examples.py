"""From a table to rows that can be learned from, with a note on all that was left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarmprop._types import Flags, Floats, Indices
from swarmprop.tables import kinds
from swarmprop.tables.cells import is_number
from swarmprop.tables.columns import read_columns
from swarmprop.tables.layout import Table
from swarmprop.tables.options import MAX_CELLS, Roles
from swarmprop.tables.totals import ends_in_sums
from swarmprop.tables.values import MAX_LEVELS, Column, Encoding, Labels, gaps, rows_of


@dataclass(frozen=True, eq=False)
class Examples:
    """A gap in ``X`` is NaN. ``ignored`` says why each column was left out unasked."""

    X: Floats
    y: Column
    encoding: Encoding
    target: str
    ignored: dict[str, str]
    table: Table
    kept: Flags  # of the table's rows
    notes: list[str]
    notation: dict[str, Any]  # what predictions should go on assuming

    @property
    def dropped_rows(self) -> int:
        return int((~self.kept).sum())

    def lines(self, rows: Indices) -> list[int]:
        """Where these rows, which are in order, stand in the file."""
        return self.table.lines(np.flatnonzero(self.kept)[rows].tolist())

    def with_two_values_as_classes(self) -> Examples:
        if isinstance(self.y, Labels) or len(values := np.unique(self.y)) != 2:
            return self
        levels = [repr(value).removesuffix(".0") for value in (values + 0.0).tolist()]
        note = (
            f"{self.target!r} has two values, taken as classes; --task regress keeps them numbers"
        )
        return replace(
            self, y=Labels(values.searchsorted(self.y), levels), notes=[*self.notes, note]
        )


def named(table: Table, names: Sequence[str]) -> list[int]:
    """The columns of an option, which may list several at once with commas."""
    lists = ([name] if name in table.names else name.split(",") for name in names)
    return table.find([name.strip() for some in lists for name in some])


def read_examples(table: Table, roles: Roles) -> Examples:
    dropped, asked, categorical = (
        named(table, n) for n in (roles.ignore, roles.inputs, roles.categorical)
    )
    target = _target(table, roles, dropped)
    if target in asked:
        raise ValueError(f"{table.path}: {table.names[target]!r} is both the target and an input")
    candidates = [
        i
        for i in dict.fromkeys(asked or range(len(table.names)))
        if i != target and i not in dropped
    ]
    insisted, notes = {*asked, *categorical}, list[str]()
    if not table.has_header:
        notes.append("there is no header, so the columns are numbered")
    reasons = {
        i: kinds.unfit_by_head(table, i) if table.names[i] else "no name"
        for i in candidates
        if i not in insisted
    }
    used = [i for i in candidates if not reasons.get(i)]
    labelled = {i: i in categorical or kinds.holds_labels(table, i) for i in [*used, target]}
    if roles.task != "auto":
        labelled[target] = roles.task == "classify"
    columns = _read(table, labelled, {*categorical, *[target] * (roles.task == "classify")})
    for i in set(used) - insisted:
        reasons[i] = kinds.unfit_by_values(table.names[i], columns[i], len(used) == 1)
        if reasons[i]:
            del columns[i]
    ignored = {
        table.names[i] or f"column {i + 1}": reason for i, reason in reasons.items() if reason
    }
    left_out = ", ".join(f"{name!r} ({reason})" for name, reason in ignored.items())
    if len(columns) < 2:
        raise ValueError(
            f"{table.path} has no inputs beside {table.names[target]!r}"
            + (f", after leaving out {left_out}; name some with --inputs" if ignored else "")
            + "; if it has more columns, give --separator" * (len(table.names) == 1)
        )
    if ignored:
        notes.append(f"left out {left_out}; --inputs names the columns to use")
    kept = _settle_gaps(table, columns, target, roles.missing, notes)
    for i, column in columns.items():
        if isinstance(column, Labels):
            columns[i] = _levels(table, i, column, i not in categorical, i == target, notes)
    y = columns.pop(target)
    encoding = Encoding(
        tuple(table.names[i] for i in columns),
        {table.names[i]: c.shares() for i, c in columns.items() if isinstance(c, Labels)},
    )
    if rows_of(y) * len(encoding.inputs) > MAX_CELLS:
        raise ValueError(f"{table.path}: its categories make over {MAX_CELLS:,} numbers, the limit")
    X = encoding.encode([columns.pop(i) for i in list(columns)])
    notation = {"na": table.na, "decimal": table.decimal if table.grouping else None}
    return Examples(
        X, y, encoding, table.names[target], ignored, table, kept, table.notes + notes, notation
    )


def _target(table: Table, roles: Roles, dropped: list[int]) -> int:
    if roles.target is not None:
        (target,) = table.find([roles.target])
        if target in dropped:
            raise ValueError(f"{table.path}: {roles.target!r} is both the target and ignored")
        return target
    target = max((i for i, name in enumerate(table.names) if name and i not in dropped), default=0)
    reason = kinds.unfit_by_head(table, target) if table.sample(target, 1) else "no values"
    if not reason and table.has_header and kinds.counts_rows(table, target):
        reason = "row numbers"
    if reason:
        raise ValueError(
            f"{table.path}: the last column, {table.names[target]!r}, has {reason}; "
            "name the one to predict with --target"
        )
    return target


def _read(table: Table, labelled: dict[int, bool], trusted: set[int]) -> dict[int, Column]:
    """The columns, if none has anything in it that could be mistaken."""
    wanted = {i: () if labels else None for i, labels in labelled.items()}
    unsummed = [
        i for i in range(len(table.names))[:2] if i not in trusted and labelled.get(i, True)
    ]
    columns = dict(zip(labelled, read_columns(table, wanted, unsummed), strict=True))
    if ends_in_sums(numbers := [c for c in columns.values() if not isinstance(c, Labels)]):
        line, _ = table.locate(len(numbers[0]) - 1)
        raise ValueError(f"{table.path}, line {line} has the sums of the rows above; delete it")
    for i, column in columns.items():
        if not isinstance(column, Labels):
            if table.na is None and (row := kinds.missing_code(column)) is not None:
                table.refuse(row, i, kinds.code_fault(column[row]))
        elif i not in trusted:
            for code in (k for k, level in enumerate(column.levels) if is_number(level)):
                fault = "is a number among words; pass --categorical, or --na for the words"
                table.refuse(int(np.argmax(column.codes == code)), i, fault)
    return columns


def _settle_gaps(
    table: Table, columns: dict[int, Column], target: int, rule: str, notes: list[str]
) -> Flags:
    """Drop the rows that the rule says to, and return those that are kept."""

    def describe(rows: Flags, what: str) -> str:
        first = table.locate(int(rows.argmax()))[0]
        return f"{rows.sum():,} of {len(rows):,} rows {what}, the first on line {first}"

    gapped = {i: missing for i, column in columns.items() if (missing := gaps(column)).any()}
    complete = np.zeros(rows_of(columns[target]), dtype=bool)
    incomplete = np.any([complete, *gapped.values()], axis=0)
    dropped = gapped.get(target, complete) if rule == "fill" else incomplete
    if dropped.all() or (rule == "error" and dropped.any()):
        row = int(dropped.argmax())
        first = target if rule == "fill" else min(i for i, gap in gapped.items() if gap[row])
        share = f"{dropped.sum():,} of {len(dropped):,} rows"
        advice = f"--missing drop leaves out the {share} with gaps, and --ignore a column"
        table.refuse(
            row, first, "is missing, as in every row" if dropped.all() else f"is missing; {advice}"
        )
    if dropped.any():
        cause = f"no {table.names[target]!r}" if rule == "fill" else "missing values"
        notes.append(f"dropped {describe(dropped, f'for {cause}')}")
        for i, c in columns.items():
            columns[i] = c.select(~dropped) if isinstance(c, Labels) else c[~dropped]
    if (filled := incomplete & ~dropped).any():
        names = ", ".join(repr(table.names[i]) for i, gap in gapped.items() if (gap & filled).any())
        notes.append(f"learned from {describe(filled, f'with gaps in {names}')}")
        columns |= {i: c.filled() for i, c in columns.items() if isinstance(c, Labels)}
    return ~dropped


def _levels(
    table: Table, i: int, column: Labels, merge: bool, is_target: bool, notes: list[str]
) -> Labels:
    name, exact, tidy = table.names[i], column.tidied(False), column.tidied(merge)
    if len(tidy.levels) > MAX_LEVELS:
        advice = "name another with --target" if is_target else "leave it out with --ignore"
        raise ValueError(
            f"{table.path}: {name!r} has {len(tidy.levels):,} categories, "
            f"and the limit is {MAX_LEVELS}; {advice}"
        )
    for spelling in [level for level in exact.levels if level not in tidy.levels][:1]:
        notes.append(
            f"in {name!r}, spellings like {spelling!r} were merged; --categorical keeps them"
        )
    once = [tidy.levels[k] for k in np.flatnonzero(np.bincount(tidy.codes) == 1) if tidy.levels[k]]
    if once:
        notes.append(f"in {name!r}, {', '.join(map(repr, once[:5]))} occurs once; is it mistyped?")
    return tidy
