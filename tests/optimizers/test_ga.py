import numpy as np
import pytest
from numpy.testing import assert_allclose
from probes import BOX, Recorded, sphere

import swarmprop as sp
from swarmprop.optimizers import GA, selection
from swarmprop.optimizers._genes import cross, mutate
from swarmprop.optimizers.ga import Code


def strings(genes, bits):
    return ["".join(f"{gene:0{bits}b}" for gene in row) for row in genes]


def generations(method, count, bounds=BOX, **options):
    function = Recorded()
    sp.minimize(function, bounds, method=method, max_iter=count, seed=0, noisy=False, **options)
    return np.array(function.points)


def test_thirty_bits_cover_the_range():
    code = Code(np.array([-3.0]), np.array([3.0]), 30)
    assert code.encode(np.array([[-3.0], [3.0]])).ravel().tolist() == [0, 2**30 - 1]
    assert_allclose(code.decode(np.array([[0], [1]], np.uint64)).ravel() + 3, [0, 5.5879e-9], 1e-4)


@pytest.mark.parametrize(
    ("crossover", "children"),
    [
        ("one_point", {"0111", "0011", "0001"}),
        ("two_point", {"0000", "0100", "0110", "0010"}),
        ("uniform", {f"{n:04b}" for n in range(16)}),
    ],
)
def test_crossover_of_zeros_with_ones(crossover, children, rng):
    genes = np.tile(np.array([[0, 0], [3, 3]], np.uint64), (300, 1))
    cross(genes, 2, crossover, 1.0, rng)
    assert set(strings(genes[::2], 2)) == children
    assert (genes[::2] ^ genes[1::2] == 3).all()


def test_the_crossover_rate_is_per_pair(rng):
    genes = np.tile(np.array([[0], [255]], np.uint64), (4000, 1))
    cross(genes, 8, "one_point", 0.3, rng)
    assert np.mean(genes[::2] != 0) == pytest.approx(0.3, abs=0.025)


@pytest.mark.parametrize("rate", [0, 0.01, 0.5, 1])
def test_each_bit_flips_at_the_mutation_rate(rate, rng):
    genes = np.zeros((40_000, 2), np.uint64)
    mutate(genes, 3, rate, rng)
    flips = (genes[:, :, None] >> np.arange(4, dtype=np.uint64) & 1).mean(axis=0)
    assert_allclose(
        flips, [[rate, rate, rate, 0]] * 2, atol=4 * np.sqrt(rate * (1 - rate) / 40_000)
    )


def shares(indices, size=5):
    return np.bincount(indices, minlength=size) / len(indices)


def test_selection_rules_on_five_members(rng):
    fun, n = np.array([3.0, -1, 7, 0, np.inf]), 40_000
    spaced = selection.spaced_fitness(fun)
    assert spaced.tolist() == [0.5, 1, 0.25, 0.75, 0]
    for chosen, expected in [
        (selection.by_ranking(fun, n, rng), [0.2, 0.4, 0.2, 0.2, 0]),
        (selection.uniformly(5, n, rng), [0.2] * 5),
        (selection.by_tournament(fun, n, 2, rng), np.array([5, 9, 3, 7, 1]) / 25),
        (selection.by_wheel(spaced, n, False, rng), spaced / 2.5),
    ]:
        assert_allclose(shares(chosen), expected, atol=0.01)
    assert shares(selection.by_wheel(spaced, 10, True, rng)).tolist() == [0.2, 0.4, 0.1, 0.3, 0]


def test_the_window_remembers_its_floor():
    window = selection.Window(2)
    assert window.fitness(np.array([-4.0, 0, 4, np.inf])).tolist() == [1, 0.5, 0, 0]
    assert window.fitness(np.array([-4.0, 0])).tolist() == [1, 0.5]
    assert window.fitness(np.array([-4.0, 0])).tolist() == [1, 0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crossover": "one_point", "selection": "tournament"},
        {"crossover": "uniform", "selection": "baker", "mutation_rate": (0.05, 0.001)},
        {"selection": "roulette", "fitness": "window"},
        {"selection": "random", "elite": 10},
    ],
    ids=str,
)
def test_it_minimises_a_negative_function(options):
    result = sp.minimize(lambda x: sphere(x) - 100, BOX, method=GA(**options), max_iter=200, seed=0)
    assert result.fun < -99.9


def test_the_elite_survive_without_being_evaluated_again():
    kept = []

    class Watched(GA):
        def search(self, objective, start, rng):
            for generation in super().search(objective, start, rng):
                kept.append(generation.fun.min())
                yield generation

    method = Watched(size=10, elite=2, mutation_rate=0.5)
    result = sp.minimize(sphere, BOX, method=method, max_iter=30, seed=0, noisy=False)
    assert kept == result.history.tolist()
    assert result.nfev == 10 + 29 * 8


def test_a_decaying_mutation_rate_ends_near_zero():
    method = GA(size=200, crossover_rate=0, mutation_rate=(0.01, 0))
    x = generations(method, 50).reshape(50, 200, 3)
    new = [np.mean(~np.isin(x[t + 1], x[t])) for t in (0, 48)]
    assert new == pytest.approx([1 - 0.99**30, 0], abs=0.05)


def test_the_range_is_three_widened_to_what_is_handed_over():
    wild, open_box = GA(mutation_rate=0.5), [(None, None)] * 3
    x = generations(wild, 30, open_box)
    assert [x.min(), x.max()] == pytest.approx([-3, 3], abs=0.02)
    assert generations(wild, 30, open_box, x0=[40, 0, 0])[1:, 0].max() >= 40
    x = generations(GA(mutation_rate=0.5, span=(1, 2)), 30)
    assert [x.min(), x.max()] == pytest.approx([1, 2], abs=0.01)
