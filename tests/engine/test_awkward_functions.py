"""Functions as people have them: in odd units, with few digits, or with a wrong gradient."""

import numpy as np
import pytest
from probes import BOX, Climber, Recorded, Scripted, sphere

import swarmprop as sp

CENTRE = np.linspace(-3, 3, 10) + 0.1234567
WIDE = [(-5, 5)] * 10
each_descent = pytest.mark.parametrize("method", ["auto", "lbfgs", "bfgs"])


def bowl(x):
    return ((x - CENTRE) ** 2).sum()


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def run(function, bounds=None, **options):
    return sp.minimize(function, bounds, **{"seed": 0, "max_evals": 3000, **options})


@each_descent
@pytest.mark.parametrize("bounds", [None, [(0, None)] * 2, [(0, 1e6), (0, 1e-3)]], ids=str)
def test_ohms_and_picofarads(method, bounds):
    def mismatch(p):
        return (p[0] / 50 - 1) ** 2 + (p[1] / 2e-11 - 1) ** 2

    result = run(mismatch, bounds, x0=[40, 1e-11], method=method)
    assert result.success
    assert result.x == pytest.approx([50, 2e-11], rel=1e-6, abs=0)


@each_descent
def test_a_bowl_in_units_from_a_millionth_to_a_million(method):
    units = np.logspace(-6, 6, 5)
    result = run(
        lambda x: sphere(x / units), np.outer(units, [-5, 5]), method=method, max_evals=300
    )
    assert result.fun < 1e-15


@each_descent
def test_a_ratio_of_cubics_whose_coefficients_span_seven_decades(method):
    def ratio(b):
        return np.polyval(b[3::-1], t) / np.polyval([*b[:3:-1], 1], t)

    t, true = np.linspace(15, 850, 100), np.array([1, -0.12, 4e-3, -1.5e-6, -6e-3, 2.4e-4, -1e-7])
    y = ratio(true) + 0.08 * np.random.default_rng(0).standard_normal(len(t))
    start = [1, -0.1, 5e-3, -1e-6, -5e-3, 1e-4, -1e-7]
    result = run(lambda b: ((ratio(b) - y) ** 2).sum(), x0=start, method=method, max_evals=10_000)
    assert result.fun < ((ratio(true) - y) ** 2).sum()


@each_descent
@pytest.mark.parametrize("where", [{"x0": [1.7e9] * 2}, {"bounds": [(1.7e9, 1.7e9 + 999)] * 2}])
def test_variables_far_from_zero(method, where):
    result = run(lambda x: (((x - 1.7e9 - [500, 300]) / 100) ** 2).sum(), method=method, **where)
    assert result.x - 1.7e9 == pytest.approx([500, 300], abs=1e-3)


@each_descent
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.float32(bowl(x)),
        lambda x: float(f"{bowl(x):.6g}"),
        lambda x: bowl(x.astype(np.float32)),
        lambda x: 1e9 * float(np.float32(bowl(x))) / 3,
    ],
)
def test_a_sphere_with_few_digits(method, function):
    assert bowl(run(function, WIDE, method=method, max_evals=1000).x) < 1e-8


@pytest.mark.parametrize("method", ["lbfgs", "bfgs"])
@pytest.mark.parametrize(
    "spoil", [lambda x, v: float(f"{v + 1:.6g}"), lambda x, v: v + 1e-6 * np.sin(1e9 * x.sum())]
)
def test_a_valley_is_followed_down_to_the_resolution(method, spoil):
    result = run(lambda x: spoil(x, rosenbrock(x)), x0=[0.5] * 5, method=method, max_evals=20_000)
    assert rosenbrock(result.x) < 1e-4


@pytest.mark.parametrize("method", ["lbfgs", "bfgs", "leapfrog"])
@pytest.mark.parametrize("jac", [lambda x: -2 * (x - 1.5), lambda x: 2 * x, np.zeros_like])
@pytest.mark.parametrize("dim", [3, 300])
def test_a_wrong_gradient_is_no_convergence(method, jac, dim):
    result = run(sphere, [(-5, 5)] * dim, method=method, jac=jac, max_evals=None)
    assert (result.success, result.status) == (False, "false_convergence")
    assert result.stages[-1].status == "false_convergence"


@pytest.mark.parametrize("method", ["auto", "bfgs"])
@pytest.mark.parametrize("start", [1e-17, 1e-10, 1e9])
def test_a_start_of_a_misleading_size(method, start):
    assert run(sphere, x0=[start, 1e-6, 1], method=method).fun < 1e-12


def test_the_default_gets_past_a_wrong_gradient():
    assert run(sphere, BOX, jac=lambda x: -2 * (x - 1.5)).fun < 1e-12


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda x: 1e-6 * sphere(x), {"x0": [4, 4], "method": "leapfrog(time_step=0.5)"}),
        (lambda x: (x**4 - x**2).sum(), {"x0": [0, 0], "method": "lbfgs"}),
        (
            lambda x: np.cosh(5 * x).sum(),
            {"x0": [-5, 2], "jac": lambda x: [5 * np.sinh(5 * x[0]), 0], "method": "bfgs"},
        ),
        (sphere, {"x0": [1e-17, 1], "method": "lbfgs"}),
        (sphere, {"x0": [4, 4], "method": Scripted(lambda objective: None)}),
    ],
)
def test_stopping_short_is_no_convergence(function, options):
    assert run(function, **options).status == "false_convergence"


@pytest.mark.parametrize("method", ["lbfgs", "bfgs", "cmaes(restarts=0)", "de"])
@pytest.mark.parametrize(
    "function",
    [sphere, rosenbrock, lambda x: 1e9 + sphere(x), lambda x: x.sum(), lambda x: x[0] ** 4],
)
def test_true_convergence_is_confirmed(method, function):
    runs = [run(function, BOX, method=method, seed=seed, max_evals=None) for seed in range(5)]
    assert [result.success for result in runs] == [True] * 5


@pytest.mark.parametrize("method", ["leapfrog", "cmaes(tolerance=1e-4, restarts=0)"])
@pytest.mark.parametrize("offset", [0, 1])
def test_a_start_next_to_the_minimum_converges(method, offset):
    assert run(lambda x: offset + sphere(x), x0=[1.5 + 1e-7] * 3, method=method).success


@pytest.mark.parametrize("max_evals", [200, 1000, None])
def test_the_default_solves_a_sphere_at_once_whatever_the_budget(max_evals):
    runs = [run(bowl, WIDE, target=1e-8, max_evals=max_evals, seed=seed) for seed in range(10)]
    assert all(result.success and result.nfev < 100 for result in runs)


def test_bounds_given_as_two_lists_are_refused():
    with pytest.raises(ValueError, match="every variable is fixed"):
        sp.minimize(sphere, ([-5, -5], [5, 5]))


@pytest.mark.parametrize("method", ["pso(size=1, max_velocity=1e-3)", Climber(step=1e-4)], ids=str)
def test_a_length_that_is_given_is_in_the_users_units(method):
    function = Recorded()
    run(function, [(0, 1000), (0, 1)], method=method, max_iter=3, noisy=False)
    assert 1e-5 < np.abs(np.diff(function.points, axis=0)).max() <= 1.0001e-3


def test_the_start_and_the_walls_are_met_exactly():
    function = Recorded(lambda x: x[0] - x[1])
    result = run(function, [(0.1, 0.7), (-0.3, 1e-9 / 3)], x0=[0.3, -0.1], method="lbfgs")
    assert (function.points[0].tolist(), result.x.tolist()) == ([0.3, -0.1], [0.1, 1e-9 / 3])
