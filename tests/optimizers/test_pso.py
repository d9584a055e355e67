import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from probes import BOX, Recorded, sphere

import swarmprop as sp
from swarmprop.optimizers import PSO
from swarmprop.optimizers.topologies import neighbours


def flights(method, size, iterations):
    """Positions as (iteration, particle, variable), with no walls in the way."""
    function = Recorded()
    sp.minimize(
        function, [(None, None)] * 3, method=method, max_iter=iterations, seed=0, noisy=False
    )
    return np.reshape(function.points, (iterations, size, 3))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"topology": "ring"},
        {"topology": "von_neumann"},
        {"inertia": (0.9, 0.4)},
        {"constriction": True},
        {"max_velocity": 0.5},
        {"boundary": "clamp"},
        {"boundary": "wrap"},
        {"boundary": "random"},
    ],
    ids=str,
)
def test_it_solves_a_shifted_sphere(options):
    assert sp.minimize(sphere, BOX, method=PSO(**options), max_iter=300, seed=0).fun < 1e-10


def test_reflection_keeps_a_swarm_off_the_walls(rng):
    centre = rng.uniform(-80, 80, 30)
    result = sp.minimize(
        lambda x: ((x - centre) ** 2).sum(axis=1),
        [(-100, 100)] * 30,
        method="pso",
        vectorized=True,
        seed=0,
    )
    assert result.fun < 1e-3


def test_without_pulls_each_step_is_the_last_times_the_inertia():
    steps = np.diff(flights(PSO(size=3, inertia=(1.0, 0.5), cognitive=0, social=0), 3, 5), axis=0)
    assert_allclose(steps[1:] / steps[:-1], np.ones((3, 3, 3)) * [[[0.8]], [[0.7]], [[0.6]]])


def test_the_social_pull_is_towards_the_best_neighbour():
    before, after = flights(PSO(size=6, inertia=0, cognitive=0, social=1, topology="ring"), 6, 2)
    for i in range(6):
        leader = min(before[[i - 1, i, (i + 1) % 6]], key=sphere)
        assert np.all((after[i] - before[i]) * (leader - after[i]) >= 0)
        assert (after[i] == before[i]).all() == (leader == before[i]).all()


def test_no_step_exceeds_the_maximum_velocity():
    steps = np.diff(flights(PSO(size=5, max_velocity=0.01), 5, 20), axis=0)
    assert np.abs(steps).max() == pytest.approx(0.01)


def test_constriction_is_clercs():
    assert PSO(constriction=True).coefficients() == pytest.approx(PSO().coefficients(), abs=1e-4)


def test_neighbourhoods():
    assert neighbours("ring", 5)[0].tolist() == [0, 4, 1]
    assert neighbours("von_neumann", 9)[4].tolist() == [4, 3, 5, 1, 7]


def test_stopping_early_on_bad_candidates_leaves_the_path_unchanged(problem):
    unbounded = [(None, None)] * problem.dim
    options = {"method": "pso(max_velocity=inf)", "max_iter": 60, "seed": 0}
    plain = sp.minimize(problem.evaluate, unbounded, vectorized=True, **options)
    assert_array_equal(sp.minimize(problem, **options).history, plain.history)
