import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmprop as sp

FILES = Path(__file__).with_name("files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    model.save(path)
    text = path.read_text()
    copy = sp.load(path)
    copy.save(path)
    assert path.read_text() == text
    return copy


@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
def test_a_regressor_predicts_the_same_after_loading(data, path, unit, outputs):
    X, y = pd.DataFrame(data[0], columns=["a", "b"]), np.multiply.outer(data[1], np.ones(outputs))
    model = sp.SwarmRegressor(unit, np.int64(2), random_state=0).fit(X, y)
    copy = reloaded(model, path)
    assert_array_equal(copy.predict(X), model.predict(X), strict=True)
    assert copy.get_params() == model.get_params()
    assert unit == "sum" or copy.report() == model.report()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array(["no", "yes"], dtype=object),
        np.array([False, True]),
        np.array([-1, 7], dtype=np.int8),
        np.array([[0, 1], [1, 1]]),
    ],
    ids=repr,
)
def test_a_classifier_keeps_its_labels(data, path, labels):
    X, y = data[0], labels[(data[1] > 0).astype(int)]
    model = sp.SwarmClassifier(hidden=2, members=1, penalty=1e-3, random_state=0).fit(X, y)
    copy = reloaded(model, path)
    assert_array_equal(copy.predict(X), model.predict(X), strict=True)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_files_of_version_1_open_whole():
    X = np.array([[2.0, -3.0], [0.5, 0.25]])
    law = sp.load(FILES / "version_1_law.json")
    assert law.formula() == "1.0 + 2.0*x0**-0.5*x1"
    assert_allclose(law.predict(X), 1 + 2 * X[:, 1] / np.sqrt(X[:, 0]))
    assert_allclose(sp.load(FILES / "version_1_sum.json").predict(X), X.sum(axis=1), atol=0.01)
    assert sp.load(FILES / "version_1_classes.json").predict(X).tolist() == ["low", "high"]


@pytest.mark.parametrize("kind", ["sum", "law", "classes"])
def test_files_of_version_2_predict_the_same_and_say_what_they_lack(kind, path):
    X = pd.DataFrame({"x": [1.25, 1.75], "kind": ["a", "b"]})
    released = json.loads((FILES / "predictions_2.json").read_text())[kind]
    for model in (old := sp.load(FILES / f"version_2_{kind}.json"), reloaded(old, path)):
        outputs = model.predict_proba(X) if kind == "classes" else model.predict(X)
        assert_allclose(outputs, released, rtol=1e-13)
        with pytest.raises(ValueError, match="holds no record of the training data"):
            model.extrapolates(X)
        with pytest.raises(ValueError, match=r"row 1 has a gap, but .* older format"):
            model.predict(X.assign(x=[1, np.nan]))
        if kind != "classes":
            with pytest.raises(ValueError, match="holds no intervals; fit the model again"):
                model.predict_interval(X)


@pytest.fixture
def whole(rng):
    """A model with every part, and rows that need them all."""
    X = np.column_stack([rng.lognormal(0, 1.5, 150), rng.uniform(0, 1, 150)]).repeat(3, axis=0)
    y = np.log(X[:, 0]) + np.sin(40 * X[:, 1]) + 0.05 * rng.standard_normal(450)
    X[:30, 0], y[100] = np.nan, 50
    with pytest.warns(UserWarning, match="30 of 450 rows"):
        model = sp.SwarmRegressor(hidden=1, random_state=0).fit(X, y)
    assert all([model.model_.kriging, model.model_.corrections, model.model_.input_scaling.warps])
    return model, np.vstack([X[::40], [[1e6, 0.5], [1, 0.123]]])


def answers(model, X):
    return [*model.predict(X, return_std=True), *model.predict_interval(X).T, model.extrapolates(X)]


def test_a_file_keeps_intervals_suspects_gaps_and_the_domain(whole, path):
    model, X = whole
    copy = reloaded(model, path)
    assert_array_equal(answers(copy, X), answers(model, X))
    assert copy.suspects_.tolist() == [100]
    assert json.loads(path.read_text())["version"] == 3


def test_a_missing_key_of_the_current_version_is_named(whole, path):
    whole[0].save(path)
    text = path.read_text()
    trails = [t for t in leaves(json.loads(text)) if isinstance(t[-1], str)]
    for *trail, key in (
        t for t in trails if t[0] not in ("format", "version", "parameters", "classes")
    ):
        document = part = json.loads(text)
        for step in trail:
            part = part[step]
        del part[key]
        path.write_text(json.dumps(document))
        with pytest.raises(ValueError, match="is damaged: it has no"):
            sp.load(path)


def leaves(part, trail=()):
    if isinstance(part, dict | list):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            yield (*trail, key)
            yield from leaves(value, (*trail, key))


@pytest.mark.parametrize("file", sorted(FILES.glob("version_1*.json")), ids=lambda file: file.stem)
def test_damage_anywhere_gives_a_clear_error_or_does_no_harm(file, path):
    X, refused = np.array([[2.0, 3.0]]), 0
    expected = sp.load(file).predict(X)
    for *trail, key in leaves(json.loads(file.read_text())):
        document = part = json.loads(file.read_text())
        for step in trail:
            part = part[step]
        del part[key]
        path.write_text(json.dumps(document))
        try:
            model = sp.load(path)
        except ValueError as error:
            refused += str(path) in str(error)
        else:
            assert_array_equal(model.predict(X), expected)
    assert refused > 30


def test_a_failed_save_leaves_the_old_file(data, path):
    model = sp.SwarmRegressor(hidden=1, members=1).fit(*data)
    path.write_text("old")
    model.model_.members[0, -1] = np.nan
    with pytest.raises(ValueError, match="JSON"):
        model.save(path)
    assert {file.name: file.read_text() for file in path.parent.iterdir()} == {"model.json": "old"}
