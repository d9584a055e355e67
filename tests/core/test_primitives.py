import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

MATRICES = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=19))
SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 35))


def splitmix(seed, shape):
    state = np.random.default_rng(seed).bit_generator.random_raw(1)
    z = state + np.arange(1, np.prod(shape) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return (z ^ z >> 31).reshape(shape)


@given(shape=SHAPES, seed=st.integers(0, 99))
def test_fill_uniform_is_splitmix(vectors, shape, seed):
    low = np.arange(shape[1], dtype=float)
    got = vectors.fill_uniform(np.empty(shape), low, low + 2, np.random.default_rng(seed))
    assert_allclose(got, low + 2 * (splitmix(seed, shape) >> 12) / 2**52, rtol=1e-14)


def test_fill_uniform_covers_the_widest_and_narrowest_boxes(vectors, rng):
    x = vectors.fill_uniform(np.empty((4000, 2)), [-1.7e308, 0.1], [1.7e308, 0.1], rng)
    assert (x[:, 1] == 0.1).all()
    assert np.histogram(x[:, 0] / 1.7e308, 4, (-1, 1))[0].min() > 900


@given(shape=SHAPES, seed=st.integers(0, 99), boundary=st.sampled_from(range(4)))
def test_move_swarm_matches_numpy(vectors, shape, seed, boundary):
    rule = vectors.BOUNDARIES[boundary]
    rng = np.random.default_rng(seed + 100)
    x, v, best = rng.uniform(-1, 1, (3, *shape))
    leaders, ones = rng.integers(shape[0], size=shape[0]), np.ones(shape[1])
    bits = splitmix(seed, shape)
    r1, r2 = (bits & 0xFFFFFFFF) / 2**32, (bits >> 32) / 2**32
    step = np.clip(0.7 * v + 1.5 * r1 * (best - x) + 2 * r2 * (best[leaders] - x), -1.5, 1.5)
    moved = x + step
    out, wall = np.abs(moved) > 1, np.clip(moved, -1, 1)

    generator = np.random.default_rng(seed)
    vectors.move_swarm(x, v, best, leaders, generator, 0.7, 1.5, 2, 1.5 * ones, -ones, ones, rule)

    position, velocity = {
        "reflect": (2 * wall - moved, -step / 2),
        "clamp": (wall, 0),
        "wrap": (moved - 2 * wall, step),
        "random": (x, 0),
    }[rule]
    assert_allclose(x, np.where(out, position, moved), atol=1e-14)
    assert_allclose(v, np.where(out, velocity, step), atol=1e-14)
    assert np.all(np.abs(x) <= 1)
    assert rule == "clamp" or np.all(np.abs(x) < 1)


@given(x=MATRICES)
def test_clamp_inside_and_norms_match_numpy(vectors, x):
    lower, upper = np.full(x.shape[1], -2.0), np.full(x.shape[1], np.inf)
    assert vectors.inside(x, lower, upper) == bool(np.all(np.isfinite(x) & (x >= -2)))
    assert_array_equal(vectors.clamp(x.copy(), lower, upper), np.clip(x, lower, upper))
    rows = x[~np.isnan(x).any(axis=1)]
    with np.errstate(over="ignore"):
        assert_allclose(vectors.norms(rows), np.hypot.reduce(np.abs(rows), axis=1), rtol=1e-13)


def test_keep_better_ranks_non_finite_values_last(vectors):
    best, best_fun = np.zeros((6, 1)), np.array([1, 1, 1, 1, np.nan, -np.inf])
    assert vectors.keep_better(best, best_fun, np.ones((6, 1)), [0, 1, np.nan, -np.inf, 5, 5]) == 3
    assert best[:, 0].tolist() == [1, 0, 0, 0, 1, 1]
    assert best_fun.tolist() == [0, 1, 1, 1, 5, 5]


def test_find_leaders(vectors):
    fun = [np.nan, 3, 1, 2]
    assert vectors.find_leaders(fun).tolist() == [2, 2, 2, 2]
    assert vectors.find_leaders(fun, [[0, 1], [1, 3], [2, 0], [3, 2]]).tolist() == [1, 3, 2, 2]


@pytest.mark.parametrize("inputs", [1, 4, 7])
def test_city_block_distances(vectors, rng, inputs):
    points, centres = rng.standard_normal((9, inputs)), rng.standard_normal((21, inputs))
    apart = np.abs(points[:, None] - centres).sum(axis=2)
    np.testing.assert_allclose(vectors.city_block(points, centres), apart)
    np.testing.assert_allclose(vectors.city_block(points, centres, True), np.exp(-apart))
    weights = rng.standard_normal((21, 21))
    np.testing.assert_allclose(
        vectors.kernel_sums(points, centres, weights), np.exp(-apart) @ weights
    )
    sums = np.einsum("pq,pqi->i", np.tril(weights), np.abs(centres[:, None] - centres))
    np.testing.assert_allclose(vectors.distance_sums(centres, weights), sums)
    with pytest.raises(ValueError, match="shape"):
        vectors.city_block(points, np.ones((3, inputs + 1)))
