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
