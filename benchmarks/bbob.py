"""The default method on COCO's BBOB suite, against restarted SciPy differential evolution.

A problem is solved within 1e-8 of its optimum, and each run stops there.
"""

import argparse
import contextlib
import time

from racing import describe_machine, heading, row, use_cores

EVALS_PER_VARIABLE = 10_000


class Finished(Exception):
    pass


def ours(function, bounds, budget, seed, method="auto"):
    import swarmprop as sp

    sp.minimize(function, bounds, method=method, max_evals=budget, seed=seed)


def scipys(function, bounds, budget, seed):
    """Of tol=0.01 (its default), 1e-8 and 1e-12, this setting solved the most."""
    import numpy as np
    from scipy.optimize import differential_evolution

    rng = np.random.default_rng(seed)
    while True:
        differential_evolution(function, bounds, maxiter=budget, tol=1e-12, rng=rng)


def solve(solver, problem, seed):
    budget = EVALS_PER_VARIABLE * problem.dimension

    def function(x):
        value = problem(x)
        if problem.final_target_hit or problem.evaluations >= budget:
            raise Finished
        return value

    with contextlib.suppress(Finished):
        solver(
            function,
            list(zip(problem.lower_bounds, problem.upper_bounds, strict=True)),
            budget,
            seed,
        )
    return problem.final_target_hit


def run_suite(name, solver, dim, instances):
    import cocoex

    suite = cocoex.Suite("bbob", f"instances: {instances}", f"dimensions: {dim}")
    start = time.perf_counter()
    solved = [solve(solver, problem, seed) for seed, problem in enumerate(suite)]
    row(name, f"{sum(solved)} of {len(solved)}", time.perf_counter() - start)
    return solved


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dim", type=int, default=5)
    parser.add_argument("--instances", default="1-2")
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    heading(f"BBOB, {options.dim}-D, instances {options.instances}", "method", "solved", "seconds")
    run_suite("swarmprop", ours, options.dim, options.instances)
    run_suite("SciPy", scipys, options.dim, options.instances)
