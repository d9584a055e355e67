"""A journal's file: a header and then records, each a line of JSON, which are only ever added."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from swarmprop.checks import Seed, read_seed


@dataclass(frozen=True)
class Lines:
    """The file is open for reading and appending."""

    file: BinaryIO
    path: Path
    format: str
    version: int

    def header(self) -> dict[str, Any]:
        """Empty if there is none, or if a full disk cut it short."""
        self.file.seek(0)
        line, opening = self.file.readline(), json.dumps({"format": self.format})[:-1].encode()
        if not line.endswith(b"\n") and opening.startswith(line[: len(opening)]):
            return {}
        try:
            header: dict[str, Any] = json.loads(line)
            if not header["format"].startswith("swarmprop-") or not line.endswith(b"\n"):
                raise ValueError
            newer = header["version"] > self.version
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(f"{self.path} exists, and is not a swarmprop journal") from None
        if header["format"] != self.format:
            raise ValueError(f"{self.path} is a {header['format']} file, not a {self.format} one")
        if newer:
            raise ValueError(f"the journal {self.path} is of a newer version; upgrade swarmprop")
        return header

    def require_same(self, saved: dict[str, Any], run: dict[str, Any]) -> None:
        if changed := " and ".join(name for name in run if saved.get(name) != run[name]):
            raise ValueError(
                f"the journal {self.path} is of another run's {changed}; use a new path"
            )

    def read(self, take: Callable[[dict[str, Any]], object]) -> None:
        """The lines after the header. A last one that is torn is dropped."""
        size = self.file.tell()
        for number, line in enumerate(self.file, start=2):
            if not line.endswith(b"\n"):
                break
            try:
                take(json.loads(line))
            except (ValueError, KeyError, TypeError, IndexError):
                raise ValueError(f"the journal {self.path} is damaged at line {number}") from None
            size += len(line)
        self.file.truncate(size)

    def begin(self, header: dict[str, Any]) -> None:
        self.file.truncate(0)
        self.append({"format": self.format, "version": self.version, **header})

    def append(self, record: dict[str, Any]) -> None:
        self.file.write(json.dumps(record).encode() + b"\n")
        self.file.flush()

    def sync(self) -> None:
        os.fsync(self.file.fileno())


def seed_of(header: dict[str, Any], seed: Seed) -> tuple[np.random.Generator, str, Any]:
    """A run's generator, a digest of it, and the entropy that stands in for a missing seed."""
    entropy = header.get("entropy", np.random.SeedSequence().entropy)
    rng = read_seed("minimize", entropy if seed is None else seed)
    return rng, digest(repr(rng.bit_generator.state).encode()).hex(), entropy


def digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
