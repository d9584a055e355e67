from dataclasses import replace

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from numpy.testing import assert_allclose, assert_array_equal
from reference import cases, central_differences

import swarmprop as sp

pytestmark = pytest.mark.usefixtures("simd")


def residuals(case, w):
    """Their squares sum to the loss."""
    weights = case.options.get("sample_weight", np.ones(len(case.X)))
    errors = reference.predict(case.network, w, case.X) - case.y
    errors *= np.sqrt(weights / weights.sum() / errors.shape[1])[:, None]
    return np.append(errors, np.sqrt(case.options.get("penalty", 0)) * w)


def solvable(case):
    assume(len(case.network.sizes) > 2)
    case.options["penalty"] = case.options.get("penalty", 0) + 1e-3  # makes the solution unique
    return replace(case, network=replace(case.network, output="linear"))


@given(case=cases(smooth=True, losses=["mse"]))
def test_the_gauss_newton_model_matches_a_numerical_jacobian(case):
    w = case.W[0]
    J = central_differences(lambda w: residuals(case, w), w, 1e-7)
    problem = case.training()
    loss, gradient, hessian = problem.gauss_newton(w)
    assert loss == problem.evaluate(w[None])[0]
    assert_allclose(gradient, problem.gradient(w)[1], atol=1e-11 * (1 + np.abs(gradient).max()))
    assert_allclose(hessian, 2 * J @ J.T, atol=1e-6 * (1 + np.abs(hessian).max()))


@given(case=cases(smooth=True, losses=["mse"]))
def test_the_solved_output_layer_is_the_best_one(case):
    case = solvable(case)
    plain, solved = case.training(), case.training(solve_output=True)
    n = solved.dim
    W = np.array([solved.to_user(w[:n]) for w in case.W])
    assert_array_equal(W[:, :n], case.W[:, :n])
    assert_array_equal(solved.evaluate(case.W), plain.evaluate(W))

    loss, gradient, H = plain.gauss_newton(W[0])
    size = 1 + np.abs(H).max()
    assert_allclose(gradient[n:], 0, atol=1e-11 * size)
    projected = H[:n, :n] - H[:n, n:] @ np.linalg.solve(H[n:, n:], H[n:, :n])
    got = solved.gauss_newton(case.W[0])
    assert got[0] == loss
    assert_allclose(got[1], gradient[:n], atol=1e-8 * size)
    assert_allclose(got[2], projected, atol=1e-8 * size)


def test_the_gradient_is_that_of_the_solved_loss(data, rng):
    problem = sp.Training(sp.Network([2, 3, 1], activation="tanh"), *data, solve_output=True)
    w = rng.uniform(-1, 1, problem.network.n_weights)
    expected = central_differences(lambda w: problem.evaluate(w[None])[0], w)
    assert_allclose(problem.gradient(w)[1], expected, atol=1e-7)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("rows", [3, 50, 40_000])
def test_duplicate_and_dead_units_change_nothing(rng, rows, dtype):
    X = rng.uniform(-1, 1, (rows, 1))
    y = np.sin(3 * X)
    live, constant, zero = [2.0, 0.3], [0.0, 1.0], [0.0, -900.0]

    def loss(*units):
        network = sp.Network([1, len(units), 1])
        problem = sp.Training(network, X, y, solve_output=True, dtype=dtype)
        return problem.evaluate([np.ravel(units)])[0]

    design = np.column_stack([1 / (1 + np.exp(-2 * X - 0.3)), np.ones(rows)])
    expected = np.linalg.lstsq(design, y)[1][0] / rows
    got = [loss(live), loss(live, live, constant, zero), loss(zero, live, constant, live)]
    assert got == pytest.approx([expected] * 3, rel=1e-9 if dtype == "float64" else 1e-3)


def test_an_exact_fit_has_a_tiny_loss_that_is_not_negative(rng):
    x = rng.uniform(0.5, 2, 100)
    problem = sp.Training(sp.Network([1, 1, 1], unit="product"), x, 1e3 + x**2, solve_output=True)
    exact, overflowing = problem.evaluate([[2, 0], [900, 0]])
    assert 0 <= exact < 1e-22
    assert not np.isfinite(overflowing)


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (sp.Network([2, 1]), {}),
        (sp.Network([2, 2, 1], output="sigmoid"), {}),
        (sp.Network([2, 2, 1]), {"loss": "mae"}),
        (sp.Network([2, 2, 1]), {"bounds": [(-1, 1)] * 9}),
    ],
)
def test_what_cannot_be_solved_is_refused(data, network, options):
    with pytest.raises(ValueError, match="solve_output"):
        sp.Training(network, *data, solve_output=True, **options)


def test_users_see_whole_weight_vectors(data):
    network, seen = sp.Network([2, 4, 1]), []
    problem = sp.Training(network, *data, solve_output=True, bounds=(-2, 2))
    x0 = np.full(network.n_weights, 0.5)
    result = sp.minimize(problem, method="pso+lm", x0=x0, max_iter=20, callback=seen.append, seed=0)
    assert {step.x.shape for step in seen} == {result.x.shape} == {x0.shape}
    assert result.fun == sp.Training(network, *data).evaluate([result.x])[0] < 1e-3
    assert np.abs(result.x[: problem.dim]).max() <= 2
    with pytest.raises(ValueError, match="pattern-wise epochs, but solve_output"):
        sp.minimize(problem, method="backprop(batch_size=1)")
