import json
import subprocess
import sys

import numpy as np
import pytest
from swarmprop_cem import CEM

import swarmprop as sp
from swarmprop.testing import check_optimizer


def test_it_conforms():
    check_optimizer(CEM)


def test_it_converges_on_a_shifted_sphere():
    problem = sp.get_function("sphere").problem(5, shift=True)
    result = sp.minimize(problem, method="cem", seed=0)
    assert result.status == "converged"
    assert result.x == pytest.approx(problem.optimum)


def test_it_works_in_an_estimator():
    X = np.random.default_rng(0).uniform(1, 3, (60, 1))
    model = sp.SwarmRegressor("product", method="cem+lm", random_state=0).fit(X, 2 * X[:, 0] ** 3)
    assert model.formula() == "2.0*x0**3"
    assert {"cem", "lm"} <= {stage.name for stage in model.stages_}


def test_it_works_on_the_command_line():
    command = [sys.executable, "-m", "swarmprop", "minimize", "henon", "--method", "cem+lm"]
    report = json.loads(subprocess.check_output([*command, "--json"]))
    assert [stage["name"] for stage in report["stages"]] == ["cem", "lm"]


def test_it_works_in_a_study_on_workers():
    spec = {"max_iter": 200, "methods": {"m": "cem+lm"}, "problems": [{"function": "quadratic"}]}
    study = sp.run_study(spec, runs=4, jobs=2)
    assert study.failures == []
    assert study.tables["errors"][0]["test_median"] < 1e-3
