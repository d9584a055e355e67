import numpy as np
import pytest
from numpy.testing import assert_allclose
from probes import BOX, Recorded, sphere

import swarmprop as sp


def strategy(vectors, n, size, diagonal=False, wall=np.inf):
    rng, walls = np.random.default_rng(0), np.full(n, wall)
    return vectors.Strategy(np.zeros(n), np.ones(n), -walls, walls, 0.5, size, diagonal, rng)


def ellipsoid(n, rotate=True):
    turn = (
        np.linalg.qr(np.random.default_rng(n).standard_normal((n, n)))[0] if rotate else np.eye(n)
    )
    return lambda x: (((x - 1) @ turn) ** 2 * np.logspace(0, 6, n)).sum(axis=-1)


def cost(function, n, method, seeds=5):
    options = {"method": method, "target": 1e-8, "max_evals": 500_000, "vectorized": True}
    runs = [sp.minimize(function, [(-5, 5)] * n, seed=seed, **options) for seed in range(seeds)]
    return np.median([result.nfev for result in runs])


@pytest.mark.parametrize("n", [1, 5, 32, 33, 70])
def test_a_positive_system_is_solved(vectors, rng, n):
    root, b = rng.standard_normal((n, 2 * n)), rng.standard_normal(n)
    assert_allclose(vectors.solve_positive(root @ root.T, b), np.linalg.solve(root @ root.T, b))
    assert vectors.solve_positive(-root @ root.T, b) is None


def test_samples_are_normal(vectors):
    z = strategy(vectors, 3, 100_001).ask() / 0.5
    assert_allclose(np.cov(z.T), np.eye(3), atol=0.02)
    assert_allclose([z.mean(), (z**4).mean()], [0, 3], atol=0.06)


@pytest.mark.parametrize("n", [4, 40])
def test_the_mean_moves_to_the_weighted_better_half(vectors, n):
    cma = strategy(vectors, n, 8)
    x = cma.ask()
    cma.tell(x[:, 0].copy())
    weights = np.log(4.5) - np.log([1, 2, 3, 4])
    assert_allclose(cma.mean, weights / weights.sum() @ x[np.argsort(x[:, 0])[:4]])
    with pytest.raises(RuntimeError, match="follow ask"):
        cma.tell(np.zeros(8))


@pytest.mark.parametrize(("n", "most"), [(10, 5000), (40, 60_000)])
def test_it_learns_a_rotated_ellipsoid_in_the_published_number_of_evaluations(n, most):
    assert cost(ellipsoid(n), n, "cmaes", 3) < most


def test_the_diagonal_form_is_quicker_along_the_axes():
    function = ellipsoid(40, rotate=False)
    assert cost(function, 40, "cmaes(diagonal=True)", 1) < cost(function, 40, "cmaes", 1) / 3


def test_many_variables_take_the_diagonal_form():
    assert cost(sphere, 300, "cmaes", 1) == cost(sphere, 300, "cmaes(diagonal=True)", 1) < 50_000


@pytest.mark.parametrize("function", [ellipsoid(5), lambda x: ellipsoid(5)(x) ** 0.7])
def test_a_surrogate_saves_evaluations(function):
    assert cost(function, 5, "cmaes(surrogate=True)") < cost(function, 5, "cmaes") / 1.5


def test_restarts_grow():
    sizes = set()
    function = lambda x: sizes.add(len(x)) or sphere(x)  # noqa: E731
    options = {"vectorized": True, "noisy": False, "max_iter": 10**5, "seed": 0}
    sp.minimize(function, BOX, method="cmaes(size=5, growth=3, restarts=2)", **options)
    assert {5, 15, 45} <= sizes
    assert max(sizes) == 45


def test_restarts_solve_a_rotated_rastrigin():
    problem = sp.get_function("rastrigin").problem(5, shift=True, rotate=True)
    options = {"method": "cmaes", "target": 1e-8, "max_evals": 100_000}
    assert sum(sp.minimize(problem, seed=seed, **options).success for seed in range(10)) >= 8


@pytest.mark.parametrize("method", ["cmaes", "cmaes(surrogate=True)", "cmaes(diagonal=True)"])
def test_an_optimum_on_some_walls_with_a_fixed_variable(method):
    function = Recorded()
    result = sp.minimize(function, [(2, 9), (-1, 0), (-5, 5), (7, 7)], method=method, seed=0)
    assert result.x == pytest.approx([2, 0, 1.5, 7], abs=1e-4)
    assert (result.status, result.nfev < 3000) == ("converged", True)


@pytest.mark.parametrize(
    ("method", "n", "message"),
    [
        ("cmaes(size=3)", 3, "size"),
        ("cmaes(surrogate=-1)", 3, "surrogate"),
        ("cmaes(surrogate=True)", 31, "at most 30 variables"),
        ("cmaes(diagonal=False)", 5001, "diagonal must be True"),
        ("cmaes(size=1000000)", 1000, "population may hold"),
        ("bfgs", 2001, "use lbfgs"),
    ],
)
def test_what_cannot_run_is_refused(method, n, message):
    with pytest.raises(ValueError, match=message):
        sp.minimize(sphere, [(-5, 5)] * n, method=method)
