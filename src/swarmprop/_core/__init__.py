"""The compiled core: picks the fastest build that this machine can run."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, cast

from swarmprop._core.cpu import supported


def _choose() -> str:
    available = supported()
    wanted = os.environ.get("SWARMPROP_SIMD") or available[-1]
    if wanted not in available:
        raise ImportError(
            f"SWARMPROP_SIMD must be one of {', '.join(available)} on this machine, got {wanted!r}"
        )
    return wanted


SIMD = _choose()


@cache
def load(name: str, simd: str) -> ModuleType:
    """One build of a kernel, such as ``vectors`` or ``network_float64``."""
    return import_module(f"{__name__}.{name}_{simd}")


def network_kernels(dtype: str) -> NetworkKernels:
    return cast("NetworkKernels", load(f"network_{dtype}", SIMD))


def landscape_kernels() -> LandscapeKernels:
    return cast("LandscapeKernels", load("landscapes", SIMD))


if TYPE_CHECKING:
    from swarmprop._core import expression as expression
    from swarmprop._core import laws as laws
    from swarmprop._core import vectors as vectors
    from swarmprop._core.kernels import LandscapeKernels, NetworkKernels
else:
    vectors, expression, laws = (load(name, SIMD) for name in ("vectors", "expression", "laws"))
