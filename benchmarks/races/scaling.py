"""How time and peak memory grow when one size grows tenfold. It needs Linux."""

import ctypes
from pathlib import Path

import numpy as np
from racing import race

import swarmprop as sp
from races import near


def added_memory(call):
    """The growth of resident memory during a call, in bytes."""

    def field(name):
        lines = Path("/proc/self/status").read_text().splitlines()
        return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(name))

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = field("VmRSS")
    call()
    return field("VmHWM") - before


def network(method, rows=2000, size=50, inputs=10):
    X = np.random.default_rng(0).normal(size=(rows, inputs))
    net, scheme = sp.Network([inputs, 16, 1]), method.format(size)
    return lambda: sp.minimize(sp.Training(net, X, X[:, 0] ** 2), method=scheme, max_iter=5, seed=0)


def function(method, size=100, dim=1000):
    problem = sp.get_function("rastrigin").problem(dim, shift=True)
    return lambda: sp.minimize(problem, method=method.format(size), max_iter=10, seed=0)


def estimator(unit, rows):
    X = np.random.default_rng(0).uniform(1, 2, size=(rows, 6))
    y = X[:, 0] * np.sin(3 * X[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=rows)
    return lambda: sp.SwarmRegressor(unit, random_state=0).fit(X, y)


CASES = [
    *((network, m, "rows", 30_000) for m in ("pso", "backprop", "lm", "lbfgs")),
    *((network, m, "inputs", 100) for m in ("pso", "backprop", "lbfgs")),
    (network, "pso(size={})", "size", 500),
    *(
        (function, f"{m}(size={{}})", key, 1000)
        for m in ("pso", "cpso", "de", "ga")
        for key in ("size", "dim")
    ),
    *((function, m, "dim", 50_000) for m in ("leapfrog", "lbfgs")),
    *((estimator, unit, "rows", 30_000) for unit in ("sum", "product")),
]


def run(rng):
    yield "work", "what grows", "from", "time", "memory"
    for make, method, key, size in CASES:
        size = near(rng, size)
        calls = {factor: make(method, **{key: factor * size}) for factor in (1, 10)}
        times = race(calls, 1 if make is estimator else 3)
        small, large = map(added_memory, calls.values())
        work = f"{make.__name__}, {method.partition('(')[0]}"
        yield work, key, size, f"{times[10] / times[1]:.1f}x", f"{large / max(small, 1e6):.1f}x"
