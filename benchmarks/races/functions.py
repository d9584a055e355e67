"""What minimize adds to each call of a cheap Python function, against the same for the peers."""

import pygmo
from racing import race
from scipy.optimize import differential_evolution

import swarmprop as sp
from races import near

CALLS = 20_000


def run(rng):
    for dim in (near(rng, 4), near(rng, 50)):
        bounds, calls = [(-5, 5)] * dim, {}

        def counted(name, search):
            def call():
                count = 0

                def cheap(x):
                    nonlocal count
                    count += 1
                    return x[0] * x[1] % 0.7

                search(cheap)
                calls[name] = count  # noqa: B023

            return call

        def scipy(f, bounds=bounds):
            differential_evolution(
                f,
                bounds,
                maxiter=CALLS // 15 // len(bounds),
                tol=0,
                polish=False,
                updating="deferred",
                seed=0,
            )

        def pagmo(f, dim=dim):
            problem = type(
                "Problem",
                (),
                {"fitness": lambda _, x: (f(x),), "get_bounds": lambda _: ([-5] * dim, [5] * dim)},
            )
            pygmo.algorithm(pygmo.de(CALLS // 50, ftol=0, xtol=0, seed=0)).evolve(
                pygmo.population(problem(), 50, seed=0)
            )

        def bare(f, points=rng.random((CALLS, dim))):  # noqa: B008
            for x in points:
                f(x)

        searches = {"bare": bare, "SciPy": scipy, "pygmo": pagmo}
        for method in ("auto", "de", "pso", "ga"):
            searches[method] = lambda f, m=method, b=bounds: sp.minimize(
                f, b, method=m, max_evals=CALLS, seed=0
            )
        times = race({name: counted(name, search) for name, search in searches.items()}, 5)
        each = {name: seconds / calls[name] for name, seconds in times.items()}
        for method in ("auto", "de", "pso", "ga"):
            for peer in ("SciPy", "pygmo") if method == "de" else ("SciPy",):
                overheads = {"ours": each[method] - each["bare"], peer: each[peer] - each["bare"]}
                yield f"overhead a call: {method}, {dim} variables", overheads
