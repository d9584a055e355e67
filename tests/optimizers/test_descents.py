"""Leapfrog, Levenberg-Marquardt, L-BFGS and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from probes import BOX, Recorded, Scripted, sphere
from threadpoolctl import threadpool_info, threadpool_limits

import swarmprop as sp
from swarmprop.optimizers import LM, Leapfrog

ROSENBROCK = sp.get_function("rosenbrock").problem(2)


def test_leapfrog_by_hand_on_a_parabola():
    """The force is -x. Steps are cut to 0.5; past zero the particle restarts halfway back."""
    function = Recorded(lambda x: x[0] ** 2 / 2)
    method = Leapfrog(time_step=1, max_step=0.5, growth=0)
    sp.minimize(function, x0=[1.25], jac=lambda x: x, method=method, max_iter=5, noisy=False)
    assert_allclose(np.ravel(function.points[1:]), [1.25, 0.75, 0.25, -0.25, 0])


def test_leapfrog_solves_rosenbrock_in_about_190_gradients():
    result = sp.minimize(ROSENBROCK, x0=[-1.2, 1], method="leapfrog")
    assert result.status == "converged"
    assert result.x == pytest.approx([1, 1], abs=1e-4)
    assert 150 < result.nfev < 230


def test_one_lm_step_by_hand():
    """The Hessian is 2 I and the gradient (-4, -2), so a damping of 1 goes halfway."""
    problem = sp.Training(sp.Network([1, 1]), [-1.0, 1], [-1.0, 3])
    result = sp.minimize(problem, x0=[0, 0], method=LM(damping=1), max_iter=1)
    assert_allclose(result.x, [1, 0.5])
    assert result.nfev == 3


def test_lm_finds_the_best_point_on_a_wall():
    problem = sp.Training(sp.Network([1, 1]), [0.0, 2], [1.0, 5], bounds=[(0, 1), (None, None)])
    result = sp.minimize(problem, method="lm", seed=0)
    assert (result.status, result.x.tolist()) == ("converged", pytest.approx([1, 2]))


@pytest.mark.parametrize("method", ["lm", "lm(scaled=True)"])
@pytest.mark.parametrize("solve_output", [False, True])
def test_lm_recovers_a_power_law(rng, method, solve_output):
    X = rng.uniform(0.5, 2, (60, 2))
    network = sp.Network([2, 1, 1], unit="product")
    problem = sp.Training(network, X, 1 + 2 * X[:, 0] ** 2 / X[:, 1], solve_output=solve_output)
    result = sp.minimize(problem, method=f"pso(max_iter=20)+{method}", seed=0)
    assert result.fun < 1e-25
    assert result.x[:2] == pytest.approx([2, -1])


def test_lm_is_refused_without_squares(data):
    with pytest.raises(ValueError, match="lm needs a least-squares problem"):
        sp.minimize(ROSENBROCK, method="pso+lm")
    with pytest.raises(ValueError, match="not mse"):
        sp.minimize(sp.Training(sp.Network([2, 1]), *data, loss="mae"), method="lm")
    with pytest.raises(ValueError, match="over 4,000 weights"):
        sp.minimize(sp.Training(sp.Network([2, 2000, 1]), *data), method="lm")


def test_lbfgs_first_moves_downhill_by_an_eighth_of_x():
    function = Recorded(lambda x: x @ x)
    options = {"x0": [3.0, 4], "jac": lambda x: 2 * x, "noisy": False}
    sp.minimize(function, BOX[:2], method="lbfgs", max_iter=2, **options)
    assert_allclose([function.points[2], function.points[-1]], [[2.625, 3.5], [0, 0]], atol=1e-14)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("exact", [False, True])
def test_lbfgs_solves_rosenbrock_at_any_scale(scale, exact):
    jac = (lambda x: scale * ROSENBROCK.gradient(x)[1]) if exact else None
    result = sp.minimize(lambda x: scale * ROSENBROCK(x), x0=[-1.2, 1], jac=jac, method="lbfgs")
    assert result.status == "converged"
    assert result.x == pytest.approx([1, 1], abs=1e-7 if exact else 1e-4)


def test_lbfgs_steps_back_from_a_non_finite_value():
    result = sp.minimize(
        lambda x: (x[0] - 1) ** 2 if x[0] < 1.1 else np.nan, x0=[0.7], method="lbfgs"
    )
    assert result.x[0] == pytest.approx(1)


def test_the_users_function_keeps_its_blas_threads():
    def threads():
        return {
            library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
        }

    sp.minimize(ROSENBROCK, method="lbfgs", max_iter=1)
    seen = []
    with threadpool_limits(2):
        sp.minimize(lambda x: seen.append(threads()) or x[0], [(0, 1)], method="lbfgs", max_iter=1)
        assert seen[-1] == threads() == {2}


def test_finite_differences_step_away_from_walls_and_holes():
    found = []
    function = Recorded(lambda x: np.nan if x[2] > 0.5 else x @ [1, 2, 3, 4])
    probe = Scripted(lambda objective: found.extend(objective.gradient([0, 10, 0.5, 0])))
    result = sp.minimize(function, [(0, 10), (0, 10), (0, 10), (7, 7)], method=probe)
    assert_allclose(found[1], [1, 2, 3, 0], atol=1e-5)
    assert result.nfev == len(function.points)


def test_a_smooth_gradient_takes_an_evaluation_a_variable_and_one_check():
    def twice(objective):
        for x in (np.zeros(3), np.ones(3)):
            assert_allclose(objective.gradient(x)[1], 2 * (x - 1.5), rtol=1e-6)
            counts.append(objective.nfev)

    counts = []
    sp.minimize(sphere, BOX, method=Scripted(twice))
    assert counts == [5, 9]


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_lbfgs_takes_variables_of_any_size(size):
    bounds = [(-5 * size, 5 * size)] * 3
    result = sp.minimize(lambda x: ((x / size - 1) ** 2).sum(), bounds, method="lbfgs", seed=0)
    assert result.x / size == pytest.approx(1)


def test_lbfgs_does_not_crawl_at_a_least_value_of_zero():
    options = {"bounds": [(-5, 5)] * 3, "method": "pso(max_iter=5)+lbfgs"}
    runs = [sp.minimize(lambda x: ((x - 1) ** 2).sum(), seed=s, **options) for s in range(40)]
    assert max(run.nfev for run in runs) < 1000
