import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import swarmprop as sp

BONUS = {"steel": 0.0, "brass": 1.0, "cast iron": -1.0}


def strength(heat, coats, metal, **others):
    return 10 - ((heat - 60) / 10) ** 2 - (coats - 3.3) ** 2 / 2 + BONUS[metal] + others["mix %"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    columns = {"heat": rng.uniform(30, 90, 500), "coats": rng.integers(1, 7, 500)}
    columns |= {"mix %": rng.uniform(0, 1, 500), "metal": rng.choice(list(BONUS), 500)}
    frame = pd.DataFrame(columns)
    true = [strength(**row) for row in frame.to_dict("records")]
    return frame.assign(strength=true + rng.normal(0, 0.02, 500))


@pytest.fixture(scope="module")
def model(frame):
    return sp.SwarmRegressor(random_state=0).fit(frame.iloc[:, :-1], frame.strength)


def test_it_finds_the_best_numbers_whole_numbers_and_category(model, frame):
    best = model.optimize("maximize")
    assert best.inputs == {
        "heat": pytest.approx(60, abs=1),
        "coats": 3,
        "mix %": pytest.approx(1, abs=0.05),
        "metal": "brass",
    }
    assert isinstance(best.inputs["coats"], int)
    row = pd.DataFrame([best.inputs])
    assert_allclose(
        [best.prediction, *best.interval], [*model.predict(row), *model.predict_interval(row)[0]]
    )
    assert frame.iloc[best.nearest.row].to_dict() == best.nearest.inputs | {
        "strength": best.nearest.value
    }
    assert best.nearest.inputs["metal"] == "brass"
    assert not best.extrapolates
    assert best == model.optimize("maximize")
    assert model.optimize("minimize").inputs["metal"] == "cast iron"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fix": {"Heat": 45.5, "metal": "STEEL"}}, {"heat": 45.5, "metal": "steel", "coats": 3}),
        ({"where": "heat + 10*coats <= 80"}, {"heat": 60, "coats": 2}),
        ({"where": ["metal != brass", "coats < 3"]}, {"metal": "steel", "coats": 2}),
        ({"where": "'cast iron' == `metal`"}, {"metal": "cast iron"}),
        ({"where": "0.2 <= mix % <= 0.5"}, {"mix %": 0.5}),
        ({"where": ["heat*`mix %` = 30", "heat >= 60"]}, {"heat": 60, "mix %": 0.5}),
        ({"ranges": {"heat": (70, None)}}, {"heat": 70}),
        ({"ranges": {"coats": (3.5, 6)}}, {"coats": 4}),
        ({"fractional": "coats"}, {"coats": 3.3}),
    ],
)
def test_what_is_fixed_or_required_holds(model, options, expected):
    inputs = model.optimize("maximize", **options).inputs
    for name, value in expected.items():
        assert inputs[name] == (value if isinstance(value, str) else pytest.approx(value, 0.03))


def test_it_hits_a_value_or_says_that_it_cannot(model):
    hit, missed = model.optimize(7.25), model.optimize(50)
    assert (hit.prediction, hit.reached) == (pytest.approx(7.25, abs=1e-6), True)
    assert strength(**hit.inputs) == pytest.approx(7.25, abs=0.1)
    assert (missed.prediction, missed.reached) == (pytest.approx(11.9, abs=0.2), False)
    assert "this is the nearest" in str(missed)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fix": {"het": 1}}, "is it 'heat'"),
        ({"fix": {"metal": "gold"}}, "categories of 'metal'"),
        ({"fix": {"heat": "hot"}}, "must be a number"),
        ({"fix": {"heat": 500}}, "unlike the training data"),
        ({"where": "heat + coats"}, "must compare"),
        ({"where": "heat + weight < 3"}, "'weight' is not one of the columns"),
        ({"where": "__import__('os') < heat"}, "cannot read|not one of"),
        ({"where": "heat > 200"}, "ranges meets 'heat > 200'"),
        ({"where": "metal < brass"}, "= or !="),
        ({"where": "metal + heat < 5"}, "has categories"),
        ({"where": "heat != 50"}, "is for categories"),
        ({"ranges": {"heat": (80, 40)}}, "in order"),
        ({"where": "heat < 50 and coats < 3"}, "give several"),
        ({"fix": {"heat": 40, "HEAT": 50}}, "fixed twice"),
        ({"level": 90}, "level"),
    ],
)
def test_a_bad_request_names_its_cause(model, options, words):
    with pytest.raises(ValueError, match=words):
        model.optimize("maximize", **options)


def test_it_leaves_correlated_data_only_when_asked_to():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 10, 200)
    X = pd.DataFrame({"a": a, "b": a + rng.uniform(-1, 1, 200)})
    fit = sp.FormulaRegressor("p*a + q*b").fit(X, X.a - X.b + rng.normal(0, 0.01, 200))
    assert 0.95 < fit.optimize("maximize").prediction < 1.3
    far = fit.optimize("maximize", extrapolate=True)
    assert far.prediction == pytest.approx(X.a.max() - X.b.min(), abs=0.05)
    assert (far.extrapolates, far.at_limits) == (True, ("a", "b"))


def test_the_optimum_of_a_designed_experiment_may_lie_between_its_runs():
    X = pd.DataFrame(list(product([-1, 0, 1], repeat=3)), columns=["a", "b", "c"]) * 1.5
    fit = sp.FormulaRegressor("t - (a - p)^2 - (b - q)^2 - (c - r)^2")
    fit.fit(X, 5 - ((X - [0.75, -0.6, 0.3]) ** 2).sum(axis=1))
    assert_allclose(list(fit.optimize("maximize").inputs.values()), [0.75, -0.6, 0.3], atol=1e-4)


def test_answers_are_honest_and_mostly_beat_the_best_row():
    honest = gains = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 4)) + 0.5 * rng.normal(size=(120, 4))
        peak = rng.normal(size=4)
        true = -((X - peak) ** 2).sum(axis=1)
        y = true + 0.05 * true.std() * rng.normal(size=120)
        best = sp.SwarmRegressor(random_state=0).fit(X, y).optimize("maximize")
        value = -((list(best.inputs.values()) - peak) ** 2).sum()
        honest += best.interval[0] <= value <= best.interval[1]
        gains += value > true.max()
    assert honest >= 16
    assert gains >= 12


def test_one_target_is_optimised_under_a_condition_on_another():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 2)), columns=["a", "b"])
    y = pd.DataFrame({"cost": X.a + X.b, "load": X.a * X.b})
    model = sp.SwarmRegressor(random_state=0).fit(X, y)
    best = model.optimize("minimize", output="cost", where="load >= 4")
    assert best.inputs == pytest.approx({"a": 2, "b": 2}, abs=0.05)
    with pytest.raises(ValueError, match="'cost', 'load'"):
        model.optimize("minimize")


def test_a_classifier_finds_where_a_class_is_likeliest():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    labels = np.where(np.hypot(*(X - 0.3).T) < 0.5, "pass", "fail")
    best = sp.SwarmClassifier(random_state=0).fit(X, labels).optimize("maximize", output="pass")
    assert math.dist(best.inputs.values(), (0.3, 0.3)) < 0.3
    assert (best.prediction > 0.95, best.interval, best.nearest.value) == (True, None, "pass")


def test_a_saved_model_gives_the_same_answers_and_an_old_one_says_why_not(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = sp.load(tmp_path / "model.json")
    assert loaded.optimize("maximize") == model.optimize("maximize")
    assert loaded.importances_.tolist() == model.importances_.tolist()
    old = sp.load(Path(__file__).parent / "files" / "version_2_sum.json")
    assert not hasattr(old, "importances_")
    with pytest.raises(ValueError, match="fit the model again"):
        old.optimize("maximize")


def test_of_a_large_table_the_best_rows_and_the_true_ranges_are_kept():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    fit = sp.FormulaRegressor("p*x0 + q*x1").fit(X, X.sum(axis=1))
    assert fit.optimize("maximize").nearest.row == X.sum(axis=1).argmax()
    assert (
        list(fit.optimize("maximize", extrapolate=True).inputs.values()) == X.max(axis=0).tolist()
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: sp.SwarmRegressor(random_state=0),
        lambda: sp.SwarmRegressor("product", random_state=0),
        lambda: sp.FormulaRegressor("a*x0 + b*x1 + c"),
    ],
)
def test_importances_are_shares_of_the_variance_in_any_units(make):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (600, 3))
    y = 2 * X[:, 0] + X[:, 1] + rng.normal(0, 0.01, 600)
    model = make()
    assert not hasattr(model, "importances_")
    assert_allclose(model.fit(X * [1e-6, 1e6, 1], y).importances_, [0.8, 0.2, 0], atol=0.04)


def test_importances_see_interactions_and_count_a_column_of_categories_once(model):
    assert model.importances_.argsort().tolist() == [2, 3, 1, 0]
    X = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    classifier = sp.SwarmClassifier(random_state=0).fit(X, X[:, 0] * X[:, 2] > 0)
    assert_allclose(classifier.importances_, [0.5, 0, 0.5], atol=0.06)
    assert not sp.SwarmRegressor().fit(X, np.ones(400)).importances_.any()


def test_a_value_is_judged_by_its_own_size_where_the_target_spans_decades():
    x = np.geomspace(1e-3, 1e4, 40)
    fit = sp.FormulaRegressor("a*x^b").fit(x, x**1.5)
    assert fit.optimize(1e-3).inputs["x"] == pytest.approx(0.01)
    assert not fit.optimize(-0.5).reached
    whole = sp.FormulaRegressor("a*x").fit(np.arange(1.0, 7), [10, 22, 28, 44, 47, 63])
    assert (whole.optimize(42).inputs, whole.optimize(42).reached) == ({"x": 4}, False)
    assert not fit.optimize("maximize", ranges={"x": (0, 1e6)}).extrapolates


def test_a_mixture_keeps_its_sum():
    X = pd.DataFrame(
        100 * np.random.default_rng(0).dirichlet([2, 2, 2], 80), columns=["a", "b", "c"]
    )
    fit = sp.FormulaRegressor("p*a*b + q*c").fit(X, X.a * X.b / 50 + X.c / 3)
    for fix in ({}, {"a": 20}, {"a": 30, "b": 30}):
        assert sum(fit.optimize("maximize", fix=fix).inputs.values()) == pytest.approx(
            100, abs=1e-6
        )


def test_settings_far_from_zero_are_printed_with_enough_digits():
    t = 1.7e9 + np.linspace(0.5, 100, 30)
    fit = sp.FormulaRegressor("a - (x - b)^2", start={"a": 1, "b": 1.7e9}).fit(
        t, -((t - 1700000039.7) ** 2)
    )
    assert "1700000039.7" in str(fit.optimize("maximize"))
    assert "1700000039.7" in fit.latex()


def test_the_extreme_rows_of_a_large_table_do_not_inflate_an_importance():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(20_000), rng.random(20_000) < 0.002])
    fit = sp.FormulaRegressor("p*x0 + q*x1").fit(X, X @ [1, 3] + rng.normal(0, 0.1, 20_000))
    assert fit.importances_[1] < 0.4
