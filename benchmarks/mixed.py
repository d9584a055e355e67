"""The default method on integers and choices: COCO's mixed suite, and small budgets beside Optuna.

On COCO, shares and areas are as in bbob.py, and a point that is asked for twice counts once. Beside
Optuna, each seed moves the optimum and shuffles the options, and a cell is the median distance of
the best value from the least.
"""

import argparse
import math
import time
from functools import partial

from bbob import area
from constraints import coco, ours, scipy_de
from racing import describe_machine, heading, row, use_cores


def with_margin(task, seed):
    """CMA-ES with margin (Hamano and others, 2022), whose population doubles at each restart."""
    import numpy as np
    from cmaes import CMAwM

    n, width = len(task.lower), task.upper - task.lower
    search = CMAwM(
        mean=np.random.default_rng(seed).uniform(task.lower, task.upper),
        sigma=0.2,
        cov=np.diag(width**2),
        bounds=np.column_stack([task.lower, task.upper]),
        steps=task.whole * 1.0,
        seed=seed,
        population_size=(4 + int(3 * math.log(n))) * 2 ** min(seed // 1000, 7),
    )
    while not search.should_stop():
        samples = [search.ask() for _ in range(search.population_size)]
        search.tell([(told, task.cost(x)) for x, told in samples])


def mixint(dim, instances, solvers):
    import numpy as np

    budget, steps = 2000 * dim, [10, 100, 1000, 2000]
    title = f"bbob-mixint in {dim} variables: the share after so many evaluations a variable"
    heading(title, "solver", *steps, "area", "seconds")
    for name, solver in solvers.items():
        start = time.perf_counter()
        tasks = coco("bbob-mixint", dim, instances, budget, np.logspace(-8, 2, 51))
        hits = np.array([task.run(solver, seed) for seed, task in enumerate(tasks)])
        shares = [float((hits <= step * dim).mean()) for step in steps]
        row(name, *shares, area(hits, dim, budget), time.perf_counter() - start)


def small_problem(kind, seed):
    """A function of two choices, two integers and two reals, whose least value is 0."""
    import numpy as np

    rng = np.random.default_rng([seed, 17])
    counts = (8, 6) if kind == "many options" else (4, 3)
    levels = [rng.permutation(count) / (count - 1) for count in counts]
    best = np.array([rng.integers(2, 12) / 12, rng.integers(5, 60) / 64, *rng.uniform(0.1, 0.9, 2)])
    turn, drift = np.linalg.qr(rng.normal(size=(4, 4)))[0], rng.normal(size=(4, 2))

    def function(p):
        rate = (math.log10(p["rate"]) + 5) / 5
        z = np.array([p["depth"] / 12, p["width"] / 64, rate, p["share"]]) - best
        c = np.array([levels[0][int(p["first"][1:])], levels[1][int(p["second"][1:])]])
        if kind == "interacting":
            return float(4 * ((turn @ (z - 0.25 * drift @ c)) ** 2).sum() + 0.3 * c.sum())
        if kind == "rugged":
            return float((4 * z * z + 0.3 * (1 - np.cos(8 * np.pi * z))).sum() + 0.5 * c.sum())
        if kind == "valley":
            u = 3 * z + 1
            return float(
                (10 * (u[1:] - u[:-1] ** 2) ** 2 + (u[:-1] - 1) ** 2).sum() * (1 + c[0]) + c[1]
            )
        if kind == "plateau":
            return float(1 - np.exp(-(z * z) @ [2, 0.5, 20, 4] - 0.4 * c.sum()))
        if kind == "steps":
            return float(np.floor(20 * np.abs(z)) @ [0.1, 0.02, 0.2, 0.05] + c[0] + 0.2 * c[1])
        if kind == "failing" and z[2] + 0.5 * z[0] > 0.1:
            return math.nan
        return float((z * z) @ [3, 1, 10, 2] + 0.5 * c.sum())

    return function, [[f"o{k}" for k in range(count)] for count in counts]


def small_ours(function, options, budget, seed, method="auto"):
    import swarmprop as sp

    space = {"first": sp.Choice(options[0]), "second": sp.Choice(options[1])}
    space |= {"depth": sp.Integer(1, 12), "width": sp.Integer(1, 64)}
    space |= {"rate": sp.Real(1e-5, 1, log=True), "share": (0, 1)}
    return sp.minimize(function, space, method=method, max_evals=budget, seed=seed).fun


def tpe(function, options, budget, seed):
    import optuna

    def trial(t):
        p = {
            name: t.suggest_categorical(name, own) for name, own in zip(NAMES, options, strict=True)
        }
        p |= {"depth": t.suggest_int("depth", 1, 12), "width": t.suggest_int("width", 1, 64)}
        p["rate"] = t.suggest_float("rate", 1e-5, 1, log=True)
        return function(p | {"share": t.suggest_float("share", 0, 1)})

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(trial, n_trials=budget)
    return study.best_value


NAMES = ["first", "second"]
KINDS = ["bowl", "interacting", "rugged", "valley", "plateau", "steps", "failing", "many options"]


def small_budgets(solvers, seeds):
    import numpy as np

    heading("Six mixed variables", "evaluations", "solver", *KINDS, "ms a run")
    for solver in solvers.values():
        solver(*small_problem("bowl", 0), 30, 0)  # imports
    for budget in (60, 100, 200):
        for name, solver in solvers.items():
            start = time.perf_counter()
            found = [[solver(*small_problem(k, s), budget, s) for s in range(seeds)] for k in KINDS]
            each = 1e3 * (time.perf_counter() - start) / seeds / len(KINDS)
            row(budget, name, *np.median(found, axis=1).tolist(), each)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dims", type=int, nargs="*", default=[5, 10])
    parser.add_argument("--instances", default="1-3")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="*", default=["auto"])
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    if options.seeds:
        own = {method: partial(small_ours, method=method) for method in options.methods}
        small_budgets(({} if options.alone else {"TPE": tpe}) | own, options.seeds)
    peers = {} if options.alone else {"SciPy's DE": scipy_de, "CMA-ES with margin": with_margin}
    for dim in options.dims:
        own = {method: partial(ours, method=method) for method in options.methods}
        mixint(dim, options.instances, peers | own)
