"""Engineering designs with constraints or whole numbers. Each limit must be at most 0.

They are stated as by Coello (2000), Sandgren (1990), Golinski (1973) and Arora (1989).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swarmprop._types import Floats
from swarmprop.checks import Seed, as_floats, refuse
from swarmprop.functions.kinds import Landscape
from swarmprop.problems.constraints import Constraint
from swarmprop.problems.function import Calls, Function
from swarmprop.problems.space import widen


@dataclass(frozen=True)
class Design(Landscape):
    """``whole`` lists the variables that are integers, and ``minimum`` is the best known value."""

    name: str
    cost: Callable[[Floats], float]
    limits: Callable[[Floats], list[float]] | None
    bounds: tuple[tuple[float, float], ...]
    minimum: float
    whole: tuple[int, ...] = ()

    is_movable = False

    def problem(
        self, dim: int | None = None, *, shift: bool = False, rotate: bool = False, seed: Seed = 0
    ) -> DesignProblem:
        if dim not in (None, len(self.bounds)):
            refuse(self.name, "dim", str(len(self.bounds)), dim)
        if shift or rotate:
            raise ValueError(f"{self.name} is a real design, and cannot be shifted or rotated")
        return DesignProblem(self)


class DesignProblem(Function):
    """Calling it gives the cost of a point, and ``limits`` the values that must be at most 0."""

    trusted = True

    def __init__(self, design: Design) -> None:
        self.design, self.minimum = design, design.minimum
        discrete = np.isin(np.arange(len(design.bounds)), design.whole)
        box, lower, upper = (
            widen(np.array(design.bounds), discrete),
            np.full(1, -np.inf),
            np.zeros(1),
        )
        limit = Constraint("the design's limits", lower, upper, np.array([False]), design.limits)
        calls = Calls(design.cost, constraints=(limit,) if design.limits else ())
        super().__init__(calls, box, box, discrete if design.whole else None)

    def __repr__(self) -> str:
        return f"<{self.design.name} in {self.dim} dimensions>"

    def __call__(self, x: ArrayLike) -> float:
        return self.design.cost(self.legal(as_floats("x", x)))

    def limits(self, x: ArrayLike) -> Any:
        limits = self.design.limits
        return np.array(limits(self.legal(as_floats("x", x))) if limits else [])


def _vessel_cost(x: Floats) -> float:
    """The two plates come in sixteenths of an inch."""
    shell, head, radius, length = x[0] / 16, x[1] / 16, x[2], x[3]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return float(cost + shell**2 * (3.1661 * length + 19.84 * radius))


def _vessel_limits(x: Floats) -> list[float]:
    shell, head, radius, length = x.tolist()
    volume = math.pi * radius**2 * (length + 4 * radius / 3)
    return [0.0193 * radius - shell / 16, 0.00954 * radius - head / 16, 1296000 - volume]


def _beam_cost(x: Floats) -> float:
    weld, length, height, width = x.tolist()
    return float(1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length))


def _beam_limits(x: Floats) -> list[float]:
    """A load of 6,000 lb, 14 inches out: shear, bending, the weld's fit, cost, sag and buckling."""
    weld, length, height, width = x.tolist()
    radius, throat = math.hypot(length / 2, (weld + height) / 2), math.sqrt(2) * weld * length
    polar = 2 * throat * (length**2 / 12 + ((weld + height) / 2) ** 2)
    direct, twist = 6000 / throat, 6000 * (14 + length / 2) * radius / polar
    buckling = 4.013 * 30e6 * height * width**3 / 6 / 196 * (1 - height / 28 * math.sqrt(30 / 48))
    return [
        math.sqrt(direct**2 + direct * twist * length / radius + twist**2) - 13600,
        504000 / (width * height**2) - 30000,
        weld - width,
        0.10471 * weld**2 + 0.04811 * height * width * (14 + length) - 5,
        0.125 - weld,
        2.1952 / (width * height**3) - 0.25,
        6000 - buckling,
    ]


def _spring_cost(x: Floats) -> float:
    wire, coil, turns = x.tolist()
    return float((turns + 2) * coil * wire**2)


def _spring_limits(x: Floats) -> list[float]:
    """Deflection, shear, surge and diameter."""
    wire, coil, turns = x.tolist()
    shear = (4 * coil**2 - wire * coil) / (12566 * wire**3 * (coil - wire) or math.nan)
    return [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (coil + wire) / 1.5 - 1,
    ]


def _reducer_cost(x: Floats) -> float:
    face, module, teeth, span1, span2, shaft1, shaft2 = x.tolist()
    gears = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    shafts = 7.4777 * (shaft1**3 + shaft2**3) + 0.7854 * (span1 * shaft1**2 + span2 * shaft2**2)
    return float(gears - 1.508 * face * (shaft1**2 + shaft2**2) + shafts)


def _reducer_limits(x: Floats) -> list[float]:
    face, module, teeth, span1, span2, shaft1, shaft2 = x.tolist()
    pinion = module * teeth
    ratios = [
        27 / (face * module * pinion),
        397.5 / (face * pinion**2),
        1.93 * span1**3 / (pinion * shaft1**4),
        1.93 * span2**3 / (pinion * shaft2**4),
        math.sqrt((745 * span1 / pinion) ** 2 + 16.9e6) / (110 * shaft1**3),
        math.sqrt((745 * span2 / pinion) ** 2 + 157.5e6) / (85 * shaft2**3),
        pinion / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * shaft1 + 1.9) / span1,
        (1.1 * shaft2 + 1.9) / span2,
    ]
    return [ratio - 1 for ratio in ratios]


def _gear_error(x: Floats) -> float:
    a, b, c, d = x.tolist()
    return float((1 / 6.931 - a * b / (c * d)) ** 2)


VESSEL = ((1, 99), (1, 99), (10.0, 200), (10, 200))
BEAM = ((0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2))
SPRING = ((0.05, 2), (0.25, 1.3), (2, 15))
REDUCER = ((2.6, 3.6), (0.7, 0.8), (17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5))
DESIGNS = {
    design.name: design
    for design in [
        Design("pressure_vessel", _vessel_cost, _vessel_limits, VESSEL, 6059.714335, (0, 1)),
        Design("welded_beam", _beam_cost, _beam_limits, BEAM, 1.724852308),
        Design("spring", _spring_cost, _spring_limits, SPRING, 0.01266523278),
        Design("speed_reducer", _reducer_cost, _reducer_limits, REDUCER, 2994.471066, (2,)),
        Design("gear_train", _gear_error, None, ((12.0, 60),) * 4, 2.700857148e-12, (0, 1, 2, 3)),
    ]
}
