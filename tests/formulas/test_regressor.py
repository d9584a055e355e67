import json
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import curve_fit
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmprop as sp
from swarmprop.formulas.expression import read_formula

matplotlib.use("agg")

DECAY, TRUE = "a*exp(-k*x) + c", {"a": 3, "k": 0.4, "c": 1}
PLAIN = {"error": "absolute", "robust": False}


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


def table(rows=30, seed=0, noise=0.05):
    x = np.linspace(0, 10, rows)
    return x, decay(x, **TRUE) + noise * np.random.default_rng(seed).standard_normal(rows)


def fit(text, x, y, weight=None, **options):
    return sp.FormulaRegressor(text, **{"random_state": 0, **options}).fit({"x": x}, y, weight)


def column(model, field):
    return np.array([getattr(each, field) for each in model.parameters_.values()])


@pytest.mark.parametrize("weights", ["none", "given", "known"])
def test_the_statistics_are_those_of_curve_fit(weights):
    x, y = table()
    sigma, known = None if weights == "none" else 0.03 + x / 100, weights == "known"
    values, covariance = curve_fit(decay, x, y, [3, 0.4, 1], sigma, known, xtol=1e-14, ftol=1e-14)
    model = fit(DECAY, x, y, sigma if sigma is None else sigma**-2, absolute_sigma=known)
    errors, weighted = (
        np.sqrt(covariance.diagonal()),
        (y - decay(x, *values)) / (sigma if weights != "none" else 1),
    )
    assert_allclose(column(model, "value"), values, rtol=1e-7)
    assert_allclose(model.covariance_, covariance, rtol=1e-5)
    assert_allclose(model.correlation_, covariance / np.outer(errors, errors), rtol=1e-5)
    reach = (stats.norm if known else stats.t(27)).ppf(0.975) * errors
    assert_allclose(column(model, "interval").T, [values - reach, values + reach], rtol=1e-6)
    assert (model.dof_, model.weighting_) == (27, weights)
    assert model.residual_std_ == pytest.approx(np.sqrt(weighted @ weighted / 27))
    assert model.r2_ == pytest.approx(
        model.score({"x": x}, y, sigma if sigma is None else sigma**-2)
    )


def test_a_lines_prediction_interval_is_the_textbooks():
    x, y = table(12)
    model, s = fit("a + b*x", x, y, **PLAIN), np.sqrt(np.polyfit(x, y, 1, full=True)[1][0] / 10)
    deviation = s * np.sqrt(1 + 1 / 12 + (20 - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum())
    assert model.predict({"x": [20]}, return_std=True)[1] == pytest.approx(deviation)
    width = np.ptp(model.predict_interval({"x": [20]}, 0.9))
    assert width == pytest.approx(2 * stats.t(10).ppf(0.95) * deviation)
    assert model.extrapolates({"x": [5, 20]}).tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "true", "x"),
    [
        ("A*exp(-E/(8.314*x))", [3e11, 8e4], np.linspace(300, 400, 15)),
        ("b + (t - b)/(1 + (k/x)**h)", [5, 100, 3e-8, 1.3], np.append(0, np.logspace(-10, -5, 15))),
        ("K/(1 + exp(-r*(x - m)))", [3e8, 0.03, 1950], np.linspace(1800, 2020, 23)),
        ("a*sin(w*x + p) + c", [2, 731, -1, 5], np.linspace(0, 1, 1500)),
        ("a*sin(2*pi*f*x + p)*exp(-x/t)", [2, 4.4e6, 2, 2e-6], np.linspace(0, 5e-6, 400)),
        ("a*exp(-((x - m)/w)**2) + b", [5, 1.7e9 + 4000, 60, 1], 1.7e9 + np.linspace(0, 1e4, 600)),
        ("a*exp(-x/s) + b*exp(-x/t)", [5, 2e-9, 2, 3e-8], np.linspace(0, 1e-7, 200)),
        ("(a + b*x)/(1 + c*x + d*x**2)", [1, -0.1, -0.01, 4e-5], np.linspace(0, 400, 50)),
        ("a + b*abs(x - k)", [1, 0.5, 1990.3], np.linspace(1950, 2020, 40)),
        ("a*x**n", [2e-120, 1.5], np.logspace(0, 3, 9)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_start_is_needed(text, true, x):
    names = read_formula(text, ["x"]).parameters
    with np.errstate(divide="ignore"):
        exact = eval(text, vars(np) | dict(zip(names, true, strict=True)) | {"x": x})

    def found(seed):
        y = exact + 0.003 * np.ptp(exact) * np.random.default_rng(seed).standard_normal(len(x))
        model = fit(text, x, y, random_state=seed)
        return (np.abs(column(model, "value") - true) < 6 * column(model, "error")).all()

    assert sum(map(found, range(6))) >= 5


def test_a_period_is_not_taken_for_its_alias():
    x = np.linspace(1950, 2020, 141)
    for seed in range(5):
        model = fit(
            "a*cos(2*pi*(x - m)/T)", x, np.cos(2 * np.pi * (x - 2003) / 11), random_state=seed
        )
        assert model.parameters_["T"].value == pytest.approx(11)


def test_a_cubic_in_the_year_keeps_its_digits():
    x = np.arange(1980.0, 2021)
    y = 1e-3 * (x - 2000) ** 3 + np.random.default_rng(0).standard_normal(len(x))
    raw, centred = (fit("a + b*x + c*x^2 + d*x^3", each, y, **PLAIN) for each in (x, x - 2000))
    assert_allclose(raw.parameters_["d"][:2], centred.parameters_["d"][:2], rtol=1e-6)


def test_a_good_start_needs_no_search_and_a_bad_one_does_no_harm():
    x, y = table()
    good, bad = (fit(DECAY, x, y, start={"k": k}) for k in (0.5, -300))
    assert (good.stages_, len(bad.stages_) > 0) == ((), True)
    assert_allclose(column(bad, "value"), column(good, "value"), rtol=1e-6)


@pytest.mark.parametrize("start", [{"k": 30, "m": 90}, {"k": 90, "m": 30}])
def test_like_terms_keep_the_order_of_their_starts(start):
    x = np.linspace(0, 10, 40)
    model = fit("a*exp(-k*x) + b*exp(-m*x)", x, np.exp(-0.3 * x) + 2 * np.exp(-2 * x), start=start)
    assert model.parameters_["k"].value == pytest.approx(0.3 if start["k"] < start["m"] else 2)


@pytest.mark.parametrize("method", ["pso+lm", "cmaes(max_evals=300)", "ga(max_iter=20)+bfgs", "lm"])
def test_any_scheme_explores(method):
    model = fit(DECAY, *table(), method=method)
    assert model.stages_[0].name == method.partition("(")[0].partition("+")[0]
    assert_allclose(column(model, "value"), column(fit(DECAY, *table()), "value"), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "bounds", "value"), [("c", (1.2, None), 1.2), ("k", (0, 0.3), 0.3)]
)
def test_a_parameter_at_a_bound_is_as_if_fixed_and_has_no_error(name, bounds, value):
    held, fixed = (
        fit(DECAY, *table(), bounds={name: b}, **PLAIN) for b in (bounds, (value, value))
    )
    assert_allclose(column(held, "value"), column(fixed, "value"), rtol=1e-6)
    assert (held.parameters_[name].status, fixed.parameters_[name][:2]) == (
        "at a bound",
        (value, 0),
    )
    assert np.isnan(held.parameters_[name].error)
    assert held.parameters_["a"].error == pytest.approx(fixed.parameters_["a"].error, rel=1e-5)
    assert f"{name} sits at a bound" in held.report()


def test_bounds_that_do_not_bind_change_nothing():
    bounds = {"a": (0, None), "k": (1e-9, 1e9), "c": (-np.inf, 50)}
    assert_allclose(
        *(column(fit(DECAY, *table(), bounds=b), "value") for b in (bounds, None)), 1e-6
    )


@pytest.mark.parametrize(
    "text", ["a*b*exp(-k*x) + c", "a*exp(b - k*x) + c", "(a + b)*exp(-k*x) + c"]
)
def test_parameters_that_cannot_be_told_apart_are_named_and_spoil_no_others(text):
    model, simple = fit(text, *table()), fit(DECAY, *table())
    assert column(model, "status").tolist() == ["undetermined"] * 2 + ["fitted"] * 2
    assert np.isnan(column(model, "error")[:2]).all()
    assert_allclose(column(model, "error")[2:], column(simple, "error")[1:], rtol=1e-5)
    assert_allclose(*(each.predict_interval({"x": [1]}) for each in (model, simple)), rtol=1e-6)
    assert "a and b cannot be told apart" in model.report()


def test_with_no_row_to_spare_there_are_no_errors(tmp_path):
    fit("a + b*x", [0, 1], [1, 3]).save(tmp_path / "model")
    model = sp.load(tmp_path / "model")
    assert (column(model, "value").tolist(), model.dof_) == (pytest.approx([1, 2]), 0)
    assert np.isnan(column(model, "error")).all()
    assert "nan" not in model.report()


@pytest.mark.parametrize(("rows", "relative"), [(8, False), (40, False), (200, True)])
def test_intervals_cover_and_sound_tables_are_left_alone(rows, relative):
    inside, weighted, suspects = [], 0, 0
    for seed in range(300):
        x, y = table(rows, seed)
        y = decay(x, **TRUE) + (y - decay(x, **TRUE)) * (decay(x, **TRUE) if relative else 1)
        model = fit(DECAY, x, y, start=TRUE)
        inside += [low < TRUE[n] < high for n, (_, _, (low, high), _) in model.parameters_.items()]
        weighted, suspects = (
            weighted + (model.weighting_ == "noise"),
            suspects + len(model.suspects_),
        )
    assert 0.92 < np.mean(inside) < 0.98
    assert weighted > 270 if relative else weighted < 6
    assert suspects < 4


@pytest.mark.parametrize("start", [None, TRUE])
@pytest.mark.parametrize("typos", [[0], [7], [29], [3, 20]])
def test_a_typo_is_named_and_loses_its_pull(typos, start):
    x, y = table()
    clean = fit(DECAY, np.delete(x, typos), np.delete(y, typos))
    y[typos] *= 10
    model = fit(DECAY, x, y, start=start)
    assert model.suspects_.tolist() == typos
    assert_allclose(column(model, "value"), column(clean, "value"), rtol=1e-6)
    assert "gross errors" in model.report()
    assert not len(fit(DECAY, x, y, robust=False).suspects_)


def test_relative_noise_over_many_decades():
    x, rng = np.logspace(0, 5, 40), np.random.default_rng(0)
    y = 3 * x**0.8 * (1 + 0.03 * rng.standard_normal(40))
    for model in (fit("a*x^n", x, y), fit("a*x^n", x, y, error="relative")):
        assert (model.weighting_, len(model.suspects_)) == ("noise", 0)
        assert column(model, "value") == pytest.approx([3, 0.8], rel=0.03)
        widths = np.ptp(model.predict_interval({"x": x}, 0.68), axis=1) / y
        assert widths[5:] == pytest.approx(0.06, rel=0.5)


def test_a_long_table_is_finished_on_all_its_rows_alike_on_any_threads():
    x, y = table(100_000)
    one, two = (fit(DECAY, x, y, n_jobs=jobs) for jobs in (1, 2))
    assert_allclose(column(one, "value"), curve_fit(decay, x, y, [3, 0.4, 1])[0], rtol=1e-7)
    assert one.parameters_ == two.parameters_


def test_a_frame_gives_names_and_may_have_gaps_and_other_columns():
    x, y = table()
    frame = pd.DataFrame({"note": "a", "day": pd.Timestamp(0), "time (s)": x})
    frame.loc[3, "time (s)"], y[5], y[20] = np.nan, np.nan, 50
    with pytest.warns(UserWarning, match="2 of 30 rows, the first being row 3, have gaps"):
        model = sp.FormulaRegressor("a*exp(-k*`time (s)`) + c").fit(frame, pd.Series(y, name="v"))
    assert (model.suspects_.tolist(), model.report()[:4]) == ([20], "v = ")
    assert np.isnan(model.predict(frame)).nonzero()[0].tolist() == [3]
    with pytest.raises(ValueError, match="columns"):
        model.predict(frame[["note"]])


def test_the_formula_computes_what_predict_does():
    x, y = table()
    model = fit("c - a*e^(k*x)", x, y)
    assert_allclose(eval(model.formula(), {"x": x}), model.predict({"x": x}), rtol=1e-14)


@pytest.mark.parametrize("error", ["absolute", "relative"])
@pytest.mark.parametrize("named", [False, True])
def test_it_saves_loads_and_pickles(tmp_path, named, error):
    x, y = table()
    X = pd.DataFrame({"x0": x}) if named else np.column_stack([x, 0 * x])
    options = {"bounds": {"k": (0, np.inf), "c": (1, 1)}, "start": {"a": 2}, "error": error}
    model = sp.FormulaRegressor("a*exp(-k*x0) + c", **options).fit(X, y)
    model.save(tmp_path / "model")
    for copy in (sp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.report(), copy.parameters_) == (model.report(), model.parameters_)
        assert_array_equal(copy.predict_interval(X * 2), model.predict_interval(X * 2))
        assert_array_equal(copy.extrapolates(X * 2), model.extrapolates(X * 2))
        assert_allclose(clone(copy).fit(X, y).predict(X), model.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    "damage",
    [
        {"text": "__import__('os')"},
        {"values": [1]},
        {"root": [[1]]},
        {"statuses": ["?"] * 3},
        {"dof": -1},
    ],
    ids=list,
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    fit(DECAY, *table()).save(path := tmp_path / "model")
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"formula": document["formula"] | damage}))
    with pytest.raises(ValueError, match="damaged"):
        sp.load(path)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (DECAY, {"start": {"q": 1}}, "'q' is not one of the parameters"),
        (DECAY, {"start": [1, 2, 3]}, "map names"),
        (DECAY, {"start": {"k": np.nan}}, "k must be a number"),
        (DECAY, {"start": {"k": 5}, "bounds": {"k": (0, 1)}}, "within its bounds"),
        (DECAY, {"bounds": {"k": (2, 1)}}, "lower <= upper"),
        (DECAY, {"error": "big"}, "error must be"),
        (DECAY, {"absolute_sigma": True}, "needs"),
        (DECAY, {"method": "nonsense"}, "nonsense"),
        ("a*log(x)", {}, "finite in every row, as at x = 0"),
        ("+".join(f"a{i}*x^{i}" for i in range(31)), {}, "31 parameters to fit, and only 30"),
    ],
)
def test_what_cannot_be_fitted_is_refused(text, options, message):
    with pytest.raises(ValueError, match=message):
        fit(text, *table(), **options)


def test_an_array_has_no_column_past_its_last():
    with pytest.raises(ValueError, match="x2, but"):
        sp.FormulaRegressor("a*x0 + x2").fit(np.eye(2), [1, 2])


def test_the_picture_has_the_curve_its_bands_and_the_suspects():
    x, y = table()
    y[9] = 40
    curve, _, residuals = fit(DECAY, x, y).plot({"x": x}, y).axes
    assert {line.get_label() for line in curve.lines} >= {"model", "rows", "suspects"}
    assert len(curve.collections) == 2
    assert residuals.lines[1].get_ydata() == pytest.approx(40 - decay(x[9], **TRUE), abs=0.1)
    matplotlib.pyplot.close("all")


@parametrize_with_checks([sp.FormulaRegressor("a*x0 + b")])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


DECADES = np.geomspace(1, 1e4, 25)


def power_law(seed):
    return 2 * DECADES**1.5 * (1 + 0.05 * np.random.default_rng(seed).standard_normal(25))


def test_errors_stay_honest_where_the_weights_are_estimated():
    fits = (fit("a*x^n", DECADES, power_law(s), start={"n": 1.5}) for s in range(200))
    misses = np.array([(column(m, "value") - [2, 1.5]) / column(m, "error") for m in fits])
    assert np.mean(np.abs(misses) < 2.07) > 0.9
    assert np.abs(misses).max() < 6


@pytest.mark.parametrize("factor", [10, 0.1])
@pytest.mark.parametrize("told", ["weights", "relative", "nothing"])
def test_a_typo_is_found_at_any_size_of_target(factor, told):
    def found(row):
        y = power_law(row) * np.where(np.arange(25) == row, factor, 1)
        weight = DECADES**-3 if told == "weights" else None
        model = fit("a*x^n", DECADES, y, weight, error="relative" if told == "relative" else "auto")
        # Unless the noise is known, a typo in a small target may pass for a floor under it.
        is_named = model.suspects_.tolist() == [row] or told == "nothing"
        return is_named and model.parameters_["n"].value == pytest.approx(1.5, abs=0.03)

    assert sum(map(found, range(0, 25, 2))) >= 12


@pytest.mark.parametrize(
    "x",
    [
        np.add.outer(24 * np.arange(5), np.linspace(0, 3, 30)).ravel(),
        np.append(np.linspace(0, 4, 40), 300),
        np.add.outer([0, 100], np.linspace(0, 4, 40)).ravel(),
    ],
    ids=["nights", "one far row", "two bursts"],
)
def test_a_wave_is_found_in_uneven_rows(x):
    def r2(seed):
        y = np.sin(9 * x + 1) + 0.05 * np.random.default_rng(seed).standard_normal(len(x))
        return fit("a*sin(w*x + p)", x, y, random_state=seed).r2_

    assert sum(r2(seed) > 0.99 for seed in range(5)) >= 4


def test_redundant_linear_terms_leave_the_least_sum():
    x, y = table()
    redundant, simple = fit("a*x + b*(x + 1) + c + d*x^2", x, y), fit("a*x + c + d*x^2", x, y)
    assert_allclose(redundant.parameters_["d"][:2], simple.parameters_["d"][:2])


def test_a_vector_is_x_or_the_column_of_its_name():
    x, y = table()
    wanted = fit(DECAY, x, y).predict({"x": x})
    assert_allclose(sp.FormulaRegressor(DECAY).fit(list(x), y).predict(x), wanted, 1e-6)
    named = pd.Series(x, name="t")
    assert_allclose(
        sp.FormulaRegressor("a*exp(-k*t) + c").fit(named, y).predict(named), wanted, 1e-6
    )
    with pytest.raises(ValueError, match="uses no column"):
        sp.FormulaRegressor("a*exp(-(x - x0)^2)").fit(named.to_frame(), y)


def test_a_row_with_no_weight_is_left_out():
    x, y = table()
    with pytest.warns(UserWarning, match="1 of 30 rows"):
        assert fit(DECAY, x, y, np.where(x == 0, np.nan, 1)).dof_ == 26


def test_errors_that_the_residuals_belie_are_doubted():
    x, y = table()
    assert "times the given errors" in fit(DECAY, x, y, 1e6 + 0 * x, absolute_sigma=True).report()


def test_a_long_table_keeps_the_formula_finite_at_its_edge(rng):
    x = rng.permutation(np.linspace(10, 20, 50_000))
    y = 2 * (x - 9.9999) ** 0.4 + 0.05 * rng.standard_normal(len(x))
    assert fit("a*(x - m)^n", x, y).parameters_["n"].value == pytest.approx(0.4, abs=0.01)
