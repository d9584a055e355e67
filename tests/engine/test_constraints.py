import json
import math
from itertools import product

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from probes import Climber, RandomSearch, Recorded
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import swarmprop as sp

BOX = [(-2, 2)] * 2
SEARCHES = ["pso", "cpso", "ga", "de", "cmaes", "bayes", "coordinate", RandomSearch(), Climber()]
DESCENTS = ["sqp", "bfgs", "lbfgs", "backprop", "leapfrog"]
METHODS = ["auto", "pso+lbfgs", *SEARCHES, *DESCENTS]
CORNER = -math.sqrt(2)


def total(x):
    return x[0] + x[1]


def square(x):
    return x @ x


def disc(scale=1.0, **options):
    return NonlinearConstraint(lambda x: scale * (x @ x), -np.inf, scale, **options)


def run(constraints, function=total, bounds=BOX, **options):
    options = {"max_evals": 1000, "seed": 0} | options
    return sp.minimize(function, bounds, constraints=constraints, **options)


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=str)


@each(METHODS)
def test_the_result_is_the_best_feasible_call_and_each_is_one_evaluation(method):
    f, g = Recorded(total), Recorded(square)
    result = run(NonlinearConstraint(g, -np.inf, 1), f, method=method, max_evals=600)
    assert_array_equal(f.points, g.points)
    assert result.nfev == len(f.points) <= 600
    assert result.fun == min(v for v, size in zip(f.values, g.values, strict=True) if size <= 1)
    assert (result.feasible, result.success, result.violation) == (True, True, 0)
    assert result.fun == total(result.x) < (0 if method == "coordinate" else CORNER + 0.45)
    assert result.history[-1] == result.fun
    assert set(result.population.fun[result.population.fun > 4]) <= {math.inf}


@each(METHODS)
def test_any_optimizer_meets_a_curved_equality(method):
    result = run(NonlinearConstraint(square, 1, 1), method=method, max_evals=400)
    assert result.feasible
    assert abs(square(result.x) - 1) == pytest.approx(result.violation, abs=1e-15)
    assert result.violation < 1e-10
    assert result.fun == pytest.approx(CORNER, abs=1e-7)


@each(["auto", "pso", "de", "cmaes", "bayes", RandomSearch()])
def test_a_search_stays_on_a_linear_equality(method):
    f = Recorded(lambda x: ((x - [0.9, 0.5, -0.4]) ** 2).sum())
    result = run(LinearConstraint([1, 1, 1], 1, 1), f, [(0, 1)] * 3, method=method, max_evals=200)
    assert_allclose(np.sum(f.points, axis=1), 1, atol=1e-7)
    assert_allclose(result.x, [0.7, 0.3, 0], atol=0.06)
    assert_allclose(result.population.x.sum(axis=1), 1, atol=1e-7)
    assert result.feasible
    assert result.violation < 1e-12


@each(DESCENTS)
def test_sqp_takes_a_gradient_methods_place_and_its_limits(method):
    result = run(disc(), method=f"pso(max_iter=3)+{method}(max_evals=90)")
    assert [stage.name for stage in result.stages] == ["pso", "sqp"]
    assert result.stages[1].nfev <= 90
    assert result.fun == pytest.approx(CORNER, abs=1e-9)


@pytest.mark.parametrize("sizes", [(1e-12, 1, 1), (1e12, 1e-9, 1), (1e-7, 1e9, 1e-8), (1, 1, 1e6)])
@pytest.mark.parametrize("lower", [-np.inf, 1])
def test_no_scale_matters(sizes, lower):
    of_limit, of_value, of_x = sizes
    limits = [
        NonlinearConstraint(lambda x: of_limit * square(x / of_x), lower * of_limit, of_limit),
        {"type": "ineq", "fun": lambda x: (x[0] / of_x + 0.6) / of_limit},
    ]
    result = run(limits, lambda x: of_value * total(x / of_x), np.multiply(BOX, of_x))
    assert result.feasible
    assert_allclose(result.x / of_x, [-0.6, -0.8], atol=1e-8)


def test_an_equality_is_judged_by_its_size_at_the_answer_and_not_across_a_wide_box():
    limit = {"type": "eq", "fun": lambda x: (x**4).sum() - 2}
    result = run(limit, bounds=[(-1000, 1000)] * 2, max_evals=3000)
    assert result.violation < 1e-7
    assert_allclose(result.x, -1, atol=1e-4)


def test_two_opposite_inequalities_are_an_equality():
    limits = [
        {"type": "ineq", "fun": lambda x, s: s * (square(x) - 1), "args": (s,)} for s in (1, -1)
    ]
    result = run(limits)
    assert result.feasible
    assert result.fun == pytest.approx(CORNER, abs=1e-7)


@each(METHODS)
@pytest.mark.parametrize("x0", [None, [2, 2]])
def test_a_kept_constraint_is_never_broken_by_a_call(method, x0):
    f = Recorded(lambda x: total(x) + 0 * math.sqrt(1 - x @ x))
    kept = [disc(keep_feasible=True), LinearConstraint([1, 0], -0.6, keep_feasible=True)]
    result = run(kept, f, method=method, x0=x0, max_evals=300)
    assert min(x[0] for x in f.points) >= -0.6
    assert result.nfev == len(f.points)
    assert result.fun < -1.4 + (
        1e-5 if method in ["auto", *DESCENTS] else 1 if method == "coordinate" else 0.2
    )


def test_only_the_kept_values_of_a_constraint_are_promised():
    f = Recorded(total)
    result = run(NonlinearConstraint(lambda x: x, [0, -1], np.inf, keep_feasible=[True, False]), f)
    assert min(x[0] for x in f.points) >= 0
    assert_allclose(result.x, [0, -1], atol=1e-6)


@each(["auto", "pso", "lbfgs"])
def test_with_no_feasible_point_the_message_names_the_worst_constraint(method):
    def reach(x):
        return [x[0], 100 * x[1]]

    result = run([disc(), NonlinearConstraint(reach, [-9, 300], np.inf)], method=method)
    assert (result.success, result.feasible) == (False, False)
    assert "constraint 1 (reach), value 1" in result.message
    assert result.violation == pytest.approx(300 - 100 * result.x[1])
    assert result.fun == total(result.x)
    assert np.isinf(result.history).all()


@pytest.mark.parametrize("keep", [False, True])
def test_linear_constraints_with_nothing_in_common_end_soon(keep):
    f = Recorded(total)
    result = run(LinearConstraint([1, 1], 5, keep_feasible=keep), f)
    assert not result.feasible
    assert result.violation == pytest.approx(1, abs=0.01)
    assert "constraint 0" in result.message
    assert (f.points == [] and math.isnan(result.fun)) if keep else result.fun == total(result.x)


@pytest.mark.parametrize(
    "limit",
    [
        LinearConstraint([[1, 2]], -1),
        LinearConstraint(scipy.sparse.csr_array([[-1.0, -2]]), ub=1),
        NonlinearConstraint(lambda x: x[0] + 2 * x[1], -1, 100, jac=lambda x: [1, 2]),
        {"type": "ineq", "fun": lambda x, a: x[0] + a * x[1] + 1, "args": (2,)},
        ({"type": "EQ", "fun": lambda x: np.array([x[0] + 2 * x[1] + 1])}, Bounds(-2, 2)),
    ],
)
def test_each_of_scipys_forms(limit):
    assert_allclose(run(limit).x, [-2, 0.5], atol=1e-9)
    found = scipy.optimize.minimize(
        total,
        [0, 0],
        method=sp.scipy_method,
        bounds=BOX,
        constraints=limit,
        options={"maxfev": 200, "seed": 0},
    )
    assert_allclose(found.x, [-2, 0.5], atol=1e-9)
    assert found.maxcv < 1e-12


def test_with_every_derivative_no_difference_is_taken():
    n = 60
    limit = NonlinearConstraint(square, 0, 1, jac=lambda x: 2 * x)
    result = run(limit, lambda x: (x.sum(), np.ones(n)), [(-2, 2)] * n, jac=True, method="sqp")
    assert result.fun == pytest.approx(-math.sqrt(n), abs=1e-9)
    assert result.nfev < 5 * result.nit


@pytest.mark.parametrize("jac", [None, lambda x: np.eye(2)])
def test_least_squares_and_vectorized_functions_take_constraints(jac):
    fit = sp.LeastSquares(lambda x: x - [3, 4], BOX, jac)
    assert_allclose(run(disc(), fit, None, method="pso+lm").x, [0.6, 0.8], atol=1e-6)
    result = run(disc(), lambda x: x.sum(axis=1), vectorized=True)
    assert result.fun == pytest.approx(CORNER, abs=1e-9)


def test_a_function_and_constraint_of_few_digits():
    limit = {"type": "ineq", "fun": lambda x: 1 - np.float32(x @ x)}
    assert run(limit, lambda x: np.float32(total(x))).fun == pytest.approx(CORNER, abs=1e-4)


def test_a_named_space_gives_dicts_and_a_linear_constraint_adds_up_values():
    space = {"n": sp.Integer(1, 9), "rate": sp.Real(0.01, 100, log=True), "k": sp.Choice([8, 1, 4])}
    limits = [LinearConstraint([1, 1, 1], ub=12.5), {"type": "ineq", "fun": lambda p: p["n"] - 3}]
    result = run(limits, lambda p: -p["n"] * p["rate"] * p["k"], space)
    assert result.x == {"n": 4, "rate": pytest.approx(4.5), "k": 4}


@pytest.mark.parametrize("seed", range(5))
def test_a_knapsack_calls_the_function_only_with_what_fits(seed):
    weights, worth = np.random.default_rng(seed).integers(1, 30, (2, 12)) / 10
    f = Recorded(lambda x: -worth @ x)
    result = run(LinearConstraint(weights, ub=6), f, [(0, 1)] * 12, integrality=True, seed=seed)
    every = np.array(list(product([0, 1], repeat=12)))
    assert result.fun == pytest.approx(-(every @ worth)[every @ weights <= 6 + 1e-9].max())
    assert (np.array(f.points) @ weights).max() <= 6 + 1e-9
    assert len({x.tobytes() for x in f.points}) == len(f.points)


@pytest.mark.parametrize("name", ["pressure_vessel", "welded_beam", "spring", "speed_reducer"])
def test_the_default_solves_the_designs(name):
    problem = sp.get_function(name).problem()
    target = problem.minimum * (1 + 1e-4)
    results = [sp.minimize(problem, max_evals=3000, target=target, seed=s) for s in range(10)]
    assert sum(result.success for result in results) >= 8
    for result in results:
        assert problem.limits(result.x).max() <= 0
        assert problem(result.x) == result.fun >= problem.minimum * (1 - 1e-9)


def test_a_constraint_that_is_nan_fails_there():
    result = run({"type": "ineq", "fun": lambda x: 1 if x[0] > 0.5 else math.nan}, max_evals=2000)
    assert_allclose(result.x, [0.5, -2], atol=0.01)
    nowhere = run({"type": "ineq", "fun": lambda x: math.nan})
    assert (nowhere.feasible, nowhere.violation) == (False, math.inf)
    assert "not finite" in nowhere.message


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        (NonlinearConstraint(square, 2, 1), "empty range"),
        (NonlinearConstraint(square, [0, 0], [1, 1]), "2 limits, but 1 values"),
        (LinearConstraint([1, 1, 1], 0), "each of 2 variables"),
        ({"type": "ineq", "fun": lambda x: np.ones(1 + (x[0] > 0))}, "values, and then"),
        ({"type": "ineq", "fun": lambda x: x[0] > 0}, "not True or False"),
        ({"type": "ineq", "fun": lambda x: "high"}, "result of constraint 0"),
        ({"type": "ineq", "fun": lambda x: None}, "returned None"),
        ({"type": "less", "fun": square}, "'ineq'"),
        ({"type": "eq", "func": square}, "each key"),
        (square, "a dict with 'type' and 'fun'"),
        (NonlinearConstraint(square, 0, 1, jac=lambda x: [1, 2, 3]), "shape of its jac"),
    ],
)
def test_bad_constraints_are_named(limit, words):
    with pytest.raises(ValueError, match=words):
        run(limit)


def test_a_journal_keeps_what_came_before_a_constraint_raised(tmp_path):
    def make(breaks):
        calls = []

        def limit(x):
            calls.append(x)
            if len(calls) == breaks:
                raise ZeroDivisionError
            return [square(x), x[0]]

        return NonlinearConstraint(limit, [1, -0.6], [1, 9]), calls

    whole, path = run(make(0)[0], max_evals=300), tmp_path / "run.journal"
    with pytest.raises(ZeroDivisionError) as raised:
        run(make(200)[0], max_evals=300, journal=path)
    assert "constraint 0 (limit)" in raised.value.__notes__[0]
    assert len(json.loads(path.read_text().splitlines()[-1])["constraints"][0]) == 2
    limit, calls = make(0)
    resumed = run(limit, max_evals=300, journal=path)
    assert (resumed.fun, resumed.nfev) == (whole.fun, whole.nfev)
    assert len(calls) < 110
    assert run(limit, max_evals=400, journal=path).fun == pytest.approx(-1.4)
    with pytest.raises(ValueError, match="another function"):
        run(NonlinearConstraint(lambda x: x, limit.lb, limit.ub), max_evals=300, journal=path)
    with pytest.raises(ValueError, match="another run's constraints"):
        run(NonlinearConstraint(limit.fun, -1, 1), max_evals=300, journal=path)
    with pytest.raises(ValueError, match="another run's constraints"):
        run((), max_evals=300, journal=path)


def test_workers_give_the_same_result():
    def f(x):
        return x[0] + x[1]

    limits = [NonlinearConstraint(lambda x: x @ x, 0, 1), LinearConstraint([1, 0], -0.6)]
    one, two = (run(limits, f, max_evals=150, workers=workers) for workers in (1, 2))
    assert (one.fun, one.nfev) == (two.fun, two.nfev)


def test_known_points_that_are_not_feasible_are_not_the_result():
    result = run(disc(), known=([[-2, -2], [-0.7, -0.7]], [-4, -1.4]), max_evals=3)
    assert (result.fun, result.feasible) == (pytest.approx(-1.4), True)


@pytest.mark.parametrize("lower", [0, 1])
def test_noise_is_found_and_the_result_is_feasible_and_unbiased(lower):
    misses, excesses = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        limit = NonlinearConstraint(square, lower, 1)
        result = run(limit, lambda x, rng=rng: total(x) + 0.1 * rng.normal(), seed=seed)
        assert result.feasible
        assert result.violation < 1e-5
        excesses.append(total(result.x) - CORNER)
        misses.append((result.fun - total(result.x)) / result.fun_error)
    assert np.quantile(excesses, 0.75) < 0.1  # the noise of one reading
    assert abs(np.mean(misses)) < 1.2


def test_a_callback_sees_infinity_until_a_point_is_feasible():
    seen = []
    run(
        NonlinearConstraint(square, 0, 1e-4),
        method="de",
        callback=lambda step: seen.append(step.fun),
    )
    assert seen[0] == math.inf
    assert set(np.array(seen)[np.abs(seen) > 1]) == {math.inf}


def bowl(x):
    return ((x - 1) ** 2).sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_jump_across_an_equality_does_not_meet_it(seed):
    limit = NonlinearConstraint(lambda x: np.floor(x[0]) + 0.5, 0, 0)
    assert not run(limit, bowl, seed=seed, max_evals=500).feasible


@pytest.mark.parametrize(("own", "limits"), [(-1, 1), (1, -1), (1, 2e13)])
@pytest.mark.parametrize("lower", [0, 1])
def test_a_wrong_jac_gives_way_to_differences(own, limits, lower):
    limit = NonlinearConstraint(square, lower, 1, jac=lambda x: 2 * limits * x)
    result = run(limit, bowl, jac=lambda x: 2 * own * (x - 1), method="bfgs", x0=[0.1, -0.5])
    assert_allclose(result.x, math.sqrt(0.5), atol=1e-6)


def test_wide_bounds_do_not_loosen_feasibility():
    circle = run(NonlinearConstraint(square, 1, 1), bowl, [(0, 1e9)] * 2, x0=[1, 1])
    line = run(LinearConstraint([1, 1], 1, 1), bowl, [(-1e20, 1e20)] * 2, x0=[0, 0])
    assert max(result.violation * result.feasible for result in (circle, line)) < 1e-10
    apart = [LinearConstraint([1, 1], 1), LinearConstraint([1, 1], ub=0.999)]
    assert not run(apart, bowl, [(0, 1e12)] * 2, method="sqp").feasible


@each(["auto", "sqp"])
def test_a_kept_region_far_from_the_start_is_found_by_its_slopes(method):
    limit = NonlinearConstraint(total, 1000, np.inf, keep_feasible=True)
    assert_allclose(run(limit, bowl, None, x0=[0, 0], method=method, max_evals=200).x, 500, 1e-4)


def test_rounding_alone_makes_nothing_infeasible():
    tenths = NonlinearConstraint(lambda x: 0.1 * x[0] + 0.1 * x[1], 0.3, 0.3)
    assert run(tenths, bowl, [(0, 10)] * 2, integrality=True).fun == 1
    space = {"a": sp.Choice([0.1, 0.4]), "b": sp.Choice([0.2, 0.6])}
    assert run(LinearConstraint([1, 1], 0.3, 0.3), lambda p: p["a"], space).feasible
    assert run(LinearConstraint([1, 1, 0], ub=0.3), bowl, [(0.1, 1), (0.2, 1), (0, 2)]).feasible


def test_time_is_left_for_the_descent_onto_an_equality():
    result = run(
        NonlinearConstraint(square, 1, 1), method="restart(pso)", max_time=1, max_evals=None
    )
    assert result.stages[-1].name == "sqp"


def test_feasible_points_without_a_value_are_told_from_none_at_all():
    result = run(disc(), lambda x: math.nan if x @ x <= 1 else 0, method="de")
    assert "No feasible point had a finite value" in result.message
