import gc
import math
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from greenlet import greenlet
from numpy.testing import assert_allclose, assert_array_equal
from probes import BOX, RandomSearch, sphere
from scipy.optimize import LinearConstraint, NonlinearConstraint

import swarmprop as sp

METHODS = ["auto", "pso", "ga", "de", "cmaes", "bfgs", "pso+lbfgs", "coordinate", "bayes"]
METHODS += ["portfolio(restart(bfgs), cmaes)", RandomSearch()]
SPACE = {"n": sp.Integer(1, 9), "rate": sp.Real(1e-4, 1, log=True), "kind": sp.Choice(["a", "b"])}


def finish(search, function=sphere, batch=8):
    asked = []
    while len(points := search.ask(batch)):
        search.tell(points, [function(point) for point in points])
        asked.append(points)
    return asked


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_any_scheme_gives_full_batches_until_the_budget_ends(method):
    search = sp.AskTell(BOX, method=method, max_evals=100, seed=0)
    asked, result = finish(search), search.result()
    assert list(map(len, asked)) == [8] * 12 + [4]
    points = np.concatenate(asked)
    assert np.abs(points).max() <= 5
    assert len(np.unique(points, axis=0)) >= 99  # one may be repeated, in the look for noise
    assert result.fun == sphere(points).min() == sphere(result.x) < 4
    assert (result.nfev, result.nit, result.status, result.success) == (100, 13, "max_evals", True)
    assert search.ask(8).shape == (0, 3)


def test_the_default_beats_random_points_by_far():
    search = sp.AskTell(BOX, max_evals=80, seed=0)
    finish(search)
    assert search.result().fun < 1e-4


@pytest.mark.parametrize("method", ["auto", "pso", "lbfgs"])
def test_answers_come_in_any_order_with_failures_and_some_never(method):
    search, rng = sp.AskTell(BOX, method=method, max_evals=150, seed=0), np.random.default_rng(0)
    lost, waiting, told = search.ask(1), search.ask(11), []
    while len(waiting):
        now, waiting = np.split(rng.permutation(waiting), [5])
        values = [None if x[0] < -3 else sphere(x) for x in now]
        search.tell(now, values)
        told += [value for value in values if value is not None]
        waiting = np.concatenate([waiting, search.ask(5)])
    assert_array_equal(search.pending, lost)
    result = search.result()
    assert (result.fun, result.nfev, result.status) == (min(told), 149, "waiting")
    assert result.fun < 0.1


@pytest.mark.parametrize("method", ["auto", "pso+lbfgs"])
def test_a_search_that_is_made_anew_for_each_call_goes_the_same_way(method, tmp_path):
    def opened():
        return sp.AskTell(BOX, method=method, max_evals=60, seed=1, journal=tmp_path / "j")

    for expected in finish(sp.AskTell(BOX, method=method, max_evals=60, seed=1)):
        assert_array_equal(opened().ask(8), expected)
        assert_array_equal(opened().pending, expected)
        opened().tell(expected, sphere(expected))
    assert opened().result().nfev == 60


def test_another_process_takes_up_the_journal_and_this_one_sees_it(tmp_path):
    search = sp.AskTell(SPACE, journal=tmp_path / "j")
    points = search.ask(4)
    script = f"""
import swarmprop as sp
from swarmprop import Choice, Integer, Real
search = sp.AskTell({SPACE}, journal={str(tmp_path / "j")!r})
search.tell({points[:3]}, [3, 1, float("nan")])
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert search.pending == points[3:]
    assert (search.result().x, search.result().fun) == (points[1], 1)


def test_nothing_is_lost_when_the_search_would_now_go_another_way(tmp_path):
    first = sp.AskTell(BOX, method="de", max_evals=40, seed=0, journal=tmp_path / "j")
    finish(first)
    known = ([[1.5, 1.5, 1.375]], [1 / 64])
    options = {"method": "de", "max_evals": 600, "seed": 0, "known": known}
    longer = sp.AskTell(BOX, journal=tmp_path / "j", **options)
    assert (longer.result().nfev, longer.result().fun) == (40, 1 / 64)
    assert sum(map(len, finish(longer, batch=40))) == 560
    again = sp.AskTell(BOX, journal=tmp_path / "j", **options)
    assert again.result().fun == longer.result().fun < 1e-3


def test_a_torn_line_is_dropped_and_other_files_are_refused(tmp_path):
    path = tmp_path / "j"
    points = sp.AskTell(BOX, journal=path).ask(3)
    whole = path.read_bytes()
    path.write_bytes(whole + b'{"tell": [0], "fu')
    assert_array_equal(sp.AskTell(BOX, journal=path).pending, points)
    for options, words in [({"seed": 3}, "seed"), ({"method": "de"}, "method")]:
        with pytest.raises(ValueError, match=f"another run's {words}"):
            sp.AskTell(BOX, journal=path, **options)
    with pytest.raises(ValueError, match="another run's bounds"):
        sp.AskTell([(0, 1)] * 3, journal=path)
    with pytest.raises(ValueError, match="swarmprop-ask-tell file"):
        sp.minimize(sphere, BOX, journal=path)
    assert path.read_bytes() == whole
    path.write_bytes(whole + b'{"tell": [7], "x": [[0, 0, 0]], "fun": [1]}\n')
    with pytest.raises(ValueError, match="damaged at line 3"):
        sp.AskTell(BOX, journal=path)


def test_a_bad_telling_changes_nothing():
    search = sp.AskTell(BOX, seed=0)
    points = search.ask(4)
    search.tell(points[0], 5)
    search.tell(points[0], 5)
    for told, values, words in [
        (points[[1, 0]], [1, 6], "point 1 has been told already, as 5"),
        (points[[1, 1]], [1, 2], "told already"),
        ([points[1], [0, 0, 0]], [1, 2], "never asked"),
        (points[1:], [1, 2], "3 points"),
        (points[1:2], ["low"], "real numbers"),
    ]:
        with pytest.raises(ValueError, match=words):
            search.tell(told, values)
        assert_array_equal(search.pending, points[1:])
    assert (search.result().fun, search.result().nfev) == (5, 1)


def test_points_may_come_back_rounded():
    search = sp.AskTell(BOX, method="bfgs", max_evals=80, seed=0)
    while len(points := search.ask(8)):
        search.tell(points.round(2), sphere(points))
    assert search.result().nfev == 80


def test_known_measurements_are_learned_from_and_cost_nothing():
    x = np.random.default_rng(0).uniform(-5, 5, (30, 3))
    search = sp.AskTell(BOX, known=(x, sphere(x)), max_evals=8, seed=0)
    assert search.result().fun == sphere(x).min()
    assert sum(map(len, finish(search, batch=4))) == 8
    assert search.result().fun < sphere(x).min() / 5


def test_starts_are_asked_for_first():
    assert_array_equal(sp.AskTell(BOX, x0=[1, 2, 3], method="lbfgs").ask(3)[0], [1, 2, 3])


@pytest.mark.parametrize("method", ["auto", "pso", "cmaes"])
def test_a_small_discrete_space_is_exhausted_with_no_repeat(method):
    space = {"n": sp.Integer(1, 9), "kind": sp.Choice(["a", "b", None])}
    search = sp.AskTell(space, method=method, max_evals=100, seed=0)
    asked = finish(search, lambda p: abs(p["n"] - 4) + (p["kind"] is not None))
    assert list(map(len, asked)) == [8, 8, 8, 3]
    assert len({tuple(p.values()) for batch in asked for p in batch}) == 27
    assert (search.result().x, search.result().status) == ({"n": 4, "kind": None}, "exhausted")


@pytest.mark.parametrize("method", ["auto", "de", "lbfgs"])
def test_every_point_meets_the_constraints(method):
    limits = [LinearConstraint([1, 1, 1], 1, 1), NonlinearConstraint(lambda x: x @ x, 0, 0.5)]
    search = sp.AskTell([(0, 1)] * 3, method=method, constraints=limits, max_evals=64, seed=0)
    points = np.concatenate(finish(search, lambda x: -x[0]))
    assert len(points) == 64
    assert_allclose(points.sum(axis=1), 1, atol=1e-7)
    assert (points**2).sum(axis=1).max() <= 0.5
    assert search.result().feasible
    assert search.result().fun < -0.63


def test_constraints_that_it_cannot_keep_are_refused():
    with pytest.raises(ValueError, match="must be a LinearConstraint"):
        sp.AskTell(BOX, constraints={"type": "eq", "fun": sphere})
    with pytest.raises(ValueError, match="meets the constraints"):
        sp.AskTell(BOX, constraints=LinearConstraint([1, 1, 1], 16)).ask(2)


def test_noise_is_found_and_the_result_is_not_the_luckiest_reading():
    inside = 0
    for seed in range(20):
        rng, search = np.random.default_rng(seed), sp.AskTell(BOX, max_evals=80, seed=seed)
        finish(search, lambda x, rng=rng: sphere(x) + rng.normal())
        result = search.result()
        assert sphere(result.x) < 1.5
        inside += abs(result.fun - sphere(result.x)) < 2.5 * result.fun_error < 2
    assert inside >= 16


def test_an_error_in_a_constraint_loses_nothing():
    broken = []
    limit = {"type": "ineq", "fun": lambda x: 1 / (not broken)}
    search, twin = (sp.AskTell(BOX, method="de", constraints=limit, seed=0) for _ in range(2))
    for each in (search, twin):
        each.tell(points := each.ask(60), sphere(points))
    broken.append(True)
    with pytest.raises(ZeroDivisionError):
        search.ask(8)
    broken.clear()
    assert_array_equal(search.ask(8), twin.ask(8))


def test_it_goes_on_in_another_thread_and_as_a_pickled_copy():
    search, twin = (sp.AskTell(BOX, method="pso+bfgs", max_evals=90, seed=0) for _ in range(2))
    with ThreadPoolExecutor(1) as pool:
        for expected in finish(twin):
            assert_array_equal(pickle.loads(pickle.dumps(search)).ask(8), expected)
            assert_array_equal(pool.submit(search.ask, 8).result(), expected)
            search.tell(expected, sphere(expected))


def test_an_abandoned_search_leaves_nothing_behind(tmp_path):
    def alive():
        gc.collect()
        return sum(isinstance(each, greenlet) and bool(each) for each in gc.get_objects())

    greenlet.getcurrent()
    before = alive(), threading.active_count()
    search = sp.AskTell(
        BOX, method="portfolio(de, cmaes, bfgs)", max_evals=999, journal=tmp_path / "j"
    )
    for _ in range(30):
        search.tell(points := search.ask(8), sphere(points))
    assert alive() > before[0]
    del search
    assert (alive(), threading.active_count()) == before


def test_before_any_value_there_is_no_result():
    result = sp.AskTell(BOX).result()
    assert (result.success, result.fun, result.nfev) == (False, math.inf, 0)


@pytest.mark.parametrize("method", ["auto", "bfgs"])
def test_a_rig_that_rounds_leaves_nothing_pending_and_gets_a_true_result(method):
    rng = np.random.default_rng(0)
    search = sp.AskTell([(0, np.pi)] * 2, method=method, max_evals=120, seed=0)
    while len(points := search.ask(8)):
        points = rng.permutation(points).round(2 if search.result().nit % 2 else 3)
        search.tell(points, sphere(points))
    result = search.result()
    assert (result.status, result.nfev, result.fun) == ("max_evals", 120, sphere(result.x))


def test_rounding_past_a_bound_is_taken_and_a_neighbour_is_not_told_by_mistake():
    search = sp.AskTell([(0, np.pi)] * 2, x0=[[np.pi, 1], [1, 1], [1.01, 1]])
    search.ask(3)
    search.tell([[3.142, 1], [1.001, 1]], [4, 5])
    with pytest.raises(ValueError, match="told already"):
        search.tell([1.001, 1], 6)
    assert_array_equal(search.pending, [[1.01, 1]])
    assert_array_equal(search.result().x, [np.pi, 1])


def test_a_batch_comes_back_from_a_spreadsheet(tmp_path):
    options = {"kind": sp.Choice([None, "l2"]), "code": sp.Choice(["1", "2"])}
    search = sp.AskTell(SPACE | options | {"shape": sp.Choice([(1, 2), (3,)])}, seed=0)
    pd.DataFrame(search.ask(9)).to_csv(tmp_path / "runs.csv", float_format="%.3g")
    frame = pd.read_csv(tmp_path / "runs.csv").assign(y=np.arange(9.0))
    search.tell(frame.iloc[0], frame.y[0])
    search.tell(frame, frame.y)
    assert search.pending == []
    assert search.result().x["rate"] == pytest.approx(frame.rate[0])


@pytest.mark.parametrize("x0", [None, [0.5] * 10])
def test_a_feasible_region_too_small_to_hit_still_gives_full_batches(x0):
    ball = NonlinearConstraint(lambda x: ((x - 0.5) ** 2).sum(), -np.inf, 0.04)
    search = sp.AskTell([(0, 1)] * 10, x0=x0, constraints=ball, max_evals=40, seed=0)
    points = np.concatenate(finish(search))
    assert len(points) == 40
    assert ((points - 0.5) ** 2).sum(axis=1).max() <= 0.04
