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


def leaves(part, trail=()):
    if isinstance(part, dict | list):
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            yield (*trail, key)
            yield from leaves(value, (*trail, key))


@pytest.mark.parametrize("file", sorted(FILES.glob("*.json")), ids=lambda file: file.stem)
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
