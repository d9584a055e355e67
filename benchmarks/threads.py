"""Two threads against one, and the memory that an evaluation adds."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from peers import SHAPES, make_data
from racing import describe_machine, heading, race, row

import swarmprop as sp

MEMORY_SHAPES = [(100, 200_000, 16, 32), (1000, 20_000, 16, 32), (2000, 2_000, 64, 64)]


def kilobytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def report_memory(shape):
    """Peak resident memory of a short PSO run. It needs Linux, and a process of its own."""
    W, X, y = make_data(shape)
    network = sp.Network([*shape[2:], 1])
    sp.minimize(sp.Training(network, X[:9], y[:9]), method="pso(size=2)", max_iter=2)
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    sp.minimize(sp.Training(network, X, y), method=f"pso(size={len(W)})", max_iter=3, seed=0)
    extra = (kilobytes("VmHWM") - before) * 1024
    row(str(shape)[1:-1], (X.nbytes + y.nbytes) / 1e6, W.nbytes / 1e6, extra / 1e6)


def main():
    describe_machine()
    heading("Milliseconds per Training.evaluate", "shape", "one thread", "two", "gain")
    for shape in SHAPES[1:]:
        W, X, y = make_data(shape)
        network = sp.Network([*shape[2:], 1])
        calls = {n: partial(sp.Training(network, X, y, threads=n).evaluate, W) for n in (1, 2)}
        np.testing.assert_array_equal(calls[1](), calls[2]())
        times = race(calls, rounds=15)
        row(str(shape)[1:-1], times[1] * 1e3, times[2] * 1e3, f"{times[1] / times[2]:.2f}x")
    heading("Megabytes", "shape", "data", "population", "added by a PSO run")
    for index in range(len(MEMORY_SHAPES)):
        subprocess.run([sys.executable, __file__, str(index)], check=True)


if __name__ == "__main__":
    report_memory(MEMORY_SHAPES[int(sys.argv[1])]) if sys.argv[1:] else main()
