import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import swarmprop as sp
from swarmprop import _core

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(params=_core.supported())
def simd(request, monkeypatch):
    """Runs a test on each build of the core that this machine can run."""
    monkeypatch.setattr(_core, "SIMD", request.param)
    return request.param


@pytest.fixture
def vectors(simd):
    return _core.load("vectors", simd)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def data(rng):
    X = rng.uniform(-1, 1, (70, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2


@pytest.fixture
def problem(data):
    return sp.Training(sp.Network([2, 4, 1]), *data)
