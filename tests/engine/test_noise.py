import runpy
import time
from pathlib import Path

import numpy as np
import pytest
from probes import BOX, Recorded, sphere

import swarmprop as sp


def with_noise(seed, deviation=1.0):
    rng = np.random.default_rng([seed, 1])
    return lambda x: sphere(x) + deviation * rng.standard_normal(np.shape(x)[:-1])


def repeats(function):
    return len(function.points) - len({point.tobytes() for point in function.points})


@pytest.mark.parametrize(("noisy", "count"), [("auto", 2), (False, 0)])
def test_looking_for_noise_costs_two_evaluations(noisy, count):
    function = Recorded(lambda x: np.pi + sphere(x))
    result = sp.minimize(function, BOX, method="pso", max_evals=1000, noisy=noisy, seed=0)
    assert (repeats(function), result.nfev, result.fun_error) == (count, 1000, 0)


def test_the_default_closes_in_through_the_noise():
    def true_value(seed):
        options = {"vectorized": True, "max_evals": 10_000, "seed": seed}
        return sphere(sp.minimize(with_noise(seed), [(-5, 5)] * 10, **options).x)

    assert np.median([true_value(seed) for seed in range(10)]) < 0.04


def test_a_swarms_result_is_better_than_its_luckiest_point():
    def true_value(seed, noisy):
        options = {"method": "pso", "max_evals": 3000, "seed": seed, "noisy": noisy}
        return sphere(sp.minimize(with_noise(seed), BOX, vectorized=True, **options).x)

    averaged, lucky = ([true_value(seed, noisy) for seed in range(20)] for noisy in (True, False))
    assert np.mean(averaged) < np.mean(lucky) / 2


def test_noise_in_a_count_is_noticed_although_readings_often_tie():
    def error(seed):
        rng = np.random.default_rng([seed, 1])
        result = sp.minimize(
            lambda x: round(sphere(x)) + rng.integers(3), BOX, max_evals=2000, seed=seed
        )
        return result.fun_error

    assert sum(error(seed) > 0 for seed in range(20)) >= 18


def test_a_rare_false_reading_is_not_the_result():
    function = Recorded(lambda x: -50.0 if len(function.points) == 300 else np.pi + sphere(x))
    result = sp.minimize(function, BOX, method="pso", max_evals=1000, seed=0)
    assert result.fun == np.pi + sphere(result.x)


@pytest.mark.parametrize("flaw", [lambda value: value * (1 + 4e-16), lambda value: np.nan])
def test_other_rounding_or_a_failure_is_not_noise(flaw):
    function = Recorded(lambda x: flaw(sphere(x)) if repeats(function) else sphere(x))
    assert sp.minimize(function, BOX, method="pso", max_evals=200, seed=0).fun_error == 0


@pytest.mark.parametrize(("target", "status"), [(2, "target"), (-1.5, "max_evals")])
def test_a_target_is_not_reached_by_luck(target, status):
    for seed in range(10):
        result = sp.minimize(with_noise(seed), BOX, target=target, max_evals=3000, seed=seed)
        assert (result.status, result.success) == (status, status == "target")
        assert sphere(result.x) < 2


@pytest.mark.parametrize(
    "limit",
    [{"max_evals": 10}, {"max_iter": 30}, {"max_time": 0.2}, {"callback": lambda s: s.nit == 30}],
    ids=list,
)
def test_every_kind_of_end_leaves_room_for_an_estimate(limit):
    result = sp.minimize(with_noise(0), BOX, noisy=True, seed=0, **limit)
    assert 0 < result.fun_error < 2
    assert (result.history_nfev[-1], result.status) == (result.nfev, *limit)
    assert "noisy" in result.message


def test_the_estimate_keeps_to_the_time():
    noisy = with_noise(0)
    function = Recorded(lambda x: time.sleep(0.01) or noisy(x))
    result = sp.minimize(function, BOX, max_time=0.5, seed=0)
    assert result.nfev <= 52
    assert result.fun < np.inf


def test_ctrl_c_ends_a_noisy_run_at_once():
    def interrupted(x):
        if len(function.points) == 200:
            raise KeyboardInterrupt
        return noisy(x)

    noisy, function = with_noise(0), Recorded(interrupted)
    result = sp.minimize(function, BOX, seed=0)
    assert (result.status, len(function.points)) == ("interrupted", 200)
    assert sphere(result.x) < 3


def test_a_noisy_run_replays_from_its_journal(tmp_path):
    options = {"max_evals": 500, "seed": 0, "journal": tmp_path / "journal"}
    first, again = (sp.minimize(with_noise(seed), BOX, **options) for seed in (0, 1))
    assert (again.fun, again.fun_error) == (first.fun, first.fun_error)


def test_noisy_is_checked():
    with pytest.raises(ValueError, match="noisy must be True, False or 'auto'"):
        sp.minimize(sphere, BOX, noisy="yes")


def test_the_example_balances_its_pole():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pole_balancing.py"))
    result = example["train"]()
    afresh = example["episodes"](np.tile(result.x, (300, 1)), np.random.default_rng(1)).mean()
    assert afresh > 450
    assert -result.fun == pytest.approx(afresh, abs=30)


@pytest.mark.parametrize("method", ["auto", "pso", "bfgs+de"])
def test_a_lucky_start_below_the_target_does_not_end_the_search(method):
    for seed in range(10):
        options = {"x0": [2] * 3, "target": 0.5, "max_evals": 1000, "seed": seed}
        result = sp.minimize(with_noise(seed), BOX, method=method, **options)
        assert result.status in ("target", "max_evals")
        assert result.nfev > 150 or sphere(result.x) < 0.6


@pytest.mark.parametrize("penalty", [1e20, 1e10 / 3, np.nan])
def test_noise_is_noticed_past_a_penalty_or_failures(penalty):
    def error(seed):
        noisy, rng = with_noise(seed, 1e-4), np.random.default_rng([seed, 2])
        fails = (lambda x: rng.random() < 0.3) if np.isnan(penalty) else (lambda x: x[0] < 0.5)
        options = {"x0": [0, 0, 0], "max_evals": 500, "seed": seed}
        return sp.minimize(lambda x: penalty if fails(x) else noisy(x), BOX, **options).fun_error

    assert all(error(seed) > 0 for seed in range(20))


@pytest.mark.parametrize("max_evals", [400, 510, 800])
def test_a_noisy_journal_stays_unbiased_with_another_budget(tmp_path, max_evals):
    def miss(seed):
        noisy, options = with_noise(seed), {"seed": seed, "journal": tmp_path / str(seed)}
        first = sp.minimize(noisy, BOX, max_evals=500, **options)
        second = sp.minimize(noisy, BOX, max_evals=max_evals, **options)
        if max_evals < 500:
            assert sp.minimize(noisy, BOX, max_evals=500, **options).fun == first.fun
        return (second.fun - sphere(second.x)) / second.fun_error

    assert abs(np.mean([miss(seed) for seed in range(20)])) < 1


def test_a_noisy_function_that_has_changed_is_compared_within_its_noise(tmp_path):
    function = Recorded(with_noise(0))  # whose record of calls is a change
    options = {"max_evals": 300, "seed": 0, "journal": tmp_path / "journal"}
    assert sp.minimize(function, BOX, **options).fun == sp.minimize(function, BOX, **options).fun
    with pytest.raises(ValueError, match="another function"):
        sp.minimize(lambda x: function(x) + 10, BOX, **options)
