"""Reads one table of a spec, key by key."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import numpy as np

from swarmprop.checks import refuse


def plain(value: Any) -> Any:
    """A spec from Python, with Python's own numbers in place of NumPy's."""
    if isinstance(value, Mapping):
        return {key: part if key == "data" else plain(part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def check_keys(where: str, table: object, allowed: Iterable[str]) -> Mapping[str, Any]:
    given, known = check_table(where, "it", table), list(allowed)
    for key in given:
        if key not in known:
            close = get_close_matches(key.casefold(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
            raise ValueError(f"{where}: unknown key {key!r}; {hint}")
    return given


def check_table(where: str, key: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        refuse(where, key, "a table of keys and values", value)
    for name in value:
        check_text(where, "each name", name)
    return value


def check_text(where: str, key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        refuse(where, key, "some text", value)
    return value


def check_list(where: str, key: str, value: object, least: int = 1) -> list[Any]:
    if not isinstance(value, list | tuple | range) or len(value) < least:
        refuse(where, key, "a list" + " that is not empty" * least, value)
    return list(value)


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Say which part of the spec an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from error
    except OSError as error:
        raise ValueError(f"{where}: {error.filename}: {error.strerror}") from error
    except Exception as error:  # a plugin's
        raise ValueError(f"{where}: {error!r}") from error
