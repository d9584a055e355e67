"""Packs problems and methods for workers, with a digest of all the code and data behind them.

The digest covers what the worker gets. Installed packages go by name, so their files count. The
user's own code goes by value, as it is in memory, so all that it refers to counts.
"""

from __future__ import annotations

import hashlib
import pickle
import sys
from contextlib import ExitStack
from functools import cache
from typing import Any

import cloudpickle

from swarmprop.problems.reach import Reach
from swarmprop.studies.packages import OWN, check_worker, read_package


class Parcel:
    """``packages`` has digests for a worker to match. ``has_code`` is of code sent by value."""

    def __init__(
        self, digest: str, pickled: bytes, packages: dict[str, str], has_code: bool
    ) -> None:
        self.digest, self.pickled, self.packages, self.has_code = (
            digest,
            pickled,
            packages,
            has_code,
        )
        # In the process that packed it. Unpickling a class there would overwrite the user's own.
        self.original: Any = None
        self._copy: Any = None

    def __reduce__(self) -> tuple[object, ...]:
        return Parcel, (self.digest, self.pickled, self.packages, self.has_code)

    def open(self) -> Any:
        """Code that came by value is new each time, so no state of it passes between runs."""
        if self.original is not None:
            return self.original
        if self._copy is None or self.has_code:
            self._copy = pickle.loads(self.pickled)
            check_worker(self.packages)
        return self._copy


class Packer:
    """Reads each package once, so it suits one study."""

    def __init__(self) -> None:
        self._package = cache(read_package)

    def pack(self, subject: object) -> Parcel:
        try:
            return self._pack(subject, Reach(self._is_users))
        except Exception:  # one of the user's modules holds what cannot be pickled
            return self._pack(subject, Reach(lambda _: False))

    def _is_users(self, name: str) -> bool:
        package = self._package(name) if name != OWN else None
        return package is not None and not package.installed and not package.compiled

    def _pack(self, subject: object, reach: Reach) -> Parcel:
        own = reach.digest(subject)
        with ExitStack() as stack:
            for name in reach.opened - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            pickled = cloudpickle.dumps(subject)
        direct = reach.named | {OWN}
        used, waiting = set(direct), list(direct)
        while waiting:  # through the user's packages, and one step into the installed ones
            name = waiting.pop()
            if (package := self._package(name)) and (name in direct or not package.installed):
                waiting += package.imports - used
                used |= package.imports
        found = {name: package for name in sorted(used) if (package := self._package(name))}
        whole = repr([own, *((name, package.digest) for name, package in found.items())])
        checked = {
            name: package.python_digest
            for name, package in found.items()
            if package.python_digest and (name in direct or not package.installed)
        }
        digest = hashlib.sha256(whole.encode()).hexdigest()
        parcel = Parcel(digest, pickled, checked, reach.has_code)
        parcel.original = subject
        return parcel
