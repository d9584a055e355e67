import _thread
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import swarmprop as sp
from swarmprop import _core


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    environment = {**os.environ, **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("unit", ["sum", "product"])
def test_any_number_of_threads_gives_the_same_bits(simd, rng, unit, dtype):
    network = sp.Network([5, 13, 2], unit=unit)
    X, y = rng.uniform(-2, 2, (30_001, 5)), rng.random((30_001, 2))
    W = rng.uniform(0, 1, (11, network.n_weights))

    def results(threads):
        problem = sp.Training(network, X, y, dtype=dtype, threads=threads)
        predicted = network.predict(W[0], X, dtype=dtype, threads=threads)
        solved = sp.Training(network, X, y, dtype=dtype, threads=threads, solve_output=True)
        parts = [problem.evaluate(W), *problem.gradient(W[0]), predicted, solved.evaluate(W)]
        return np.hstack([np.ravel(part) for part in [*parts, *problem.gauss_newton(W[0])]])

    for threads in (2, 5):
        assert_array_equal(results(threads), results(1))
    assert any(thread.name == "swarmprop" for thread in threading.enumerate())


def test_callers_may_share_a_problem(rng):
    problem = sp.Training(sp.Network([2, 9, 1]), rng.random((9000, 2)), rng.random(9000), threads=2)
    batches = rng.random((12, 20, problem.dim))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            list(pool.map(problem.evaluate, batches)), list(map(problem.evaluate, batches))
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_work_after_fork():
    code = """
import os, numpy as np, swarmprop as sp
problem = sp.Training(sp.Network([1, 9, 1]), np.ones(9000), np.ones(9000), threads=2)
W = np.ones((50, problem.dim))
expected = problem.evaluate(W)
if not os.fork():
    os._exit(7 if (problem.evaluate(W) == expected).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code).stdout.strip() == "7"


@pytest.mark.parametrize("method", ["pso(size=20)", "backprop(batch_size=1, learning_rate=1e-9)"])
def test_ctrl_c_reaches_a_compiled_loop(method):
    """The first batch or epoch alone would take minutes."""
    network = sp.Network([1, 700, 700, 1])
    problem = sp.Training(network, np.ones(400_000), np.ones(400_000), threads=2)
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    result = sp.minimize(problem, method=method, seed=0)
    assert (result.status, result.nfev) == ("interrupted", 0)


@pytest.mark.parametrize("name", _core.supported())
def test_the_environment_chooses_the_build(name):
    code = "import swarmprop as sp; print(sp.SIMD, sp._core.vectors.__file__)"
    chosen, file = run_python(code, SWARMPROP_SIMD=name).stdout.split(maxsplit=1)
    assert chosen == name
    assert f"vectors_{name}" in file


def test_an_unknown_build_is_refused():
    assert "must be one of baseline" in run_python("import swarmprop", SWARMPROP_SIMD="mmx").stderr


def test_import_loads_little_besides_numpy():
    loaded = run_python("import sys, swarmprop; print(*sys.modules)").stdout.split()
    assert "swarmprop" in loaded
    assert not {"scipy", "sklearn", "matplotlib", "rich", "typer"} & set(loaded)
