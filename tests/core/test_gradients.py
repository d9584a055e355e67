import pickle

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import cases, central_differences

import swarmprop as sp

pytestmark = pytest.mark.usefixtures("simd")


@given(case=cases(smooth=True))
def test_gradients_match_central_differences(case):
    w = case.W[0]
    expected = central_differences(case.loss, w, 1e-7)
    for dtype, tolerance in [("float64", 1e-6), ("float32", 1e-3)]:
        problem = case.training(dtype=dtype)
        loss, gradient = problem.gradient(w)
        assert loss == problem.evaluate(w[None])[0]
        assert_allclose(gradient, expected, atol=tolerance * (1 + loss + np.abs(expected).max()))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 1e-5)])
@pytest.mark.parametrize("rows", [5, 60, 70, 300])
def test_wide_layers(rng, rows, dtype, tolerance):
    """Widths that leave a whole, a ragged and a short block of columns, in either precision."""
    network = sp.Network([121, 70, 67, 2], activation="tanh")
    X, y = rng.uniform(-1, 1, (rows, 121)), rng.random((rows, 2))
    layers = network.layers(w := rng.uniform(-0.2, 0.2, network.n_weights))
    values = [X]
    for layer in layers[:-1]:
        values.append(np.tanh(values[-1] @ layer[:, :-1].T + layer[:, -1]))
    delta, expected = 2 * (network.predict(w, X) - y) / y.size, []
    for layer, h in zip(layers[::-1], values[::-1], strict=True):
        expected.insert(0, (delta.T @ np.column_stack([h, np.ones(rows)])).ravel())
        delta = delta @ layer[:, :-1] * (1 - h**2)
    _, gradient = sp.Training(network, X, y, dtype=dtype).gradient(w)
    assert_allclose(gradient, np.concatenate(expected), rtol=0, atol=tolerance)


@given(
    case=cases(smooth=True),
    batch=st.sampled_from([1, 3, 4, 32, 50, 1000]),
    wall=st.sampled_from([0.9, np.inf]),
)
def test_an_epoch_is_a_gradient_step_per_batch(case, batch, wall):
    weights = case.options.pop("sample_weight", np.ones(len(case.X))) + 0.1
    penalty = case.options.pop("penalty", 0.0)
    rate, momentum = 1e-4, 0.5
    problem = case.training(sample_weight=weights, penalty=penalty, bounds=(-wall, wall))
    start = np.clip(case.W[0], -wall, wall)
    x, velocity = start.copy(), np.zeros_like(start)
    problem.epoch(x, velocity, np.random.default_rng(1), batch, rate, momentum)

    w, v = start, 0
    order = np.random.default_rng(1).permutation(len(weights))
    for rows in np.split(order, range(batch, len(order), batch)):
        part = sp.Training(
            case.network, case.X[rows], case.y[rows], sample_weight=weights[rows], **case.options
        )
        gradient = part.gradient(w)[1] * weights[rows].mean() / weights.mean() + 2 * penalty * w
        v = momentum * v - rate * gradient
        w, v = np.clip(w + v, -wall, wall), np.where(np.abs(w + v) > wall, 0, v)
    assert_allclose(x - start, w - start, rtol=1e-6, atol=1e-12)
    assert_allclose(velocity, v, rtol=1e-6, atol=1e-12)


def test_a_long_table_is_summed_in_parts(rng):
    network = sp.Network([3, 9, 2], unit="product")
    X, y = rng.uniform(0.5, 2, (20_011, 3)) * [1, -1, 1], rng.random((20_011, 2))
    w = rng.uniform(-1, 1, network.n_weights)
    direction = rng.standard_normal(len(w))
    (slope,) = central_differences(
        lambda t: reference.loss(network, w + t * direction, X, y), np.zeros(1)
    )
    assert sp.Training(network, X, y).gradient(w)[1] @ direction == pytest.approx(slope, rel=1e-6)


def squared(predictions, y, sample_weight):
    return np.average(((predictions - y) ** 2).mean(axis=2), axis=1, weights=sample_weight)


def squared_slopes(predictions, y, sample_weight):
    return 2 * (predictions - y) * (sample_weight / sample_weight.sum())[:, None] / y.shape[1]


@pytest.mark.parametrize("unit", ["sum", "product"])
@pytest.mark.parametrize("output", ["linear", "sigmoid", "softmax"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_losss_own_derivative_gives_the_gradient_of_the_built_in_one(unit, output, dtype):
    rng, net = np.random.default_rng(0), sp.Network([3, 4, 2], unit=unit, output=output)
    X, y, w = rng.normal(size=(75, 3)), rng.dirichlet([1, 1], 75), rng.normal(0, 0.3, net.n_weights)
    options = {"sample_weight": rng.integers(0, 3, 75), "penalty": 0.01, "dtype": dtype}
    own = sp.Training(net, X, y, loss=squared, loss_derivative=squared_slopes, **options)
    loss, gradient = sp.Training(net, X, y, **options).gradient(w)
    for problem in (own, own, pickle.loads(pickle.dumps(own))):
        found = problem.gradient(w)
        close = {"rtol": 0, "atol": 1e-12 if dtype == "float64" else 1e-5}
        np.testing.assert_allclose([found[0], *found[1]], [loss, *gradient], **close)


def test_gradient_methods_train_a_loss_that_brings_its_derivative():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, 1))
    y = X[:, 0] + rng.normal(size=400)

    def pinball(p, y):
        return np.maximum(0.9 * (y - p), 0.1 * (p - y)).mean(axis=(1, 2))

    net, slopes = sp.Network([1, 2, 1]), lambda p, y: np.where(y > p, -0.9, 0.1) / y.size
    problem = sp.Training(net, X, y, loss=pinball, loss_derivative=slopes)
    for method in ("auto", "lbfgs", "backprop"):
        result = sp.minimize(problem, method=method, seed=0)
        assert np.mean(y < net.predict(result.x, X)[:, 0]) == pytest.approx(0.9, abs=0.02)
    with pytest.raises(ValueError, match="shape of the predictions"):
        sp.Training(net, X, y, loss=pinball, loss_derivative=pinball).gradient(result.x)
    with pytest.raises(ValueError, match="beside a Python loss"):
        sp.Training(net, X, y, loss_derivative=slopes)
