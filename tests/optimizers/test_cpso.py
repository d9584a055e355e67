import numpy as np
import pytest
from probes import Recorded, Scripted, sphere

import swarmprop as sp
from swarmprop.optimizers import CPSO


def groups_of(method, problem):
    found = []
    sp.minimize(problem, method=Scripted(lambda objective: found.extend(method.split(objective))))
    return [(group.start, group.stop) for group in found]


def test_splits(data):
    network = sp.Network([2, 2, 1])
    problem = sp.Training(network, *data)
    assert groups_of(CPSO(), problem) == [(0, 3), (3, 6), (6, 9)]
    assert groups_of(CPSO(groups="layer"), problem) == [(0, 6), (6, 9)]
    assert groups_of(CPSO(groups=2), problem) == [(0, 4), (4, 9)]
    assert len(groups_of(CPSO(groups=99), problem)) == 9
    assert groups_of(CPSO(), sp.Training(network, *data, solve_output=True)) == [(0, 3), (3, 6)]
    with pytest.raises(ValueError, match="layers and units"):
        sp.minimize(sphere, [(0, 1)], method="cpso(groups=unit)")


def test_one_sweep_of_two_swarms_of_three():
    function = Recorded()
    sp.minimize(
        function, [(-5, 5)] * 2, method=CPSO(size=3, groups=2), max_iter=2, seed=0, noisy=False
    )
    first, one, two = np.split(np.array(function.points), [3, 9])
    context = min(first, key=sphere)
    assert one[:3, 0].tolist() == first[:, 0].tolist()  # personal bests, scored in the context
    assert set(one[:, 1]) == {context[1]}
    context = min(one, key=sphere)
    assert two[:3, 1].tolist() == first[:, 1].tolist()
    assert set(two[:, 0]) == {context[0]}
    assert len(two) == 6


def test_personal_bests_are_not_scored_again_in_an_unchanged_context():
    result = sp.minimize(
        lambda x: 1.0, [(0, 1)] * 2, method=CPSO(size=3), max_iter=4, seed=0, noisy=False
    )
    assert result.history_nfev.tolist() == [3, 15, 21, 27]


def test_it_beats_one_swarm_on_a_separable_function():
    problem = sp.get_function("rastrigin").problem(30, shift=True)
    best = {
        method: sp.minimize(problem, method=method, max_evals=200_000, seed=0).fun
        for method in ("pso", "cpso(groups=30)", "cpso(groups=30, hybrid=True)")
    }
    assert best.pop("pso") > 10
    assert max(best.values()) < 1e-6


def test_the_hybrid_escapes_a_point_that_no_single_variable_improves():
    def ridge(x):
        return abs(x[0] - x[1]) + 0.1 * abs(x[0] + x[1] - 3)

    def best(hybrid):
        method = CPSO(hybrid=hybrid)
        return sp.minimize(ridge, [(-5, 5)] * 2, method=method, max_evals=30_000, seed=0).fun

    assert best(True) < 1e-6 < 1e-3 < best(False)
