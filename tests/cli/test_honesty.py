"""What fit and predict say about how far to trust a model."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import swarmprop as sp

OLD = Path(__file__).parents[1] / "estimators" / "files" / "version_2_sum.json"


def report_on(swarmprop, X, y, *options):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    return json.loads(swarmprop("fit", "t.csv", "--json", "--out", "m.json", *options).out)


def error_of_saved(X, y):
    return np.sqrt(np.mean((sp.load("m.json").predict(pd.DataFrame(X).add_prefix("x")) - y) ** 2))


def test_the_saved_model_has_seen_every_row(swarmprop):
    distance = np.array([0.387, 0.723, 1, 1.524, 5.203, 9.537, 19.19, 30.07])
    period = [0.2408, 0.6152, 1, 1.8808, 11.862, 29.457, 84.01, 164.8]
    report = report_on(swarmprop, distance, period, "--unit", "product")
    assert (report["formula"].endswith("*x0**1.5"), report["train_rows"]) == (True, 8)
    assert sp.load("m.json").law().ranges == ((0.387, 30.07),)


@pytest.mark.parametrize(("rows", "inputs", "seeds"), [(60, 12, 8), (500, 3, 4)])
def test_the_reported_error_is_that_of_new_rows(swarmprop, rows, inputs, seeds):
    ratios = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 1, (rows + 2000, inputs))
        y = np.sin(4 * X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(len(X))
        report = report_on(swarmprop, X[:rows], y[:rows])
        assert (report["validation"], report["test_rows"]) == ("folds", rows)
        ratios.append(report["test_rmse"] / error_of_saved(X[rows:], y[rows:]))
    assert 0.95 < np.mean(ratios) < 1.25


def test_random_walks_are_judged_on_stretches(swarmprop):
    ratios = []
    for seed in range(6):
        walks = np.random.default_rng(seed).standard_normal((500, 4)).cumsum(axis=0)
        report = report_on(swarmprop, walks[:400, :3], walks[:400, 3])
        assert report["validation"] == "stretches"
        assert report["test_rmse"] > 2 * report["folds_rmse"]
        ratios.append(report["test_rmse"] / error_of_saved(walks[400:, :3], walks[400:, 3]))
    assert np.median(ratios) > 0.7


@pytest.mark.parametrize("by", ["input", "target", "class"])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_sorted_table_is_not_taken_for_a_series(swarmprop, rng, by, noise):
    x = rng.uniform(0, 6, 200)
    y = np.sin(x) + noise * rng.standard_normal(200)
    y = (y > 0).astype(int) if by == "class" else y
    order = np.argsort(x if by == "input" else y, kind="stable")
    order = np.append(np.delete(order, 100), order[100])  # one row was added afterwards
    assert report_on(swarmprop, x[order], y[order])["validation"] == "folds"


def test_a_design_is_judged_at_its_own_settings_and_between_them(swarmprop, rng):
    dose = np.tile([1, 2, 5, 10, 20], 100)
    report = report_on(swarmprop, dose, np.tile([10, 30, 12, 35, 11], 100) + rng.normal(size=500))
    assert (report["validation"], report["test_rmse"]) == ("repeats", pytest.approx(1, abs=0.1))
    assert report["folds_rmse"] > 10


def test_the_answer_comes_first_and_suspects_have_their_lines(swarmprop, rng):
    x = rng.uniform(1, 5, 100).round(2)
    lines = [f"{a},{a * a + 0.1 * rng.standard_normal():.2f}" for a in x]
    lines[3], lines[10], lines[40] = "2.5,", "", "3,90"
    Path("t.csv").write_text("\n".join(["x,area", *lines]))
    out = swarmprop("fit", "t.csv").out
    assert out.startswith("Held-out RMSE 0.1")
    assert "R² 0.999" in out.splitlines()[0]
    assert "line 42: area is 90, where its inputs suggest 9" in out.replace("8.9", "9")
    assert ("pso" in out, "pso" in swarmprop("fit", "t.csv", "--verbose").out) == (False, True)
    reports = [
        json.loads(swarmprop("fit", "t.csv", "--json", option).out)
        for option in ("--robust", "--no-robust")
    ]
    assert [(r["suspect_lines"], r["dropped_rows"]) for r in reports] == [([42], 1), ([], 1)]


def test_two_values_can_be_kept_as_numbers(swarmprop, rng):
    x = rng.uniform(0, 1, 40)
    y = np.where(x > 0.5, 2.5, 7)
    assert report_on(swarmprop, x, y)["classes"] == ["2.5", "7"]
    assert report_on(swarmprop, x, y, "--task", "regress")["task"] == "regress"


def test_predict_adds_intervals_and_counts_what_is_outside(swarmprop, rng):
    X = rng.uniform(1, 2, (80, 2))
    report_on(swarmprop, X, X.sum(axis=1) + 0.1 * rng.standard_normal(80))
    Path("new.csv").write_text("x0,x1\n1.5,1.5\n1.2,1500\n1.4,1.6\n")
    done = swarmprop("predict", "m.json", "new.csv", "--interval", 0.8, "--extrapolates")
    written = pd.read_csv(io.StringIO(done.out))
    assert list(written) == ["predicted_y", "lower_y", "upper_y", "extrapolates"]
    assert_allclose(
        written.iloc[:, 1:3], sp.load("m.json").predict_interval(pd.read_csv("new.csv"), 0.8)
    )
    assert written.extrapolates.tolist() == [0, 1, 0]
    assert "1 of 3 rows, the first on line 3, are outside the training data" in done.err
    assert "in (0, 1)" in swarmprop("predict", "m.json", "new.csv", "--interval", 90).error


def test_an_older_model_predicts_as_it_did_and_has_no_intervals(swarmprop):
    Path("new.csv").write_text("x,kind\n1.25,a\n,b\n")
    released = json.loads(OLD.with_name("predictions_2.json").read_text())["sum"][0]
    _, first, second = swarmprop("predict", OLD, "new.csv").out.splitlines()
    assert (float(first), second) == (pytest.approx(released, rel=1e-13), '""')
    assert "holds no intervals" in swarmprop("predict", OLD, "new.csv", "--interval", 0.9).error
