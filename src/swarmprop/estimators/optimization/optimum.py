"""What ``optimize`` is asked, and what it answers."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmprop.checks import Seed


@dataclass(frozen=True)
class Request:
    """The arguments of an estimator's ``optimize``."""

    goal: str | float
    fix: Mapping[str, Any] = field(default_factory=dict)
    where: str | Collection[str] = ()
    ranges: Mapping[str, Any] = field(default_factory=dict)
    fractional: Collection[str] = ()
    output: object = None
    extrapolate: bool = False
    level: float = 0.9
    seed: Seed = 0


@dataclass(frozen=True)
class Neighbour:
    """A training row, with its number counted from 0, and its measured target or its class."""

    row: int
    inputs: dict[str, Any]
    value: Any


@dataclass(frozen=True)
class Optimum:
    """The best settings that were found.

    Attributes:
        target: What was optimised. For a classifier, ``prediction`` is this class's probability.
        interval: Of a new reading there, with the probability ``level``; None for a classifier.
        nearest: The training row that is most like the settings.
        reached: False if a value was asked for, and this is only the nearest to it.
        extrapolates: Whether the settings are unlike the training data.
        at_limits: The numeric inputs that have ended at a limit of their range.
    """

    target: str
    inputs: dict[str, Any]
    prediction: float
    interval: tuple[float, float] | None
    level: float
    nearest: Neighbour
    reached: bool
    extrapolates: bool
    at_limits: tuple[str, ...]

    def __str__(self) -> str:
        """Enough digits are shown to tell the prediction from the ends of its interval."""
        spread = self.interval[1] - self.interval[0] if self.interval else 0
        size = abs(self.prediction) / spread if spread > 0 else 1
        digits = int(np.clip(3 + np.log10(1 + size), 4, 10))
        if self.interval is None:
            lines = [f"The probability of {self.target} is {self.prediction:.4g}"]
        else:
            low, high = (f"{end:.{digits}g}" for end in self.interval)
            within = f"{100 * self.level:g}% of new readings from {low} to {high}"
            lines = [f"Predicted {self.target} {self.prediction:.{digits}g}, with {within}"]
        lines += [
            "  no setting gives just the value that was asked for, and this is the nearest"
        ] * (not self.reached)
        lines += ["  these settings are unlike the data, so that is a guess"] * self.extrapolates
        rows: list[tuple[str, ...]] = [("input", "setting", "nearest real row", "")]
        for name, value in self.inputs.items():
            note = "at the end of its range" * (name in self.at_limits)
            rows.append((name, *_shown(value, self.nearest.inputs[name]), note))
        own = f"{self.prediction:.{digits}g}" if self.interval else ""
        rows.append(
            (
                self.target if self.interval else "class",
                own,
                _shown(self.prediction, self.nearest.value)[1],
                "",
            )
        )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]
        return "\n".join(lines)


def _shown(*pair: Any) -> list[str]:
    """Numbers get six digits, or as many more as it takes to tell the two apart."""
    digits = 6
    if all(isinstance(value, float) and math.isfinite(value) for value in pair):
        size, apart = max(map(abs, pair)), abs(pair[0] - pair[1])
        digits = int(np.clip(3 + math.log10(1 + size / apart), 6, 14)) if apart else 14
    return [
        f"{value:.{digits}g}".replace("nan", "") if isinstance(value, float) else str(value)
        for value in pair
    ]
