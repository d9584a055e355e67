import numpy as np
import pytest
from probes import BOX, RandomSearch, sphere

import swarmprop as sp
from swarmprop.optimizers import LBFGS, Refine, Restart


def run(method, **options):
    return sp.minimize(sphere, BOX, method=method, seed=0, vectorized=True, noisy=False, **options)


@pytest.mark.parametrize(
    ("scheme", "limits", "counts"),
    [
        ("restart(pso, times=3)", {"max_evals": 100}, [33, 33, 34]),
        ("restart(pso(max_iter=1))", {"max_evals": 100}, [40, 40, 20]),
        ("restart(pso(max_iter=1))", {}, [40] * 10),
        ("restart(pso(max_iter=1), max_evals=50)+ga", {"max_evals": 99}, [40, 10, 49]),
        ("restart(restart(pso+ga, times=2), 2)", {"max_evals": 80}, [10] * 8),
    ],
)
def test_repeats_share_the_budget(scheme, limits, counts):
    assert [stage.nfev for stage in run(scheme, **limits).stages] == counts


def test_each_repeat_starts_anew_and_all_winners_are_handed_on():
    first, second, last = (RandomSearch(max_iter=1) for _ in range(3))
    result = run(Restart(first + second, times=3) + last, x0=[1.5, 1.5, 1.5])
    assert [start is None for start in first.starts] == [False, True, True]
    assert [start.fun[0] == 0 for start in second.starts] == [True, False, False]
    assert last.starts[0].fun.tolist() == sorted(stage.fun for stage in result.stages[1:6:2])


def test_refine_starts_from_the_best_distinct_points():
    inner = RandomSearch(max_iter=1)
    x0 = np.array([[1.0], [1.01], [3], [-4], [0.5]]).repeat(3, axis=1)
    run(Refine(inner, best=3), x0=x0)
    assert [start.x[:, 0].tolist() for start in inner.starts] == [[1.01], [0.5], [3]]


def test_refine_finds_the_deeper_valley_behind_a_worse_start():
    def valleys(x):
        return min((x[0] + 2) ** 2, (x[0] - 2) ** 2 - 1)

    for best, expected in [(1, 0), (2, -1)]:
        result = sp.minimize(valleys, [(-5, 5)], x0=[[-2.1], [4]], method=Refine(LBFGS(), best))
        assert result.fun == pytest.approx(expected, abs=1e-9)


def test_nested_schemes_print_as_they_are_read():
    text = "restart(scheme=cpso+refine(scheme=lm(max_iter=5), best=2), times=5)"
    assert str(sp.parse_scheme("restart(cpso + refine(lm(max_iter=5), 2), times=5)")) == text
    assert sp.parse_scheme(text) == Restart("cpso+refine(lm(max_iter=5), 2)", 5)
    with pytest.raises(ValueError, match="missing a required argument: 'scheme'"):
        sp.parse_scheme("restart")
