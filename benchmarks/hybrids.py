"""A swarm alone, restarted descents alone, and the hybrid, at equal time on one core."""

from racing import describe_machine, heading, row, use_cores

SECONDS, SEEDS = 0.1, 11
SWARM = "pso(size=20, topology=ring"
DESCENTS = "refine(lm(tolerance=1e-4, max_iter=20), best=4)+lm(tolerance=1e-4, max_iter=150)"
SCHEMES = [f"{SWARM})", f"restart({DESCENTS})", f"restart({SWARM}, max_iter=10)+{DESCENTS})"]


def on_curve(name, unit):
    import numpy as np
    from curves import scaled_sets

    import swarmprop as sp

    curve, losses = sp.get_function(name), []
    for seed in range(SEEDS):
        X, y, *_ = scaled_sets(curve, seed)
        X = (X - X.mean(axis=0)) / X.std(axis=0) if unit == "sum" else X
        network = sp.Network([X.shape[1], curve.hidden[unit], 1], unit, "tanh")
        problem = sp.Training(network, X, y, solve_output=True, init=(-2, 2))
        losses.append(
            [sp.minimize(problem, method=s, max_time=SECONDS, seed=seed).fun for s in SCHEMES]
        )
    row(name, unit, *(f"{loss:.0e}" for loss in np.median(losses, axis=0)))


def main():
    use_cores(1)
    from equations import VALLEYS, listed
    from laws import ours, summary

    from swarmprop.functions.thesis import THESIS

    describe_machine()
    columns = "swarm", "descents", "hybrid"
    heading(f"Median training MSE of {SEEDS} seeds after {SECONDS} s", "curve", "units", *columns)
    for name in THESIS:
        for unit in ("sum", "product"):
            on_curve(name, unit)

    heading("Laws with many valleys, at a fifth of the effort", "method", "right")
    for method in ("lm(max_iter=30)", "auto"):
        runs = [(equation, seed) for equation in listed(VALLEYS) for seed in range(20)]
        found = [
            ours(equation, "clean", seed, method=method, effort=0.2) for equation, seed in runs
        ]
        row(method, summary(found)[0])


if __name__ == "__main__":
    main()
