"""Writes the example table beside this file: python examples/make_tables.py"""

from pathlib import Path

import numpy as np


def pipe_flow(rows=400, seed=0):
    """The pressure drop in a smooth pipe by Blasius's law, measured with 2% noise."""
    rng = np.random.default_rng(seed)
    length = rng.uniform(5, 50, rows).round(1)
    diameter = rng.uniform(0.04, 0.12, rows).round(3)
    speed = rng.uniform(0.8, 3, rows).round(2)
    density, viscosity = 998, 1.0e-3  # water
    friction = 0.316 * (density * speed * diameter / viscosity) ** -0.25
    drop = friction * length / diameter * density * speed**2 / 2 / 1000
    measured = drop * (1 + 0.02 * rng.standard_normal(rows))
    return {"length_m": length, "diameter_m": diameter, "speed_ms": speed, "drop_kpa": measured}


if __name__ == "__main__":
    columns = pipe_flow()
    np.savetxt(
        Path(__file__).with_name("pipe_flow.csv"),
        np.column_stack(list(columns.values())),
        fmt="%.4g",
        delimiter=",",
        header=",".join(columns),
        comments="",
    )
