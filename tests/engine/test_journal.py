import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from probes import BOX, Recorded, sphere

import swarmprop as sp

SCRIPT = """
import os, sys, swarmprop as sp
calls = 0
def f(x):
    global calls
    calls += 1
    if calls == int(sys.argv[1]):
        os._exit(9)
    return float(((x - 1) ** 2).sum())
result = sp.minimize(f, [(-5, 5)] * 3, max_evals=500, seed=0, journal=sys.argv[2])
print(calls, result.nfev, result.x.tolist(), sep=";")
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.journal"


def run(function, path, **options):
    options = {"bounds": BOX, "method": "pso+lbfgs", "max_evals": 200, "seed": 0, **options}
    return sp.minimize(function, journal=path, **options)


def test_a_killed_run_resumes_without_paying_twice(path):
    def attempt(fatal_call, journal):
        command = [sys.executable, "-c", SCRIPT, str(fatal_call), str(journal)]
        return subprocess.run(command, capture_output=True, text=True).stdout.split(";")

    assert attempt(124, path) == [""]
    calls, *resumed = attempt(0, path)
    assert int(calls) == 500 - 123
    assert resumed == attempt(0, path.with_name("unbroken"))[1:]


@pytest.mark.parametrize(
    "options",
    [{}, {"vectorized": True}, {"seed": None}, {"jac": lambda x: 2 * (x - 1.5)}],
    ids=list,
)
def test_a_journal_cut_anywhere_gives_the_same_run(path, options):
    whole = run(Recorded(), path, **options)
    text = path.read_bytes()
    for size in (len(text) // 3, len(text) - 2, len(text)):
        path.write_bytes(text[:size])
        function = Recorded()
        assert_array_equal(run(function, path, **options).history, whole.history)
        lost = text[text.rindex(b"\n", 0, size) :].count(b'"fun"')
        assert sum(np.size(value) for value in function.values) == lost
        assert path.read_bytes() == text


def test_noisy_and_non_finite_values_are_replayed(path):
    values = iter([np.nan, np.inf, *range(400, 0, -1)])
    function = Recorded(lambda x: next(values))
    first = run(function, path, method="ga(mutation_rate=0)")
    again = Recorded(function.function)
    assert_array_equal(run(again, path, method="ga(mutation_rate=0)").history, first.history)
    assert again.values == []


def test_a_longer_run_reuses_a_shorter_one(path):
    run(Recorded(), path, method="pso")
    function = Recorded()
    assert run(function, path, method="pso", max_evals=300).nfev == 300
    assert len(function.values) == 100


def test_workers_share_the_journal(path):
    first = run(lambda x: float(x @ x), path, workers=2, max_evals=50)
    text = path.read_text()
    assert run(lambda x: float(x @ x), path, max_evals=50).fun == first.fun
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed"),
        ({"method": "ga"}, "method"),
        ({"bounds": BOX[:2]}, "bounds"),
        ({"function": lambda x: sphere(x) + 1}, "another function"),
    ],
)
def test_another_runs_journal_is_refused_and_kept(path, changes, message):
    run(sphere, path)
    text = path.read_text()
    with pytest.raises(ValueError, match=message):
        run(**{"function": sphere, "path": path, **changes})
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "a,b\n1,2", "not a swarmprop journal"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer"),
        (lambda text: text.replace('"fun"', "?", 1), "line 2"),
    ],
)
def test_other_files_are_refused_and_kept(path, damage, message):
    run(sphere, path)
    path.write_text(text := damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        run(sphere, path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "source",
    [
        "def f(x, c={}): return ((x - c) ** 2).sum()",
        "c = {}\ndef f(x): return ((x - c) ** 2).sum()",
        "def g(x): return x - {}\ndef f(x): return (g(x) ** 2).sum()",
        "f = (lambda c: lambda x: ((x - c) ** 2).sum())(np.full(3, {}))",
        "def f(x): return ((x - 1) ** 2).sum()\ndef jac(x): return {} * (x - 1)",
    ],
)
def test_an_edit_to_the_function_is_noticed(path, source):
    def attempt(number):
        names = {"np": np, "__name__": "script"}
        exec(source.format(number), names)
        return run(names["f"], path, jac=names.get("jac"))

    assert attempt(1).fun == attempt(1).fun
    with pytest.raises(ValueError, match="another function"):
        attempt(3)


def test_running_out_of_time_loses_no_value_of_a_batch(path):
    function = Recorded(lambda x: time.sleep(0.02) or sphere(x))
    result = run(function, path, method="pso", vectorized=True, max_time=0.01)
    assert (result.nfev, result.fun) == (40, function.values[0].min())


@pytest.mark.parametrize(
    "source", ["class P: k = {}\nf = lambda x: P.k", "S = {{{}}}\nf = lambda x: max(S)"]
)
def test_an_edit_to_a_class_or_a_set_is_noticed(path, source):
    def function(value):
        exec(source.format(value), names := {"__name__": "__main__"})
        return names["f"]

    run(function(1), path)
    with pytest.raises(ValueError, match="another function"):
        run(function(2), path)


def wavy(x):
    return float(((x - 1.5) ** 2).sum() + np.sin(3 * x).sum())


def records(path):
    lines = map(json.loads, path.read_text().splitlines())
    return [(tuple(line["x"]), line["fun"]) for line in lines if "fun" in line]


@pytest.mark.parametrize("method", ["auto", "backprop(learning_rate=0.02)"])
def test_a_version_1_journal_resumes_with_nothing_lost_or_paid_twice(path, method):
    name = f"version_1_{method.partition('(')[0]}.journal"
    path.write_bytes(text := (Path(__file__).with_name("files") / name).read_bytes())
    old = dict(paid := records(path))
    options = {"bounds": [(0, 4), (-5, 5)], "method": method, "max_evals": 300}
    result = run(function := Recorded(wavy), path, **options)
    checks = [point for point in function.points if tuple(point) in old]
    assert len(checks) <= 2  # the code is not that which wrote it
    assert len(paid) + len(function.points) - len(checks) <= result.nfev == 300
    assert len(records(path)) >= 295
    assert result.fun == wavy(result.x) <= min(old.values())
    assert path.read_bytes().startswith(text)

    whole = path.read_bytes()
    path.write_bytes(whole[: (len(text) + len(whole)) // 2])
    assert_array_equal(run(Recorded(wavy), path, **options).history, result.history)
    assert path.read_bytes() == whole


def test_a_run_that_takes_another_path_uses_all_that_is_recorded(path):
    first = run(Recorded(), path, method="de", max_evals=200)
    old = dict(records(path))
    second = run(function := Recorded(), path, method="de", max_evals=600)
    assert (len(function.points), second.nfev) == (400, 600)
    assert not any(tuple(point) in old for point in function.points)
    assert second.history[0] <= first.fun


@pytest.mark.parametrize("method", ["auto", "pso+lbfgs"])
@pytest.mark.parametrize("max_evals", [150, 400, 900])
def test_a_penalty_added_near_the_optimum_is_noticed(path, method, max_evals):
    run(sphere, path, method=method, max_evals=400)
    text = path.read_text()
    with pytest.raises(ValueError, match="another function"):
        run(lambda x: sphere(x) + 100 * (sphere(x) < 1), path, method=method, max_evals=max_evals)
    assert path.read_text() == text


def test_the_result_of_a_shorter_run_is_checked_too(path):
    short = run(sphere, None, method="pso", max_evals=81, noisy=False)
    run(sphere, path, method="pso", max_evals=400, noisy=False)
    with pytest.raises(ValueError, match="another function"):
        run(
            lambda x: sphere(x) + (x == short.x).all(),
            path,
            method="pso",
            max_evals=81,
            noisy=False,
        )


def test_values_of_a_changed_function_stay_in_doubt_when_it_is_changed_back(path):
    first = run(sphere, path, method="pso")
    run(lambda x: sphere(x) - (sphere(x) < first.fun), path, method="pso", max_evals=1000)
    with pytest.raises(ValueError, match="another function"):
        run(sphere, path, method="pso", max_evals=1000)


def test_a_second_run_is_refused_while_the_first_has_the_journal(path):
    def intrude(step):
        command = [sys.executable, "-c", SCRIPT, "0", str(path)]
        errors.append(subprocess.run(command, capture_output=True, text=True).stderr)
        return True

    errors = []
    run(sphere, path, callback=intrude)
    assert "in use by another run" in errors[0]
    assert run(sphere, path).nfev > len(errors)


@pytest.mark.parametrize("size", [1, 20, 150])
def test_a_header_that_a_full_disk_cut_short_is_written_again(path, size):
    run(sphere, path)
    lines = path.read_bytes().splitlines()
    path.write_bytes(lines[0][:size])
    run(sphere, path)
    assert path.read_bytes().splitlines()[1:] == lines[1:]


@pytest.mark.parametrize("buggy", [lambda x: np.nan, lambda x: sphere(x) if x[0] < 0 else np.nan])
def test_failures_of_a_function_that_has_been_mended_are_not_replayed(path, buggy):
    run(buggy, path)
    with pytest.raises(ValueError, match="another function"):
        run(sphere, path)


def test_points_of_an_earlier_leg_are_free_however_often_they_come_up(path):
    def corner(x):
        return float(np.pi + x.sum())

    run(Recorded(corner), path, method="auto", max_evals=150)
    old = dict(records(path))
    run(function := Recorded(corner), path, method="auto", max_evals=2000)
    assert (-5, -5, -5) in old
    assert not any(tuple(point) in old for point in function.points)
