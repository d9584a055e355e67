"""What a user may say about a table. Messages name each by its command-line spelling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from swarmprop.checks import check_choice, check_integer, refuse

MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Notation:
    """How a file is written. None means that it is to be found from the file."""

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    na: Sequence[str] | None = None
    last_line: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t", "space"):
            object.__setattr__(self, "separator", " " if self.separator == "space" else "\t")
        text = self.separator
        if text is not None and (
            not isinstance(text, str) or len(text.encode()) != 1 or text in '"\r\n'
        ):
            refuse("a table", "separator", "one character, or 'tab' or 'space'", text)
        check_choice("a table", "decimal", self.decimal or ".", ".,")
        check_integer("a table", "header_line", self.header_line, 0, optional=True)
        check_integer("a table", "last_line", self.last_line, self.header_line or 1, optional=True)
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            refuse("a table", "encoding", "a name such as cp1252 or utf-16", self.encoding)
        _check_names("na", self.na or ())


@dataclass(frozen=True)
class Roles:
    """What the columns are for."""

    target: str | None = None
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    task: str = "auto"
    missing: str = "fill"

    def __post_init__(self) -> None:
        _check_names("target", [self.target or ""])
        for option in ("inputs", "ignore", "categorical"):
            _check_names(option, getattr(self, option))
        check_choice("a table", "task", self.task, ("auto", "regress", "classify"))
        check_choice("a table", "missing", self.missing, ("fill", "drop", "error"))


def _check_names(option: str, names: object) -> None:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        refuse("a table", option, "text" if option == "target" else "a list of text", names)
