import os
import threading
import time

import pytest
from numpy.testing import assert_array_equal

import swarmprop as sp

BOX = [(-5, 5)] * 2


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_lambda_on_workers_gives_the_serial_result(vectorized):
    serial, parallel = (
        sp.minimize(
            lambda x: ((x - 1) ** 2).sum(axis=-1),
            BOX,
            method="pso(size=8)+lbfgs",
            max_evals=75,
            seed=0,
            vectorized=vectorized,
            workers=workers,
        )
        for workers in (1, 2)
    )
    assert_array_equal(serial.history, parallel.history)
    assert_array_equal(serial.x, parallel.x)


def test_the_function_runs_in_other_processes():
    result = sp.minimize(lambda x: os.getpid(), BOX, max_evals=4, workers=2)
    assert result.fun not in (os.getpid(), float("inf"))


def test_failures_are_errors_and_not_hangs():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent"):
        sp.minimize(lambda x: lock.locked(), BOX, workers=2)
    with pytest.raises(ZeroDivisionError):
        sp.minimize(lambda x: 1 / 0, BOX, workers=2)
    with pytest.raises(RuntimeError, match="unexpectedly terminated"):
        sp.minimize(lambda x: os._exit(3), BOX, workers=2)


def test_a_network_has_threads_instead(problem):
    with pytest.raises(ValueError, match="has threads"):
        sp.minimize(problem, workers=2)


def test_an_early_end_is_quiet(capfd):
    with pytest.raises(ZeroDivisionError):
        sp.minimize(lambda x: time.sleep(0.05) or 1 / 0, BOX, workers=2)
    assert capfd.readouterr().err == ""
