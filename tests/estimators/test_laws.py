import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose

import swarmprop as sp
from swarmprop.formulas.formula import _symbol


def fit(X, y, **options):
    return sp.SwarmRegressor("product", random_state=0, **options).fit(X, y)


def decades(rng, rows=200, **columns):
    return pd.DataFrame({name: 10 ** rng.uniform(*span, rows) for name, span in columns.items()})


def powers(model, terms=None):
    formula = model.law().formula(terms)
    return sorted([(f.input, f.exponent) for f in term.factors] for term in formula.terms)


def through_sympy(formula, frame):
    function = sympy.lambdify(list(map(sympy.Symbol, frame.columns)), sympy.sympify(formula))
    return function(*frame.to_numpy().T)


@pytest.mark.parametrize(
    "formula",
    [
        "1.0 + 2.0*x**-0.5",
        "3.0*x*z**-2",
        "-4.0 + 0.25*x**(1/3)*z**1.5",
        "7.0*x**0.8",
        "1.3*x**0.37",
        "5.0*x**2 - 0.5*z**-1",
    ],
)
def test_an_exact_law_is_printed_as_it_was_written(rng, formula):
    X = decades(rng, x=(-1, 1), z=(-1, 1), idle=(2, 3))
    assert fit(X, eval(formula, dict(X))).formula() == formula


@pytest.mark.parametrize(
    "formula", ["2.0*x**3*z**-1", "0.5*sign(x)*abs(x)**2", "1.0 + 1.0*abs(x)**1.5*z**2"]
)
def test_inputs_of_both_signs(rng, formula):
    X = decades(rng, x=(-1, 1), z=(-1, 1)) * rng.choice([-1, 1], (200, 2))
    assert fit(X, eval(formula, {**X, "sign": np.sign})).formula() == formula


def test_zeros_and_flags(rng):
    X = pd.DataFrame({"x": rng.integers(0, 9, 200), "on": rng.integers(0, 2, 200)})
    assert fit(X, 3 * X.x**0.5 + 2 * X.on).formula() == "3.0*x**0.5 + 2.0*on"


def test_the_surface_is_recovered_exactly():
    train, test, _ = sp.get_function("surface").draw(0)
    model = fit(*train, hidden=2)
    assert powers(model) == [[(0, 3), (1, 7)], [(0, 6)]]
    assert_allclose(model.predict(test.X), test.y, atol=1e-14)


@pytest.mark.parametrize("additive", [False, True])
def test_a_law_that_spans_decades_is_found_under_either_noise(rng, additive):
    X = decades(rng, density=(0, 3), speed=(-1, 1), area=(-2, 0))
    drag = 0.5 * X.density * X.speed**2 * X.area
    model = fit(X, drag + 0.02 * (drag.std() if additive else drag) * rng.standard_normal(200))
    assert_allclose(powers(model), [[(0, 1), (1, 2), (2, 1)]], atol=0.03)
    assert model.law().formula().intercept == 0
    assert (model.law().floor is None) == additive


def test_the_weighting_can_be_overridden(rng):
    X = decades(rng, x=(-1, 1))
    y = X.x**2 * (1 + 0.05 * rng.standard_normal(200))
    assert fit(X, y, error="absolute").law().floor is None
    assert fit(X, X.x + rng.random(200), error="relative").law().floor < 1


@pytest.mark.parametrize("name", ["sines", "camel", "cubic"])
def test_every_formula_computes_what_it_says(name):
    train, test, _ = sp.get_function(name).draw(0)
    names = ["E", "flow rate"][: train.X.shape[1]]
    seen, new = (pd.DataFrame(rows.X, columns=names) for rows in (train, test))
    model = fit(seen, train.y + 0.01 * np.random.default_rng(0).standard_normal(len(seen)))
    assert_allclose(through_sympy(model.formula(), new), model.predict(new), rtol=1e-9, atol=1e-9)
    for entry, formula in enumerate(model.law().formulas):
        errors = through_sympy(model.formula(entry=entry), seen) - train.y
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(formula.rmse, rel=0.05, abs=0.02)


@pytest.mark.parametrize(
    "name", ["lambda", "I", "gamma", "abs", "=1+1", "it's", "µ", "größe", "ความเร็ว", "गति"]
)
def test_awkward_names_stay_names(rng, name):
    X = decades(rng, 30, **{name: (0, 1)})
    assert sympy.sympify(fit(X, 2 * X[name]).formula()) == 2.0 * sympy.Symbol(name)


def test_standard_errors_match_the_scatter_between_data_sets():
    """Ten repeats of a row share one error, which must not count tenfold."""
    estimates, errors = [], []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(-1, 1, 40)
        y = x**0.64 * (1 + 0.02 * rng.standard_normal(40))
        y = y.repeat(10) * (1 + 0.005 * rng.standard_normal(400))
        (term,) = fit(x.repeat(10)[:, None], y, hidden=1).law().formula().terms
        estimates.append(term.factors[0].exponent)
        errors.append(term.factors[0].error)
    assert np.mean(estimates) == pytest.approx(0.64, abs=0.003)
    assert 0.6 < np.mean(errors) / np.std(estimates) < 1.6


def test_the_report(rng):
    X = decades(rng, x=(0, 1), z=(0, 1))
    model = fit(X, pd.Series(X.x**2 + 30 / X.z, name="cost"))
    assert model.law().ranges == tuple(zip(X.min(), X.max(), strict=True))
    assert [len(formula.terms) for formula in model.law().formulas] == [0, 1, 2]
    assert model.report().startswith(f"cost = {model.formula()}\n")
    assert model.formula(1) in model.report()
    with pytest.raises(ValueError, match="terms must be one of 0, 1, 2"):
        model.formula(5)
    with pytest.raises(ValueError, match="only product units"):
        sp.SwarmRegressor(hidden=1, members=1).fit(X, X.x).formula()


def test_each_output_has_its_own_formula(rng):
    X = decades(rng, x=(0, 1))
    model = fit(X, np.column_stack([2 * X.x, 1 / X.x]))
    assert model.formula() == ["2.0*x", "1.0*x**-1"]
    assert model.formula(output=1) == "1.0*x**-1"


def test_exponents_are_bounded(rng):
    X = decades(rng, x=(0, 0.3))
    assert powers(fit(X, X.x**30, hidden=1)) == [[(0, 8)]]
    assert powers(fit(X, X.x**30, hidden=1, max_exponent=40)) == [[(0, 30)]]


def test_a_wave_is_not_written_as_terms_that_cancel(rng):
    X = decades(rng, x=(0, 1))
    (term,) = fit(X, np.sin(X.x) + 0.01 * rng.standard_normal(200)).law().formula().terms
    assert [factor.function for factor in term.factors] == ["sin"]


@pytest.mark.parametrize("name", ["graph", "sines"])
@pytest.mark.parametrize("seed", range(4))
def test_nothing_explodes_near_zero(name, seed):
    train, test, _ = sp.get_function(name).draw(seed)
    model = fit(*train)
    assert np.mean((model.predict(test.X) - test.y) ** 2) <= np.mean(
        (train.y.mean() - test.y) ** 2
    ) * (1 + 1e-12)
    assert np.abs(model.predict([[0, 1], [1e-9, 1e-9], [1, 0]])).max() < 3 * np.ptp(train.y)


def test_a_real_pole_is_kept_although_the_input_nears_zero(rng):
    x = rng.uniform(0, 10, (200, 1))
    assert powers(fit(x, 3 / x[:, 0] * (1 + 0.05 * rng.standard_normal(200)))) == [[(0, -1)]]


def test_eight_planets():
    distance = np.array([[0.387], [0.723], [1], [1.524], [5.203], [9.537], [19.19], [30.07]])
    period = [0.2408, 0.6152, 1, 1.8808, 11.862, 29.457, 84.01, 164.8]
    assert powers(fit(distance, period)) == [[(0, 1.5)]]


@pytest.mark.parametrize(
    "options", [{"hidden": "prune"}, {"hidden": "topology"}, {"method": "pso+backprop"}], ids=str
)
def test_other_searches_find_a_law_too(rng, options):
    X = decades(rng, x=(0, 1), z=(0, 1))
    y = X.x**2 + 30 / X.z + 0.1 * rng.standard_normal(200)
    assert powers(fit(X, y, max_hidden=3, **options)) == [[(0, 2)], [(1, -1)]]


def test_a_long_table_is_searched_on_a_part(rng):
    X = decades(rng, 5000, x=(0, 1))
    (term,) = fit(X, X.x**0.64 * (1 + 0.1 * rng.standard_normal(5000))).law().formula().terms
    assert term.factors[0].error == pytest.approx(0.1 / np.log(X.x).std() / 5000**0.5, rel=0.15)


def test_a_wide_table_is_screened(rng):
    X = rng.uniform(1, 3, (150, 200)) * np.where(
        np.arange(200) % 2, rng.choice([-1, 1], (150, 200)), 1
    )
    model = fit(X, X[:, 40] ** 2 * X[:, 151] ** 3)
    assert model.formula() == "1.0*x40**2*x151**3"
    assert_allclose(model.predict(X), X[:, 40] ** 2 * X[:, 151] ** 3)


@pytest.mark.parametrize(
    ("x", "y", "formula"),
    [([1, 2, 3], [1, 4, 9], "1.0*x0**2"), ([0, 1] * 50, [10, 15] * 50, "10.0 + 5.0*x0")],
)
def test_very_few_distinct_rows(x, y, formula):
    assert fit(np.reshape(x, (-1, 1)), y).formula() == formula


def test_a_law_never_passes_through_the_noise_of_a_few_rows(rng):
    x = np.repeat([1.0, 2, 3, 4], 20)
    model = fit(x[:, None], 5 * x**2 * (1 + 0.01 * rng.standard_normal(80)))
    assert_allclose(powers(model), [[(0, 2)]], atol=0.02)
    assert fit([[1], [2]], [3, 8]).formula() == "5.5"


@pytest.mark.parametrize(("rows", "seeds"), [(20, [3, 5, 20, 22, 26]), (60, range(8))])
def test_a_decay_is_not_taken_for_a_pole(rows, seeds):
    """On fewer rows that stay far from zero, the two cannot always be told apart."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 5, (rows, 1))
        model = fit(x, np.exp(-x[:, 0]) * (1 + 0.05 * rng.standard_normal(rows)))
        assert abs(model.predict([[0]])[0]) < 10


def test_a_step_at_zero_is_written_as_a_sign(rng):
    X = pd.DataFrame({"count": rng.integers(0, 4, 200), "z": rng.uniform(1, 2, 200)})
    model = fit(X, 2 * (X["count"] > 0) + X.z + 0.01 * rng.standard_normal(200))
    assert "*sign(count)" in model.formula()
    assert_allclose(through_sympy(model.formula(), X), model.predict(X))


def test_one_outputs_pole_leaves_the_others_alone(rng):
    X = rng.uniform(1, 2, (50, 2))
    first, second = fit(X, np.column_stack([X[:, 1], 1 / X[:, 0]])).predict([[0, 2]])[0]
    assert (first, np.isfinite(second)) == (pytest.approx(2), False)


def test_a_column_repeated_in_other_units(rng):
    X = decades(rng, inches=(0, 1)).assign(cm=lambda X: 2.54 * X.inches)
    assert fit(X, 3 * X.inches).formula() == "3.0*inches"


def test_every_name_of_sympys_is_quoted():
    assert [name for name in sympy.__all__ if not _symbol(name).startswith("Symbol(")] == []
    assert _symbol("speed") == "speed"
