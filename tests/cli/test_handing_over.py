import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

import swarmprop as sp


@pytest.fixture
def fitted(swarmprop, example):
    return swarmprop("fit", example.with_name("tool_wear.csv"), "--out", "model.json")


def test_fit_ranks_the_inputs(fitted, swarmprop, example):
    model = sp.load("model.json")
    shares = dict(zip(model.feature_names_in_, model.importances_, strict=True))
    ranked = sorted(shares, key=shares.get, reverse=True)
    lines = fitted.out.partition("Which inputs matter to the model\n")[2].splitlines()[:3]
    assert [line.split() for line in lines] == [[f"{shares[n]:.0%}", n] for n in ranked]
    report = json.loads(swarmprop("fit", example.with_name("tool_wear.csv"), "--json").out)
    assert report["importances"] == shares


def test_optimize_answers_as_python_does(fitted, swarmprop):
    options = ["--minimize", "--fix", "material=steel", "--where", "speed_m_min*feed_mm >= 30"]
    report = json.loads(swarmprop("optimize", "model.json", *options, "--json").out)
    best = sp.load("model.json").optimize(
        "minimize", fix={"material": "steel"}, where="speed_m_min*feed_mm >= 30"
    )
    assert (report["inputs"], report["prediction"]) == (best.inputs, best.prediction)
    assert report["interval"] == list(best.interval)
    assert best.inputs["speed_m_min"] * best.inputs["feed_mm"] >= 30
    assert swarmprop("optimize", "model.json", *options).out == f"{best}\n"
    hit = swarmprop("optimize", "model.json", "--equal", 0.3, "--range", "feed_mm=0.2:", "--json")
    assert json.loads(hit.out)["prediction"] == pytest.approx(0.3)
    assert json.loads(hit.out)["inputs"]["feed_mm"] >= 0.2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["optimize"], "give one of"),
        (["optimize", "--maximize", "--equal", "1"], "give one of"),
        (["optimize", "--maximize", "--fix", "feed_mm"], "NAME=VALUE"),
        (["optimize", "--maximize", "--range", "feed_mm=1"], "(low, high)"),
        (["optimize", "--equal", "nan"], "goal"),
        (["export", "--out", "model.json"], "is an input"),
        (["export", "--out", "model.xls"], "must end in"),
        (["export", "--out", "nowhere/model.c"], "nowhere"),
    ],
)
def test_mistakes_get_one_line(fitted, swarmprop, arguments, words):
    before = Path("model.json").read_bytes()
    assert words in swarmprop(arguments[0], "model.json", *arguments[1:]).error
    assert Path("model.json").read_bytes() == before


def test_export_writes_what_python_does(fitted, swarmprop, example):
    assert swarmprop("export", "model.json", "--out", "Model.PY").error is None
    frame = pd.read_csv(example.with_name("tool_wear.csv"))
    exported = runpy.run_path("Model.PY")["predict"](frame)
    assert exported == pytest.approx(sp.load("model.json").predict(frame), rel=1e-9)
