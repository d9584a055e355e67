"""The portfolio, and the line searches that the default one has among its schemes."""

import pickle
import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from probes import BOX, RandomSearch, Recorded, Scripted, sphere

import swarmprop as sp
from swarmprop.optimizers import Portfolio


def run(function, method, **options):
    options = {"max_evals": 20_000, "seed": 0, "noisy": False, **options}
    return sp.minimize(function, BOX, method=method, **options)


def spent(result):
    counts = Counter()
    for stage in result.stages:
        counts[stage.name] += stage.nfev
    return counts


def test_shares_divide_the_budget_while_nothing_improves():
    result = run(lambda x: 1.0, "portfolio(pso, ga, shares=(1, 3))")
    assert spent(result)["ga"] == pytest.approx(15_000, abs=1000)
    assert spent(result).total() == result.nfev == 20_000


@pytest.mark.parametrize("order", [1, -1])
def test_the_budget_moves_to_the_scheme_that_progresses(order):
    schemes = [RandomSearch(), "pso"][::order]
    assert spent(run(sphere, Portfolio(*schemes), max_evals=5000))["pso"] > 4000


def test_a_scheme_that_ends_leaves_its_share_and_a_late_one_is_handed_the_best():
    late = RandomSearch()
    result = run(sphere, Portfolio("bfgs(max_iter=2)", late), max_evals=1000)
    assert (result.nfev, late.starts[0].fun[0]) == (1000, result.stages[0].fun)


@pytest.mark.parametrize("limit", [{"max_evals": 777}, {"max_iter": 77}])
def test_nested_schemes_take_turns_within_one_budget(limit):
    result = run(
        sphere, "portfolio(portfolio(restart(lbfgs), pso(size=5)+de), ga(size=4))", **limit
    )
    assert result.nfev == 777 or result.nit == 77
    assert Counter(result.history_stage.tolist()).keys() >= {"lbfgs", "pso", "ga"}
    assert sum(stage.nit for stage in result.stages) == result.nit
    assert sum(stage.time for stage in result.stages) <= result.time


def test_the_function_runs_on_the_callers_thread_with_its_error_handling():
    seen = set()
    with np.errstate(divide="raise"):
        run(lambda x: seen.add((threading.get_ident(), np.geterr()["divide"])) or sphere(x), "auto")
    assert seen == {(threading.get_ident(), "raise")}


def test_an_error_unwinds_the_schemes_that_wait():
    def waits(objective):
        try:
            while True:
                yield objective.populate(5, None, np.random.default_rng(0))
        finally:
            unwound.append(True)

    unwound = []
    with pytest.raises(ZeroDivisionError):
        run(sphere, Portfolio(Scripted(waits), Scripted(lambda objective: 1 / 0)))
    assert unwound


def test_it_hands_over_every_population():
    result = run(sphere, "portfolio(pso(size=7), ga(size=9, elite=1))", max_evals=2000)
    assert len(result.population) == 16


def test_it_is_written_copied_and_pickled_as_any_other():
    text = "portfolio(restart(scheme=bfgs), pso(size=5)+lbfgs, shares=(1, 2), max_iter=9)"
    scheme = sp.parse_scheme(text)
    assert str(scheme) == str(pickle.loads(pickle.dumps(scheme))) == text
    assert str(replace(scheme, shares=None, max_iter=None)) == text.partition(", shares")[0] + ")"


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ("portfolio", "needs a scheme"),
        ("portfolio(pso, de, shares=(1,))", "2 numbers"),
        ("portfolio(pso, shares=(0,))", "each of shares"),
        ("portfolio(pso, size=3)", "unknown option 'size'"),
        ("portfolio(schemes=pso)", "take no name"),
        ("portfolio(pso, lm)", "least-squares"),
    ],
)
def test_a_bad_portfolio_is_refused(scheme, message):
    with pytest.raises(ValueError, match=message):
        run(sphere, scheme)


@pytest.mark.parametrize("name", ["rastrigin", "schwefel"])
def test_line_searches_solve_a_sum_of_many_valleyed_terms(name):
    def solved(seed):
        problem = sp.get_function(name).problem(20, shift=True, seed=seed)
        return sp.minimize(problem, method="coordinate", target=1e-6, seed=seed, max_evals=8000)

    assert sum(solved(seed).success for seed in range(10)) >= 9


def test_line_searches_can_give_up_where_variables_interact():
    function = Recorded(lambda x: 1e3 * (x.sum() - 9) ** 2 + sphere(x))
    assert run(function, "coordinate(persist=False)", x0=[0, 1, 0]).stages[0].nfev < 50
