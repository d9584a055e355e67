"""Gross errors lose their pull and are named, and real extremes are left alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import swarmprop as sp

SEEDS = range(10)


def fit(X, y, **options):
    return sp.SwarmRegressor(random_state=0, **options).fit(X, y)


def table(rng, rows, noise=0.02):
    X = rng.uniform(1, 5, (rows, 2))
    return X, 2 * X[:, 0] * np.sqrt(X[:, 1]) * (1 + noise * rng.standard_normal(rows))


@pytest.mark.parametrize(
    ("rows", "column", "factor"),
    [
        (200, None, 10),
        (200, None, 0.1),
        (200, None, -1),
        (30, None, 10),
        (200, 0, 10),
        (200, 1, 1000),
    ],
)
def test_one_typo_is_named_and_does_no_harm(rows, column, factor):
    right = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y = table(rng, rows)
        (y if column is None else X[:, column])[7] *= factor
        model = fit(X, y)
        right += model.suspects_.tolist() == [7] and model.score(*table(rng, 500)) > 0.99
    assert right >= 9


def test_many_typos_cost_little(rng):
    (X, y), (new, truth) = table(rng, 2000, 0.1), table(rng, 2000, 0.1)
    wrong = np.sort(rng.choice(2000, 40, replace=False))
    dirty = y.copy()
    dirty[wrong] *= 10
    clean, robust, plain = fit(X, y), fit(X, dirty), fit(X, dirty, robust=False)
    errors = [np.sqrt(np.mean((m.predict(new) - truth) ** 2)) for m in (clean, robust, plain)]
    assert robust.suspects_.tolist() == wrong.tolist()
    assert (clean.suspects_.size, plain.suspects_.size) == (0, 0)
    assert errors[1] < 1.02 * errors[0] < errors[2] / 1.3


def test_a_typo_among_repeats_is_outvoted(rng):
    dose = np.arange(5).repeat(6)
    y = np.array([10, 30, 12, 35, 11])[dose] + 0.3 * rng.standard_normal(30)
    y[2] = 31  # which would be ordinary at another dose
    model = fit(dose[:, None], y)
    assert model.suspects_.tolist() == [2]
    assert model.predict([[0]]) == pytest.approx(10, abs=0.5)


def test_a_law_is_found_past_a_typo(rng):
    X, y = table(rng, 200, 0)
    y[7] *= 10
    model = fit(X, y, unit="product")
    assert (model.formula(), model.suspects_.tolist()) == ("2.0*x0*x1**0.5", [7])


def test_suspects_are_numbered_as_the_rows_were_given(rng):
    X, y = table(rng, 100)
    y[[3, 60]] *= 10
    y[5] = np.nan
    with pytest.warns(UserWarning, match="1 of 100 rows, the first being row 5, have no target"):
        model = sp.SwarmRegressor().fit(X, y, sample_weight=np.arange(100) != 3)
    assert model.suspects_.tolist() == [60]


@pytest.mark.parametrize(("inputs", "rows", "width"), [(1, 200, 0.02), (2, 400, 0.15)])
def test_a_sharp_peak_is_no_outlier(inputs, rows, width):
    kept = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (rows, inputs))
        y = X[:, 0] + 10 * np.exp(-(X**2).sum(axis=1) / width**2 / 2)
        model = fit(X, y + 0.05 * rng.standard_normal(rows))
        kept += not model.suspects_.size and model.predict(X).max() > 0.85 * y.max()
    assert kept >= 9


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(0, 1.5, n),
        lambda rng, n: rng.exponential(1, n) * (rng.random(n) < 0.08),
        lambda rng, n: rng.poisson(0.3, n),
        lambda rng, n: 5 + rng.standard_t(3, n),
    ],
    ids=["log-normal", "mostly zero", "counts", "heavy tails"],
)
def test_a_skewed_target_keeps_its_mean(draw):
    ratios, suspects = [], 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 1, (600, 2))
        y = np.exp(X[:, 0]) * draw(rng, 600)
        model = fit(X, y)
        suspects += model.suspects_.size
        ratios.append(model.predict(X).mean() / y.mean())
    assert suspects <= 2
    assert_allclose(np.mean(ratios), 1, atol=0.04)


def test_a_far_row_that_follows_the_trend_is_kept(rng):
    x = np.append(rng.uniform(1, 2, 60), 10)
    model = fit(x[:, None], x**2 + 0.02 * rng.standard_normal(61))
    assert not model.suspects_.size
    assert model.predict([[10]]) == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize("factor", [100, 1e200])
def test_a_wild_input_hides_nothing(rng, unit, factor):
    X, y = table(rng, 200)
    row = y.argsort()[100]
    X[row, 0] *= factor
    model, (new, truth) = fit(X, y, unit=unit), table(rng, 500)
    assert model.suspects_.tolist() == [row]
    assert model.score(new, truth) > 0.99
    assert model.extrapolates(new).mean() < 0.05


def test_a_small_whole_weight_does_not_vouch_for_a_typo(rng):
    X, y = table(rng, 200)
    y[7] *= 10
    assert sp.SwarmRegressor(random_state=0).fit(X, y, np.full(200, 5)).suspects_.tolist() == [7]
