"""The base class of optimizers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from swarmprop.engine.limits import read_limits
from swarmprop.registry import installed

if TYPE_CHECKING:
    from swarmprop.engine.objective import Objective
    from swarmprop.engine.population import Population

STOP_OPTIONS = ("max_iter", "max_evals", "patience", "target")


@dataclass(frozen=True, kw_only=True)
class Optimizer:
    """An algorithm and its options. Subclass it as a frozen dataclass, and write ``search``.

    The runner applies the stop options, which every optimizer has.

    Attributes:
        max_iter: The most iterations of this stage.
        max_evals: The most evaluations of this stage.
        patience: End the stage after this many iterations in a row without improvement.
        target: End the stage at this value or below.
    """

    max_iter: int | None = None
    max_evals: int | None = None
    patience: int | None = None
    target: float | None = None

    #: The limit of a stage that no budget covers.
    default_max_iter: ClassVar[int | None] = 1000

    #: The capabilities that the problem must offer, such as ``("gradient",)``.
    needs: ClassVar[tuple[str, ...]] = ()

    #: Whether it takes gradients under constraints itself. If not, ``sqp`` does so in its place.
    handles_constraints: ClassVar[bool] = False

    #: Modules that ``search`` imports. They are loaded before a run's clock starts.
    imports: ClassVar[tuple[str, ...]] = ()

    #: The options that are in the user's units, such as a step length. If one of them is given,
    #: ``search`` works in those units. None stands for every option that takes real numbers.
    with_units: ClassVar[tuple[str, ...] | None] = None

    def __post_init__(self) -> None:
        self.limits()

    def search(
        self, objective: Objective, start: Population | None, rng: np.random.Generator
    ) -> Iterator[Population] | None:
        """Yield a population once per iteration. Returning means converged.

        ``start`` is the previous stage's population, best first, or None.
        """
        raise NotImplementedError(f"{type(self).__name__} must define search")

    def limits(self) -> dict[str, float]:
        """The stop options that are set."""
        given = {name: getattr(self, name) for name in STOP_OPTIONS}
        return read_limits(type(self).__name__.lower(), **given)

    def in_users_units(self) -> bool:
        """Whether it was given an option that would lose its meaning in natural units."""
        return any(
            field.name not in STOP_OPTIONS
            and (value := getattr(self, field.name)) is not None
            and (
                field.name in self.with_units
                if self.with_units is not None
                else _is_real(value) and not isinstance(field.default, int)
            )
            and not np.array_equal(value, field.default)  # type: ignore[arg-type]
            for field in fields(self)
        )

    def parts(self) -> list[Optimizer]:
        """The optimizers among this one's options."""
        values = [getattr(self, field.name) for field in fields(self)]
        groups = [value if isinstance(value, tuple | list) else [value] for value in values]
        return [part for group in groups for part in group if isinstance(part, Optimizer)]

    def __add__(self, other: Optimizer) -> Optimizer:
        from swarmprop.engine.chain import Chain

        return Chain((self, other)) if isinstance(other, Optimizer) else NotImplemented

    def __str__(self) -> str:
        """This optimizer in the syntax of schemes."""
        options = [
            f"{field.name}={value}" if isinstance(value, Optimizer) else f"{field.name}={value!r}"
            for field in sorted(fields(self), key=lambda field: field.name in STOP_OPTIONS)
            if repr(value := getattr(self, field.name)) != repr(field.default)
        ]
        return name_of(self) + (f"({', '.join(options)})" if options else "")


def _is_real(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_is_real, value))
    return isinstance(value, Real | np.ndarray) and not isinstance(value, bool)


def name_of(optimizer: Optimizer) -> str:
    """The name that its class is registered under, or else the name of the class."""
    return installed().name_of("optimizer", type(optimizer)) or type(optimizer).__name__
