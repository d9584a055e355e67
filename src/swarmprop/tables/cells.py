"""What the text of a single cell looks like."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

MISSING = ("na", "n/a", "#n/a", "nan", "null", "<na>", "?", "-", "--")
MISSING_NUMBER = ("none", ".")  # which as a category may mean just what they say

NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 may be a thousand or about one
#: With each decimal mark, a number whose thousands are set off.
THOUSANDS = {
    ".": r"[-+]?[1-9][0-9]{0,2}([,' ][0-9]{3})+(\.[0-9]*)?",
    ",": r"[-+]?[1-9][0-9]{0,2}([.' ][0-9]{3})+(,[0-9]*)?",
}
_ANY_NUMBER = re.compile("|".join([NUMBER.pattern, *THOUSANDS.values()]))
QUANTITY = re.compile(
    r"(-?[<>~≈≤≥$€£¥(]{1,2}|EUR|USD|GBP|CHF|JPY)? ?"
    r"[-+]?[0-9][0-9.,' ]*(e[-+]?\d+)? ?[^\d\s]{0,9}[23]?"
)

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = "|".join(
    [
        r"\d{4}([-/.])\d{1,2}\2\d{1,2}",
        r"\d{1,2}([-/.])\d{1,2}\3(\d\d|\d{4})",
        r"(19|20)\d\d-(0\d|1[012])",
        rf"(\d{{1,2}}[-. ]*)?{_MONTH}[- ]\d{{2,4}}",
        rf"\d{{1,2}}[- ]{_MONTH}",
        r"([^\W\d]+,? )?\d{1,2}\.? [^\W\d]{3,9}\.? (19|20)\d\d",
        r"\d+ days?(?=,)",
        rf"([a-z]+,? )?{_MONTH} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}",
    ]
)
DATE = re.compile(rf"({_DAY})([t,]? ?{_TIME})?|{_TIME}", re.IGNORECASE)

_UNIT = (
    r"[GMkcdmuµμn]?(m|g|s|A|K|mol|Hz|N|Pa|J|Wh?|V|Ω|[Ll]|bar|t)"
    r"|°?[CF]|°|deg[CF]?|rad|min|h|hr|sec|days?|years?|rpm|rev|dB|psi|in|ft|lbs?|ppm|%|1|-"
)
UNIT = re.compile(rf"[\[(].*[\])]|units?|(({_UNIT})(\^?-?[123]|[²³])?([/*·. ]|$))+")


def plain(cell: str) -> str:
    return " ".join(cell.replace("\N{MINUS SIGN}", "-").split())


def fold(name: str) -> str:
    """Names that differ only in letter case, spacing or a final full stop are the same name."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def is_number(cell: str) -> bool:
    """In any notation that we read."""
    return bool(NUMBER.fullmatch(cell) or _ANY_NUMBER.fullmatch(plain(cell).replace("\u2019", "'")))


def as_label(cell: str) -> str:
    """2.0 is the same label as 2."""
    text = plain(cell)
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)[.,]0{1,2}", text)) else text


def is_quantity(cell: str) -> bool:
    """Whether it is a number with something beside it, such as 5 mm or <0.1."""
    return bool(QUANTITY.fullmatch(cell)) and not DATE.fullmatch(cell)


def find_name(given: object, names: Sequence[str], what: str = "columns") -> int:
    """Its place among the names, in any letter case, and perhaps in quotes."""
    text = str(given)
    for spelling in (text, text.strip(), text.strip().strip("`'\"")):
        if spelling in names:
            return names.index(spelling)
        if len(alike := [k for k, name in enumerate(names) if fold(name) == fold(spelling)]) == 1:
            return alike[0]
    close = get_close_matches(text, names, 1)
    listed = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
    hint = f"is it {close[0]!r}?" if close else f"they are {listed}"
    raise ValueError(f"{text!r} is not one of the {what}; {hint}")
