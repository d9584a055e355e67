import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmprop as sp


def regressor(*arguments, **options):
    return sp.SwarmRegressor(*arguments, **{"random_state": 0, **options})


def wave(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] ** 2


def error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


@parametrize_with_checks([sp.SwarmRegressor(), sp.SwarmRegressor("product"), sp.SwarmClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_regularisation_vanishes_on_exact_data():
    train, test, _ = sp.get_function("cubic").draw(0)
    assert error(regressor(hidden=3).fit(*train), *test) < 1e-11


def test_regularisation_holds_back_on_noise(rng):
    X, new = rng.uniform(-1, 1, (2, 80, 6))
    y = X[:, 0] + 0.5 * rng.standard_normal(80)
    assert error(regressor(hidden=16).fit(X, y), new, new[:, 0]) < 0.05
    assert error(regressor(hidden=16, penalty=1e-7, members=1).fit(X, y), new, new[:, 0]) > 0.15


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_units_do_not_matter(data, rng, size):
    X, y = data
    new = rng.uniform(-0.8, 0.8, (50, 2))
    model = regressor(hidden=6).fit((X + 100) * size, y / size)
    assert_allclose(model.predict((new + 100) * size) * size, wave(new), atol=0.01)


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_constant_columns_and_targets(data, unit):
    X, y = data
    model = regressor(unit, 3).fit(np.column_stack([X, np.full(len(X), 0.1), 0 * y]), y)
    assert_array_equal(*(model.predict([[0.5, 0.5, c, c]]) for c in (0.0, 7.0)))
    assert_allclose(regressor(unit).fit(X, 0 * y + 3).predict(X), 3)
    assert_allclose(regressor(unit).fit(0 * X, y).predict(X), y.mean())


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_several_outputs_of_different_sizes(rng, unit):
    X, new = rng.uniform(1, 2, (2, 100, 2))

    def outputs(X):
        return np.column_stack([1e6 * X[:, 0] * X[:, 1], 1e-3 / X[:, 0]])

    assert_allclose(regressor(unit).fit(X, outputs(X)).predict(new), outputs(new), rtol=0.01)


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_the_model_is_the_same_with_any_n_jobs(rng, unit):
    X = rng.uniform(1, 2, (1400, 4))
    y = wave(X) + 0.3 * rng.standard_normal(1400)
    models = [regressor(unit, 4, n_jobs=jobs).fit(X, y) for jobs in (1, 3)]
    assert_array_equal(*(model.predict(X) for model in models))


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, {"pso", "lm"}),
        ({"hidden": 150, "members": 1, "penalty": 1e-5}, {"pso", "lbfgs"}),
        ({"activation": "step", "members": 4}, {"pso"}),
        ({"method": "pso+backprop"}, {"pso", "backprop"}),
        ({"method": "ga(max_iter=20)+leapfrog", "members": 4}, {"ga", "leapfrog"}),
        ({"method": sp.parse_scheme("restart(de+lm, times=2)"), "members": 4}, {"de", "lm"}),
    ],
    ids=str,
)
def test_the_method_decides_what_runs(data, options, names):
    model = regressor(**{"hidden": 6, **options}).fit(*data)
    assert {stage.name for stage in model.stages_} == names
    assert model.score(*data) > 0.9
    assert isinstance(sp.parse_scheme(model.method_), sp.Optimizer)


def test_a_method_that_cannot_run_is_refused(data):
    with pytest.raises(ValueError, match="backprop needs a gradient"):
        regressor(method="pso+backprop", activation="step").fit(*data)


def test_the_automatic_size_follows_the_data(rng):
    X = rng.uniform(-1, 1, (600, 2))
    noise = 0.02 * rng.standard_normal(600)
    plain, rich = (
        regressor(members=1).fit(X, y + noise).hidden_
        for y in (X[:, 0], np.sin(5 * X[:, 0]) * np.sin(5 * X[:, 1]))
    )
    assert plain <= 8 < rich


@pytest.fixture
def two_units(rng):
    X = rng.uniform(-2, 2, (300, 3))
    return X, np.tanh(2 * X[:, 0]) + np.tanh(3 * X[:, 1] - 1) + 0.02 * rng.standard_normal(300)


def test_pruning_stops_at_the_units_that_are_needed(two_units):
    assert regressor(hidden="prune", max_hidden=5).fit(*two_units).hidden_ == 2


@pytest.mark.parametrize("optimizer", ["de", "ga", "pso"])
def test_topology_search_switches_off_what_is_idle(two_units, optimizer):
    model = regressor(hidden="topology", max_hidden=4, topology_method=optimizer).fit(*two_units)
    first = model.model_.network.layers(model.model_.members[0])[0]
    assert sorted((first[:, :-1] != 0).tolist()) == [[False, True, False], [True, False, False]]
    assert error(model, *two_units) < 0.0005


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_the_classifier_with_string_labels(unit):
    X, y = make_moons(400, noise=0.15, random_state=0)
    labels = np.array(["upper", "lower"])[y]
    model = sp.SwarmClassifier(unit, 6, random_state=0).fit(X[:200], labels[:200])
    assert model.score(X[200:], labels[200:]) > 0.95
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_the_classifier_on_raw_wine():
    scores = cross_val_score(sp.SwarmClassifier(random_state=0), *load_wine(return_X_y=True), cv=3)
    assert scores.mean() > 0.95


def test_clone_grid_search_pickle_and_data_frames(data):
    X, y = pd.DataFrame(data[0], columns=["a", "b"]), data[1]
    search = GridSearchCV(clone(regressor(members=4)), {"hidden": [1, 5]}, cv=2).fit(X, y)
    assert search.best_params_ == {"hidden": 5}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    with pytest.raises(ValueError, match="feature names"):
        search.predict(X[["b", "a"]])


def test_ctrl_c_is_not_taken_for_a_finished_fit(data):
    class Interrupted(sp.Optimizer):
        def search(self, objective, start, rng):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        regressor(method=Interrupted()).fit(*data)


@pytest.mark.parametrize(
    "options",
    [
        {"unit": "ratio"},
        {"hidden": 0},
        {"hidden": "big"},
        {"hidden": 10**9},
        {"penalty": -1},
        {"members": 0},
        {"error": "log"},
        {"max_exponent": 0},
        {"n_jobs": 0},
        {"activation": "gelu"},
        {"activation": "gelu", "unit": "product"},
        {"robust": "yes"},
        {"stack": 1},
    ],
    ids=str,
)
def test_bad_options_are_named(data, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}.* must be"):
        regressor(**options).fit(*data)


def test_a_failed_fit_leaves_no_model(data):
    model = regressor(hidden=1, members=1).fit(*data)
    with pytest.raises(ValueError, match="hidden"):
        model.set_params(hidden=0).fit(data[0][:, :1], data[1])
    with pytest.raises(NotFittedError):
        model.predict(data[0][:, :1])


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_a_penalty_may_be_a_whole_number(data, unit):
    whole, real = (
        sp.SwarmRegressor(unit, 1, members=1, penalty=penalty, random_state=0).fit(*data)
        for penalty in (1, 1.0)
    )
    assert whole.predict(data[0]).tolist() == real.predict(data[0]).tolist()


def test_relative_error_is_honoured_by_summation_units():
    ratios = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 5, (300, 1))
        y, low = np.exp(x[:, 0]) * (1 + 0.1 * rng.standard_normal(300)), np.linspace(0.1, 1, 30)
        relative, absolute = (
            error(regressor(error=kind).fit(x, y), low[:, None], np.exp(low))
            for kind in ("relative", "absolute")
        )
        ratios.append(relative / absolute)
    assert np.median(ratios) < 0.3


def test_a_local_effect_is_learned_beside_a_smooth_one(rng):
    X, levels = rng.uniform(0, 1, (2500, 3)), rng.standard_normal(40)
    y = 3 * X[:, 0] ** 2 + levels[(40 * X[:, 1]).astype(int)] + 0.1 * rng.standard_normal(2500)
    stacked, alone = (regressor(stack=stack).fit(X[:2000], y[:2000]) for stack in (True, False))
    assert "kriging" in repr(stacked)
    assert "kriging" not in repr(alone)
    assert error(stacked, X[2000:], y[2000:]) < min(0.15, error(alone, X[2000:], y[2000:]) / 2)


@pytest.mark.parametrize(("rows", "inputs"), [(40, 4), (100, 20)])
def test_a_straight_line_is_no_better_on_linear_data(rows, inputs):
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.standard_normal((rows + 1000, inputs)), np.ones(rows + 1000)])
        y = X @ rng.standard_normal(inputs + 1) + 0.3 * rng.standard_normal(rows + 1000)
        line = X[rows:] @ np.linalg.lstsq(X[:rows], y[:rows])[0]
        ours = error(regressor().fit(X[:rows], y[:rows]), X[rows:], y[rows:])
        ratios.append(np.sqrt(ours / np.mean((line - y[rows:]) ** 2)))
    assert np.mean(ratios) < 1.03


def test_too_many_classes_are_refused(rng):
    with pytest.raises(ValueError, match="101 classes, and the limit is 100"):
        sp.SwarmClassifier().fit(rng.random((505, 2)), np.arange(505) % 101)


def test_sparse_labels_are_read_as_dense_ones(data):
    X, labels = data[0], (data[0] > 0).astype(int)
    models = [
        sp.SwarmClassifier(random_state=0).fit(X, y)
        for y in (labels, scipy.sparse.csr_array(labels))
    ]
    assert_array_equal(*(model.predict_proba(X) for model in models))
    assert models[0].score(X, labels) > 0.9


def test_a_target_with_an_empty_name_is_called_y(rng):
    x = rng.uniform(1, 2, (20, 1))
    assert (
        regressor("product").fit(x, pd.Series(2 * x[:, 0], name="")).report().startswith("y = 2.0")
    )
