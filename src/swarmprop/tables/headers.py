"""Tells a table's header from the titles above it, the units below it, and the data."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import NamedTuple, NoReturn

from swarmprop.tables.cells import DATE, MISSING, MISSING_NUMBER, UNIT, is_number, plain
from swarmprop.tables.grids import Row, filled

ADVICE = "say which line has the names with --header-line, or 0 for none"


class Heading(NamedTuple):
    """``first`` is the position of the first row of data."""

    header: Row | None
    first: int
    notes: list[str]


class Head:
    """A file's first rows. ``numeric`` lists the columns that mostly have numbers."""

    def __init__(self, path: Path, rows: list[Row]) -> None:
        self.path, self.lines = path, [line for line, _ in rows]
        self.cells = [[plain(cell) for cell in cells] for _, cells in rows]
        self.rows, later = rows, self.cells[len(rows) // 2 :]
        counts = Counter(i for cells in later for i, cell in enumerate(cells) if is_number(cell))
        self.numeric = [i for i, count in counts.items() if 2 * count > len(later)]
        self.width = Counter(map(filled, reversed(self.cells))).most_common(1)[0][0]

    def at(self, k: int, *, lenient: bool = False) -> Heading:
        """With the header in row k. When ``lenient``, any row of words below it is units."""
        notes = self._title(k)
        if len(self.rows) > k + 2 and self._is_units(k + 1, lenient):
            return Heading(
                self.rows[k], k + 2, [*notes, f"line {self.lines[k + 1]} was skipped as units"]
            )
        return Heading(self.rows[k], k + 1, notes)

    def find(self) -> Heading:
        if not self.numeric:
            return self._find_among_words()
        first = next((k for k in range(len(self.rows)) if self._is_data(k)), len(self.rows) - 1)
        if first == 0 and len(self.rows) > 1 and self._is_numbered(0):
            return self.at(0)
        full = [k for k in range(first) if filled(self.cells[k]) >= self.width]
        if not full:
            if first and (names := filled(self.cells[first - 1])) > 1:
                self._refuse(first - 1, f"{names} names for {self.width} columns")
            if self._looks_like_names(first):
                self._refuse(first, "it may be a header or data")
            return Heading(None, first, self._title(first))
        *others, k = [k for k in full if self._is_wordy(k)] or full  # a stray word is in data
        if others and self._is_complete(above := others[-1]):
            symbols = all(len(cell) == 1 and cell.isalpha() for cell in self.cells[k] if cell)
            titled = any(DATE.fullmatch(cell) or is_number(cell) for cell in self.cells[above])
            if symbols or titled or not self._is_units(k, False):
                lines = f"lines {self.lines[above]} and {self.lines[k]}"
                raise ValueError(f"{self.path}: {lines} both look like headers; {ADVICE}")
            k = above
        return self.at(k)

    def _find_among_words(self) -> Heading:
        """A name is unlike the values below it, where those repeat."""
        first = next(k for k, cells in enumerate(self.cells) if filled(cells) >= self.width)
        recurs = [self._recurs(first, i) for i, cell in enumerate(self.cells[first]) if cell]
        if any(recurs) and not all(recurs):
            self._refuse(first, "it may be a header or data")
        return Heading(None, first, self._title(first)) if all(recurs) else self.at(first)

    def _refuse(self, k: int, fault: str) -> NoReturn:
        raise ValueError(f"{self.path}, line {self.lines[k]}: {fault}; {ADVICE}")

    def _title(self, k: int) -> list[str]:
        return [f"the text up to line {self.lines[k - 1]} was skipped as a title"] if k else []

    def _below(self, k: int, i: int) -> list[str]:
        return [cells[i] for cells in self.cells[k + 1 :] if i < len(cells)]

    def _recurs(self, k: int, i: int) -> bool:
        return self.cells[k][i] in self._below(k, i)

    def _is_data(self, k: int) -> bool:
        cells = self.cells[k]
        here = sum(i < len(cells) and is_number(cells[i]) for i in self.numeric)
        return 2 * here > len(self.numeric) and 2 * len(cells) > self.width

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

    def _is_units(self, k: int, lenient: bool) -> bool:
        cells = self.cells[k]
        if any(
            self._recurs(k, i)
            for i, c in enumerate(cells)
            if i not in self.numeric and c.strip("-")
        ):
            return False
        known = [bool(UNIT.fullmatch(cell)) for cell in cells if cell]
        return self._is_wordy(k) and (lenient or 3 * sum(known) >= 2 * len(known))

    def _is_complete(self, k: int) -> bool:
        """Whether each column, but for an index, has a name of its own. Group names do not."""
        cells = self.cells[k]
        return len(set(cells) - {""}) >= self.width - (not cells[0] and self.width > 2)
