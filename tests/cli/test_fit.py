import json
from pathlib import Path

import numpy as np
import pytest

import swarmprop as sp

QUICK = ("--method", "pso(max_iter=3)", "--hidden", 2)


def test_fit_then_predict(swarmprop, example):
    fitted = swarmprop("fit", example, "--method", "pso+backprop", "--out", "m.json", "--json")
    report = json.loads(fitted.out)
    assert (fitted.error, fitted.err) == (None, "")
    assert (report["rows"], report["target"]) == (400, "drop_kpa")
    assert {stage["name"] for stage in report["stages"]} == {"pso", "backprop"}
    truth = np.loadtxt(example, delimiter=",", skiprows=1)[:, -1]
    assert report["test_rmse"] < 0.15 * truth.std()

    header, *values = swarmprop("predict", "m.json", example).out.split()
    assert header == "predicted_drop_kpa"
    assert report["train_rows"] == report["test_rows"] == 400
    misses = np.array(values, float) - truth
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(report["train_rmse"])


def test_a_seed_gives_the_same_model(swarmprop, example):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        assert (
            "Held-out RMSE" in swarmprop("fit", example, *QUICK, "--seed", seed, "--out", name).out
        )
    assert Path("a").read_text() == Path("b").read_text() != Path("c").read_text()


def test_predict_finds_columns_by_name(swarmprop, example):
    swarmprop("fit", example, *QUICK, "--out", "m.json")
    Path("a.csv").write_text("length_m,diameter_m,speed_ms\n10,0.05,2\n")
    Path("b.csv").write_text("note;Speed_MS;length_m;diameter_m\nnew;2;10;0,05\n")
    Path("c.csv").write_text("length_m,speed_ms\n10,2\n")
    swarmprop("predict", "m.json", "b.csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == swarmprop("predict", "m.json", "a.csv").out
    assert "no column 'diameter_m'" in swarmprop("predict", "m.json", "c.csv").error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "drop"], "no column 'drop'; its columns are 'length_m'"),
        (["--method", "annealing"], "the optimizers are"),
        (["--unit", "ratio"], "'sum', 'product'"),
        (["--hidden", 10**9], "from 1 to 10,000"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_the_old_model(swarmprop, example, arguments, message):
    Path("m.json").write_text("old")
    error = swarmprop("fit", example, "--out", "m.json", *arguments).error
    assert message in error
    assert "\n" not in error
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"m.json": "old"}


def test_files_that_cannot_be_used(swarmprop, example):
    Path("data.csv").write_bytes(example.read_bytes())
    assert "is an input" in swarmprop("fit", "data.csv", "--out", "./data.csv").error
    assert Path("data.csv").read_bytes() == example.read_bytes()
    assert "absent.csv" in swarmprop("fit", "absent.csv").error
    assert "nowhere" in swarmprop("fit", example, "--out", "nowhere/m.json").error


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda text: "[]", "not a swarmprop model"),
        (lambda text: text.replace('"version": 3', '"version": 99'), "upgrade"),
        (lambda text: text.replace('"members"', '"other"'), "has no 'members'"),
        (lambda text: text.replace('"scale": [', '"scale": [1,'), "scale must be"),
        (lambda text: text.replace('"linear"', '"cubic"'), "damaged"),
    ],
)
def test_bad_model_files(swarmprop, example, damage, message):
    swarmprop("fit", example, *QUICK, "--out", "m.json")
    Path("m.json").write_text(damage(Path("m.json").read_text()))
    assert message in swarmprop("predict", "m.json", example).error


def test_product_units_print_the_law_and_python_can_load_it(swarmprop, example):
    out = swarmprop("fit", example, "--unit", "product", "--out", "m.json").out
    law = "0.004993*length_m*diameter_m**-1.25*speed_ms**1.75"
    assert f"drop_kpa = {law}" in out
    assert sp.load("m.json").formula() == law


def test_an_entry_of_the_short_list_is_saved(swarmprop, example):
    options = "--unit", "product", "--functions", "none", "--effort", 0.5, "--jobs", 1
    listed = json.loads(swarmprop("fit", example, *options, "--json").out)["short_list"]
    out = swarmprop("fit", example, *options, "--entry", 2, "--out", "m.json").out
    assert "not of entry 2" in out
    model = sp.load("m.json")
    assert (model.formula(), model.functions, model.effort) == (listed[2]["formula"], (), 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effort", 2], "--effort needs --unit product"),
        (["--unit", "product", "--functions", "exp,gamma"], "gamma"),
        (["--unit", "product", "--entry", 99], "entry"),
        (["--penalty", "some"], "penalty"),
    ],
)
def test_a_bad_option_of_the_model_is_named(swarmprop, example, options, message):
    assert message in swarmprop("fit", example, *options).error


def test_every_parameter_of_the_regressor_is_an_option(swarmprop, example):
    given = {
        "activation": "relu",
        "penalty": 0.01,
        "members": 2,
        "max_hidden": 3,
        "error": "absolute",
    }
    given |= {"max_exponent": 4.0, "topology_method": "ga"}
    options = [
        part for key, value in given.items() for part in (f"--{key.replace('_', '-')}", value)
    ]
    swarmprop("fit", example, *options, "--no-stack", "--jobs", 1, "--out", "m.json")
    assert sp.load("m.json").get_params().items() >= (given | {"stack": False, "n_jobs": 1}).items()


def test_predict_with_a_classifier_keeps_labels_as_text(swarmprop):
    x = np.arange(20.0)[:, None]
    model = sp.SwarmClassifier(hidden=2, random_state=0).fit(x, np.where(x[:, 0] < 10, "=A1", "b"))
    model.save("m.json")
    Path("new.csv").write_text("x0\n1\n18\n")
    assert swarmprop("predict", "m.json", "new.csv").out == "predicted_class\n'=A1\nb\n"
