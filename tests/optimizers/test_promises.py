"""What holds for every registered optimizer, and for schemes of them."""

import logging
import random
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from probes import BOX, BUILT_IN, Climber, Recorded, sphere
from threadpoolctl import threadpool_limits

import swarmprop as sp

COMBINED = {
    "restart": "restart(pso(max_iter=9)+lbfgs)",
    "refine": "de+refine(leapfrog, best=2)",
    "hop": "hop(bfgs)",
    "portfolio": "portfolio(restart(lbfgs), de+bfgs, shares=(1, 2))",
}
SCHEMES = [
    *(COMBINED.get(name, name) for name in BUILT_IN),
    *("auto", "pso(size=30)+ga(size=30)", "pso+leapfrog", "cpso(groups=4, hybrid=True)"),
    *("restart(cpso+backprop, times=3)", "cmaes(surrogate=True)", "cmaes(diagonal=True)"),
]
PLAIN = [s for s in SCHEMES if s == "auto" or "least_squares" not in sp.parse_scheme(s).needs]
GLOBAL = [s for s in PLAIN if s == "auto" or not sp.parse_scheme(s).needs]


def each(schemes):
    return pytest.mark.parametrize("method", schemes, ids=str)


def rastrigin(x):
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


def run(function, method, bounds=BOX, **options):
    return sp.minimize(function, bounds, method=method, **{"seed": 0, "max_evals": 600, **options})


@each(PLAIN)
@pytest.mark.parametrize("max_evals", [1, 5, 101, 200])
def test_the_result_is_the_best_call_within_the_budget(method, max_evals):
    function = Recorded(rastrigin)
    result = run(function, method, max_evals=max_evals)
    assert len(function.values) == result.nfev <= max_evals
    assert rastrigin(result.x) == result.fun == min(function.values) == result.history[-1]
    assert np.all(np.diff(result.history) <= 0)


@each(SCHEMES)
@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize("solve_output", [False, True])
def test_a_network_ends_at_its_true_loss_inside_its_bounds(method, data, unit, solve_output):
    network = sp.Network([2, 3, 1], unit=unit)
    problem = sp.Training(network, *data, bounds=(0, 1.5), solve_output=solve_output)
    result = sp.minimize(problem, method=method, max_evals=301, seed=0)
    assert result.fun == sp.Training(network, *data).evaluate([result.x])[0] <= result.history[0]
    assert result.nfev <= 301
    assert 0 <= result.x[: problem.dim].min() <= result.x[: problem.dim].max() <= 1.5


@each(PLAIN)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_non_finite_values_rank_last(method, bad):
    def half(x):
        return bad if x[0] < 0 else (x[0] - 1) ** 2 + x[1] ** 2

    result = run(half, method, [(-5, 5)] * 2, x0=[4.5, 3], max_evals=4000)
    assert result.x == pytest.approx([1, 0], abs=0.1)
    assert result.fun == half(result.x)


@each(PLAIN)
def test_no_finite_value_is_a_failure(method):
    result = run(lambda x: np.inf, method)
    assert (result.success, result.fun, result.x.shape) == (False, np.inf, (3,))
    assert "No finite value" in result.message


@each(PLAIN)
def test_it_recovers_from_a_hundred_infinite_values(method):
    function = Recorded(lambda x: np.inf if len(function.points) <= 100 else sphere(x))
    assert run(function, method, max_evals=5000).fun < 0.1


@each(PLAIN)
def test_an_optimum_in_a_corner(method):
    function = Recorded(lambda x: ((x - 10) ** 2).sum())
    result = run(function, method, [(-1, 1)] * 3, max_evals=6000)
    assert np.abs(function.points).max() <= 1
    exact = method not in GLOBAL or method in ("pso+leapfrog", "auto")
    assert result.fun == pytest.approx(243, abs=0 if exact else 0.1)


@each(PLAIN)
def test_one_variable(method):
    result = run(sphere, method, [(-5, 5)], max_evals=3000)
    assert result.x.shape == (1,)
    assert result.x[0] == pytest.approx(1.5, abs=0.03)


@each(PLAIN)
@pytest.mark.parametrize(
    "bounds", [[(0, 1), (10, 11)], [(2, 2), (7, None)], [(None, -9), (-1e308, 1e308)]], ids=str
)
def test_each_variable_has_its_own_bounds(method, bounds):
    function = Recorded(lambda x: np.log1p(np.abs(x)).sum())
    run(function, method, bounds)
    for values, (low, high) in zip(np.transpose(function.points), bounds, strict=True):
        assert (-np.inf if low is None else low) <= values.min() <= values.max() <= (high or np.inf)


@each(GLOBAL)
def test_an_iteration_without_improvement_is_not_convergence(method):
    function = Recorded(lambda x: 100.0 if len(function.points) <= 150 else sphere(x))
    assert run(function, method, max_evals=4000).fun < 1


@each(PLAIN)
def test_it_stops_within_an_iteration_of_the_target(method):
    target = 1e-3 if "ga" in method else 1e-8
    result = run(lambda x: x[0] ** 2, method, [(-5, 5)], target=target, max_evals=10**7)
    assert result.status == "target"
    assert result.fun <= target < result.history[:-1].min(initial=np.inf)


@each(PLAIN)
def test_ctrl_c_keeps_the_best_so_far(method):
    def interrupted(x):
        if len(function.values) == 7:
            raise KeyboardInterrupt
        return rastrigin(x)

    function = Recorded(interrupted)
    result = run(function, method)
    assert (result.status, result.success, result.nfev) == ("interrupted", False, 7)
    assert result.fun == min(function.values)


@each(PLAIN)
def test_an_error_in_the_function_reaches_the_caller(method):
    with pytest.raises(ZeroDivisionError):
        run(lambda x: 1 / 0, method)


@each(SCHEMES)
def test_a_callback_keeps_its_own_points_and_can_stop(method, problem):
    steps = []

    def callback(step):
        steps.append(step)
        return step.nit == 3

    result = sp.minimize(problem, method=method, callback=callback, seed=0)
    assert (result.status, result.success, result.nit) == ("callback", True, 3)
    assert [step.nit for step in steps] == [1, 2, 3]
    assert problem.evaluate([step.x for step in steps]).tolist() == [step.fun for step in steps]


@each(SCHEMES)
def test_watching_a_run_does_not_change_it(method, problem):
    def meddle(step):
        problem.evaluate([step.x])
        step.x[:] = 0

    runs = [
        sp.minimize(problem, method=method, max_evals=300, seed=0, callback=callback)
        for callback in (None, meddle)
    ]
    assert_array_equal(runs[0].history, runs[1].history)
    assert_array_equal(runs[0].x, runs[1].x)


@each([scheme for scheme in SCHEMES if "surrogate" not in scheme])
def test_a_seed_gives_the_same_run_with_any_threads(method, rng):
    X, y = rng.random((3000, 12)), rng.random(3000)

    def weights(threads, seed=0):
        problem = sp.Training(sp.Network([12, 12, 1]), X, y, threads=threads)
        with threadpool_limits(threads):
            return sp.minimize(problem, method=method, max_iter=6, seed=seed).x.tolist()

    assert weights(1) == weights(3) != weights(1, seed=1)


@each(PLAIN)
def test_a_run_leaves_no_trace(method, tmp_path, monkeypatch, capfd):
    def state():
        root = logging.getLogger()
        return str(np.random.get_state()), random.getstate(), root.level, list(root.handlers)  # noqa: NPY002

    monkeypatch.chdir(tmp_path)
    before, bounds, x0 = state(), np.array(BOX, dtype=float), np.zeros(3)
    run(sphere, method, bounds, x0=x0, seed=None)
    assert state() == before
    assert (bounds.tolist(), x0.tolist()) == ([[-5, 5]] * 3, [0, 0, 0])
    assert (*capfd.readouterr(), list(tmp_path.iterdir())) == ("", "", [])


@each(PLAIN)
@pytest.mark.parametrize("vectorized", [False, True])
def test_the_function_may_spoil_its_argument(method, vectorized):
    def spoiler(x):
        value = sphere(x)
        x[:] = np.nan
        return value

    assert_array_equal(run(spoiler, method, vectorized=vectorized).x, run(sphere, method).x)


@each(["pso(size=50)", "cpso(size=5, groups=2)", "ga", "de(size=50)", "leapfrog", "backprop"])
def test_memory_does_not_grow_with_the_iterations(method):
    problem = sp.get_function("rastrigin").problem(1000)

    def peak(iterations):
        tracemalloc.start()
        sp.minimize(problem, method=method, max_iter=iterations, seed=0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(1000) < peak(100) + 500_000


def valley(x):
    return 3 + (x[0] - 1) ** 2 + 5 * (x[1] - x[0]) ** 2 + np.cosh(x[2] + 2)


@each([*PLAIN, Climber()])
@pytest.mark.parametrize(
    "where",
    [{"bounds": [(-5, 3), (0.5, 4), (-7, 0)]}, {"x0": [2, 3, -1]}, {"bounds": [(0.5, np.inf)] * 3}],
    ids=["box", "start", "one side"],
)
def test_units_do_not_matter(method, where):
    """Powers of two leave even the rounding as it is."""
    units = 2.0 ** np.array([-37, 3, 30])
    scaled = {name: (np.transpose(v) * units).T for name, v in where.items()}
    options = {"method": method, "max_evals": 400, "seed": 0}
    with np.errstate(over="ignore"):
        plain = sp.minimize(valley, **where, **options)
        other = sp.minimize(lambda x: valley(x / units) * 2.0**-50, **scaled, **options)
    assert (other.nfev, other.status) == (plain.nfev, plain.status)
    assert other.x / units == pytest.approx(plain.x, rel=1e-6)


@each([*PLAIN, Climber()])
@pytest.mark.parametrize("rounding", [np.float32, lambda value: float(f"{value:.6g}")])
def test_few_digits_do_about_as_well_as_all(method, rounding):
    """Central differences cost twice as much as forward ones."""
    exact = run(sphere, method, max_evals=1500)
    rounded = run(lambda x: rounding(sphere(x)), method, max_evals=3000)
    assert rounded.success
    assert sphere(rounded.x) <= max(1e-8, 10 * exact.fun)


@each([*PLAIN, Climber()])
def test_the_value_of_a_noisy_result_is_unbiased_and_its_error_honest(method):
    def miss(seed):
        noise = np.random.default_rng([seed, 1])
        function = Recorded(lambda x: sphere(x) + noise.standard_normal())
        result = run(function, method, seed=seed, max_evals=500)
        assert result.nfev == len(function.values) <= 500
        return (result.fun - sphere(result.x)) / result.fun_error

    misses = np.array([miss(seed) for seed in range(25)])
    assert abs(misses.mean()) < 0.9  # four standard errors
    assert 0.55 < misses.std() < 2


@each(PLAIN)
def test_the_population_is_in_the_users_units_and_best_first(method):
    result = run(lambda x: sphere(x / 1000), method, [(100, 9000)] * 3)
    members = result.population
    assert (members.x[0].tolist(), members.fun[0]) == (result.x.tolist(), result.fun)
    assert members.fun == pytest.approx(sphere(members.x / 1000), abs=1e-12)
    assert np.all(np.diff(members.fun) >= 0)
