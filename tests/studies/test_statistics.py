import math

import numpy as np
import pytest

from swarmprop.studies.statistics import friedman, holm, mean_with_interval, rank_test


def test_the_rank_test_is_exact_on_small_samples():
    assert rank_test(np.arange(1.0, 6), np.arange(6.0, 11)) == pytest.approx((2 / 252, 1))
    assert rank_test(np.arange(6.0, 11), np.arange(1.0, 6)) == pytest.approx((2 / 252, 0))


@pytest.mark.parametrize("value", [0.0, 3.0, math.inf])
def test_equal_constant_samples_show_no_difference(value):
    assert rank_test(np.full(5, value), np.full(5, value)) == (1, 0.5)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []


def test_friedman():
    ranks, p = friedman(np.array([[1, 2, math.inf]] * 4))
    assert ranks.tolist() == [1, 2, 3]
    assert p == pytest.approx(math.exp(-4))  # chi-squared is 8, with two degrees of freedom
    assert friedman(np.array([[1.0, 2.0]] * 6))[1] == pytest.approx(2 / 64)
    assert friedman(np.ones((3, 3)))[1] == 1


def test_an_interval_survives_huge_values():
    assert mean_with_interval(np.array([1e300, 3e300])) == pytest.approx((2e300, 12.7062e300), 1e-5)
    assert math.isnan(mean_with_interval(np.array([2.0]))[1])
