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


@given(case=cases(smooth=True), batch=st.sampled_from([1, 3, 4, 32, 50, 1000]))
def test_an_epoch_is_a_gradient_step_per_batch(case, batch):
    weights = case.options.pop("sample_weight", np.ones(len(case.X))) + 0.1
    penalty = case.options.pop("penalty", 0.0)
    rate, momentum, wall = 1e-4, 0.5, 0.9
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
