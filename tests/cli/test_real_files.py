import csv
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sympy

import swarmprop as sp

SMALL = ("--hidden", 3)


@pytest.fixture
def frame(rng, swarmprop):
    frame = pd.DataFrame(
        {
            "id": [f"-S{i}" for i in range(90)],
            "métal": rng.choice(["steel", "=brass", "cast iron"], 90, p=[0.5, 0.25, 0.25]),
            "=load $k$": rng.uniform(1, 5, 90).round(2),
        }
    )
    frame[r"$\wear$"] = (frame["=load $k$"] ** 2 * np.where(frame["métal"] == "steel", 1, 3)).round(
        4
    )
    frame.to_csv("clean.csv", index=False)
    return frame


def predicted(done):
    return list(csv.reader(io.StringIO(done.out)))


def test_a_spreadsheet_gives_the_same_model_as_the_clean_file(swarmprop, frame):
    frame.to_csv("euro.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, index=False, startrow=2)
        for row in book.sheets["Sheet1"].rows:
            for cell in row:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    for name in ("clean.csv", "euro.csv", "book.xlsx"):
        done = swarmprop("fit", name, *SMALL, "--out", f"{name}.json", "--json")
        report = json.loads(done.out)
        assert report["test_rmse"] < 0.2 * report["linear_test_rmse"]
        assert "note: left out" in done.err
    assert len({path.read_text() for path in Path().glob("*.json")}) == 1


def test_predict_writes_a_row_for_each_row(swarmprop, frame):
    swarmprop("fit", "clean.csv", *SMALL, "--out", "m.json")
    rows = [
        "=LOAD $K$,id,Métal",
        "2,-a,Steel",
        "2,b,=brass",
        "2,c,cast iron",
        "2,d,gold",
        ",e,steel",
    ]
    Path("new.csv").write_text("\n".join(rows), encoding="utf-8")
    done = swarmprop("predict", "m.json", "new.csv", "--keep", "id")
    header, *rows = predicted(done)
    assert (header, [row[0] for row in rows]) == (["id", r"predicted_$\wear$"], ["'-a", *"bcde"])
    *known, unseen = (float(row[1]) for row in rows[:4])
    assert known == pytest.approx([4, 12, 12], rel=0.1)
    shares = frame["métal"].value_counts(normalize=True)[["steel", "=brass", "cast iron"]]
    assert unseen == pytest.approx(shares @ known, rel=0.02)
    assert (4 < float(rows[4][1]) < 16, done.error) == (True, None)
    assert "line 5, have an unseen 'métal' like 'gold'" in done.err
    assert "line 6, have no '=load $k$'" in done.err

    model = sp.load("m.json")
    on_file = [float(row[0]) for row in predicted(swarmprop("predict", "m.json", "clean.csv"))[1:]]
    assert model.predict(frame).tolist() == on_file


def test_names_stay_text_in_formulas_and_plots(swarmprop, frame):
    done = swarmprop("fit", "clean.csv", "--unit", "product", "--json", "--plot", "fit.svg")
    report = json.loads(done.out)
    values = {"=load $k$": 2, "métal=steel": 0, "métal==brass": 1, "métal=cast iron": 0}
    formula = sympy.sympify(report["formula"]).subs({sympy.Symbol(k): v for k, v in values.items()})
    assert float(formula) == pytest.approx(12, rel=1e-3)
    assert report["log_log_test_relative_error"] < 1e-4 > report["test_relative_error"]
    assert ElementTree.parse("fit.svg")
    assert r"actual $\wear$" in Path("fit.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("labels", "options"), [(["no", "yes"], []), ([0, 1], []), ([0, 1], ["--task", "classify"])]
)
def test_classification(swarmprop, rng, labels, options):
    X = rng.uniform(-1, 1, (150, 2))
    y = np.array(labels)[(X.prod(axis=1) > 0).astype(int)]
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "ok": y}).to_csv("t.csv", index=False)
    done = swarmprop("fit", "t.csv", *options, "--json", "--out", "m.json", "--plot", "p.png")
    report = json.loads(done.out)
    assert report["test_accuracy"] > 0.85 > report["linear_test_accuracy"]
    header, *rows = predicted(swarmprop("predict", "m.json", "t.csv", "--probabilities"))
    assert header == ["predicted_ok", *(f"probability_{label}" for label in labels)]
    assert np.mean([row[0] for row in rows] == y.astype(str)) > 0.9
    assert sp.load("m.json").classes_.tolist() == labels
    assert ("--task regress" in done.err) == (labels == [0, 1] and not options)
    assert report["test_auc"] > 0.95
    assert report["majority_accuracy"] == max(np.mean(y == label) for label in labels)


def test_the_baselines_are_least_squares(swarmprop, rng):
    X = rng.uniform(1, 2, (40, 2))
    for y, exact, other in [
        (1 + X @ [2, 3], "linear", "log_log"),
        (2 * X.prod(1), "log_log", "linear"),
    ]:
        np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",")
        report = json.loads(swarmprop("fit", "t.csv", "--unit", "product", "--json").out)
        assert report[f"{exact}_test_rmse"] < 1e-9 < 1e-3 < report[f"{other}_test_rmse"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit"],
        ["fit", "clean.csv", "--seed", "x"],
        ["fit", "clean.csv", "--nonsense"],
        ["fit", "."],
        ["fit", "clean.csv", "--plot", "fit.doc"],
        ["fit", "clean.csv", "--plot", "a.png", "--out", "a.png"],
        ["fit", "clean.csv", "--plot", "nowhere/a.png", "--out", "m.json"],
        ["fit", "clean.csv", "--separator", ";;"],
        ["fit", "clean.csv", "--method", "pso(size=1000000000)"],
        ["predict", "clean.csv", "clean.csv"],
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(swarmprop, frame, arguments):
    done = swarmprop(*arguments)
    lines = [*done.err.splitlines(), *[done.error] * isinstance(done.error, str)]
    assert done.error
    assert [line[:6] for line in lines if not line.startswith("note: ")] == ["error:"]
    assert (done.out, [path.name for path in Path().iterdir()]) == ("", ["clean.csv"])


def test_predict_reads_a_file_as_fit_did(swarmprop):
    rows = [
        f"{100 + 7 * i}.000;{'NA' if i % 2 else 'EU'};{-1 if i == 3 else i % 4};{i},5"
        for i in range(20)
    ]
    Path("t.csv").write_text("\n".join(["km;region;n;y", *rows]))
    options = ["--decimal", ",", "--na=-1", "--missing", "drop", "--out", "m.json"]
    assert swarmprop("fit", "t.csv", *SMALL, *options).error is None
    assert (
        "1 of 20 rows, the first on line 5, have no 'n'"
        in swarmprop("predict", "m.json", "t.csv", "--decimal", ",").err
    )
    Path("new.csv").write_text("km,region,n\n150.000,NA,1\n")
    assert "--decimal" in swarmprop("predict", "m.json", "new.csv").error


@pytest.mark.parametrize(
    "text", ["x\n1,5\n1 500\n", "note,x\nx,1.5\nx,1500\n", "Title\nX\n1.5\n1500\n"]
)
def test_predict_finds_the_header_by_the_models_names(swarmprop, text):
    x = pd.DataFrame({"x": np.arange(1.0, 9)})
    sp.SwarmRegressor("product", random_state=0).fit(x, 2 * x.x).save("m.json")
    Path("new.csv").write_text(text)
    rows = predicted(swarmprop("predict", "m.json", "new.csv"))[1:]
    assert [float(value) for (value,) in rows] == pytest.approx([3, 3000])


def test_a_model_from_a_frame_reads_that_frames_file(swarmprop, rng):
    X = pd.DataFrame({"gear": pd.Categorical([1.0, 2.0, 3.0] * 8), "wet": rng.random(24) < 0.5})
    model = sp.SwarmRegressor(hidden=2, random_state=0).fit(X, X.gear.astype(float) + X.wet)
    model.save("m.json")
    X.to_csv("new.csv")
    done = swarmprop("predict", "m.json", "new.csv")
    assert [float(value) for (value,) in predicted(done)[1:]] == model.predict(X).tolist()
