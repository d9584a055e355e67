from concurrent.futures import ThreadPoolExecutor

import pytest

import swarmprop as sp


@pytest.fixture
def spec():
    return {
        "runs": 5,
        "max_evals": 600,
        "levels": [100, 1, 0.01],
        "methods": {"swarm": "pso(size=20)", "hybrid": "pso(size=20)+lbfgs"},
        "problems": [{"function": "sphere", "dim": 3}, {"function": "henon", "unit": "product"}],
    }


@pytest.fixture
def study():
    """Runs a study on a thread, which saves starting a process."""
    with ThreadPoolExecutor(1) as executor:
        yield lambda *arguments, **options: sp.run_study(*arguments, executor=executor, **options)


@pytest.fixture
def results():
    """A study's runs without their times, in a form that compares NaN as equal."""
    return lambda done: [repr({**row, "seconds": 0}) for row in done.runs]


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than these studies do."""
    monkeypatch.setattr(sp.Study, "write", lambda self, folder: None)
