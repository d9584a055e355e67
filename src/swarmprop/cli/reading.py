"""The options of commands that read a table, and how they tell of what they found."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Annotated

from typer import Option

Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Separator = Annotated[str | None, Option(metavar="CHARACTER", help="Or tab, or space.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
HeaderLine = Annotated[int | None, Option(metavar="N", help="The line of names; 0 for none.")]
LastLine = Annotated[int | None, Option(metavar="N", help="The last line of the table.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8: cp1252, utf-16...")]
Na = Annotated[
    list[str] | None, Option(metavar="TEXT", help="What marks a missing value, in place of NA etc.")
]


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
