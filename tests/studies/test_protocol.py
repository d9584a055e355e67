import math
from dataclasses import dataclass

import numpy as np
import pytest

import swarmprop as sp


def one(done, table, **wanted):
    (row,) = [r for r in done.tables[table] if all(r[k] == v for k, v in wanted.items())]
    return row


def test_a_run_on_a_function_is_minimize_on_a_shifted_instance(study, spec):
    row = study(spec).runs[2]
    problem = sp.get_function("sphere").problem(3, shift=True, seed=row["data_seed"])
    result = sp.minimize(problem, method="pso(size=20)", max_evals=600, seed=row["search_seed"])
    assert np.abs(problem.optimum).min() > 0
    assert (row["loss"], row["evaluations"], row["iterations"]) == (result.fun, 600, 30)
    first = np.flatnonzero(result.history <= 100)[0]
    assert row["iterations_to_100.0"] == first + 1
    assert row["evaluations_to_100.0"] == result.history_nfev[first]
    assert result.fun > 0.01
    assert math.isnan(row["iterations_to_0.01"])


@pytest.mark.parametrize("scaled", [True, False])
def test_errors_on_a_curve_are_read_at_the_given_iteration(study, scaled):
    problem = {"function": "henon", "hidden": 3, "scale_targets": scaled}
    spec = {"runs": 1, "max_iter": 40, "read_at": 17, "methods": {"a": "pso"}}
    (row,) = study(spec | {"problems": [problem]}).runs
    sets = sp.get_function("henon").draw(row["data_seed"])
    low, span = (sets.train.y.min(), np.ptp(sets.train.y)) if scaled else (0, 1)
    net = sp.Network([2, 3, 1])
    training = sp.Training(net, sets.train.X, (sets.train.y - low) / span)
    result = sp.minimize(training, method="pso", max_iter=17, seed=row["search_seed"])
    raw = [np.mean((net.predict(result.x, X)[:, 0] * span + low - y) ** 2) for X, y in sets]
    assert (row["loss"], row["iterations"], row["evaluations"]) == (result.fun, 17, 680)
    assert [row["raw_loss"], row["raw_test_loss"]] == pytest.approx(raw[:2])
    assert row["validation_loss"] == pytest.approx(raw[2] / span**2)
    assert row["scaled_test_loss"] == pytest.approx(raw[1] / np.ptp(sets.train.y) ** 2)


def test_each_run_has_fresh_data_which_all_methods_share(study, spec):
    seeds = {}
    for row in study(spec).runs:
        seeds.setdefault((row["problem"], row["method"]), []).append(row["data_seed"])
    assert seeds["henon", "swarm"] == seeds["henon", "hybrid"]
    assert len({*seeds["henon", "swarm"], *seeds["sphere", "swarm"]}) == 10


def test_levels_count_from_the_minimum(study):
    problem = {"function": lambda x: 50 + x @ x, "bounds": [(-1, 1)] * 2, "minimum": 50}
    spec = {"runs": 3, "max_evals": 9000, "stop_at": 1e-6, "methods": {"a": "pso"}}
    done = study(spec | {"problems": [problem]})
    assert [row["train_share"] for row in done.tables["levels"]] == [1, 1, 1]
    assert all(row["loss"] <= 1.001e-6 and row["status"] == "target" for row in done.runs)


def test_an_overflow_is_counted_and_ranks_last(study):
    methods = {"wild": "backprop(learning_rate=1e9)", "saved": "pso+backprop(learning_rate=1e9)"}
    spec = {"runs": 6, "max_iter": 60, "methods": methods, "problems": [{"function": "camel"}]}
    done = study(spec)
    wild, saved = done.tables["errors"]
    assert (wild["finished"], wild["overflows"], wild["test_median"]) == (0, 6, math.inf)
    assert math.isnan(wild["test_mean"])
    assert (saved["finished"], saved["recovered"]) == (6, 6)
    assert one(done, "tests")["result"] == "loss"
    assert done.failures == []


def test_unequal_evaluations_are_flagged(study):
    methods = {"small": "pso(size=10)", "ring": "pso(size=10, topology=ring)", "large": "pso"}
    spec = {"runs": 3, "max_iter": 10, "methods": methods, "problems": [{"function": "sphere"}]}
    done = study(spec)
    assert not one(done, "tests", first="small", second="ring")["unequal_evaluations"]
    assert one(done, "tests", first="small", second="large")["evaluations_ratio"] == 0.25
    assert one(done, "wins", first="ring", second="large")["unequal_evaluations"] == 1


def test_summaries_agree_with_the_runs(study, spec):
    done = study(spec, runs=9)
    rows = [r for r in done.runs if (r["problem"], r["method"]) == ("henon", "swarm")]
    tests = [row["test_loss"] for row in rows]
    summary = one(done, "errors", problem="henon", method="swarm")
    assert summary["test_mean"] == pytest.approx(np.mean(tests))
    assert summary["test_interval"] == pytest.approx(2.306004 * np.std(tests, ddof=1) / 3)
    assert summary["test_median"] == np.median(tests)
    level = one(done, "levels", problem="henon", method="swarm", level=1)
    assert level["iterations_mean"] == pytest.approx(
        np.mean([r["iterations_to_1.0"] for r in rows])
    )
    assert level["test_share"] == np.mean(np.less_equal(tests, 1))
    for axis in ("iterations", "evaluations"):
        wanted = {"problem": "henon", "method": "swarm", "set": "test", "axis": axis}
        profile = [r for r in done.rows("profiles") if wanted.items() <= r.items()]
        assert profile[-1]["median"] == np.median(tests)
    assert one(done, "wins") == {
        "first": "swarm",
        "second": "hybrid",
        "wins": 0,
        "ties": 0,
        "losses": 2,
        "unequal_evaluations": 2,  # lbfgs converges early
    }
    assert [(r["method"], r["mean_rank"]) for r in done.tables["ranks"]] == [
        ("hybrid", 1),
        ("swarm", 2),
    ]


def test_repeats_of_a_table_row_never_leak_into_the_test_set(study, rng):
    X, y = rng.uniform(size=(10, 2)), rng.normal(size=10)
    problem = {"data": (np.tile(X, (6, 1)), np.tile(y, 6)), "hidden": 12}
    done = study({"runs": 3, "max_iter": 200, "methods": {"lm": "lm"}, "problems": [problem]})
    assert all(row["loss"] < 1e-10 and row["test_loss"] > 1e-3 for row in done.runs)


@dataclass(frozen=True)
class Point(sp.Optimizer):
    a: float = 0.0
    b: float = 0.0

    def search(self, objective, start, rng):
        x = np.array([[self.a, self.b]])
        yield sp.Population(x, objective.evaluate(x))


@pytest.mark.parametrize(
    ("search", "chosen", "tried"), [("one_at_a_time", "a=1, b=0", 5), ("grid", "a=2, b=2", 9)]
)
def test_tuning(study, search, chosen, tried):
    heights = np.array([[5, 6, 7], [3, 4, 5], [9, 9, 1]])
    problem = {"function": lambda x: heights[int(x[0]), int(x[1])], "bounds": [(0, 2)] * 2}
    method = {"scheme": Point(), "tune": {"a": [0, 1, 2], "b": [0, 1, 2]}, "search": search}
    done = study({"runs": 2, "max_iter": 1, "methods": {"m": method}, "problems": [problem]})
    assert one(done, "tuning", chosen=True)["setting"] == chosen
    assert len(done.tables["tuning"]) == tried
    assert done.computed == 2 * (tried + 1)
    assert [row["loss"] for row in done.runs] == [3 if tried == 5 else 1] * 2


def test_tuning_selects_on_validation_and_not_on_training(study, rng):
    problem = {"data": (rng.uniform(size=(40, 3)), rng.normal(size=40)), "hidden": 8}
    method = {"scheme": "pso(max_iter=$n)+lm(max_iter=$n)", "tune": {"n": [100, 2]}}
    done = study({"runs": 4, "max_iter": 200, "methods": {"m": method}, "problems": [problem]})
    assert one(done, "errors")["scheme"] == "pso(max_iter=2)+lm(max_iter=2)"


def test_tuning_passes_over_values_that_are_not_allowed_together(study):
    class Fussy(Point):
        def __post_init__(self):
            if self.a and self.b:
                raise ValueError("not both")

    problem = {"function": lambda x: -x.sum(), "bounds": [(0, 2)] * 2}
    method = {"scheme": Fussy(), "tune": {"a": [0, 1], "b": [0, 2]}}
    done = study({"runs": 2, "max_iter": 1, "methods": {"m": method}, "problems": [problem]})
    assert [row["setting"] for row in done.tables["tuning"]] == ["a=0, b=0", "a=1, b=0"]
    assert one(done, "tuning", chosen=True)["setting"] == "a=1, b=0"


def test_a_sweep_keeps_the_smallest_size_that_does_as_well(study, rng):
    X = rng.uniform(0.5, 2, (200, 2))
    y = X[:, 0] ** 2 + 1 / X[:, 1] + rng.normal(0, 0.02, 200)
    problem = {"data": (X, y), "unit": "product", "hidden": [3, 1, 2]}
    done = study({"runs": 5, "max_iter": 300, "methods": {"m": "auto"}, "problems": [problem]})
    assert [(r["hidden"], r["chosen"]) for r in done.tables["sizes"]] == [
        (1, False),
        (2, True),
        (3, False),
    ]


def test_networks_on_the_same_data_are_compared(study):
    problems = [{"function": "quadratic", "unit": unit} for unit in ("product", "sum")]
    spec = {"runs": 15, "max_iter": 150, "methods": {"m": "auto"}, "problems": problems}
    row = one(study(spec), "networks")
    assert (row["first"], row["second"]) == ("quadratic product", "quadratic sum")
    assert row["first_median"] < 1e-20 < row["second_median"]


def test_the_thesis_spec_reproduces_pso_on_product_units(study):
    import tomllib

    from swarmprop.studies.spec import BUNDLED, read_spec

    assert len(read_spec("thesis").cases) == 19
    spec = tomllib.loads(BUNDLED["thesis"].read_text())
    spec["max_iter"] = 500
    spec["problems"] = [
        problem | {"only": ["pso"], "published": {"pso": problem["published"]["pso"]}}
        for problem in spec["problems"]
        if problem["name"].endswith("product") and problem["name"] < "F6"
    ]
    published = study(spec).tables["published"]
    assert 0.967 in [row["published"] for row in published]  # 96.7%, with no stray digits
    rows = [row for row in published if row["measure"] == "test error"]
    assert [row["our_median"] <= 3 * row["published"] for row in rows] == [True] * 5


def test_runs_that_find_no_feasible_point_rank_last(study, tmp_path):
    speck = {"type": "ineq", "fun": lambda x: 1e-6 - ((x[:2] - 3) ** 2).sum()}
    own = {"function": lambda x: x.sum(), "bounds": [(0, 5)] * 3, "name": "speck"}
    own |= {"constraints": [speck], "integrality": [False, False, True]}
    spec = {"runs": 6, "max_evals": 150, "methods": {"descent": "sqp", "ga": "ga"}}
    done = study(spec | {"problems": [own, {"function": "spring"}]}, tmp_path)
    descent, ga, *_ = done.tables["errors"]
    assert (descent["finished"], descent["infeasible"]) == (6, 0)
    assert (ga["finished"], ga["infeasible"], ga["overflows"]) == (0, 6, 0)
    assert descent["train_median"] < ga["train_median"] == math.inf
    assert "6 infeasible" in (tmp_path / "report.html").read_text()
