"""The conformance checks that plugin authors run, and that the built-in optimizers pass.

The gate keeps most promises for any optimizer. These checks cover what it cannot.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from swarmprop import Optimizer
from swarmprop.checks import check_choice
from swarmprop.testing.checks import CHECKS

__all__ = ["CHECKS", "check_optimizer"]


def check_optimizer(optimizer: type[Optimizer] | Optimizer, *, skip: Iterable[str] = ()) -> None:
    """Raise an ``AssertionError`` that lists every failed check, and what to change.

    Example::

        def test_it_conforms():
            check_optimizer(MyOptimizer)

    Args:
        optimizer: A class, which is checked with its defaults; or an object with other options.
        skip: Names from ``CHECKS`` to leave out.
    """
    skipped = set(skip)
    for name in skipped:
        check_choice("check_optimizer", "each of skip", name, CHECKS)
    subject, faults, cause = _declared(optimizer), [], None
    for name, (check, advice) in CHECKS.items():
        try:
            fault = None if name in skipped else check(subject)
        except Exception as error:
            fault, cause = f"it raised {error!r}", cause or error
        if fault:
            faults.append(f"{name}: {fault}. {advice}")
            if name in ("runs", "stops"):  # every other check would fail too, or never end
                break
    if faults:
        lines = [f"{type(subject).__name__} does not conform:", *faults]
        raise AssertionError("\n".join(lines)) from cause


def _declared(optimizer: Any) -> Optimizer:
    kind = optimizer if isinstance(optimizer, type) else type(optimizer)
    if not issubclass(kind, Optimizer):
        raise AssertionError(f"declaration: make {kind.__name__} a subclass of swarmprop.Optimizer")
    if "__dataclass_fields__" not in vars(kind):
        raise AssertionError(f"declaration: put @dataclass(frozen=True) above {kind.__name__}")
    try:
        subject: Optimizer = optimizer() if optimizer is kind else optimizer
    except TypeError as error:
        raise AssertionError(
            f"declaration: {error}. Give each option a default, or check an object"
        ) from None
    return subject
