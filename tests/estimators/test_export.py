"""Each export is run, in its own runtime, beside ``predict``."""

import ctypes
import json
import runpy
import shutil
import subprocess
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import swarmprop as sp
from swarmprop.ensembles import kriging
from swarmprop.estimators.export import workbook
from swarmprop.formulas.expression import read_formula
from swarmprop.formulas.model import Laws

ODD = ['=1+1 "x" */ \\', "b??/ '''\nimport os", "<r>é 温度 %s {0} @</r>", "X"]
LEVELS = ["=brass", 'st"eel\\', "*", "é ü"]
ROWS = workbook.ROWS


def table(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0.5, 3, (rows, 3)), columns=["a", "b", "c"])
    return X.assign(c=np.exp(3 * X.c)), rng


def dirty():
    X, rng = table(200)
    y = np.sin(3 * X.a) + np.log(X.c) + (X.b > 2) + rng.normal(0, 0.02, 200)
    X = X.set_axis(ODD[:3], axis=1).mask(rng.random(X.shape) < [0.1, 0, 0])
    kind = rng.integers(4, size=200)
    X.insert(1, ODD[3], np.where(rng.random(200) < 0.1, None, np.array(LEVELS)[kind]))
    return X, (y + kind).rename("=y */ '''")


def network(**options):
    X, _ = table()
    return sp.SwarmRegressor(hidden=3, random_state=0, **options).fit(X, X.a * X.b), X


def with_everything():
    X, y = dirty()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kriging, "LEAF", 30)
        model = sp.SwarmRegressor(hidden=2, random_state=0).fit(X, y)
    assert len(model.model_.kriging.nodes) > 3
    assert model.model_.input_scaling.warps
    return model, X


def repeats():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 4, (800, 2)) * 1.0, columns=["a", "b"])
    y = rng.normal(size=(4, 4))[X.a.astype(int), X.b.astype(int)] + rng.normal(0, 0.1, 800)
    model = sp.SwarmRegressor(hidden=1, random_state=0).fit(X, y)
    assert model.model_.corrections
    return model, X + rng.choice([0, 0.1], X.shape)


def parity():
    X = pd.DataFrame(np.indices((2, 2, 2)).reshape(3, -1).T * 1.0, columns=["a", "b", "c"])
    model = sp.SwarmRegressor(random_state=0).fit(X, X.sum(axis=1) % 2)
    assert model.model_.linear.products
    return model, X


def classes(**options):
    X, y = dirty()
    labels = np.array(LEVELS[:3])[np.digitize(y, [6, 8])]
    return sp.SwarmClassifier(hidden=2, random_state=0, **options).fit(X, labels), X


def several(kind, form):
    X, _ = table()
    return kind(hidden=2, random_state=0).fit(X, form(X[["a", "b"]])), X


def law():
    X, _ = table()
    model = sp.SwarmRegressor("product", random_state=0).fit(X, 2 * X.a**1.75 / X.b**0.25 + 1)
    assert "1.75" in model.formula()
    return model, X


def written_law(text):
    """A law of any form, which no search would be sure to find."""
    model, X = law()
    laws = Laws(model.model_.laws)
    vars(laws)["expressions"] = [read_formula(text, ["a", "b", "c"])]
    model._adopt(replace(model._model, predictor=laws), [])
    return model, X


def formula(text):
    X, _ = table()
    return sp.FormulaRegressor(f"k*({text})", start={"k": 1}, robust=False).fit(X, X.a), X


def old(name):
    model = sp.load(Path(__file__).parent / "files" / name)
    encoding, rng = model.to_saved().encoding, np.random.default_rng(0)
    X = {
        name: rng.choice(list(encoding.categories[name]), 9)
        if name in encoding.categories
        else rng.uniform(0.5, 2, 9)
        for name in encoding.columns
    }
    return model, pd.DataFrame(X)


MODELS = {
    "networks": lambda: network(stack=False),
    **{name: lambda name=name: network(activation=name) for name in ("relu", "sigmoid", "step")},
    "kriging, gaps and categories": with_everything,
    "repeats": repeats,
    "parity": parity,
    "classes": classes,
    "product classes": lambda: classes(unit="product"),
    "two targets": lambda: several(sp.SwarmRegressor, np.square),
    "two labels": lambda: several(sp.SwarmClassifier, lambda y: (y > 1.5).to_numpy() * 1),
    "law": law,
    "complex law": lambda: written_law(
        "sqrt(a)*log(b)/(3 + a**1.3) + sin(sqrt(b)) + tanh(log(a)) + exp(b**0.3)*cos(a**0.7)"
        " + (sqrt(a) - 2)**1.2 + sqrt(2 + log(b)) + abs(1 + sqrt(b))*sign(a**0.4) + arcsin(b/2)"
    ),
    "formula": lambda: formula(
        "exp(-1/abs(a)) + 1/(1 + 2/abs(b)) + sinh(a) + arctan(5*b) + arcsin(tanh(a)) + expm1(b/9)"
        " + log1p(a*a) + min(a, b) + sign(b)*cosh(a) + abs(a)^b + tan(b/4) + c"
    ),
    "partial formula": lambda: formula("a^(1/3) + log(b) + sqrt(c)"),
    **{path.stem: lambda p=path: old(p.name) for path in Path(__file__).parent.glob("files/ver*")},
}


@cache
def case(name):
    """A model; ordinary rows, and some with zeros, negative numbers and gaps; and its outputs."""
    with warnings.catch_warnings(action="ignore"):
        model, X = MODELS[name]()
        X, rng = (
            X.sample(ROWS, replace=True, random_state=0, ignore_index=True),
            np.random.default_rng(1),
        )
        fills = model.to_saved().model.imputer is not None
        for k, column in enumerate(X):
            if column in model.to_saved().encoding.categories:
                X.loc[ROWS - 1, column] = "never seen"
                continue
            X.loc[6:13, column] *= rng.choice([-1, 1], 8)
            X.loc[[14 + k % 3, 17], column] = 0
            X.loc[18 + k % 2, column] = np.nan if fills else 1
        given = X if hasattr(model, "feature_names_in_") else X.to_numpy()
        outputs = getattr(model, "predict_proba", model.predict)(given).reshape(ROWS, -1)
        return SimpleNamespace(model=model, X=X, outputs=outputs, predicted=model.predict(given))


def assert_same(found, expected):
    finite = np.isfinite(expected)
    assert finite[:6].all()
    assert (np.isfinite(found) == finite).all()
    assert_allclose(found[finite], expected[finite], rtol=1e-9, atol=1e-9)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


each_model = pytest.mark.parametrize("name", MODELS)


@each_model
def test_python(name, tmp_path):
    own = case(name)
    own.model.export(tmp_path / "model.py")
    module = SimpleNamespace(**runpy.run_path(tmp_path / "model.py"))
    assert_same(np.array(module.outputs(own.X)), own.outputs)
    assert list(own.X) == module.INPUTS
    for rows in (own.X[:6].to_numpy(), own.X[:6].to_dict("records")):
        predicted = np.array(module.predict(rows))
        assert predicted.shape == own.predicted[:6].shape
        assert predicted.ravel().tolist() == pytest.approx(own.predicted[:6].ravel().tolist())


@each_model
def test_c(name, tmp_path):
    own = case(name)
    own.model.export(tmp_path / "model.c")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    command = [program("cc"), *strict, "model.c", "-o", "model.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    library, saved = ctypes.CDLL(str(tmp_path / "model.so")), own.model.to_saved()
    names = (ctypes.c_char_p * own.X.shape[1]).in_dll(library, "input_names")
    assert [each.decode() for each in names] == list(own.X)

    def number(k, value):
        if own.X.columns[k] not in saved.encoding.categories or pd.isna(value):
            return np.nan if pd.isna(value) else value
        library.category.restype = ctypes.c_double
        return library.category(k, str(value).encode())

    rows = np.array([[number(*pair) for pair in enumerate(row)] for row in own.X.to_numpy()])
    found = np.empty(own.outputs.shape)
    for x, y in zip(rows, found, strict=True):
        library.predict_all(x.ctypes, y.ctypes)
    assert_same(found, own.outputs)
    if saved.flat:
        library.predict.restype = ctypes.c_double
        one = found[0, 0] if saved.classes is None else found[0].argmax()
        assert library.predict(rows[0].ctypes) == one


@each_model
def test_onnx(name, tmp_path):
    own = case(name)
    own.model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    described = session.get_modelmeta().custom_metadata_map
    numeric, inputs = json.loads(described["inputs"]), [each.name for each in session.get_inputs()]
    for rows in (slice(None), slice(1)):
        X = own.X[rows]
        given = {inputs[0]: X[numeric].to_numpy(float)}
        given |= {name: X[name].fillna("").to_numpy(object) for name in inputs[1:]}
        first, *others = session.run(None, given)
        assert first.shape == own.predicted[rows].shape
        assert_same([first, *others][-1].reshape(len(X), -1), own.outputs[rows])
        assert not others or first.tolist()[:6] == own.predicted[rows].tolist()[:6]


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    """Every model's workbook, with its rows typed in, as LibreOffice computes it."""
    folder, office = tmp_path_factory.mktemp("workbooks"), program("soffice")
    for k, name in enumerate(MODELS):
        case(name).model.export(folder / f"{k}.xlsx")
        book = openpyxl.load_workbook(folder / f"{k}.xlsx")
        for (row, column), value in np.ndenumerate(case(name).X.to_numpy()):
            cell = book["Predict"].cell(row + 2, column + 1)
            cell.value = None if pd.isna(value) else value
            cell.data_type = "s" if isinstance(value, str) else "n"
        book.save(folder / f"{k}.xlsx")
    case("law").model.export(folder / "untouched.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([*command, *folder.glob("*.xlsx")], check=True, capture_output=True)

    def read(name):
        stem = list(MODELS).index(name) if name in MODELS else name
        return list(
            openpyxl.load_workbook(folder / "done" / f"{stem}.xlsx", data_only=True)[
                "Predict"
            ].values
        )

    return read


@each_model
def test_workbook(name, computed):
    own, (header, *rows) = case(name), computed(name)
    assert [text.strip() for text in header[: own.X.shape[1]]] == list(own.X)
    end = header.index("note")
    cells = np.array([row[end - own.outputs.shape[1] : end] for row in rows], dtype=object)
    found = np.vectorize(lambda cell: np.nan if isinstance(cell, str) else float(cell))(cells)
    # A row that would need a mean over many guesses says so, and has no prediction.
    declined = np.array([(row[end] or "").startswith("fill in every input") for row in rows])
    may_decline = own.X.isna().any(axis=1) & hasattr(own.model, "classes_")
    assert (declined <= (may_decline | (own.X == "never seen").any(axis=1))).all()
    assert np.isnan(found[declined]).all()
    assert_allclose(found[:6][~declined[:6]], own.outputs[:6][~declined[:6]], 1e-9, 1e-9)
    assert_same(np.where(declined[:, None], own.outputs, found), own.outputs)
    if hasattr(own.model, "classes_") and own.predicted.ndim == 1:
        labels = np.array([row[own.X.shape[1]] for row in rows])
        assert (labels == own.predicted.astype(str))[~declined].all()


def test_a_new_workbook_shows_a_typical_case_and_notes_what_is_doubtful(computed):
    header, first, second, *_ = computed("untouched")
    assert header[:5] == ("a", "b", "c", "predicted y", "note")
    assert first[3] == pytest.approx(2 * first[0] ** 1.75 / first[1] ** 0.25 + 1)
    assert not any((first[4], *second[:5]))
    notes = [row[4] for row in computed("law")[1:]]
    assert notes[17] == "an input is outside the range of the training data"
    assert notes[18] == "an input is empty, and was filled in"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v*`conc_%`/(2 + `conc_%`)", r"\frac{3 \, \text{conc\_\%}}{\text{conc\_\%} + 2}"),
        ("v*E^(1/3)", r"3 \, \sqrt[3]{E}"),
        ("v*exp(-0.1234567891*E)", r"3 \, e^{- 0.123457 \, E}"),
    ],
)
def test_latex(text, expected, tmp_path):
    X = pd.DataFrame({"conc_%": [1.0, 2, 3, 4], "E": [1.0, 3, 2, 5]})
    fit = sp.FormulaRegressor(text, bounds={"v": (3, 3)}).fit(X, X.E.rename("a$\\input{b}"))
    target = r"\text{a\$\textbackslash{}input\{b\}}"
    assert fit.latex().replace(" ", "") == f"{target} = {expected}".replace(" ", "")
    fit.export(tmp_path / "fit.tex")
    assert (tmp_path / "fit.tex").read_text() == f"\\[ {fit.latex()} \\]\n"


def test_a_law_in_latex():
    assert case("law").model.latex().replace(" ", "") == r"y=\frac{2\,a^{1.75}}{b^{0.25}}+1"


def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_COLUMNS", 12)
    for model, name, words in [
        (formula("erf(a)")[0], "m.onnx", "single precision"),
        (case("networks").model, "m.tex", "this model is a network"),
        (case("networks").model, "m.xlsx", "a sheet has 12"),
        (case("networks").model, "m.json", "must end in"),
    ]:
        (tmp_path / name).write_text("old")
        with pytest.raises(ValueError, match=words):
            model.export(tmp_path / name)
        assert (tmp_path / name).read_text() == "old"


def test_kriging_does_not_jump_between_the_levels_that_it_was_cut_at():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.choice([0.0, 4.0], 2000), rng.random(2000)])
    y = np.sin(9 * points[:, [1]]) * (points[:, [0]] - 2)
    tuned = kriging.Hyperparameters(np.array([0.3, 1.0]), 1e-3)
    model, _ = kriging.solve(kriging.Sample(points, y, np.ones(2000)), tuned)
    line = np.column_stack([np.linspace(0, 4, 401), np.full(401, 0.17)])
    assert model.nodes[0].input == 0
    assert np.abs(np.diff(model.predict(line)[:, 0])).max() < 0.05
    assert model.predict(line[[0, 150, -1]]).tolist() == [
        model.predict(line[[k]])[0].tolist() for k in (0, 150, -1)
    ]


def test_exported_python_reads_categories_and_gaps_as_predict_does(tmp_path):
    X = pd.DataFrame({"kind": pd.Categorical([1, 2, 3] * 10), "size": np.arange(30.0)})
    model = sp.SwarmRegressor(random_state=0).fit(X, X.kind.astype(int) ** 2 + X["size"])
    model.export(tmp_path / "model.py")
    predict = runpy.run_path(tmp_path / "model.py")["predict"]
    expected = model.predict(pd.DataFrame({"kind": [2], "size": [4]})).tolist()
    assert predict([[np.float32(2), 4], ["2.0", "4"]]) == pytest.approx(expected * 2)
    assert predict([[2, "NA"]]) == predict([[2, None]])


def test_latex_leaves_an_offset_in_its_brackets():
    year = np.arange(2000.0, 2020)
    fit = sp.FormulaRegressor("a*exp(k*(x - 2000))").fit(year, 5 * np.exp(0.25 * (year - 2000)))
    assert "2000" in fit.latex()
    assert "10^" not in fit.latex()
