import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import swarmprop as sp

BOX = [(-5, 5)] * 3


def bowl(x, centre, height=0.0):
    return ((x - centre) ** 2).sum(axis=-1) + height


def with_slope(x, centre):
    return bowl(x, centre), 2 * (x - centre)


@pytest.mark.parametrize(
    "options",
    [
        {"args": (2, 0.0)},
        {"args": 2},
        {"args": (2,), "vectorized": True},
        {"args": (2,), "jac": lambda x, centre: 2 * (x - centre)},
    ],
)
def test_args_reach_the_function_and_its_gradient(options):
    assert_allclose(sp.minimize(bowl, BOX, method="lbfgs", seed=0, **options).x, 2, atol=1e-6)


def test_args_reach_residuals():
    problem = sp.LeastSquares(lambda x, centre: x - centre, BOX)
    assert_allclose(sp.minimize(problem, args=(2,), method="lm", seed=0).x, 2)


@pytest.mark.parametrize("method", ["lbfgs", "pso+bfgs"])
def test_a_value_with_its_gradient_is_one_call(method):
    calls = []
    result = sp.minimize(
        lambda x: calls.append(x) or with_slope(x, 1), BOX, jac=True, method=method, max_evals=200
    )
    assert_allclose(result.x, 1, atol=1e-8)
    assert result.nfev == len(calls)


def test_a_value_with_its_gradient_on_workers_and_in_a_journal(tmp_path):
    def with_slope(x, centre):
        return ((x - centre) ** 2).sum(), 2 * (x - centre)

    options = {"jac": True, "args": (1,), "method": "de+lbfgs", "max_evals": 80, "seed": 0}
    first = sp.minimize(with_slope, BOX, workers=2, journal=tmp_path / "j", **options)
    assert sp.minimize(with_slope, BOX, **options).fun == first.fun
    assert sp.minimize(with_slope, BOX, journal=tmp_path / "j", **options).fun == first.fun
    with pytest.raises(ValueError, match="another function"):
        sp.minimize(with_slope, BOX, journal=tmp_path / "j", **options | {"args": (2,)})


def test_a_function_that_forgets_its_gradient():
    with pytest.raises(ValueError, match=r"must return \(value, gradient\)"):
        sp.minimize(bowl, BOX, args=(1,), jac=True)


def test_a_result_can_be_indexed():
    result = sp.minimize(bowl, BOX, args=(1,), max_evals=50, seed=0)
    assert result["x"] is result.x
    assert dict(result)["nfev"] == result.nfev
    assert "jac" not in result
    with pytest.raises(KeyError):
        result["plot"]


@pytest.mark.parametrize("name", ["L-BFGS-B", "Nelder-Mead", "SLSQP", "trust-constr", "a b"])
def test_another_librarys_method_gets_a_list_of_ours(name):
    with pytest.raises(ValueError, match=r"optimizers are .*cmaes.*lbfgs"):
        sp.minimize(bowl, BOX, method=name)


@pytest.mark.parametrize("bounds", [None, BOX, scipy.optimize.Bounds(-5, 5)])
def test_scipy_can_call_us(bounds):
    options = {"method": "pso+lbfgs", "seed": 0, "maxfev": 900}
    result = scipy.optimize.minimize(
        with_slope, np.zeros(3), (1.5,), sp.scipy_method, True, bounds=bounds, options=options
    )
    assert isinstance(result, scipy.optimize.OptimizeResult)
    assert_allclose(result.x, 1.5)
    assert (result.success, result.status, result.nfev <= 900) == (True, 0, True)


def test_scipys_callbacks_take_either_form():
    points, values = [], []

    def modern(intermediate_result):
        values.append(intermediate_result.fun)
        if len(values) == 3:
            raise StopIteration

    for callback in (points.append, modern):
        options = {"method": "pso", "seed": 0, "maxiter": 5}
        result = scipy.optimize.minimize(
            bowl, np.ones(3), (0,), sp.scipy_method, callback=callback, options=options
        )
    assert np.shape(points) == (5, 3)
    assert (result.nit, result.fun, result.reason) == (3, values[-1], "callback")
