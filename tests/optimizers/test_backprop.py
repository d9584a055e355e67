import numpy as np
import pytest
from numpy.testing import assert_allclose
from probes import Recorded

import swarmprop as sp
from swarmprop.optimizers import Backprop


def test_three_steps_on_a_parabola():
    function = Recorded(lambda x: x[0] ** 2)
    method = Backprop(learning_rate=0.1, momentum=0.5)
    sp.minimize(function, x0=[1.0], jac=lambda x: 2 * x, method=method, max_iter=4, noisy=False)
    assert_allclose(np.ravel(function.points), [1, 1, 0.8, 0.54, 0.302])


def test_one_pattern_is_the_delta_rule():
    problem = sp.Training(sp.Network([1, 1]), [2.0], [1.0])
    result = sp.minimize(problem, x0=[0, 0], method=Backprop(0.05, batch_size=1), max_iter=1)
    assert_allclose(result.x, [0.2, 0.1])
    assert (result.fun, result.nfev) == (pytest.approx(0.25), 2)


@pytest.mark.parametrize("batch_size", [1, 8, "auto", "full"])
def test_it_trains_a_network(problem, batch_size):
    method = Backprop(0.01 if batch_size == 1 else 0.1, batch_size=batch_size)
    result = sp.minimize(problem, method=method, max_evals=2000, seed=0)
    assert result.fun == problem.evaluate(result.x[None])[0] < 0.01
    assert result.nfev == 2000 == result.nit + 1


def test_initial_weights_come_from_either_side_of_zero(data):
    problem = sp.Training(sp.Network([2, 50, 1]), *data)
    x = sp.minimize(
        problem, method=Backprop(batch_size="full", init=(0.5, 1.5)), max_iter=1, seed=0
    ).x
    assert [np.abs(x).min(), np.abs(x).max()] == pytest.approx([0.5, 1.5], abs=0.03)
    assert 0.4 < np.mean(x < 0) < 0.6


@pytest.mark.parametrize("batch_size", [1, "full"])
def test_an_overflow_ends_the_stage_and_keeps_the_best(problem, batch_size):
    wild = Backprop(1e6, batch_size=batch_size)
    result = sp.minimize(problem, method=sp.parse_scheme("pso(max_iter=20)") + wild, seed=0)
    assert [stage.status for stage in result.stages] == ["max_iter", "diverged"]
    assert result.fun == result.stages[0].fun
    assert not sp.minimize(problem, method=wild, seed=0).success


def test_the_hybrid_learns_a_power_law(rng):
    x = rng.uniform(0.5, 2, 80)
    problem = sp.Training(sp.Network([1, 1, 1], unit="product"), x, 1 + 2 / np.sqrt(x))
    result = sp.minimize(problem, method="pso(max_iter=100)+backprop(learning_rate=0.01)", seed=0)
    assert result.fun < min(result.stages[0].fun, 1e-3)
