import json
from pathlib import Path

import numpy as np
import pytest

import swarmprop as sp

FORMULA = "rate = vmax*conc/(km + conc)"
ENZYME = Path(__file__).parents[2] / "examples" / "enzyme.csv"


def write(rows, header="sample,conc,error,rate,note"):
    Path("table.csv").write_text("\n".join([header, *rows]) + "\n")
    return "table.csv"


@pytest.fixture
def rows():
    conc, rate = np.loadtxt(ENZYME, delimiter=",", skiprows=1).T
    return [f"S{k},{c},{1 + k},{r},ok" for k, (c, r) in enumerate(zip(conc, rate, strict=True))]


def test_the_manual_shows_what_is_printed(swarmprop):
    printed = swarmprop("fit", ENZYME, "--formula", FORMULA).out
    assert printed in (ENZYME.parents[1] / "docs" / "formulas.md").read_text(encoding="utf-8")


def test_it_saves_draws_and_predicts_as_python_does(swarmprop, rows):
    options = ["--out", "model.json", "--plot", "fit.svg", "--json", "--sigma", "error"]
    report = json.loads(swarmprop("fit", write(rows), "--formula", FORMULA, *options).out)
    conc, rate = np.loadtxt(ENZYME, delimiter=",", skiprows=1).T
    own = sp.FormulaRegressor(FORMULA).fit({"conc": conc}, rate, np.arange(1.0, 15) ** -2)
    km = report["parameters"]["km"]
    assert [km["value"], km["error"]] == pytest.approx(own.parameters_["km"][:2])
    assert (report["weighting"], report["dof"]) == ("given", 12)
    assert sp.load("model.json").report() == own.report()
    assert Path("fit.svg").stat().st_size

    predicted = swarmprop(
        "predict", "model.json", write(["a,0.3", "b,", "c,9"], "id,CONC"), "--interval", 0.9
    )
    _, first, gap, _ = predicted.out.splitlines()
    wanted = [*own.predict({"conc": [0.3]}), *own.predict_interval({"conc": [0.3]})[0]]
    assert (list(map(float, first.split(","))), gap) == (pytest.approx(wanted), ",,")
    assert "outside the training data" in predicted.err


def test_the_column_of_errors_may_be_an_input_too(swarmprop, rows):
    options = ["--formula", "rate = a*error + b*conc", "--sigma", "error", "--json"]
    assert list(json.loads(swarmprop("fit", write(rows), *options).out)["parameters"]) == ["a", "b"]


def test_gaps_and_typos_are_named_by_line(swarmprop, rows):
    rows[2], rows[9] = "S2,,3,60,ok", "S9,0.4,10,1470,ok"
    result = swarmprop("fit", write(rows), "--formula", FORMULA)
    assert "the first on line 4" in result.err
    assert "line 11: rate is 1470" in result.out


def test_starts_bounds_and_names_in_another_case(swarmprop, rows):
    table = write(rows, "Sample,Conc (mM),Error,RATE,Note")
    text, options = (
        "rate = v*`conc (mm)`/(k + `conc (mm)`) + b",
        ["--bound", "b=0,v=:170", "--start", "k=0.1"],
    )
    found = json.loads(swarmprop("fit", table, "--formula", text, *options, "--json").out)[
        "parameters"
    ]
    assert [each["status"] for each in found.values()] == ["at a bound", "fitted", "fixed"]
    assert (found["v"]["value"], found["v"]["error"]) == (170, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--formula", "rate = a*cnoc"], "leaves out 'conc'"),
        (["--formula", "speed = a*conc"], "no column 'speed'"),
        (["--formula", "rate = a*rate"], "which is the target"),
        (["--formula", "rate = a*sample"], "'sample' has text"),
        (["--formula", FORMULA, "--target", "error"], "--target is 'error'"),
        (["--formula", FORMULA, "--start", "km"], "like k=0.1"),
        (["--formula", FORMULA, "--bound", "q=0:"], "'q' is not one of the parameters"),
        (["--formula", FORMULA, "--unit", "product"], "--unit cannot go with"),
        (["--formula", FORMULA, "--absolute-sigma"], "needs --sigma"),
        (["--sigma", "error"], "--sigma needs --formula"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(swarmprop, rows, options, message):
    assert message in swarmprop("fit", write(rows), "--out", "model.json", *options).error
    assert not Path("model.json").exists()
