"""Finds a table in a file's first rows: the largest block that agrees in shape, and its names."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import NamedTuple, NoReturn

from swarmprop.tables.cells import DATE, MISSING, MISSING_NUMBER, UNIT, is_number, plain
from swarmprop.tables.grids import Row, filled

ADVICE = "say which line has the names with --header-line, or 0 for none"
MOST_HEADING = 5  # rows of names, units and remarks
RIVAL = 0.25  # of the table's rows: with more in another block, the user must choose


class Heading(NamedTuple):
    """``first`` is the position of the first row of data, and ``stop`` that after the last."""

    header: Row | None
    first: int
    stop: int
    notes: list[str]


class Head:
    """A file's first rows, or with ``is_whole`` all of them. Data has numbers in ``numeric``."""

    def __init__(self, path: Path, rows: list[Row], is_whole: bool) -> None:
        self.path, self.rows, self.is_whole = path, rows, is_whole
        self.lines = [line for line, _ in rows]
        self.cells = [[plain(cell) for cell in cells] for _, cells in rows]
        numbers = [[i for i, cell in enumerate(cells) if is_number(cell)] for cells in self.cells]
        body = largest_block(rows, list(map(len, numbers)))
        later = body[len(body) // 2 :]
        counts = Counter(i for k in later for i in numbers[k])
        self.numeric = {i for i, count in counts.items() if 2 * count > len(later)}
        self.width = Counter(filled(self.cells[k]) for k in reversed(body)).most_common(1)[0][0]
        self.widest = max(len(self.cells[k]) for k in body[len(body) // 2 :])
        self.is_data = [
            2 * len(self.numeric.intersection(own)) > len(self.numeric)
            and 2 * len(cells) > self.width
            and (k in body or filled(cells) <= self.widest)
            for k, (own, cells) in enumerate(zip(numbers, self.cells, strict=True))
        ]

    def _table(self, is_named: bool) -> range:
        """An empty line, and then a row that is no data, begin something else."""
        cuts = [k for k in after_empty_lines(self.rows) if self._begins_another(k)]
        parts = list(map(range, [0, *cuts], [*cuts, len(self.rows)]))
        if not (tables := [part for part in parts if any(self.is_data[k] for k in part)]):
            return range(len(self.rows))
        ranked = sorted(tables, key=lambda part: -sum(self.is_data[k] for k in part))
        own = tables[0] if is_named else ranked[0]
        sizes = [sum(self.is_data[k] for k in part) for part in ranked[:2]]
        if not is_named and sizes[1:] and sizes[1] > max(1, RIVAL * sizes[0]):
            spans = " and ".join(f"{self.lines[p[0]]} to {self.lines[p[-1]]}" for p in ranked[:2])
            raise ValueError(
                f"{self.path} has tables on lines {spans}; pick one with --header-line and "
                "--last-line, or delete what parts them"
            )
        # What may be more of the table is left to be refused, unless it is seen to be little.
        rest = sum(self.is_data[own.stop :])
        ends = self.is_whole and rest <= max(1, RIVAL * sum(self.is_data[k] for k in own))
        start = max((part.stop for part in tables if part.stop <= own.start), default=0)
        return range(start, own.stop if ends else len(self.rows))

    def _begins_another(self, k: int) -> bool:
        cells, is_comment = self.cells[k], self.cells[k][0].startswith("#")
        words = (c.lower() for i, c in enumerate(cells) if i in self.numeric and not is_number(c))
        has_words = any(word not in ("", *MISSING, *MISSING_NUMBER) for word in words)
        is_odd = has_words or not self.width <= len(cells) or filled(cells) > self.widest
        return not self.is_data[k] and not is_comment and is_odd

    def at(self, k: int, stop: int | None = None, *, lenient: bool = False) -> Heading:
        """With the names in row k. When ``lenient``, any rows of words below them are units."""
        stop, first = self._table(True).stop if stop is None else stop, k + 1
        stop = stop if stop > first else len(self.rows)
        while first + 1 < stop and self._describes(first, lenient):
            first += 1
        return self._heading(k, first, stop)

    def _heading(self, k: int | None, first: int, stop: int) -> Heading:
        top, notes = first if k is None else k, []
        for span, what in (
            (range(top), "above the table"),
            (range(top + 1, first), "of units or remarks below the names"),
            (range(stop, len(self.rows)), "below the table, after an empty one"),
        ):
            if span:
                ends = " to ".join(dict.fromkeys(str(self.lines[i]) for i in (span[0], span[-1])))
                count = f"{len(span):,} line{'s' * (len(span) > 1)}"
                notes.append(f"skipped {count} {what}: {ends}")
        return Heading(None if k is None else self.rows[k], first, stop, notes)

    def unnamed(self) -> Heading:
        return self._heading(None, 0, self._table(True).stop)

    def find(self) -> Heading:
        if not self.numeric:
            return self._find_among_words()
        table = self._table(False)
        first = next((k for k in table if self.is_data[k]), table[-1])
        if first == 0 and len(self.rows) > 1 and self._is_numbered(0):
            return self.at(0, table.stop)
        full = [k for k in range(table.start, first) if filled(self.cells[k]) >= self.width]
        if not full:
            if first and (count := filled(self.cells[first - 1])) > 1:
                self._refuse(first - 1, f"{count} names for {self.width} columns")
            if self._looks_like_names(first):
                self._refuse(first, "it may be a header or data")
            return self._heading(None, first, table.stop)
        wordy = [k for k in full if self._is_wordy(k)] or full  # a stray word is in data
        *others, last = wordy
        apart = others[-1:] * self._is_units(last)  # names, though an empty line may follow them
        near = (k for k in others if self.lines[last] - self.lines[k] == last - k < MOST_HEADING)
        fitting = [
            *sorted({*apart, *(k for k in near if filled(self.cells[k]) <= self.widest)}),
            last,
        ]
        names = [k for k in fitting if self._is_complete(k) and not self._is_units(k)]
        k = names[-1] if names else fitting[0 if self._is_units(last) else -1]
        above = [j for j in fitting if j < k and self._is_complete(j)]
        dated = any(DATE.fullmatch(cell) or is_number(cell) for cell in self.cells[k])
        if above or (dated and k < last):
            pair = (above[-1], k) if above else (k, last)
            lines = "lines {} and {}".format(*(self.lines[j] for j in pair))
            raise ValueError(f"{self.path}: {lines} both look like headers; {ADVICE}")
        return self.at(k, table.stop)

    def _find_among_words(self) -> Heading:
        """A name is unlike the values below it, where those repeat."""
        first = next(k for k, cells in enumerate(self.cells) if filled(cells) >= self.width)
        recurs = [self._recurs(first, i) for i, cell in enumerate(self.cells[first]) if cell]
        if any(recurs) and not all(recurs):
            self._refuse(first, "it may be a header or data")
        return self._heading(None, first, len(self.rows)) if all(recurs) else self.at(first)

    def _refuse(self, k: int, fault: str) -> NoReturn:
        raise ValueError(f"{self.path}, line {self.lines[k]}: {fault}; {ADVICE}")

    def _below(self, k: int, i: int) -> list[str]:
        return [cells[i] for cells in self.cells[k + 1 :] if i < len(cells)]

    def _recurs(self, k: int, i: int) -> bool:
        return self.cells[k][i] in self._below(k, i)

    def _is_numbered(self, k: int) -> bool:
        """Whether it has the names that a data frame gives to unnamed columns."""
        cells = self.cells[k][not self.cells[k][0] : filled(self.cells[k])]
        return cells == list(map(str, range(max(2, len(cells)))))

    def _looks_like_names(self, k: int) -> bool:
        """Whether a row of numbers has successive years, or a word that its column never has."""
        cells = self.cells[k]
        years = {int(cell) for cell in cells if cell.isdecimal() and 1900 < int(cell) < 2100}
        return any(year + 1 in years for year in years) or any(
            not is_number(cell) and not self._recurs(k, i) and 4 * len(set(below)) <= len(below) > 0
            for i, cell in enumerate(cells)
            if cell and i not in self.numeric and (below := self._below(k, i))
        )

    def _is_wordy(self, k: int) -> bool:
        """Whether the numeric columns have some words here, and no numbers."""
        here = [self.cells[k][i].lower() for i in self.numeric if i < len(self.cells[k])]
        words = [cell for cell in here if cell not in ("", *MISSING, *MISSING_NUMBER)]
        return any(not is_number(word) for word in words) and all(
            word == "1" or not is_number(word) for word in words
        )

    def _is_units(self, k: int) -> bool:
        """Single letters might be symbols as well."""
        cells = [cell for cell in self.cells[k] if cell]
        symbols = all(len(cell) == 1 and cell.isalpha() for cell in cells)
        return not symbols and 3 * sum(bool(UNIT.fullmatch(c)) for c in cells) >= 2 * len(cells)

    def _describes(self, k: int, lenient: bool) -> bool:
        """Whether a row below the names is about the columns, and is not the first of data."""
        labels = (i for i, c in enumerate(self.cells[k]) if i not in self.numeric and c.strip("-"))
        if not self._is_wordy(k) or any(self._recurs(k, i) for i in labels):
            return False
        return lenient or self._is_units(k) or (self.width > 1 and not self._is_complete(k))

    def _is_complete(self, k: int) -> bool:
        """Whether each column, but for an index, has a name of its own. Group names do not."""
        cells = self.cells[k]
        return len(set(cells) - {""}) >= self.width - (not cells[0] and self.width > 2)


def after_empty_lines(rows: list[Row]) -> list[int]:
    return [k for k in range(1, len(rows)) if rows[k][0] > rows[k - 1][0] + 1]


def largest_block(rows: list[Row], numbers: list[int]) -> range:
    """Of the runs between empty lines, the one with most numbers; or all, if none stands out."""
    cuts = after_empty_lines(rows)
    blocks = map(range, [0, *cuts], [*cuts, len(rows)])
    own = max(blocks, key=lambda block: sum(numbers[block.start : block.stop]))
    return own if len(own) > 4 and any(numbers) else range(len(rows))
