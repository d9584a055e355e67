"""F1 to F8 of a thesis on product units, from the line of work of Engelbrecht and Ismail."""

import numpy as np

from swarmprop._types import Floats
from swarmprop.functions.kinds import Curve

UNIT, DOUBLE, DECADE = (-1.0, 1.0), (-2.0, 2.0), (0.0, 10.0)


def quadratic(z: Floats) -> Floats:
    return z**2


def cubic(z: Floats) -> Floats:
    return z**3 - 0.04 * z


def henon(last: Floats, before: Floats) -> Floats:
    return 1 + 0.3 * before - 1.4 * last**2


def surface(x: Floats, y: Floats) -> Floats:
    return y**7 * x**3 - 0.5 * x**6


def paraboloid(x: Floats, y: Floats) -> Floats:
    return x**2 + y**2


def sines(x: Floats, y: Floats) -> Floats:
    return np.sin(x**2) + np.sin(y**2)


def camel(x: Floats, y: Floats) -> Floats:
    """The thesis's own form: the usual six-hump camel has x**4 / 3."""
    return (4 - 2.1 * x**2 + x**3 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


def graph(x: Floats, y: Floats) -> Floats:
    values: Floats = np.sin(x) * np.sin(y) * np.sqrt(x * y)
    return values


THESIS = {
    curve.formula.__name__: curve
    for curve in [
        Curve(quadratic, (UNIT,), 50, {"sum": 2, "product": 1}),
        Curve(cubic, (UNIT,), 50, {"sum": 3, "product": 1}),
        Curve(henon, (UNIT, UNIT), 200, {"sum": 5, "product": 4}),
        Curve(surface, (UNIT, UNIT), 300, {"sum": 6, "product": 2}),
        Curve(paraboloid, (DOUBLE, DOUBLE), 300, {"sum": 4, "product": 2}),
        Curve(sines, (DOUBLE, DOUBLE), 300, {"sum": 6, "product": 4}),
        Curve(camel, (DECADE, DECADE), 500, {"sum": 8, "product": 6}),
        Curve(graph, (DECADE, DECADE), 500, {"sum": 9, "product": 7}),
    ]
}
