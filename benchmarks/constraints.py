"""The default method under constraints, beside SciPy's differential evolution, pymoo and pycma.

An evaluation is a point at which the function or the constraints are called. A target is reached by
a feasible point. The designs have 21 targets from 1 to 1e-4 of the best known value above it, and
COCO's suite has 41, from 1e2 to 1e-6 above the optimum. A peer that ends early is started again.
"""

import argparse
import contextlib
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from racing import describe_machine, heading, row, use_cores

DESIGNS = ["pressure_vessel", "welded_beam", "spring", "speed_reducer", "gear_train"]


class Finished(BaseException):
    pass


class Task:
    """Counts the points that a solver asks about, and notes when each target is first reached."""

    def __init__(self, cost, limits, bounds, whole, targets, budget, start=None):
        import numpy as np

        self.own_cost, self.own_limits, self.budget, self.start = cost, limits, budget, start
        self.lower, self.upper = np.array(bounds, dtype=float).T
        self.whole = np.isin(np.arange(len(bounds)), whole)
        self.targets, self.hits, self.seen = sorted(targets), [], {}
        self.count = len(limits((self.lower + self.upper) / 2)) if limits else 0
        self.repeats = 0

    def read(self, x):
        import numpy as np

        x = np.where(self.whole, np.rint(x), x)
        if (key := x.tobytes()) in self.seen:
            self.repeats += 1
        else:
            value, limits = self.own_cost(x), self.own_limits(x) if self.count else [0.0]
            self.seen[key] = value, np.nan_to_num(limits, nan=1e30)
            while self.targets and value <= self.targets[-1] and max(self.seen[key][1]) <= 0:
                self.hits.append(len(self.seen))
                self.targets.pop()
        if not self.targets or max(len(self.seen), self.repeats / 20) >= self.budget:
            raise Finished
        return self.seen[key]

    def cost(self, x):
        return self.read(x)[0]

    def limits(self, x):
        return self.read(x)[1]

    def scipys(self):
        from scipy.optimize import NonlinearConstraint

        return [NonlinearConstraint(self.limits, -float("inf"), 0)] if self.count else []

    def run(self, solver, seed):
        """The evaluations that each target took, or infinity."""
        with contextlib.suppress(Finished), warnings.catch_warnings(action="ignore"):
            for again in range(1000):
                solver(self, 1 + seed + 1000 * again)
        return self.hits + [float("inf")] * len(self.targets)


def ours(task, seed, method="auto"):
    import swarmprop as sp

    bounds = list(zip(task.lower, task.upper, strict=True))
    options = {"x0": task.start, "integrality": task.whole, "constraints": task.scipys()}
    sp.minimize(task.cost, bounds, method=method, max_evals=task.budget, seed=seed, **options)


def scipy_de(task, seed):
    from scipy.optimize import differential_evolution

    bounds = list(zip(task.lower, task.upper, strict=True))
    options = {"x0": task.start, "integrality": task.whole, "constraints": task.scipys()}
    differential_evolution(task.cost, bounds, maxiter=10**6, tol=1e-12, seed=seed, **options)


def pymoo(task, seed, name):
    import numpy as np
    from pymoo.algorithms.soo.nonconvex import de, ga
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = map(np.array, zip(*map(task.read, x), strict=True))

    edge = 0.4999 * task.whole
    shape = {"n_var": len(edge), "n_ieq_constr": max(1, task.count)}
    problem = Wrapped(xl=task.lower - edge, xu=task.upper + edge, **shape)
    algorithm = {"de": de.DE, "ga": ga.GA}[name](pop_size=10 * len(edge))
    minimize(problem, algorithm, ("n_eval", task.budget), seed=seed)


def pycma(task, seed):
    import cma
    import numpy as np

    width = task.upper - task.lower
    options = {"verbose": -9, "verb_log": 0, "seed": seed, "CMA_stds": width, "tolstagnation": 0}
    options |= {"bounds": [task.lower, task.upper], "popsize_factor": 1 + seed // 1000}
    options["integer_variables"] = np.flatnonzero(task.whole).tolist()
    x0 = task.start if seed < 1000 else None
    x0 = np.random.default_rng(seed).uniform(task.lower, task.upper) if x0 is None else x0
    if task.count:
        cma.fmin_con2(task.cost, x0, 0.2, constraints=task.limits, options=options)
    else:
        cma.fmin2(task.cost, x0, 0.2, options=options)


def design(name):
    import numpy as np

    import swarmprop as sp

    own = sp.get_function(name)
    targets = own.minimum * (1 + np.logspace(-4, 0, 21))
    budget = 20_000 if name == "gear_train" else 3000
    return Task(own.cost, own.limits, own.bounds, own.whole, targets, budget)


def coco(suite, dim, instances, budget, targets):
    """COCO tells its optimum only by writing a file."""
    import cocoex
    import numpy as np

    for problem in cocoex.Suite(suite, f"instances:{instances}", f"dimensions:{dim}"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            problem._best_parameter("print")
            least = problem(np.loadtxt(next(Path().iterdir())))
        bounds = np.column_stack([problem.lower_bounds, problem.upper_bounds])
        limited = problem.number_of_constraints > 0
        yield Task(
            problem,
            problem.constraint if limited else None,
            bounds,
            range(problem.number_of_integer_variables),
            least + targets,
            budget,
            problem.initial_solution if limited else None,
        )


def compare(title, solvers, tasks):
    import numpy as np

    heading(
        title, "solver", "runs solved", "share", "evaluations for the best peer's share", "seconds"
    )
    hits, seconds = {}, {}
    for name, solver in solvers.items():
        start = time.perf_counter()
        hits[name] = np.array([task.run(solver, seed) for seed, task in enumerate(tasks())])
        seconds[name] = time.perf_counter() - start
    most = max((np.isfinite(hits[name]).sum() for name in hits if name in PEERS), default=1)
    for name, own in hits.items():
        needed = np.sort(own, axis=None)[max(most, 1) - 1]
        solved = f"{np.isfinite(own[:, -1]).sum()} of {len(own)}"
        row(name, solved, float(np.isfinite(own).mean()), f"{needed:,.0f}", seconds[name])


PEERS = {
    "SciPy's DE": scipy_de,
    "pymoo's DE": partial(pymoo, name="de"),
    "pymoo's GA": partial(pymoo, name="ga"),
    "pycma": pycma,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="*", default=DESIGNS)
    parser.add_argument("--dims", type=int, nargs="*", default=[5, 10])
    parser.add_argument("--instances", default="1")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="+", default=["auto"])
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    import numpy as np

    solvers = {} if options.alone else dict(PEERS)
    solvers |= {method: partial(ours, method=method) for method in options.methods}
    for name in options.designs:
        compare(name, solvers, partial(map, design, [name] * options.seeds))
    for dim in options.dims:
        suite = "bbob-constrained", dim, options.instances, 1000 * dim, np.logspace(-6, 2, 41)
        compare(f"bbob-constrained in {dim} variables", solvers, partial(coco, *suite))
