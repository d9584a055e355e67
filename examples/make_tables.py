"""Writes the example tables beside this file: python examples/make_tables.py"""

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


def enzyme(seed=0):
    """An enzyme's rate by Michaelis and Menten's law, read twice at each concentration."""
    conc = np.repeat([0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.2], 2)
    noise = 6 * np.random.default_rng(seed).standard_normal(len(conc))
    return {"conc": conc, "rate": 180 * conc / (0.09 + conc) + noise}


def tool_wear(rows=240, seed=0):
    """A made-up log of cutting tests, with an identifier, a date and a category."""
    rng = np.random.default_rng(seed)
    material = rng.choice(["steel", "cast iron", "brass"], rows)
    speed, feed = rng.uniform(80, 300, rows).round(), rng.uniform(0.05, 0.4, rows).round(2)
    hardness = np.select([material == "steel", material == "cast iron"], [1.0, 0.7], 0.25)
    wear = 0.05 + 0.6 * hardness * (speed / 200) ** 2.2 * feed**0.5
    return {
        "test_id": [f"T{number:03}" for number in range(1, rows + 1)],
        "date": np.datetime64("2026-03-02") + np.arange(rows) // 8,
        "material": material,
        "speed_m_min": speed,
        "feed_mm": feed,
        "wear_mm": wear + 0.01 * rng.standard_normal(rows),
    }


if __name__ == "__main__":
    for make in (pipe_flow, enzyme, tool_wear):
        columns = make()
        lines = [
            ",".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
            for row in [columns, *zip(*columns.values(), strict=True)]
        ]
        Path(__file__).with_name(f"{make.__name__}.csv").write_text("\n".join(lines) + "\n")
