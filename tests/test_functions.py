import pickle

import numpy as np
import pytest
from numpy import cos, e, exp, pi, sin, sqrt
from numpy.testing import assert_allclose, assert_array_equal
from reference import central_differences

import swarmprop as sp
from swarmprop.functions.thesis import THESIS

FORMULAS = {
    "sphere": lambda x: x @ x,
    "rosenbrock": lambda x: sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
    "rastrigin": lambda x: sum(x**2 + 10 - 10 * cos(2 * pi * x)),
    "ackley": lambda x: (
        20 + e - 20 * exp(-0.2 * sqrt(x @ x / len(x))) - exp(cos(2 * pi * x).mean())
    ),
    "griewank": lambda x: 1 + x @ x / 4000 - cos(x / sqrt(np.arange(len(x)) + 1)).prod(),
    "schwefel": lambda x: sum(418.9828872724338 - x * sin(sqrt(abs(x)))),
    "schaffer_f6": lambda x: 0.5 + (sin(sqrt(x @ x)) ** 2 - 0.5) / (1 + 0.001 * x @ x) ** 2,
}
each_function = pytest.mark.parametrize("name", FORMULAS)


@each_function
@pytest.mark.parametrize("dim", [2, 7, 8, 33])
def test_values_match_the_formulas(simd, name, dim, rng):
    problem = sp.get_function(name).problem(dim)
    x = problem.sample(20, rng) * rng.random((20, 1)) ** 4
    assert_allclose(problem(x), [FORMULAS[name](point) for point in x], rtol=1e-11, atol=1e-13)


@each_function
@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("rotate", [False, True])
def test_optima_and_gradients(simd, name, shift, rotate, rng):
    problem = sp.get_function(name).problem(5, shift=shift, rotate=rotate, seed=3)
    value, gradient = problem.gradient(problem.optimum)
    assert [value, *gradient] == pytest.approx([problem.minimum, *np.zeros(5)], abs=1e-9)
    assert np.all((problem.lower < problem.optimum) & (problem.optimum < problem.upper))
    x = problem.sample(2000, rng)
    assert problem(x).min() > value
    for point in x[:3]:
        value, gradient = problem.gradient(point)
        assert value == problem(point)
        expected = central_differences(problem, point, 1e-5)
        assert_allclose(gradient, expected, atol=1e-6 * np.abs(expected).max() + 1e-10)


def test_instances_depend_on_the_seed_alone():
    def instance(seed):
        return sp.get_function("sphere").problem(4, shift=True, rotate=True, seed=seed)

    copy = pickle.loads(pickle.dumps(instance(0)))
    assert_array_equal(copy.optimum, instance(0).optimum)
    assert_array_equal(copy.rotation, instance(0).rotation)
    assert not np.allclose(copy.optimum, instance(1).optimum)
    assert_allclose(copy.rotation @ copy.rotation.T, np.eye(4), atol=1e-14)


@pytest.mark.parametrize(
    ("name", "rows", "box", "point", "value"),
    [
        ("quadratic", 50, (-1, 1), [0.5], 0.25),
        ("cubic", 50, (-1, 1), [0.5], 0.105),
        ("henon", 200, (-1, 1), [0.5, 1], 0.95),
        ("surface", 300, (-1, 1), [2, -1], -40),
        ("paraboloid", 300, (-2, 2), [1, 2], 5),
        ("sines", 300, (-2, 2), [1, 2], sin(1) + sin(4)),
        ("camel", 500, (0, 10), [3, 2], -5.9 * 9 + 6 + 48),
        ("graph", 500, (0, 10), [1, 4], sin(1) * sin(4) * 2),
    ],
)
def test_the_eight_curves(name, rows, box, point, value):
    curve = sp.get_function(name)
    assert curve.formula(*point) == pytest.approx(value)
    sets = curve.draw(0)
    for X, y in sets:
        assert (X.shape, y.shape) == ((rows, len(point)), (rows,))
        assert [X.min(), X.max()] == pytest.approx(box, abs=0.2)
    assert len(np.unique(np.concatenate([X for X, _ in sets]), axis=0)) == 3 * rows
    assert_array_equal(curve.draw(0).validation.y, sets.validation.y)


@pytest.mark.parametrize("name", sorted(THESIS))
def test_a_curve_can_be_pickled(name):
    curve = sp.get_function(name)
    assert_array_equal(pickle.loads(pickle.dumps(curve)).draw(0).train.y, curve.draw(0).train.y)
