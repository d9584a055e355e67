import pickle

import cocoex
import numpy as np
import pytest
from swarmprop_bbob import Instance

import swarmprop as sp


@pytest.mark.parametrize("number", range(1, 25))
def test_it_agrees_with_the_suite(number):
    suite = cocoex.Suite("bbob", "instances: 1", f"dimensions: 5 function_indices: {number}")
    problem = pickle.loads(pickle.dumps(sp.get_function(f"bbob_f{number}").problem(5)))
    result = sp.minimize(problem, method="pso", max_evals=200, seed=0)
    assert problem.minimum < result.fun == suite[0](result.x) == problem(result.x)


def test_each_run_of_a_study_has_its_own_instance_and_counts_from_its_minimum():
    spec = {"max_evals": 2000, "methods": {"m": "pso+lbfgs"}}
    study = sp.run_study(spec | {"problems": [{"function": "bbob_f1", "dim": 3}]}, runs=4, jobs=2)
    assert all(0 <= row["loss"] < 1e-8 for row in study.runs)
    seeds = [row["data_seed"] for row in study.runs]
    assert (
        len({sp.get_function("bbob_f1").problem(shift=True, seed=s).instance for s in seeds}) == 4
    )


@pytest.mark.parametrize("arguments", [(0, 5, 1), (25, 5, 1), (1, 1, 1), (1, 41, 1), (1, 5, 0)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="must be an integer"):
        Instance(*arguments)


def test_a_point_of_the_wrong_size_is_refused():
    with pytest.raises(ValueError, match="shape"):
        Instance(1, 5, 1)(np.zeros(3))
