"""Laws beyond sums of powers: that they are found, and written cleanly."""

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose

import swarmprop as sp

NUMPY = {name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tanh", "sqrt")}
NUMPY["asin"] = np.arcsin


def fit(X, y, **options):
    return sp.SwarmRegressor("product", **{"random_state": 0} | options).fit(X, y)


def table(rng, formula, rows=200, **ranges):
    X = pd.DataFrame({name: rng.uniform(*span, rows) for name, span in ranges.items()})
    return X, eval(formula, NUMPY | dict(X))


def through_sympy(formula, frame):
    function = sympy.lambdify(list(map(sympy.Symbol, frame.columns)), sympy.sympify(formula))
    return function(*frame.to_numpy().T)


def functions_in(model):
    formulas = model.law().formulas
    return {f.function for each in formulas for t in each.walk() for f in t.factors} - {None}


@pytest.mark.parametrize(
    ("formula", "ranges"),
    [
        ("4200.0*exp(-780.0/x)", {"x": (280, 420)}),
        ("12.0*x/(0.3 + x)", {"x": (0.05, 4)}),
        ("x/sqrt(1 - z**2)", {"x": (1, 5), "z": (0.1, 0.9)}),
        ("2.5*x*sin(3.0*z)", {"x": (1, 5), "z": (-3, 3)}),
        ("7.0 + 3.0*log(x)", {"x": (2, 900)}),
        ("x*log(1 + z)", {"x": (1, 5), "z": (0.1, 30)}),
        ("x*tanh(0.4*z)", {"x": (1, 5), "z": (-8, 8)}),
        ("asin(x/z)", {"x": (0.1, 1), "z": (1.1, 3)}),
        ("x/(exp(0.7*z) - 1)", {"x": (1, 5), "z": (0.5, 6)}),
        ("9.0/(1 + 40.0*exp(-0.6*x))", {"x": (0, 15)}),
        ("3.0*exp(-0.2*(x - 532.0)**2)", {"x": (525, 540)}),
    ],
)
def test_an_exact_law_is_found_in_a_form_as_short_as_its_own(rng, formula, ranges):
    X, y = table(rng, formula, **ranges)
    model, (new, expected) = fit(X, y), table(rng, formula, **ranges)
    assert_allclose(model.predict(new), expected, atol=1e-8 * expected.std())
    assert_allclose(through_sympy(model.formula(), new), model.predict(new), atol=1e-9 * y.std())
    assert sympy.count_ops(model.formula()) <= sympy.count_ops(formula) + 2


@pytest.mark.parametrize("name", ["sines", "graph"])
def test_the_curves_with_waves_are_exact(name):
    curve = sp.get_function(name)
    train, test, _ = curve.draw(0)
    model = fit(*train, hidden=curve.hidden["product"])
    assert_allclose(model.predict(test.X), test.y, atol=1e-9)


def test_units_change_only_the_numbers(rng):
    X, y = table(rng, "x*exp(-z/w)", x=(1, 5), z=(1, 5), w=(1, 5))
    assert fit(X * [1e-9, 1e7, 1e-3], y).formula() == "1000000000.0*x*exp(-1e-10*z/w)"


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_inputs_at_the_ends_of_the_range_of_floats(rng, size):
    X, y = table(rng, "3*x**2/z", x=(1, 3), z=(1, 3))
    model = fit(X * size, y)
    assert_allclose(model.predict(X * size), y, rtol=1e-10)
    first = (X * size).iloc[0].to_dict()
    assert float(sympy.sympify(model.formula()).subs(first)) == pytest.approx(y[0])


@pytest.mark.parametrize(("start", "span"), [(1995, 30), (1.7e9, 1e5)])
def test_an_exponential_of_the_calendar(rng, start, span):
    X, y = table(rng, f"5*exp(15*(time - {start})/{span})", time=(start, start + span))
    model = fit(X, y)
    assert_allclose(model.predict(X), y, rtol=1e-6)
    assert_allclose(through_sympy(model.formula(), X), y, rtol=1e-6)


@pytest.mark.parametrize(
    "formula", ["4*e*((s/r)**12 - (s/r)**6)", "log(e) + 0.5*log(r)", "e - 273.15*s"]
)
def test_terms_that_cancel_can_be_the_law(rng, formula):
    X, y = table(rng, formula, e=(1, 3), s=(1, 1.2), r=(1, 2.5))
    assert_allclose(fit(X, y).predict(X), y, atol=1e-9 * y.std())


@pytest.mark.parametrize("seed", [1, 3])
def test_the_few_rows_of_another_sign_are_not_taken_for_faults(seed):
    """With an absolute value in it, the law would be exact on all the other rows."""
    ranges = {"e": (1, 3), "s": (1, 1.2), "r": (1, 2.5)}
    X, y = table(np.random.default_rng(seed), "4*e*((s/r)**12 - (s/r)**6)", **ranges)
    assert 0 < (y > 0).mean() < 0.15
    assert_allclose(fit(X, y).predict(X), y, atol=1e-9 * y.std())


def test_a_law_is_found_under_noise(rng):
    X, y = table(rng, "x*exp(-z/w)", 300, x=(1, 5), z=(1, 5), w=(1, 5), idle=(1, 5))
    model = fit(X, y * (1 + 0.02 * rng.standard_normal(300)))
    (term,) = model.law().formula().terms
    linear, decay = term.factors
    assert (linear.input, linear.exponent, decay.function) == (0, 1, "exp")
    assert [(f.input, f.exponent) for f in decay.argument.terms[0].factors] == [(1, 1), (2, -1)]
    low, high = decay.argument.terms[0].conditional
    assert low < -1 < high < low + 0.02


@pytest.mark.parametrize("functions", [(), ("power",), ("sin",), ["exp", "log"]])
def test_functions_narrow_the_family(rng, functions):
    X, y = table(rng, "exp(-x)*cos(2*x)", 60, x=(0, 3))
    model = fit(X, y + 0.01 * rng.standard_normal(60), functions=functions, effort=0.1)
    used = functions_in(model)
    assert used <= {*functions, "power"}
    assert bool(used) == bool(functions)


@pytest.mark.parametrize(
    "options", [{"functions": "exp"}, {"functions": ("gamma",)}, {"effort": 0}, {"effort": "high"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit([[1], [2], [3]], [1, 2, 4], **options)


def test_hidden_limits_the_product_units(rng):
    X, y = table(rng, "x*exp(-z) + 1/x", 60, x=(1, 3), z=(1, 3))
    assert fit(X, y).hidden_ == 3
    assert fit(X, y, hidden=1, effort=0.1).law().formula().is_power_sum


def test_a_search_does_not_depend_on_what_was_left_in_memory():
    train, *_ = sp.get_function("sines").draw(3)
    runs = [fit(*train, hidden=4, n_jobs=threads).stages_ for threads in (1, 2, 1, 2)]
    assert len({tuple(stage.fun for stage in stages) for stages in runs}) == 1


def test_a_seed_gives_one_law_on_any_number_of_threads(rng):
    X, y = table(rng, "x*tanh(z) + 1/(x + z)", x=(1, 3), z=(0.2, 3))
    y += 0.01 * rng.standard_normal(200)
    one, three = (fit(X, y, n_jobs=threads, effort=0.2).report() for threads in (1, 3))
    assert one == three


def test_more_effort_is_more_search(rng):
    X, y = table(rng, "x**0.7", 60, x=(1, 9))
    y *= 1 + 0.02 * rng.standard_normal(60)
    little, much = (len(fit(X, y, method="lm", effort=e).stages_) for e in (0.1, 3))
    assert much > 2 * little


@pytest.mark.parametrize("method", ["cpso", "pso+backprop", "backprop(batch_size=8)", "leapfrog"])
def test_any_scheme_can_fit_the_skeletons(rng, method):
    X, y = table(rng, "x*exp(-z)", x=(1, 3), z=(1, 3))
    model = fit(X, y, method=method)
    assert model.formula() == "x*exp(-z)"
    assert {stage.name for stage in model.stages_} == set(method.split("(")[0].split("+"))


def test_progress_shows_the_best_so_far(rng, capsys):
    X, y = table(rng, "3*speed**2", speed=(1, 3))
    fit(X, y * (1 + 0.01 * rng.standard_normal(200)), progress=True)
    assert "speed**2" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("formula", ["1/(x - 2.5)", "sqrt(abs(x - z))", "sin(x)/cos(x)"])
def test_no_entry_has_a_pole_or_a_negative_root_within_the_ranges(formula, seed):
    rng = np.random.default_rng(seed)
    X, y = table(rng, formula, 25, x=(1, 4), z=(1, 4))
    model = fit(X, y * (1 + 0.05 * rng.standard_normal(25)), effort=0.2, robust=False)
    axes = (np.linspace(X[name].min(), X[name].max(), 301) for name in X)
    grid = pd.DataFrame(np.reshape(np.meshgrid(*axes), (2, -1)).T, columns=X.columns)
    for entry in range(len(model.law().formulas)):
        formula = sympy.sympify(model.formula(entry=entry))
        assert np.isfinite(through_sympy(formula, grid)).all()
        for power in formula.atoms(sympy.Pow):
            base = through_sympy(power.base, grid)
            assert power.exp > 0 or base.min() * base.max() > 0


def test_an_exact_law_keeps_its_own_pole(rng):
    X, y = table(rng, "1/(x - 2.5)", x=(1, 4))
    assert_allclose(fit(X, y).predict(X), y, rtol=1e-8)


def test_outside_its_domain_a_law_gives_the_real_part(rng):
    X, y = table(rng, "2*x**(1/3)", x=(1, 9))
    assert fit(X, y).predict(pd.DataFrame({"x": [-8.0]})) == pytest.approx(4 * np.cos(np.pi / 3))
