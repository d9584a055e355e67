import json

import pytest

import swarmprop as sp


def test_it_reports_the_run_that_python_gives(swarmprop):
    options = ["--dim", 4, "--method", "pso+lbfgs", "--max-evals", 500, "--seed", 3, "--shift"]
    report = json.loads(swarmprop("minimize", "ackley", *options, "--json").out)
    problem = sp.get_function("ackley").problem(4, shift=True, seed=3)
    result = sp.minimize(problem, method="pso+lbfgs", max_evals=500, seed=3)
    assert (report["x"], report["fun"], report["nfev"]) == (
        result.x.tolist(),
        result.fun,
        result.nfev,
    )
    assert f"Best value {result.fun:.10g}" in swarmprop("minimize", "ackley", *options).out


def test_a_curve_trains_a_network(swarmprop):
    report = json.loads(swarmprop("minimize", "quadratic", "--unit", "product", "--json").out)
    assert report["x"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rastrigrin"], "the functions are ackley, "),
        (["rosenbrock", "--dim", 1], "from 2 to 1,000,000"),
        (["sphere", "--dim", 10**9], "from 1 to 1,000,000"),
        (["sphere", "--max-evals", 0], "max_evals"),
        (["sphere", "--hidden", 2], "not a curve"),
        (["henon", "--dim", 5], "is a curve"),
    ],
)
def test_mistakes(swarmprop, arguments, message):
    assert message in swarmprop("minimize", *arguments).error
