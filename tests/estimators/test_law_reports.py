"""What a law's report says, on small and dirty tables, and how often it is right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmprop as sp


def fit(X, y, **options):
    X = np.reshape(X, (len(y), -1))
    return sp.SwarmRegressor("product", **{"random_state": 0} | options).fit(X, y)


def exponents(formula):
    return [{f.input: f.exponent for f in term.factors} for term in formula.terms]


@pytest.fixture
def saturating():
    """Six settings read twice each, which several forms fit equally well."""
    x = np.repeat([0.03, 0.07, 0.15, 0.3, 0.6, 1.2], 2)
    return x, 200 * x / (0.08 + x) + 9 * np.random.default_rng(3).standard_normal(12)


def test_repeats_show_a_line_at_three_doses(rng):
    x = np.repeat([1.0, 2, 3], 200)
    formula = fit(x, 10 + 5 * x + 0.1 * rng.standard_normal(600)).law().formula()
    assert exponents(formula) == [{0: 1}]
    assert_allclose([formula.intercept, formula.terms[0].coefficient], [10, 5], atol=0.05)


@pytest.mark.parametrize(
    ("low", "high", "a", "b"), [(275, 295, -273.15, 1), (1990, 2020, 2025, -1)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_line_far_from_the_origin(low, high, a, b, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(low, high, 50)
    formula = fit(x, (a + b * x) * (1 + 0.01 * rng.standard_normal(50))).law().formula()
    assert exponents(formula) == [{0: 1}]
    assert formula.intercept == pytest.approx(a, rel=0.01)


def test_six_rows_of_a_falling_curve():
    x, y = np.array([[1], [2], [4], [8], [16], [32]]), [100, 98, 85, 68, 43, 24]
    model = fit(x, y)
    assert model.score(x, y) > 0.95
    assert (np.diff(model.predict(np.linspace(1, 32, 50)[:, None])) < 0).all()


def test_a_line_in_two_of_four_collinear_shares(rng):
    X = rng.dirichlet([2, 10, 3, 6], 13) * 100
    y = 52 + 1.5 * X[:, 0] + 0.66 * X[:, 1] + 2 * rng.standard_normal(13)
    assert fit(X, y).score(X, y) > 0.93


def test_wide_scatter_about_a_power_law_over_decades(rng):
    x = 10 ** rng.uniform(-2, 4, 62)
    ((exponent,),) = map(
        dict.values, exponents(fit(x, x**0.75 * rng.lognormal(2, 0.7, 62)).law().formula())
    )
    assert exponent == pytest.approx(0.75, abs=0.06)


def test_a_vapour_pressure_stays_positive_and_close():
    T = np.arange(280.0, 640, 20)
    pressure = np.array([float(f"{p:.3g}") for p in np.exp(18.3 - 7350 / T)])
    assert_allclose(fit(T, pressure).predict(T[:, None]), pressure, rtol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_row_ten_times_too_low(seed):
    x = np.logspace(0, 6, 25)
    y = 10 * x**0.7 * (1 + 0.03 * np.random.default_rng(seed).standard_normal(25))
    y[-1] /= 10
    assert exponents(fit(x, y).law().formula()) == [{0: pytest.approx(0.7, abs=0.01)}]


@pytest.mark.parametrize(("rows", "idle", "slip", "least"), [(30, 0, 10, 20), (12, 10, 1, 16)])
def test_a_correlation_with_a_typo_or_many_idle_inputs(rows, idle, slip, least):
    right = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = 10 ** np.column_stack([rng.uniform(4, 6, rows), rng.uniform(0, 2, (rows, 1 + idle))])
        y = 0.023 * X[:, 0] ** 0.8 * X[:, 1] ** 0.4 * (1 + 0.05 * rng.standard_normal(rows))
        y[0] *= slip
        right += exponents(fit(X, y).law().formula()) == [pytest.approx({0: 0.8, 1: 0.4}, abs=0.07)]
    assert right >= least


def test_a_faint_term_among_forty_inputs(rng):
    X = rng.uniform(1, 5, (200, 40))
    assert fit(X, 100 * X[:, 0] ** 3 + X[:, 37]).formula() == "100.0*x0**3 + 1.0*x37"


def test_pure_noise_is_seldom_a_law():
    found = 0
    for seed in range(100):
        rng, rows = np.random.default_rng(seed), [8, 15, 40, 200][seed % 4]
        X = rng.uniform(1, 5, (rows, 1 + seed % 5))
        found += fit(X, seed % 3 * 5 + rng.standard_normal(rows), effort=0.5).law().found
    assert found <= 3


def test_no_law_is_said_with_the_best_rival(rng):
    y = 10 + rng.standard_normal(40)
    model = fit(rng.uniform(1, 5, (40, 2)), y)
    law = model.law()
    assert float(model.formula()) == pytest.approx(y.mean())
    rival = min(range(1, len(law.formulas)), key=lambda k: law.formulas[k].score)
    assert f"no law found. The best rival is {model.formula(entry=rival)}." in model.report()
    assert any(formula.is_plain for formula in law.formulas)


@pytest.mark.parametrize("rows", [8, 30])
def test_an_exponents_interval_covers_it(rows):
    covered = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x, exponent = 10 ** rng.uniform(0, 1.5, rows), rng.uniform(0.3, 2.5)
        y = 2.7 * x**exponent * (1 + 0.05 * rng.standard_normal(rows))
        factor = fit(x, y, effort=0.5).law().formula().terms[0].factors[0]
        covered += factor.interval[0] <= exponent <= factor.interval[1]
    assert covered >= 53


def test_the_plain_power_law_is_listed_as_least_squares_has_it():
    x = np.array([1.3, 1.4, 1.45, 1.55, 1.6, 1.7])
    y = 0.77 * x**3.86 + np.array([0.03, -0.03, 0.02, 0.01, -0.04, 0.02])
    usual = sp.FormulaRegressor("a*x0^b", error="absolute").fit(x[:, None], y).parameters_["b"]
    factors = [f.terms[0].factors[0] for f in fit(x, y).law().formulas if f.is_plain]
    assert pytest.approx((usual.value, usual.error), abs=0.003) in [
        (factor.exponent, factor.error) for factor in factors
    ]


def test_a_snapped_exponent_keeps_its_estimate(rng):
    x = rng.uniform(1, 9, 40)
    model = fit(x, 3 * x**2 * (1 + 0.05 * rng.standard_normal(40)))
    (term,) = model.law().formula().terms
    (factor,) = term.factors
    assert factor.exponent == 2 != factor.estimate
    assert factor.interval[0] < factor.estimate - factor.error < 2.05 < factor.interval[1] + 0.05
    assert term.interval[0] < term.estimate < term.interval[1]
    assert "exponent of x0: 2, estimated as " in model.report()


def test_close_rivals_are_listed_with_where_they_part(saturating):
    model = fit(*saturating)
    law, usual = model.law(), sp.FormulaRegressor("v*x0/(k + x0)", error="absolute")
    grid = np.linspace(0.03, 5, 9)[:, None]
    expected = usual.fit(saturating[0][:, None], saturating[1]).predict(grid)
    curves = [model.choose(k).predict(grid) for k in range(len(law.formulas))]
    assert any(np.allclose(curve, expected, rtol=0.005) for curve in curves)
    assert "disagree outside the data" in model.report()
    for entries, _, value, predictions in law.disagreements:
        assert not 0.03 <= value <= 1.2
        assert_allclose([model.choose(k).predict([[value]])[0] for k in entries], predictions)


def test_any_entry_can_be_saved_with_intervals_of_its_own(saturating, tmp_path):
    model, X = fit(*saturating), saturating[0][:, None]
    before = model.predict_interval(X)
    for entry in range(len(model.law().formulas)):
        (chosen := model.choose(entry)).save(tmp_path / "law.json")
        loaded = sp.load(tmp_path / "law.json")
        assert loaded.formula() == model.formula(entry=entry)
        assert loaded.report() == chosen.report()
        assert_array_equal(loaded.predict_interval(X), chosen.predict_interval(X))
    assert np.ptp(loaded.choose(0).predict_interval(X)[6]) > 1.5 * np.ptp(before[6])
    assert_array_equal(model.predict_interval(X), before)
    with pytest.raises(ValueError, match="entry"):
        model.choose(99)


def test_a_loss_that_falls_goes_on_falling(rng):
    """The table follows no short law, as each size has an offset of its own."""
    sizes = 10 ** rng.uniform(8, 10, 20)
    N, D = sizes.repeat(10), 10 ** rng.uniform(9, 11.5, 200)
    loss = 1.9 + 570 * N**-0.36 + 7600 * D**-0.43 + rng.normal(0, 0.015, 20).repeat(10)
    model = fit(np.column_stack([N, D]), loss + 0.005 * rng.standard_normal(200), effort=0.3)
    assert model.law().formula().rmse < 0.02
    larger = np.column_stack([np.geomspace(1e9, 3e11, 9), np.geomspace(3e10, 1e13, 9)])
    assert (np.diff(model.predict(larger)) < 0).all()


@pytest.mark.parametrize(
    "y",
    [
        [2, 4, 6, 8, 10, 12.1],
        [1, 2, 3, 4, 5, 5],
        [2, 2, 3, 4, 5, 5],
        np.round(np.arange(1, 11) ** 1.1),
    ],
)
def test_rounding_is_not_taken_for_a_law(y):
    formula = fit(np.arange(1.0, len(y) + 1), y).law().formula()
    assert formula.is_power_sum
    assert len(formula.terms) == 1


def test_whole_numbers_can_still_be_exact():
    assert fit([1, 2, 3, 4], [3, 5, 7, 9]).formula() == "1.0 + 2.0*x0"


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("interaction", [0, 2])
def test_a_factorial_design_gives_its_effects(rng, noise, interaction):
    design = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1.0]] * 4)
    y = 50 + design @ [4, -3] + interaction * design.prod(axis=1)
    model = fit(design, y + noise * rng.standard_normal(16))
    assert_allclose(model.predict([[0, 1], [0.5, 1]]), [47, 49 + interaction / 2], atol=0.15)
    assert any(formula.is_plain for formula in model.law().formulas)


def test_a_law_that_is_refused_for_its_pole_is_named(rng):
    x = np.r_[-10:0, 1:11] * 1.0
    model = fit(x, 3 / x * (1 + 0.02 * rng.standard_normal(20)))
    assert exponents(model.law().refused) == [{0: -1}]
    assert "It was refused" in model.report()


def test_a_constant_target_has_no_rival(rng):
    assert fit(rng.uniform(1, 2, 9), np.full(9, 3.3)).law().formulas[0].intercept == 3.3
    assert "rival" not in fit(rng.uniform(1, 2, 9), np.full(9, 3.3)).report()


def test_a_coefficients_interval_allows_for_a_snapped_exponent():
    covered = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.uniform(1, 10, 12)
        model = fit(x, 2.7 * x**1.43 * (1 + 0.05 * rng.standard_normal(12)), effort=0.3)
        low, high = model.law().formula().terms[0].interval
        covered += low <= 2.7 <= high
    assert covered >= 35
