import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmprop as sp

METHODS = ["auto", "pso", "ga", "de", "cmaes", "cpso", "coordinate", "leapfrog", "backprop"]
METHODS += ["restart(bfgs)", "pso+lbfgs"]
SPACE = {
    "teeth": sp.Integer(12, 60),
    "rate": sp.Real(1e-5, 1, log=True),
    "metal": sp.Choice(["brass", "steel", None]),
    "width": (0.5, 2),
}


def cost(design):
    rest = (math.log10(design["rate"]) + 3) ** 2 + (design["width"] - 1.25) ** 2
    return abs(design["teeth"] - 31) + (design["metal"] != "steel") + rest


def recording(function):
    def recorded(x):
        recorded.seen.append(x)
        return function(x)

    recorded.seen = []
    return recorded


@pytest.mark.parametrize("method", METHODS)
def test_any_optimizer_sees_only_legal_values_and_pays_for_each_once(method):
    f = recording(lambda x: ((x - [2.3, -0.2, 0.7]) ** 2).sum())
    bounds, integrality = [(-3.5, 9.9), (-4, 4), (0, 1)], [True, True, False]
    result = sp.minimize(
        f, bounds, integrality=integrality, method=method, max_evals=300, noisy=False, seed=0
    )
    seen = np.array(f.seen)
    assert set(seen[:, 0]) <= set(range(-3, 10))
    assert set(seen[:, 1]) <= set(range(-4, 5))
    assert len(np.unique(seen, axis=0)) == len(seen) == result.nfev <= 300
    assert result.fun == f(result.x) == min(map(f, seen))
    assert not (result.population.x[:, :2] % 1).any()


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_ends_when_it_is_exhausted(method):
    table = np.random.default_rng(1).random((4, 3, 5))
    f = recording(lambda x: table[tuple(x.astype(int))])
    result = sp.minimize(f, [(0, 3), (0, 2), (0, 4)], integrality=True, method=method, seed=0)
    assert sorted(map(tuple, f.seen)) == list(product(range(4), range(3), range(5)))
    assert (result.status, result.success, result.fun) == ("exhausted", True, table.min())


def test_the_ends_of_an_integer_are_as_likely_as_the_middle():
    f = recording(lambda x: x[1])
    bounds = [(0, 2), (0, 1)]
    sp.minimize(f, bounds, integrality=[1, 0], method="pso(size=3000)", max_evals=3000, seed=0)
    assert_allclose(np.bincount([int(x[0]) for x in f.seen]), 1000, rtol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_named_variables_are_dicts_everywhere(seed):
    f, steps = recording(cost), []
    result = sp.minimize(f, SPACE, max_evals=600, seed=seed, callback=steps.append, snapshots=[1])
    assert (result.x["teeth"], result.x["metal"]) == (31, "steel")
    assert_allclose([result.x["rate"], result.x["width"]], [1e-3, 1.25], rtol=1e-3)
    for point in [*f.seen, steps[0].x, result.snapshots[1], *result.population.x]:
        assert type(point["teeth"]) is int
        assert 1e-5 <= point["rate"] <= 1
        assert point["metal"] in ("brass", "steel", None)
    assert "'steel'" in repr(result)


def test_a_log_scale_reaches_its_ends_exactly():
    space = {"rate": sp.Real(1e-5, 0.3, log=True)}
    assert sp.minimize(lambda p: -p["rate"], space, max_evals=100, seed=0).x == {"rate": 0.3}


def test_an_integer_with_open_sides():
    result = sp.minimize(
        lambda x: abs(x[0] - 140.2), x0=[0], integrality=[1], max_evals=500, seed=0
    )
    assert result.x.tolist() == [140]


def test_noise_on_discrete_points_is_averaged_when_it_is_declared(rng):
    def f(x):
        return (x[0] - 3) ** 2 + rng.standard_normal()

    result = sp.minimize(f, [(0, 9)], integrality=True, noisy=True, max_evals=600, seed=0)
    assert result.x.tolist() == [3]
    assert 0 < result.fun_error < 0.5
    assert result.nfev > 100


def test_noise_is_noticed_beside_a_real_variable(rng):
    result = sp.minimize(lambda p: cost(p) + rng.normal(0, 0.1), SPACE, max_evals=1500, seed=0)
    assert result.fun_error > 0
    assert result.x["teeth"] == 31


def test_an_exact_gradient_and_least_squares_move_only_the_real_variables():
    def residuals(x):
        return x - [2.4, 0.5]

    options = {"bounds": [(0, 5), (0, 1)], "x0": [1, 0], "integrality": [True, False], "seed": 0}
    plain = sp.minimize(
        lambda x: (residuals(x) ** 2).sum(),
        jac=lambda x: 2 * residuals(x),
        method="bfgs",
        **options,
    )
    squares = sp.minimize(sp.LeastSquares(residuals), method="lm", **options)
    assert_allclose([plain.x, squares.x], [[1, 0.5]] * 2, atol=1e-6)


def test_workers_and_a_journal_give_the_same_run(tmp_path):
    def cost(design):
        return design["teeth"] * design["rate"] + (design["metal"] != "steel")

    options = {"method": "de", "max_evals": 90, "seed": 0, "noisy": False}
    plain = sp.minimize(cost, SPACE, **options)
    first = sp.minimize(cost, SPACE, workers=2, journal=tmp_path / "j", **options)
    lines = (tmp_path / "j").read_text()
    again = sp.minimize(cost, SPACE, journal=tmp_path / "j", **options)
    assert plain.x == first.x == again.x
    assert (tmp_path / "j").read_text() == lines
    other = SPACE | {"metal": sp.Choice(["steel", "brass", None])}
    with pytest.raises(ValueError, match="another function"):
        sp.minimize(cost, other, journal=tmp_path / "j", **options)


def test_known_measurements_cost_nothing_and_are_not_repeated():
    table = np.arange(12.0).reshape(4, 3)
    f = recording(lambda p: table[p["a"], "xyz".index(p["b"])])
    space = {"a": sp.Integer(0, 3), "b": sp.Choice(list("xyz"))}
    done = pd.DataFrame({"a": [0, 1, 3], "b": ["x", "y", "z"]})
    result = sp.minimize(f, space, known=(done, [0, np.nan, 11]), seed=0)
    assert (result.x, result.nfev, len(f.seen)) == ({"a": 0, "b": "x"}, 9, 9)


def test_a_search_starts_from_the_best_known_point():
    f = recording(lambda x: ((x - 1) ** 2).sum())
    X = np.array([[4.0, 4], [1.1, 0.9], [-3, 0]])
    result = sp.minimize(f, [(-5, 5)] * 2, known=(X, [18, 0.02, 17]), method="bfgs", max_evals=8)
    assert_allclose(f.seen[0], X[1], atol=1e-6)
    assert result.nfev == len(f.seen) <= 8
    assert result.fun < 0.02
    assert_array_equal(X[0], [4, 4])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Integer(5, 4), "high"),
        (lambda: sp.Integer(0.5, 4), "whole"),
        (lambda: sp.Real(0, 1, log=True), "low"),
        (lambda: sp.Real(2, 1), "high"),
        (lambda: sp.Choice([]), "one or more"),
        (lambda: sp.Choice("abc"), "a list"),
        (lambda: sp.Choice(["a", "a"]), "different"),
        (lambda: sp.minimize(cost, {}), "no variables"),
        (lambda: sp.minimize(cost, {"metal": ["steel", "brass"]}), "'metal'.*Choice"),
        (lambda: sp.minimize(cost, {"width": (2, 1)}), "'width' is no range"),
        (lambda: sp.minimize(cost, SPACE, x0={"teeth": 20}), "names in x0"),
        (lambda: sp.minimize(cost, {"n": sp.Integer(0, 3)}, x0={"n": 1.5}), "'n' in x0"),
        (lambda: sp.minimize(cost, SPACE, vectorized=True), "named variables"),
        (lambda: sp.minimize(sum, [(0.2, 0.8)], integrality=True), "none from 0.2 to 0.8"),
        (lambda: sp.minimize(sum, [(0, 1)] * 3, integrality=[1, 0]), "each of 3"),
        (lambda: sp.minimize(sum, [(0, 1)], known=([[2]], [0])), "variable 0 of known"),
        (lambda: sp.minimize(sum, [(0, 1)], known=([[1]], [0, 1])), "1 points"),
        (lambda: sp.minimize(sum, [(0, 3)], integrality=1, known=([[1.5]], [0])), "whole"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
