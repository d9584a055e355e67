"""The default method outside BBOB: classic test functions, and designs with penalties and rounding.

A cell counts the runs that come within 0.01% of the best known value, or 1e-4 if that is 0.
"""

import argparse

import numpy as np
from racing import describe_machine, heading, row, use_cores


def penalised(cost, *limits):
    """Each limit must be at most 0."""
    return cost + 1e6 * sum(max(0.0, limit) for limit in limits)


def spring(x):
    d, D, N = x
    shear = (4 * D**2 - d * D) / (12566 * (D * d**3 - d**4) or 1e-30) + 1 / (5108 * d**2) - 1
    deflection, surge = 1 - D**3 * N / (71785 * d**4), 1 - 140.45 * d / (D**2 * N)
    return penalised((N + 2) * D * d**2, deflection, shear, surge, (D + d) / 1.5 - 1)


def vessel(x):
    shell, head, r, length = 0.0625 * round(x[0]), 0.0625 * round(x[1]), x[2], x[3]
    cost = 0.6224 * shell * r * length + 1.7781 * head * r**2
    cost += shell**2 * (3.1661 * length + 19.84 * r)
    volume = np.pi * r**2 * (length + 4 * r / 3) / 1296000
    return penalised(cost, 0.0193 * r - shell, 0.00954 * r - head, 1 - volume)


def welded_beam(x):
    h, weld, t, b = x
    inner = weld**2 / 12 + ((h + t) / 2) ** 2
    radius, direct = np.hypot(weld / 2, (h + t) / 2), 6000 / (2**0.5 * h * weld)
    twist = 6000 * (14 + weld / 2) * radius / (2 * 2**0.5 * h * weld * inner)
    shear = np.sqrt(direct**2 + direct * twist * weld / radius + twist**2)
    buckling = 4.013 * 30e6 * t * b**3 / 6 / 196 * (1 - t / 28 * (30 / 48) ** 0.5)
    limits = shear / 13600 - 1, 16.8 / (b * t**2) - 1, h - b, 8.7808 / (b * t**3) - 1
    cost = 1.10471 * h**2 * weld + 0.04811 * t * b * (14 + weld)
    return penalised(cost, *limits, 1 - buckling / 6000)


def gears(x):
    a, b, c, d = x.round()
    return (1 / 6.931 - a * b / (c * d)) ** 2


def cluster(x):
    atoms = x.reshape(-1, 3)
    sixth = (((atoms[:, None] - atoms) ** 2).sum(axis=2)[np.triu_indices(len(atoms), 1)]) ** 3
    return float((4 / (sixth + 1e-30) ** 2 - 4 / (sixth + 1e-30)).sum())


def sound(p, t=np.arange(101) * np.pi / 50):  # noqa: B008
    return p[0] * np.sin(p[1] * t + p[2] * np.sin(p[3] * t + p[4] * np.sin(p[5] * t)))


def michalewicz(x):
    return -(np.sin(x) * np.sin(np.arange(1, 11) * x**2 / np.pi) ** 20).sum()


def eggholder(x):
    a, b = x[0], x[1] + 47
    return -b * np.sin(abs(a / 2 + b) ** 0.5) - a * np.sin(abs(a - b) ** 0.5)


def problems():
    """Each function with its bounds and its least value."""
    import swarmprop as sp

    wave = sound([1, 5, -1.5, 4.8, 2, 4.9])
    yield "spring", spring, [(0.05, 2), (0.25, 1.3), (2, 15)], 0.0126652
    yield "pressure vessel", vessel, [(1, 99)] * 2 + [(10, 200)] * 2, 6059.714
    yield "welded beam", welded_beam, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)], 1.724852
    yield "gear train", gears, [(12, 60)] * 4, 2.700857e-12
    yield "7 Lennard-Jones atoms", cluster, [(-2, 2)] * 21, -16.505384
    yield "FM sound", lambda p: ((sound(p) - wave) ** 2).sum(), [(-6.4, 6.35)] * 6, 0
    yield "Michalewicz, 10", michalewicz, [(0, np.pi)] * 10, -9.660152
    yield "eggholder", eggholder, [(-512, 512)] * 2, -959.6407
    for name, dim, rotate in [
        ("ackley", 15, True),
        ("griewank", 15, True),
        ("schwefel", 15, False),
    ]:
        problem = sp.get_function(name).problem(dim, shift=True, rotate=rotate, seed=1)
        yield f"{name.title()}, {dim}", problem.__call__, problem.bounds, 0


def main(methods, budgets, seeds):
    import swarmprop as sp

    columns = [f"{method}, {budget:,}" for method in methods for budget in budgets]
    heading(f"Runs solved, of {seeds}", "problem", *columns)
    totals = np.zeros(len(columns), dtype=int)
    for name, function, bounds, least in problems():
        options = {"target": least + 1e-4 * (abs(least) or 1)}
        solved = [
            sum(
                sp.minimize(function, bounds, method=m, max_evals=b, seed=seed, **options).success
                for seed in range(seeds)
            )
            for m in methods
            for b in budgets
        ]
        totals += solved
        row(name, *solved)
    row("all", *totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["auto", "restart(de+lbfgs)"])
    parser.add_argument("--budgets", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    main(options.methods, options.budgets, options.seeds)
