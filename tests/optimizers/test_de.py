from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import swarmprop as sp
from swarmprop.optimizers._shade import Shade

X = np.array([[0.0], [1], [10], [100]])


def shade(dim=1, reach=np.inf, whole=0.0):
    return Shade(np.full(dim, -reach), np.full(dim, reach), 2, 3, 0.1, whole)


def test_a_trial_is_current_to_p_best(rng):
    state, x = shade(), X[:, 0]
    for _ in range(50):
        trial = state.propose(X, 3, rng)[:, 0]
        for i, step in enumerate((trial - x) / state.rates[:, 0]):
            pairs = permutations(np.delete(x, i), 2)
            allowed = [best - x[i] + a - b for a, b in pairs for best in x[:2]]
            assert np.isclose(step, allowed).any()


def test_a_trial_goes_halfway_to_a_wall_that_it_would_cross(rng):
    trials = np.array([shade(reach=100).propose(X, 3, rng)[2, 0] for _ in range(300)])
    assert np.abs(trials).max() <= 100
    assert (trials == 55).any()


def test_selection_and_learning_by_hand(rng):
    state, x, fun = shade(), X.copy(), np.array([1.0, 2, 3, 4])
    trial = state.propose(x, 3, rng)
    state.rates[:] = [[0.9, 0.9], [0.9, 0.9], [0.5, 0.2], [1.0, 0.6]]
    state.select(x, fun, trial, [5, 2, 1, 3])
    assert x.tolist() == [[0], *trial[1:].tolist()]
    assert (fun.tolist(), state.archived) == ([1, 2, 1, 3], 2)
    assert_allclose(state.means, [[1.5 / 2, 0.44 / 1], [0.5, 0.5]])


def test_crossover_takes_the_drawn_share(rng):
    state, x = shade(200, whole=0.3), rng.random((2000, 200))
    taken = (state.propose(x, 0, rng) != x).mean(axis=1)
    assert_allclose(taken, state.rates[:, 1], atol=0.16)
    assert np.mean(taken == 1) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(
    ("name", "rotate"), [("rastrigin", False), ("rosenbrock", True), ("ackley", True)]
)
@pytest.mark.parametrize("method", ["de", "auto"])
def test_it_solves_hard_functions(name, rotate, method):
    problem = sp.get_function(name).problem(10, shift=True, rotate=rotate)
    assert sp.minimize(problem, method=method, max_evals=150_000, seed=0).fun < 1e-8


def test_a_collapsed_population_has_converged():
    result = sp.minimize(lambda x: x @ x + 1, [(-1, 1)] * 2, method="de", max_evals=10**7, seed=0)
    assert (result.status, result.fun) == ("converged", pytest.approx(1))
