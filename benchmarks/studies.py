"""A study of 10,000 short runs, against a bare loop over the same runs, and on two workers."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from racing import describe_machine, heading, row

METHODS = ["pso", "pso(topology=ring)"]
FUNCTIONS = ["rastrigin", "ackley"]

BARE = """
import swarmprop as sp
for function in map(sp.get_function, {functions}):
    for method in map(sp.parse_scheme, {methods}):
        for run in range({runs}):
            problem = function.problem(10, shift=True, seed=run)
            sp.minimize(problem, method=method, max_evals={evals}, seed=run)
"""


def measure(command, cores):
    """The seconds, and the peak megabytes of the largest process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
    process.cpu_affinity(process.cpu_affinity()[:cores])
    while True:
        try:
            if process.wait(0.05):
                raise RuntimeError(f"{command} failed")
            return time.perf_counter() - started, peak / 1e6
        except psutil.TimeoutExpired:
            peak = max(peak, process.memory_info().rss)


def bare(runs, evals):
    runs //= len(METHODS) * len(FUNCTIONS)
    return measure(
        ["-c", BARE.format(functions=FUNCTIONS, methods=METHODS, runs=runs, evals=evals)], 1
    )


def study(runs, evals, jobs):
    """The whole command, with its store and its report, on as many cores as workers."""
    lines = [f"runs = {runs // len(METHODS) // len(FUNCTIONS)}", f"max_evals = {evals}"]
    lines += [f"methods.m{k} = '{method}'" for k, method in enumerate(METHODS)]
    lines += [f"[[problems]]\nfunction = '{function}'" for function in FUNCTIONS]
    with tempfile.TemporaryDirectory() as folder:
        (spec := Path(folder, "spec.toml")).write_text("\n".join(lines))
        options = ["--out", folder, "--jobs", str(jobs)]
        return measure(["-m", "swarmprop", "study", str(spec), *options], jobs)


if __name__ == "__main__":
    describe_machine()
    columns = "bare loop", "one worker", "bookkeeping", "two workers", "gain"
    heading("Seconds for 10,000 runs", "evaluations a run", *columns)
    for evals in (2000, 20_000):
        calls = [partial(bare, 10_000, evals), *(partial(study, 10_000, evals, j) for j in (1, 2))]
        turns = [[call()[0] for call in calls] for _ in range(2)]
        loop, one, two = map(min, zip(*turns, strict=True))
        row(evals, loop, one, f"{one / loop - 1:.1%}", two, one / two)
    heading("Peak memory", "runs", "MB")
    for runs in (1000, 10_000, 100_000):
        row(runs, study(runs, 200, 2)[1])
