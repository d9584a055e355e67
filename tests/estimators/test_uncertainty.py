"""Intervals, extrapolation and gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmprop as sp

with_gaps = pytest.mark.filterwarnings("ignore:.*have gaps in")


def fit(X, y, *arguments):
    return sp.SwarmRegressor(*arguments, random_state=0).fit(X, y)


def table(rng, rows, growing=False):
    X = rng.uniform(0.1, 1, (rows, 3))
    mean = 1 + 2 * np.sin(3 * X[:, 0]) + 3 * X[:, 1] ** 2
    return X, mean + rng.standard_normal(rows) * (0.1 * mean if growing else 0.3)


def covered(model, X, y, level=0.9):
    low, high = model.predict_interval(X, level).T
    return (low <= y) & (y <= high)


@pytest.mark.parametrize("growing", [False, True])
@pytest.mark.parametrize(
    ("unit", "rows", "seeds"), [("sum", 20, 30), ("sum", 300, 8), ("product", 60, 12)]
)
def test_intervals_cover_as_often_as_they_say(unit, rows, seeds, growing):
    rates = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        model, new = fit(*table(rng, rows, growing), unit), table(rng, 1000, growing)
        rates.append([covered(model, *new, level).mean() for level in (0.5, 0.9, 0.95)])
    assert (np.abs(np.mean(rates, axis=0) - [0.5, 0.9, 0.95]) < [0.07, 0.04, 0.03]).all()


def test_the_width_follows_growing_noise(rng):
    model, (X, y) = fit(*table(rng, 2000, growing=True)), table(rng, 4000, growing=True)
    mean, deviation = model.predict(X, return_std=True)
    assert_array_equal(mean, model.predict(X))
    assert np.median(np.abs(deviation / (0.1 * mean) - 1)) < 0.1
    for part in (mean < np.quantile(mean, 0.25), mean > np.quantile(mean, 0.75)):
        assert covered(model, X, y)[part].mean() == pytest.approx(0.9, abs=0.04)


def test_a_skewed_interval_misses_equally_on_both_sides(rng):
    X = rng.uniform(0, 1, (6000, 1))
    y = X[:, 0] + rng.exponential(1, 6000)
    low, high = fit(X[:2000], y[:2000]).predict_interval(X[2000:], 0.8).T
    assert_allclose([np.mean(y[2000:] < low), np.mean(y[2000:] > high)], 0.1, atol=0.025)


def test_intervals_widen_away_from_the_data(rng):
    x = np.concatenate([rng.uniform(0, 1, 100), rng.uniform(3, 4, 100)])
    model, at = fit(x[:, None], np.sin(3 * x) + 0.05 * rng.standard_normal(200)), [[0.5], [2], [6]]
    inside, between, beyond = np.ptp(model.predict_interval(at), axis=1)
    assert 3 * inside < between < beyond
    assert model.extrapolates(at).tolist() == [False, True, True]


def test_the_shapes_and_levels_of_intervals(rng):
    X, y = table(rng, 40)
    model = fit(X, np.column_stack([y, 1e200 * y]))
    mean, deviation = model.predict(X[:5], return_std=True)
    narrow, wide = (model.predict_interval(X[:5], level) for level in (0.9, 0.999))
    assert (mean.shape, deviation.shape, wide.shape) == ((5, 2), (5, 2), (5, 2, 2))
    assert (
        np.diff([wide[..., 0], narrow[..., 0], mean, narrow[..., 1], wide[..., 1]], axis=0) > 0
    ).all()
    assert_allclose(deviation[:, 1], 1e200 * deviation[:, 0], rtol=0.01)
    for level in (0, 1, 90, "0.9"):
        with pytest.raises(ValueError, match="level must be a number in"):
            model.predict_interval(X, level)


@pytest.mark.parametrize("estimator", [sp.SwarmRegressor, sp.SwarmClassifier])
def test_rows_unlike_the_training_data_are_marked(rng, estimator):
    a = rng.uniform(100, 200, 2500)
    X = np.column_stack([a, a + 3 * rng.standard_normal(2500), rng.lognormal(0, 1, 2500)])
    model = estimator(hidden=2, random_state=0).fit(X[:500], X[:500, 0] > 150)
    assert not model.extrapolates(X[:500]).any()
    assert model.extrapolates(X[500:]).mean() < 0.03
    rows = [[150, 150, 1], [0, 150, 1], [0.15, 0.15, 1], [120, 180, 1], [150, 150, 1e4]]
    assert model.extrapolates(rows).tolist() == [False, True, True, True, True]


def test_the_hole_in_a_ring_is_marked(rng):
    angle = rng.uniform(0, 2 * np.pi, 300)
    X = np.column_stack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.9, 1.1, (300, 1))
    assert fit(X, X[:, 0]).extrapolates([[0, 0], [1, 0]]).tolist() == [True, False]


@with_gaps
def test_rows_with_gaps_are_learned_from_and_get_wider_intervals(rng):
    (X, y), (new, truth) = table(rng, 600), table(rng, 3000)
    complete = fit(X, y)
    X[np.arange(600), rng.integers(0, 3, 600)] = np.nan  # so that no row is complete
    with pytest.warns(UserWarning, match="600 of 600 rows, the first being row 0, have gaps"):
        model = fit(X, y)
    assert model.score(new, truth) > complete.score(new, truth) - 0.03
    new[:, 1] = np.nan
    for either in (model, complete):
        assert 0.86 < covered(either, new, truth).mean() < 0.97
    assert model.extrapolates(new).mean() < 0.05
    with pytest.warns(UserWarning, match="had none in training"):
        assert complete.extrapolates(new).all()


@with_gaps
def test_a_gap_is_filled_from_a_related_input_and_can_itself_be_a_sign(rng):
    a = rng.uniform(0, 10, 300)
    X = np.column_stack([a, 2 * a + 0.1 * rng.standard_normal(300)])
    assert fit(X, a).predict([[np.nan, 18]]) == pytest.approx(9, abs=0.2)
    X[:100, 0] = np.nan
    labels = np.arange(300) < 100
    assert sp.SwarmClassifier(random_state=0).fit(X, labels).score(X, labels) == 1


@with_gaps
def test_a_law_is_found_despite_gaps(rng):
    X = rng.uniform(1, 5, (100, 2))
    y = 3 * X[:, 0] / X[:, 1]
    X[:20, 0] = np.nan
    model = fit(X, y, "product")
    assert (model.formula(), model.suspects_.size) == ("3.0*x0*x1**-1", 0)
    assert np.isfinite(model.predict(X)).all()


@with_gaps
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", "N/A"])
def test_an_empty_category_is_a_category(rng, gap):
    X = pd.DataFrame({"x": pd.array([1, 2, None] * 30, "Int64"), "coat": ["zinc", gap] * 45})
    y = np.tile([1.0, 5], 45) + 0.01 * rng.standard_normal(90)
    model = fit(X, y)
    assert_allclose(model.predict(X.assign(coat=None)), 5, atol=0.05)
    assert not model.extrapolates(X).any()
    with pytest.warns(UserWarning, match="unseen category 'gold'"):
        assert model.extrapolates(X.assign(coat="gold")).all()
    with pytest.warns(UserWarning, match="unseen category 'gold'"):
        assert_allclose(model.predict(X.assign(coat="gold"), return_std=True)[1], 2, atol=0.1)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_rows_with_no_label_are_left_out_and_counted(data, gap):
    X, labels = data[0], np.where(data[1] > 0, "high", "low").tolist()
    without = sp.SwarmClassifier(random_state=0).fit(X[2:], labels[2:])
    with pytest.warns(UserWarning, match="2 of 70 rows, the first being row 0, have no target"):
        model = sp.SwarmClassifier(random_state=0).fit(X, [gap, gap, *labels[2:]])
    assert model.classes_.tolist() == ["high", "low"]
    assert_array_equal(model.predict_proba(X), without.predict_proba(X))


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_one_heavy_row_does_not_set_the_intervals(rng, unit):
    model = sp.SwarmRegressor(unit, random_state=0).fit(*table(rng, 300), [2000] + [1] * 299)
    assert covered(model, *table(rng, 2000)).mean() > 0.84


@with_gaps
def test_one_gap_in_training_is_not_enough_to_calibrate_on():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        (X, y), (new, truth) = table(rng, 200), table(rng, 1000)
        X[0, 1] = new[:, 1] = np.nan
        assert covered(fit(X, y), new, truth).mean() > 0.8


@with_gaps
@pytest.mark.parametrize(
    ("gap", "kind"), [(pd.NA, list), (pd.NA, pd.DataFrame), ("N/A", pd.DataFrame)]
)
def test_every_spelling_of_a_missing_number(data, gap, kind):
    rows, (X, y) = data[0].tolist(), data
    rows[3][0], X[3, 0] = gap, np.nan
    assert_array_equal(fit(kind(rows), y).predict(kind(rows)), fit(X, y).predict(X))


def test_a_category_with_no_target_is_unseen(rng):
    X = pd.DataFrame({"kind": ["p", "q", "z"] * 20})
    with pytest.warns(UserWarning, match="have no target"):
        model = fit(X, np.tile([1, 3, np.nan], 20) + 0.1 * rng.standard_normal(60))
    with pytest.warns(UserWarning, match="unseen category 'z'"):
        assert_allclose(model.predict(X[:3]), [1, 3, 2], atol=0.1)


@with_gaps
def test_a_classifier_is_not_sure_of_a_row_that_shows_nothing(rng):
    labels = np.arange(300) % 3
    X = 10 * labels[:, None] + rng.standard_normal((300, 2))
    model = sp.SwarmClassifier(random_state=0).fit(X, labels)
    nothing, half = model.predict_proba([[np.nan, np.nan], [np.nan, 20]])
    assert_allclose(nothing, 1 / 3, atol=0.2)
    assert half[2] > 0.9
