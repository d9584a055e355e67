"""Every reading is evidence, and a small design is neither ignored nor learned by heart."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmprop as sp
from swarmprop.statistics.folds import deal
from swarmprop.statistics.readings import merge_repeats


def regressor(*arguments):
    return sp.SwarmRegressor(*arguments, random_state=0)


def classifier():
    return sp.SwarmClassifier(random_state=0)


def design(levels, factors):
    return np.array(list(itertools.product(range(levels), repeat=factors)))


def test_repeats_are_merged_with_their_counts():
    X = np.array([[0.0, 1], [2, 1], [-0.0, 1], [5, 5], [0, 1]])
    y, weight = np.array([[1.0], [7], [5], [9], [1]]), np.array([2.0, 4, 1, 0, 1])
    readings, of_row = merge_repeats(X, y, weight)
    assert sorted(zip(readings.y[:, 0], readings.count, strict=True)) == [(1, 3), (5, 1), (7, 4)]
    assert sorted(zip(readings.sample.y[:, 0], readings.sample.weight, strict=True)) == [
        (2, 1),
        (7, 1),
    ]
    assert (readings.y[of_row[[0, 1, 2, 4]], 0].tolist(), of_row[3]) == ([1, 7, 5, 1], -1)


def test_repeats_are_held_out_together(rng):
    held = deal(np.tile(rng.random((50, 2)), (3, 1)), [0.2], rng).reshape(3, 50)
    assert held.sum(axis=0).tolist().count(3) == held.any(axis=0).sum() == 10


def test_five_doses_give_their_five_means(rng):
    means, dose = np.array([10, 30, 12, 35, 11]), np.arange(5).repeat(1000)
    model = regressor().fit(dose[:, None], means[dose] + rng.standard_normal(5000))
    mean, deviation = model.predict(np.arange(5)[:, None], return_std=True)
    assert_allclose(mean, means, atol=0.15)
    assert_allclose(deviation, 1, atol=0.1)
    assert_allclose(model.predict_interval([[1]]), [[30 - 1.645, 30 + 1.645]], atol=0.2)
    between, doubt = model.predict([[0.5]], return_std=True)
    assert (10 < between[0] < 30, doubt[0] > 5, model.suspects_.size) == (True, True, 0)


def test_a_category_gives_its_own_probabilities(rng):
    chances, kind = np.array([0.02, 0.2, 0.5, 0.8, 0.95]), rng.integers(0, 5, 2000)
    X, y = pd.DataFrame({"kind": np.array(list("abcde"))[kind]}), rng.random(2000) < chances[kind]
    shares = np.bincount(kind, y) / np.bincount(kind)
    assert_allclose(classifier().fit(X, y).predict_proba(X)[:, 1], shares[kind], atol=0.01)


def test_a_target_that_a_category_fixes(rng):
    kind = rng.integers(0, 4, 400)
    X, y = pd.DataFrame({"kind": np.array(list("abcd"))[kind]}), np.array([3, 9, 1, 20])[kind]
    assert classifier().fit(X, kind % 2).score(X, kind % 2) == 1
    assert regressor().fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("bits", [2, 4])
@pytest.mark.parametrize("repeats", [1, 50])
def test_truth_tables(bits, repeats):
    X = design(2, bits).repeat(repeats, axis=0)
    for y in (X.sum(axis=1) % 2, X.all(axis=1)):
        assert classifier().fit(X, y).score(X, y) == 1
        assert_allclose(regressor().fit(X, y).predict(X), y, atol=0.05)


def test_noise_on_a_grid_is_not_learned_by_heart():
    grid, cube, explained, confidence = design(4, 2), design(2, 5), [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y, flips = rng.standard_normal(16), rng.integers(0, 2, 32)
        explained.append(regressor().fit(grid, y).score(grid, y))
        confidence.append(classifier().fit(cube, flips).predict_proba(cube).max(axis=1).mean())
    assert np.mean(explained) < 0.25  # a plane through such noise explains 0.13
    assert np.mean(confidence) < 0.62  # and the commoner side of 32 flips has 0.57


def test_copies_of_noise_teach_nothing_about_other_rows(rng):
    X, new = rng.uniform(1, 2, (2, 40, 3))
    y, order = rng.standard_normal(40), rng.permutation(400) % 40
    laws = (regressor("product").fit(*rows).predict(new) for rows in ((X, y), (X[order], y[order])))
    assert_array_equal(*laws)
    model = regressor().fit(X[order], y[order])
    mean, deviation = model.predict(new, return_std=True)
    assert mean.std() < 0.25
    assert np.median(deviation) > 0.8 * y.std()
