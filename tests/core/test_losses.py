import tracemalloc

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import cases

import swarmprop as sp

pytestmark = pytest.mark.usefixtures("simd")
DTYPES = pytest.mark.parametrize("dtype", ["float64", "float32"])


@DTYPES
@given(case=cases())
def test_losses_and_predictions_match_numpy(case, dtype):
    tolerance = 1e-11 if dtype == "float64" else 3e-4
    expected = [case.loss(w) for w in case.W]
    assert_allclose(case.training(dtype=dtype).evaluate(case.W), expected, tolerance, tolerance)
    expected = [reference.predict(case.network, w, case.X) for w in case.W]
    predicted = case.network.predict(case.W, case.X, dtype=dtype)
    assert_allclose(predicted, expected, tolerance, tolerance)


@given(case=cases())
def test_strided_read_only_and_swapped_arrays_give_the_same_bits(case):
    def awkward(array):
        view = np.repeat(np.asfortranarray(array[::-1]), 2, axis=1)[::-1, ::2]
        view.flags.writeable = False
        return view

    expected = case.training().evaluate(case.W)
    predicted = case.network.predict(case.W, case.X)
    for disguise in (awkward, np.asfortranarray, lambda array: array.astype(">f8")):
        W, X, y = map(disguise, (case.W, case.X, case.y))
        assert_array_equal(sp.Training(case.network, X, y, **case.options).evaluate(W), expected)
        assert_array_equal(case.network.predict(W, X), predicted)


@DTYPES
@given(case=cases(), data=st.data())
def test_a_loss_does_not_depend_on_the_other_candidates(case, data, dtype):
    """Candidates that differ in a few weights share the rest of the work."""
    first = data.draw(st.integers(0, case.network.n_weights - 1))
    stop = first + data.draw(st.integers(0, 12))
    W = np.tile(case.W[0], (5, 1))
    W[:, first:stop] *= np.linspace(0.5, 1.5, 5)[:, None]
    problem = case.training(dtype=dtype)
    assert_array_equal(problem.evaluate(W), [problem.evaluate(w[None])[0] for w in W])


@DTYPES
@given(case=cases(), data=st.data(), bad=st.sampled_from([np.nan, np.inf, -np.inf]))
def test_a_non_finite_weight_spoils_its_own_loss_alone(case, data, bad, dtype):
    problem = case.training(dtype=dtype)
    W = np.vstack([case.W[:1], case.W])
    W[0, data.draw(st.integers(0, W.shape[1] - 1))] = bad
    losses = problem.evaluate(W)
    assert not np.isfinite(losses[0])
    assert_array_equal(losses[1:], problem.evaluate(case.W))


@given(case=cases(losses=["mse", "mae"]), scale=st.sampled_from([30, 1e3, 1e100, 1e200, 1e307]))
def test_huge_weights_give_the_right_loss_or_a_non_finite_one(case, scale):
    """Only the first layer is huge, so that NumPy's own rounding does not decide the answer."""
    network = case.network
    w = case.W[0].copy()
    network.layers(w)[0][:, :-1] *= scale
    got, expected = case.training().evaluate(w[None])[0], case.loss(w)
    if network.unit == "sum" and scale <= 1e100:
        assert np.isfinite(got)
    if np.isfinite(got) and (network.unit == "sum" or scale == 30) and network.output == "linear":
        assert got == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "step"])
@pytest.mark.parametrize("loss", ["mse", "error_rate", "cross_entropy"])
def test_a_sum_that_overflows_on_the_way_is_not_saturated(activation, loss):
    network = sp.Network([2, 1, 1], activation=activation, output="sigmoid")
    problem = sp.Training(network, [[2.0, 3.0]], [1], loss=loss)
    assert not np.isfinite(problem.evaluate([[-1e308, 1e308, 0, 1, 0]])[0])


@pytest.mark.parametrize(("dtype", "reach"), [("float64", 690), ("float32", 80)])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_activations_are_accurate_to_their_condition(activation, dtype, reach):
    z = np.geomspace(1e-20, reach, 3000).astype(dtype).astype(float)
    z = np.concatenate([-z, z])
    got = sp.Network([1, 1, 1], activation=activation).predict([1, 0, 1, 0], z, dtype=dtype)[:, 0]
    expected = np.tanh(z) if activation == "tanh" else 1 / (1 + np.exp(-z))
    assert np.all(np.abs(got / expected - 1) <= np.finfo(dtype).eps * (4 + np.abs(z)))


def test_softmax_of_extreme_sums():
    network = sp.Network([1, 3], output="softmax")
    w = [0, 1000, 0, 0, 0, -1000]
    assert_array_equal(network.predict(w, [[1.0]]), [[1, 0, 0]])
    assert sp.Training(network, [[1.0]], [2], loss="cross_entropy").evaluate([w])[0] == 2000


@DTYPES
@pytest.mark.parametrize(
    ("x", "exponents", "expected"),
    [
        ([-2], [2], 4),
        ([-2], [3], -8),
        ([-2], [0.5], 0),
        ([-1], [2.0**52 + 1], -1),
        ([0], [1e-30], 0),
        ([0], [0], 1),
        ([1e-310], [0.01], 1e-310**0.01),
        ([1e300], [-0.01], 1e-3),
        ([0], [-1e-30], np.inf),
        ([0, 0], [5, -1], np.inf),
        ([1e10], [50], np.inf),
    ],
)
def test_one_product_unit(x, exponents, expected, dtype):
    network = sp.Network([len(x), 1, 1], unit="product")
    got = network.predict([*exponents, 0, 1, 0], [x], dtype=dtype)[0, 0]
    if np.isfinite(expected):
        assert got == pytest.approx(expected, rel=1e-5, abs=1e-6)
    else:
        assert not np.isfinite(got)


def test_a_row_of_weight_zero_cannot_overflow_the_loss():
    network = sp.Network([1, 1, 1], unit="product")
    problem = sp.Training(network, [0.0, 2.0], [9.0, 0.5], sample_weight=[0, 1])
    assert problem.evaluate([[-1, 0, 1, 0]])[0] == pytest.approx(0)


@pytest.mark.parametrize("unit", ["sum", "product"])
def test_a_non_finite_input_spoils_its_own_prediction_alone(unit, rng):
    network = sp.Network([1, 3, 1], unit=unit)
    got = network.predict(rng.random(network.n_weights), [1.0, np.nan, np.inf, 2.0])
    assert np.isfinite(got[:, 0]).tolist() == [True, False, False, True]


@given(case=cases())
def test_a_cutoff_only_hides_losses_above_it(case):
    problem = case.training()
    losses = problem.evaluate(case.W)
    assert_array_equal(problem.score(case.W, losses), losses)
    assert np.isinf(problem.score(case.W, np.nextafter(losses, -1))).all()


@given(case=cases(losses=["mae"]))
def test_a_python_loss_agrees_with_the_compiled_one(case):
    def mae(predictions, y, sample_weight=None):
        return np.average(np.abs(predictions - y).mean(axis=2), axis=1, weights=sample_weight)

    problem = sp.Training(case.network, case.X, case.y, **{**case.options, "loss": mae})
    assert_allclose(problem.evaluate(case.W), case.training().evaluate(case.W), rtol=1e-12)


def test_a_python_loss_never_sees_an_overflow():
    problem = sp.Training(
        sp.Network([1, 1]), [10.0], [0.0], loss=lambda p, y: (p > y).mean(axis=(1, 2))
    )
    assert_array_equal(problem.evaluate([[1e308, 0], [1, 0]]), [np.nan, 1])


def test_a_python_loss_does_not_hold_all_predictions_at_once(rng):
    X, W = rng.random(20_000), rng.random((200, 2))
    problem = sp.Training(sp.Network([1, 1]), X, X, loss=lambda p, y: p.mean(axis=(1, 2)))
    tracemalloc.start()
    problem.evaluate(W)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(W) * X.nbytes / 5
