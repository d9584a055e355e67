import pytest
from swarmprop_cma import CMA

import swarmprop as sp
from swarmprop.testing import check_optimizer


@pytest.mark.parametrize("optimizer", [CMA, CMA(diagonal=True, size=20)], ids=str)
def test_it_conforms(optimizer):
    check_optimizer(optimizer)


def test_it_follows_a_rotated_valley():
    problem = sp.get_function("rosenbrock").problem(5, shift=True, rotate=True)
    assert sp.minimize(
        problem, method="restart(cma)", max_evals=30_000, target=1e-8, seed=0
    ).success


def test_it_finds_an_optimum_in_a_corner():
    result = sp.minimize(lambda x: ((x - 10) ** 2).sum(), [(-1, 1)] * 3, method="cma", seed=0)
    assert result.fun == pytest.approx(243)


def test_it_starts_from_the_point_that_it_is_handed():
    def two_wells(x):
        return min(((x - 40) ** 2).sum(), 1 + (x**2).sum() / 100)

    result = sp.minimize(two_wells, [(-50, 50)] * 2, method="cma(sigma=0.001)", x0=[41, 41], seed=0)
    assert result.x == pytest.approx([40, 40])


def test_a_covariance_too_large_is_refused():
    with pytest.raises(ValueError, match="diagonal=True"):
        sp.minimize(sp.get_function("sphere").problem(5000), method="cma")


@pytest.mark.parametrize("size", [1e-15, 1, 1e15])
def test_a_function_of_any_size_is_solved(size):
    result = sp.minimize(lambda x: size * ((x - 1) ** 2).sum(), [(-5, 5)] * 4, method="cma", seed=0)
    assert (result.success, result.x) == (True, pytest.approx(1, abs=1e-6))
