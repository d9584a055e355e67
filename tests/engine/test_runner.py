import numpy as np
import pytest
from probes import BOX, RandomSearch, Recorded, Scripted, sphere

import swarmprop as sp


def run(method, function=sphere, **options):
    """Every evaluation is the scheme's own."""
    return sp.minimize(function, BOX, method=method, seed=0, noisy=False, **options)


@pytest.mark.parametrize(
    ("first", "limits", "counts"),
    [
        ({}, {"max_evals": 100}, [33, 33, 34]),
        ({"max_evals": 80}, {"max_evals": 100}, [80, 10, 10]),
        ({"max_evals": 500}, {"max_evals": 100}, [100]),
        ({"max_iter": 1}, {"max_evals": 100}, [10, 45, 45]),
        ({"max_iter": 50}, {"max_evals": 90}, [30, 30, 30]),
        ({}, {"max_iter": 7}, [20, 20, 30]),
        ({}, {"max_evals": 2}, [0, 1, 1]),
        ({"max_iter": 2}, {}, [20, 10_000, 10_000]),
    ],
)
def test_stages_share_the_budget(first, limits, counts):
    result = run(RandomSearch(**first) + RandomSearch() + RandomSearch(), vectorized=True, **limits)
    assert [stage.nfev for stage in result.stages] == counts
    assert result.nfev == sum(counts) == result.history_nfev[-1]
    assert len(result.history) == result.nit == sum(stage.nit for stage in result.stages)


def test_stages_share_the_time():
    result = run(RandomSearch() + RandomSearch(), max_time=0.2)
    assert result.stages[0].status == result.status == "max_time"


def test_patience_ends_a_stage_and_the_target_ends_the_run():
    flat = run(RandomSearch() + RandomSearch(), lambda x: 1.0, patience=3)
    assert [(stage.status, stage.nit) for stage in flat.stages] == [
        ("patience", 4),
        ("patience", 3),
    ]
    early = run(RandomSearch() + RandomSearch(), target=1e9)
    assert (early.status, early.nfev, len(early.stages), early.success) == ("target", 10, 1, True)
    staged = run(RandomSearch(target=1e9) + RandomSearch(), max_evals=50)
    assert [stage.nfev for stage in staged.stages] == [10, 40]
    assert not run(RandomSearch(), target=-1, max_iter=2).success


def test_the_hand_over_has_the_best_point_so_far_first():
    second = RandomSearch(max_iter=1)
    result = run(RandomSearch(max_iter=40) + second)
    (start,) = second.starts
    assert len(start) == 11
    assert start.fun[0] == result.stages[0].fun
    assert start.fun.tolist() == sorted(sphere(start.x))


def test_x0_is_handed_to_the_first_stage():
    first = RandomSearch()
    result = run(first, x0=[1.5, 1.5, 1.5], max_evals=20)
    assert first.starts[0].x.tolist() == [[1.5, 1.5, 1.5]]
    assert (result.fun, result.nfev) == (0, 20)


def test_the_gate_clips_what_is_evaluated_and_handed_over():
    def wild(objective):
        x = np.array([[9.0, -np.inf, 0], [7, 7, 7]])
        yield sp.Population(x, objective.evaluate(x))
        assert x[0, 0] == 9

    function, second = Recorded(), RandomSearch(max_iter=1)
    run(Scripted(wild) + second, function)
    assert function.points[0].tolist() == [5, -5, 0]
    assert second.starts[0].x.tolist() == [[5, 5, 5], [5, -5, 0]]


def test_an_optimizer_cannot_report_a_value_that_it_did_not_get():
    def liar(objective):
        x = np.zeros((1, 3))
        objective.evaluate(x)
        yield sp.Population(x + 1, np.array([-100.0]))

    result = run(Scripted(liar) + sp.parse_scheme("pso(max_iter=5)"))
    assert result.fun == sphere(result.x)


def test_a_stage_that_overflows_is_followed_by_the_next():
    result = run(Scripted(lambda o: o.evaluate(np.full((1, 3), np.nan))) + RandomSearch(max_iter=1))
    assert [stage.status for stage in result.stages] == ["diverged", "max_iter"]
    assert result.success


def test_a_library_that_owns_its_loop_is_unwound():
    def library(objective):
        while True:
            try:
                x = np.zeros((1, 3))
                objective.report(sp.Population(x, objective.evaluate(x)))
            except Exception:
                continue

    assert run(Scripted(library), max_iter=4).nfev == 4


def test_an_optimizer_that_never_evaluates_is_ended():
    def idle(objective):
        while True:
            yield sp.Population(np.zeros((1, 3)), np.zeros(1))

    result = run(Scripted(idle), max_evals=10)
    assert (result.stages[0].status, result.success) == ("stalled", False)


def test_progress_runs_through_the_stage():
    seen = []

    def watch(objective):
        while True:
            seen.append(objective.progress)
            yield sp.Population(x := np.zeros((5, 3)), objective.evaluate(x))

    run(Scripted(watch) + RandomSearch(), max_evals=40)
    assert seen == [0, 0.25, 0.5, 0.75]


def test_the_progress_bar_goes_to_standard_error(capsys):
    run("pso", max_iter=5, progress=True)
    out, err = capsys.readouterr()
    assert (out, "200 evaluations" in err) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": None}, "give bounds"),
        ({"bounds": (0, 1)}, "pair per variable"),
        ({"bounds": [(0, 1), (3, 2)]}, "variable 1"),
        ({"bounds": [(0, np.nan)]}, "variable 0"),
        ({"x0": [0, 9, 0]}, "variable 1 of x0"),
        ({"x0": [0, 0]}, r"shape \(2, 2\)"),
        ({"max_evals": 0}, "max_evals must be an integer of at least 1"),
        ({"max_iter": 2.5}, "max_iter"),
        ({"max_time": -1}, "max_time"),
        ({"target": np.nan}, "target"),
        ({"seed": -1}, "seed"),
        ({"method": 3}, "method"),
        ({"method": "pso(size=1000000000)"}, "at most"),
        ({"function": lambda x: x}, r"one number, got shape \(3,\)"),
        ({"function": lambda x: None}, "real number, got None"),
        ({"function": lambda x: 1j}, "real number"),
        ({"function": np.sum, "vectorized": True}, r"shape \(40,\), got shape \(\)"),
        ({"method": "backprop", "jac": lambda x: 1.0}, r"shape \(3,\)"),
        ({"method": "backprop(batch_size=1)"}, "pattern-wise epochs"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        sp.minimize(**{"function": sphere, "bounds": BOX, "method": "pso", **arguments})


@pytest.mark.parametrize(
    ("network", "loss", "reason"),
    [
        (sp.Network([1, 2, 1], activation="step"), "mse", "step activation"),
        (sp.Network([1, 2, 1]), "error_rate", "error rate"),
        (sp.Network([1, 2, 1]), lambda p, y: p.sum(axis=(1, 2)), "Python loss"),
    ],
)
def test_a_scheme_that_cannot_run_is_refused_before_it_starts(network, loss, reason):
    first, problem = RandomSearch(), sp.Training(network, [0.0, 1], [0.0, 1], loss=loss)
    with pytest.raises(ValueError, match=f"backprop needs a gradient, but .*{reason}"):
        sp.minimize(problem, method=first + sp.parse_scheme("backprop"))
    assert first.starts == []
    assert sp.minimize(problem, method="pso", max_iter=3).success


def test_snapshots_hold_the_best_points_and_do_not_change_the_run(problem):
    plain = sp.minimize(problem, method="pso+backprop", max_iter=20, seed=0)
    watched = sp.minimize(
        problem, method="pso+backprop", max_iter=20, seed=0, snapshots=[15, 3, 99]
    )
    assert watched.history.tolist() == plain.history.tolist()
    assert list(watched.snapshots) == [3, 15]
    losses = problem.evaluate(list(watched.snapshots.values()))
    assert losses.tolist() == plain.history[[2, 14]].tolist()
    with pytest.raises(ValueError, match="snapshots must be"):
        sp.minimize(problem, snapshots=[0])
