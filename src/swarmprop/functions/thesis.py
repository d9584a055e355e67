"""F1 to F8 of a thesis on product units, from the line of work of Engelbrecht and Ismail."""

import numpy as np

from swarmprop.functions.kinds import Curve

UNIT, DOUBLE, DECADE = (-1.0, 1.0), (-2.0, 2.0), (0.0, 10.0)

THESIS = {
    "quadratic": Curve(lambda z: z**2, (UNIT,), 50, {"sum": 2, "product": 1}),
    "cubic": Curve(lambda z: z**3 - 0.04 * z, (UNIT,), 50, {"sum": 3, "product": 1}),
    "henon": Curve(
        lambda last, before: 1 + 0.3 * before - 1.4 * last**2,
        (UNIT, UNIT),
        200,
        {"sum": 5, "product": 4},
    ),
    "surface": Curve(
        lambda x, y: y**7 * x**3 - 0.5 * x**6, (UNIT, UNIT), 300, {"sum": 6, "product": 2}
    ),
    "paraboloid": Curve(lambda x, y: x**2 + y**2, (DOUBLE, DOUBLE), 300, {"sum": 4, "product": 2}),
    "sines": Curve(
        lambda x, y: np.sin(x**2) + np.sin(y**2), (DOUBLE, DOUBLE), 300, {"sum": 6, "product": 4}
    ),
    # The thesis's own form: the usual six-hump camel has x**4 / 3.
    "camel": Curve(
        lambda x, y: (4 - 2.1 * x**2 + x**3 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2,
        (DECADE, DECADE),
        500,
        {"sum": 8, "product": 6},
    ),
    "graph": Curve(
        lambda x, y: np.sin(x) * np.sin(y) * np.sqrt(x * y),
        (DECADE, DECADE),
        500,
        {"sum": 9, "product": 7},
    ),
}
