"""Noisy functions: the true value at the default method's result, and at default pycma's mean."""

import argparse
import sys
from functools import partial
from pathlib import Path

from racing import describe_machine, heading, row, use_cores

DIM = 10


def shapes():
    import numpy as np

    return {
        "sphere": lambda z: (z * z).sum(axis=1),
        "ellipsoid": lambda z: (np.logspace(0, 6, DIM) * z * z).sum(axis=1),
        "Rosenbrock": lambda z: (
            100 * (z[:, 1:] + 1 - (z[:, :-1] + 1) ** 2) ** 2 + z[:, :-1] ** 2
        ).sum(axis=1),
    }


def pycma(function, dim, wall, budget, seed):
    """Its mean, which is better than its best sample. Like ours, it has the whole budget."""
    import cma
    import numpy as np

    x0 = np.random.default_rng(seed).uniform(-wall / 2, wall / 2, dim)
    options = {"verbose": -9, "seed": seed + 1, "bounds": [-wall, wall], "maxfevals": budget}
    strategy = cma.CMAEvolutionStrategy(x0, 0.4 * wall, options)
    while not strategy.stop():
        x = strategy.ask()
        strategy.tell(x, function(np.array(x)).tolist())
    return strategy.result.xfavorite


def compare(name, noisy, true, dim, wall, budget, seeds):
    import numpy as np

    import swarmprop as sp

    ours, theirs, covered = [], [], []
    for seed in range(seeds):
        function = partial(noisy, seed=seed, rng=np.random.default_rng([seed, 1]))
        bounds = [(-wall, wall)] * dim
        result = sp.minimize(function, bounds, vectorized=True, max_evals=budget, seed=seed)
        ours.append(true(result.x, seed))
        covered.append(abs(result.fun - ours[-1]) <= 2 * result.fun_error)
        theirs.append(true(pycma(function, dim, wall, budget, seed), seed))
    figures = [float(f(values)) for values in (ours, theirs) for f in (np.median, np.mean)]
    row(name, f"{budget:,}", *figures, f"{sum(covered)} of {seeds}")


def main(seeds):
    import numpy as np

    sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
    from pole_balancing import NETWORK, episodes

    columns = ["ours: median", "mean", "pycma: median", "mean", "fun within 2 errors"]
    heading("The true value at the result", "function", "evaluations", *columns)
    for name, shape in shapes().items():

        def exact(x, seed, shape=shape):
            return shape(np.atleast_2d(x) - np.random.default_rng([seed, 2]).uniform(-3, 3, DIM))

        def noisy(x, seed, rng, exact=exact):
            return exact(x, seed) + rng.standard_normal(len(x))

        for budget in (2000, 20_000):
            compare(name, noisy, lambda x, seed, f=exact: f(x, seed)[0], DIM, 5, budget, seeds)

    def afresh(x, seed):
        return -episodes(np.tile(x, (1000, 1)), np.random.default_rng([seed, 2])).mean()

    pole = lambda W, seed, rng: -episodes(W, rng)  # noqa: E731
    compare("pole", pole, afresh, NETWORK.n_weights, 2, 2000, seeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    use_cores(1)
    describe_machine()
    main(parser.parse_args().seeds)
