"""The default method on COCO's BBOB suite, beside IPOP-CMA-ES, restarted SLSQP and lq-CMA-ES.

A share is that of the (problem, target) pairs reached, over 51 targets from 1e2 to 1e-8 above the
optimum. The area is its mean at 31 budgets, evenly spaced in logarithm from 10 evaluations a
variable to the whole budget. Each solver gets a Python function, and stops at the last target.
"""

import argparse
import contextlib
import time
import warnings
from functools import partial

from racing import describe_machine, heading, race, row, use_cores


class Finished(Exception):
    pass


def ours(function, dim, budget, seed, method="auto"):
    import swarmprop as sp

    sp.minimize(function, [(-5, 5)] * dim, method=method, max_evals=budget, seed=seed)


def ipop(function, dim, budget, seed):
    """Active, and free to leave the box, which does better than any correction at the bounds."""
    import numpy as np
    from modcma import c_maes

    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.active, modules.restart_strategy = True, c_maes.options.RestartStrategy.IPOP
    modules.center_placement = c_maes.options.CenterPlacement.UNIFORM
    x0, wall = np.random.default_rng(seed).uniform(-4, 4, dim), np.full(dim, 5.0)
    settings = c_maes.parameters.Settings(
        dim, modules, budget=budget, sigma0=2.0, x0=x0, lb=-wall, ub=wall
    )
    c_maes.ModularCMAES(c_maes.Parameters(settings)).run(function)


def slsqp(function, dim, budget, seed):
    import numpy as np
    from scipy.optimize import minimize

    rng, options = np.random.default_rng(seed), {"ftol": 1e-11, "maxiter": 1000}
    while True:
        x0 = rng.uniform(-4, 4, dim)
        minimize(function, x0, method="SLSQP", bounds=[(-5, 5)] * dim, options=options)


def lq_cma(function, dim, budget, seed):
    import cma
    import numpy as np

    start = partial(np.random.default_rng(seed).uniform, -4, 4, dim)
    options = {"verbose": -9, "seed": seed + 1, "maxfevals": budget, "verb_log": 0}
    cma.fmin_lq_surr2(function, start, 2.0, options, restarts=9)


def first_hits(solver, number, dim, instance, budget):
    """The evaluations that each target took, or infinity."""
    import cocoex
    import numpy as np

    problem = cocoex.BareProblem("bbob", number, dim, instance)
    targets = list(problem.best_value() + np.logspace(-8, 2, 51))
    hits, calls = [], 0

    def function(x):
        nonlocal calls
        value, calls = problem(x), calls + 1
        while value <= targets[-1]:
            hits.append(calls)
            targets.pop()
            if not targets:
                raise Finished
        if calls >= budget:
            raise Finished
        return value

    with contextlib.suppress(Finished), warnings.catch_warnings(action="ignore"):
        solver(function, dim, budget, 100 * instance + number)
    return hits + [np.inf] * len(targets)


def run_suite(solver, dim, instances, budget):
    """Hits as (functions, instances, targets), and the seconds."""
    import numpy as np

    start = time.perf_counter()
    hits = [[first_hits(solver, f, dim, i, budget) for i in instances] for f in range(1, 25)]
    return np.array(hits), time.perf_counter() - start


def area(hits, dim, budget):
    import numpy as np

    return float(np.mean([(hits <= b).mean() for b in np.geomspace(10 * dim, budget, 31)]))


def evaluations_for(hits, share):
    import numpy as np

    return float(np.sort(hits, axis=None)[round(share * hits.size) - 1])


def anytime(dim, instances, methods):
    budget, steps = 10_000 * dim, [10, 100, 1000, 10_000]
    heading(
        f"BBOB in {dim} variables: the share after so many evaluations a variable",
        *("solver", *steps, "area", "over IPOP's", "evaluations for IPOP's last share", "seconds"),
    )
    solvers = {"IPOP-CMA-ES": ipop, "SLSQP": slsqp}
    solvers |= {method: partial(ours, method=method) for method in methods}
    peer = None
    for name, solver in solvers.items():
        hits, seconds = run_suite(solver, dim, instances, budget)
        peer = hits if peer is None else peer
        shares = [float((hits <= step * dim).mean()) for step in steps]
        own, needed = area(hits, dim, budget), evaluations_for(hits, (peer <= budget).mean())
        row(name, *shares, own, own / area(peer, dim, budget), f"{needed:,.0f}", seconds)


def small_budget(instances):
    heading("BBOB in 5 variables, 500 evaluations", "solver", "share", "seconds")
    modelled = partial(ours, method="cmaes(surrogate=True)")
    for name, solver in {"lq-CMA-ES": lq_cma, "auto": ours, "with a surrogate": modelled}.items():
        run_suite(solver, 5, [1], 20)  # imports
        hits, seconds = run_suite(solver, 5, instances, 500)
        row(name, float((hits <= 500).mean()), seconds)


def overhead():
    import cma
    import numpy as np
    from modcma import c_maes

    import swarmprop as sp

    def trivial(x):
        return x.dot(x)

    def modcma(dim, budget):
        modules = c_maes.parameters.Modules()
        modules.active, modules.restart_strategy = True, c_maes.options.RestartStrategy.IPOP
        settings = c_maes.parameters.Settings(
            dim, modules, budget=budget, sigma0=2, x0=np.ones(dim)
        )
        c_maes.ModularCMAES(c_maes.Parameters(settings)).run(trivial)

    def pycma(dim, budget):
        options = {"verbose": -9, "maxfevals": budget, "verb_log": 0}
        cma.fmin2(trivial, np.ones(dim), 2, options, restarts=20)

    def cmaes(dim, budget):
        sp.minimize(trivial, [(-5, 5)] * dim, method="cmaes", max_evals=budget)

    columns = ["cmaes", "modcma", "pycma", "modcma over ours", "pycma over ours"]
    heading(
        "Microseconds an evaluation, on a sphere with restarts", "variables", "budget", *columns
    )
    for dim, budget in [(10, 3000), (10, 30_000), (100, 30_000)]:
        times = race({run: partial(run, dim, budget) for run in (cmaes, modcma, pycma)}, 5)
        own, *peers = (1e6 * seconds / budget for seconds in times.values())
        row(dim, f"{budget:,}", own, *peers, *(peer / own for peer in peers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="*", default=[5, 10, 20])
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--methods", nargs="+", default=["auto"])
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    overhead()
    small_budget(options.instances)
    for dim in options.dims:
        anytime(dim, options.instances, options.methods)
