"""The SQLite file that holds every finished run. docs/files.md describes it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from swarmprop.studies.records import FAILED, Record

FILE = "study.sqlite"
APPLICATION = int.from_bytes(b"swrm")
VERSION = 1
PATIENCE = 120  # seconds to wait for another program that has the file locked

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS cells (id INTEGER PRIMARY KEY, key TEXT UNIQUE, problem, scheme);
CREATE TABLE IF NOT EXISTS runs (cell, {", ".join(Record._fields)}, PRIMARY KEY (cell, run));
CREATE TABLE IF NOT EXISTS studies (id INTEGER PRIMARY KEY, layout TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS fits (cell, runs, run, points, PRIMARY KEY (cell, runs));
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    """A cell is one scheme on one problem. Its key is a digest of all that sets its results."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def cell(self, key: str, problem: str, scheme: str) -> int:
        """The number of a cell, which is saved with the next runs if it is new."""
        find = "SELECT id FROM cells WHERE key = ?"
        if self._db.execute(find, [key]).fetchone() is None:
            add = "INSERT OR IGNORE INTO cells (key, problem, scheme) VALUES (?, ?, ?)"
            self._db.execute(add, [key, problem, scheme])
        return int(self._db.execute(find, [key]).fetchone()[0])

    def missing(self, cell: int, runs: int) -> list[int]:
        """The runs still to do. One that failed is tried again."""
        query = "SELECT run FROM runs WHERE cell = ? AND outcome != ?"
        done = {run for (run,) in self._db.execute(query, [cell, FAILED])}
        return [run for run in range(runs) if run not in done]

    def add(self, records: Iterable[tuple[int, Record]]) -> None:
        slots = ", ".join("?" * (1 + len(Record._fields)))
        with self._db:
            rows = ((cell, *record) for cell, record in records)
            self._db.executemany(f"INSERT OR REPLACE INTO runs VALUES ({slots})", rows)

    def read(self, cell: int, runs: int, fields: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """These fields of a cell's first runs, in order. SQLite turns NaN into None."""
        query = f"SELECT {', '.join(fields)} FROM runs WHERE cell = ? AND run < ? ORDER BY run"
        return self._db.execute(query, [cell, runs])

    def weights(self, cell: int, run: int) -> bytes:
        query = "SELECT weights FROM runs WHERE cell = ? AND run = ?"
        return bytes(self._db.execute(query, [cell, run]).fetchone()[0])

    def add_fit(self, cell: int, runs: int, run: int, points: bytes) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?)", [cell, runs, run, points]
        )

    def fit(self, cell: int, runs: int) -> tuple[int, bytes] | None:
        query = "SELECT run, points FROM fits WHERE cell = ? AND runs = ?"
        return self._db.execute(query, [cell, runs]).fetchone()  # type: ignore[no-any-return]

    def add_layout(self, layout: dict[str, Any]) -> None:
        with self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO studies (layout) VALUES (?)", [json.dumps(layout)]
            )

    def layout(self) -> dict[str, Any] | None:
        """Which cells the last study that ran to its end is made of."""
        row = self._db.execute("SELECT layout FROM studies ORDER BY id DESC LIMIT 1").fetchone()
        return json.loads(row[0]) if row else None


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """It keeps SQLite's default journal, since a write-ahead log fails on network drives."""
    try:
        with closing(sqlite3.connect(path, timeout=PATIENCE)) as db:
            application, version, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if not tables:
                db.executescript(SCHEMA)
            elif application != APPLICATION:
                raise ValueError(f"{path} is not a swarmprop study store")
            elif version != VERSION:
                raise ValueError(
                    f"{path} has format version {version}, and this swarmprop reads up to "
                    f"version {VERSION}; upgrade swarmprop"
                )
            yield Store(db)
    except sqlite3.OperationalError as error:
        raise OSError(
            f"{path}: {error}. The runs stored so far are safe, and the same study carries on"
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged, or is not a study store: {error}") from error
