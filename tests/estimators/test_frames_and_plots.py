import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import swarmprop as sp

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def frame(rng):
    return pd.DataFrame({"x": rng.uniform(1, 2, 60), "kind": rng.choice(["a", "b"], 60)})


def test_text_columns_of_a_frame_are_categories(frame, tmp_path):
    y = frame.x * np.where(frame.kind == "a", 1, 5)
    model = sp.SwarmRegressor(hidden=3, random_state=0).fit(frame, y)
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["x", "kind"])
    assert model.score(frame[["kind", "x"]], y) > 0.999
    model.save(tmp_path / "m.json")
    for copy in (sp.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(frame).tolist() == model.predict(frame).tolist()
    with pytest.warns(UserWarning, match="unseen category 'c'"):
        assert 2 < model.predict(pd.DataFrame({"x": [1.5], "kind": ["c"]}))[0] < 7
    with pytest.raises(ValueError, match="needs a data frame"):
        model.predict(np.ones((1, 2)))
    assert model.fit(frame[["x"]].to_numpy(), y).predict(np.ones((1, 1))).shape == (1,)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5", "2", "oops"] * 20, "also the text 'oops'"),
        (pd.date_range("2024", periods=60), "dates or times"),
        (pd.date_range("2024", periods=60, tz="Europe/Oslo"), "dates or times"),
        (pd.date_range("2024", periods=60).date, "dates or times"),
        (["5 mm", "8 mm"] * 30, "may be a quantity"),
        ([f"part{i}" for i in range(60)], "identifiers or dates"),
        (["2024-01-02", "2024-01-03"] * 30, "identifiers or dates"),
    ],
)
def test_text_that_is_not_categories_is_refused(frame, column, message):
    with pytest.raises(ValueError, match=message):
        sp.SwarmRegressor().fit(frame.assign(kind=column), frame.x)


def test_a_result_shows_its_stages(problem):
    result = sp.minimize(problem, method="pso(max_iter=5)+lm(max_iter=4)", seed=0)
    swarm, descent = (line.get_ydata() for line in result.plot().lines)
    assert swarm[:5].tolist() + descent[5:].tolist() == result.history.tolist()
    assert np.isnan([*swarm[5:], *descent[:4]]).all()
    assert f"fun: {result.fun:.10g}" in repr(result)
    assert "pso+lm" in repr(result)


def test_a_model_shows_what_it_learned(frame):
    X, y = frame[["x"]], (3 * frame.x**2).rename("area")
    model = sp.SwarmRegressor("product", random_state=0)
    assert repr(model) == "SwarmRegressor(random_state=0, unit='product')"
    assert repr(model.fit(X, y)).endswith(": area = 3.0*x**2>")
    _, comparison, _, short_list = model.plot(X, y).axes
    assert short_list.lines[0].get_xdata().tolist() == [f.size for f in model.law().formulas]
    assert comparison.lines[0].get_ydata().tolist() == model.predict(X).tolist()

    labels = np.where(frame.x > 1.5, "large", "small")
    classifier = sp.SwarmClassifier(hidden=2, random_state=0).fit(X, labels)
    _, confusion, learning = classifier.plot(X, labels).axes
    assert learning.get_xlabel() == "iteration"
    counts = confusion.images[0].get_array()
    assert (counts.sum(), counts.trace()) == (60, 60 * classifier.score(X, labels))


def test_the_picture_has_the_important_effects_and_marks_the_suspects(rng, tmp_path):
    X = pd.DataFrame(rng.uniform(0, 1, (200, 2)), columns=["idle", "$a_$ " + "long " * 30])
    X["kind"] = rng.choice(["$p_$", "q"], 200)
    y = (3 * X.iloc[:, 1] + (X.kind == "q") + rng.normal(0, 0.01, 200)).to_numpy(copy=True)
    y[7] += 50
    sp.SwarmRegressor(random_state=0).fit(X, y).save(tmp_path / "model.json")
    model = sp.load(tmp_path / "model.json")
    for figure in (model.plot(), model.plot(X, y)):
        _, residuals, ranking, slope, kinds = figure.axes
        assert residuals.lines[1].get_ydata() == pytest.approx(50, abs=0.1)
        assert ranking.get_yticklabels()[-1].get_text() == "idle"
        line = next(line for line in slope.lines if line.get_label() == "model")
        assert np.diff(line.get_ydata()[[50, 250]]) / np.diff(
            line.get_xdata()[[50, 250]]
        ) == pytest.approx(3, 0.02)
        assert [label.get_text() for label in kinds.get_xticklabels()] == ["$p_$", "q"]
        figure.savefig(tmp_path / "fit.png")
    assert len(model.plot(X[100:], y[100:]).axes[1].lines) == 2  # the rows, and the line at zero
