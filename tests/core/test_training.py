import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import swarmprop as sp

NETWORK = sp.Network([2, 3, 1])
CLASSIFIER = sp.Network([2, 3], output="softmax")
X, Y = np.ones((4, 2)), np.ones(4)


def test_the_weight_vector_is_the_layers_in_order():
    network = sp.Network([2, 2, 1], activation="linear")
    assert network.n_weights == 9
    w = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    assert network.predict(w, [[1, 10]])[0, 0] == 7 * 24 + 8 * 60 + 9


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ([2], {}, "sizes"),
        (3, {}, "sizes"),
        ([2, 0, 1], {}, "at least 1, got 0"),
        ([2, 1.5, 1], {}, "integer"),
        ([2, 10**9, 1], {}, "at most 10,000,000"),
        ([2, 1], {"unit": "product"}, "hidden"),
        ([2, 1], {"unit": "prod"}, "'sum', 'product', got 'prod'"),
        ([2, 1], {"activation": "gelu"}, "'sigmoid', 'tanh', 'relu', 'linear', 'step'"),
        ([2, 1], {"output": "softmax"}, "at least 2"),
    ],
)
def test_bad_networks(sizes, options, message):
    with pytest.raises(ValueError, match=message):
        sp.Network(sizes, **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.ones((4, 3))}, r"\(rows, 2\), got \(4, 3\)"),
        ({"X": X[:0], "y": Y[:0]}, "at least one row"),
        ({"X": X * [1, np.nan]}, "row 0, column 1"),
        ({"X": np.ma.masked_equal(X, 1)}, "finite"),
        ({"X": X * 1j}, "complex"),
        ({"X": X * 1e60, "dtype": "float32"}, "finite in float32"),
        ({"y": Y[:3]}, r"\(4, 1\), got \(3,\)"),
        ({"y": Y * np.inf}, "y must be finite"),
        ({"loss": "huber"}, "'mse', 'mae', 'cross_entropy', 'error_rate'"),
        ({"loss": "cross_entropy"}, "sigmoid or softmax"),
        ({"loss": "error_rate", "y": -Y}, "0 or 1"),
        ({"network": CLASSIFIER, "y": Y * 3}, "from 0 to 2"),
        ({"network": CLASSIFIER, "y": np.ones((4, 3)), "loss": "cross_entropy"}, "sum"),
        ({"sample_weight": -Y}, "not negative"),
        ({"sample_weight": 0 * Y}, "positive"),
        ({"penalty": -1}, "at least 0"),
        ({"dtype": "float16"}, "'float64', 'float32'"),
        ({"threads": 0}, "threads"),
        ({"bounds": (1, -1)}, "lower <= upper"),
        ({"bounds": (0, 1), "init": (2, 3)}, "overlap"),
    ],
)
def test_bad_problems(changes, message):
    with pytest.raises(ValueError, match=message):
        sp.Training(**{"network": NETWORK, "X": X, "y": Y, **changes})


@pytest.mark.parametrize(
    ("options", "box"),
    [({}, [-1, 1]), ({"bounds": (-3, 4)}, [-3, 4]), ({"bounds": (0, 9), "init": (-2, 2)}, [0, 2])],
)
def test_where_searches_start(options, box, rng):
    x = sp.Training(NETWORK, X, Y, **options).sample(200, rng)
    assert [x.min(), x.max()] == pytest.approx(box, abs=0.05)


def test_class_numbers_are_one_hot_rows(rng):
    W, labels = rng.random((2, 9)), np.array([0, 2, 1, 2])
    losses = [
        sp.Training(CLASSIFIER, X, y, loss="cross_entropy").evaluate(W)
        for y in (labels, np.eye(3)[labels])
    ]
    assert_array_equal(*losses)


def test_later_changes_to_the_data_do_not_reach_the_problem(data, rng):
    X, y = data
    problem, W = sp.Training(NETWORK, X, y), rng.random((1, NETWORK.n_weights))
    before = problem.evaluate(W)
    X[:], y[:] = 0, 0
    assert problem.evaluate(W) == before


@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize("shape", [(5, 1), (3, 70), (400, 33), (0, 4), (2, 0)])
def test_each_candidate_can_have_its_own_rows(simd, rng, unit, shape):
    network = sp.Network([3, 4, 2], unit=unit)
    W = rng.uniform(-1, 1, (shape[0], network.n_weights))
    X = rng.uniform(-2, 2, (*shape, 3))
    outputs = network.predict(W, X, threads=2)
    assert outputs.shape == (*shape, 2)
    for w, rows, own in zip(W, X, outputs, strict=True):
        assert own == pytest.approx(network.predict(w, rows), rel=1e-9, abs=1e-12)
    with pytest.raises(ValueError, match="a row of weights for each"):
        network.predict(np.zeros((7, network.n_weights)), X)


@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": "float32", "penalty": 0.1}, {"solve_output": True}, {"loss": "mae"}],
    ids=list,
)
@pytest.mark.parametrize("unit", ["sum", "product"])
def test_a_training_can_be_pickled(rng, unit, options):
    X = np.column_stack([rng.integers(0, 3, 99), rng.standard_normal(99), rng.random(99)])
    network = sp.Network([3, 2, 1], unit=unit)
    problem = sp.Training(network, X, X.sum(axis=1), sample_weight=rng.random(99), **options)
    first, copy = (
        sp.minimize(each, method="pso+backprop", max_iter=10, seed=0)
        for each in (problem, pickle.loads(pickle.dumps(problem)))
    )
    assert copy.history.tolist() == first.history.tolist()
