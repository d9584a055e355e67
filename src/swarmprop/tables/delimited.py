"""Delimited text, as a grid. Arrow's string functions split it, a block of lines at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmprop._types import Flags, Indices
from swarmprop.tables.grids import Block, Grid, as_numpy, matches

LONGEST_LINE = 2**20
FIRST_BLOCK, BLOCK = 2**14, 2**21  # characters
BETWEEN = "\r"  # which no line has, so it can stand for the separators outside quotes
QUOTED = '"[^"]*(?:""[^"]*)*'  # up to its closing quote


@dataclass(frozen=True)
class Delimited(Grid):
    separator: str
    encoding: str | None

    def read(self, first: int) -> Iterator[Block]:
        try:
            with self.path.open(encoding=self.encoding or "utf-8") as file:
                next(islice(file, first - 1, first - 1), None)
                size, line = min(FIRST_BLOCK, BLOCK), first
                while text := file.read(size):
                    text += (rest := file.readline(LONGEST_LINE))
                    if len(rest) == LONGEST_LINE:
                        limit = f"{LONGEST_LINE:,} characters"
                        raise ValueError(f"{self.path} has a line of over {limit}")
                    block, count = self._split(text.removeprefix("\ufeff"), line, file)
                    yield block
                    size, line = min(4 * size, BLOCK), line + count
        except UnicodeError:
            if self.encoding:
                raise ValueError(f"{self.path} is not text in {self.encoding}") from None
            raise ValueError(
                f"{self.path} is not UTF-8 text; name its encoding, which from Windows is usually "
                "--encoding cp1252 or --encoding utf-16"
            ) from None

    def _split(self, text: str, line: int, more: Iterator[str]) -> tuple[Block, int]:
        """The rows, and how many lines they took. A quoted cell may go on into ``more``."""
        separator, has_quotes = self.separator, '"' in text
        if separator == " ":
            text = re.sub(r"(?m)^ | $", "", re.sub(r"\t[ \t]*| [ \t]+", " ", text))
        content = (text.removesuffix("\n") + "\n").encode(errors="replace")
        spans = np.ones(content.count(b"\n"), dtype=np.intp)
        misquoted = np.zeros(len(spans), dtype=bool)
        if has_quotes:
            mark = f"\\x{ord(separator):02x}"
            regular = f'(?: *{QUOTED}" *|[^"{mark}]*)'
            if not (
                is_regular := matches(_lines(content), f"^(?:{regular}{mark})*{regular}$")
            ).all():
                content, spans, misquoted = _regularised(content, is_regular, separator, more)
            content, separator = _unquoted(content, separator), BETWEEN
        cells = pc.split_pattern(_lines(content), separator)
        starts = as_numpy(cells.offsets)[:-1].astype(np.intp)
        lines = line + np.cumsum(spans) - spans
        return Block(lines, starts[:-1], np.diff(starts), misquoted, cells.values), int(spans.sum())


def _lines(content: bytes) -> Any:
    """After the last there is an empty one."""
    buffers = [None, pa.py_buffer(np.array([0, len(content)], np.int32)), pa.py_buffer(content)]
    return pc.split_pattern(pa.Array.from_buffers(pa.string(), 1, buffers), "\n").values


def _unquoted(content: bytes, separator: str) -> bytes:
    """Its quotes are in pairs, so a separator counts if an even number of them come before it."""
    data = np.frombuffer(content, np.uint8).copy()
    quotes, marks = (np.flatnonzero(data == ord(each)) for each in ('"', separator))
    data[marks[quotes.searchsorted(marks) % 2 == 0]] = ord(BETWEEN)
    is_doubled = np.append(False, np.diff(quotes) == 1) & (np.arange(len(quotes)) % 2 == 0)
    return np.delete(data, quotes[~is_doubled]).tobytes()


def _regularised(
    content: bytes, is_regular: Flags, separator: str, more: Iterator[str]
) -> tuple[bytes, Indices, Flags]:
    """A record on each line, with its quotes in pairs; how many lines each took; and the faults.

    A line's end inside quotes becomes a space. A quote inside a bare cell, as in 5", is text.
    """
    mark, pad = re.escape(separator), "" if separator == " " else " *"
    field = re.compile(f'(?:({pad}{QUOTED}"{pad})|([^{mark}]*)){mark}')
    is_open, lines = re.compile(f"{pad}{QUOTED}").fullmatch, content.decode().split("\n")[:-1]
    source, taken = chain(lines, (line.removesuffix("\n") for line in more)), 0
    records, spans, faults = list[str](), list[int](), list[bool]()
    while taken < len(lines):
        record, span, cells, fault = next(source) + separator, 1, list[str](), False
        at = len(record) if is_regular[taken] else 0
        while match := field.match(record, at):
            bare = match[2] or ""
            is_short = len(record) < LONGEST_LINE
            if bare and is_short and is_open(record, at) and (part := _to_quote(source)):
                record, span = " ".join([record[:-1], *part]) + separator, span + len(part)
                continue
            fault |= bare.lstrip(" ").startswith('"')
            cells.append(match[1] or '"{}"'.format(bare.replace('"', '""')))
            at = match.end()
        records.append(separator.join(cells) or record[:-1])
        spans.append(span)
        faults.append(fault)
        taken += span
    return "\n".join([*records, ""]).encode(errors="replace"), np.array(spans), np.array(faults)


def _to_quote(lines: Iterator[str]) -> list[str]:
    """The next lines, up to one with a quote."""
    taken, size = [], 0
    for line in lines:
        taken.append(line)
        if '"' in line or (size := size + len(line) + 1) > LONGEST_LINE:
            break
    return taken
