"""Whatever Python passes in, the core answers with a result or an exception."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarmprop as sp
from swarmprop import _core
from swarmprop.optimizers import _damping, _genes, _shade

READ_ONLY = np.ones((3, 2))
READ_ONLY.flags.writeable = False
JUNK = [
    *(None, "text", object(), {}, [], [[]], [[1], [1, 2]], -1, 0, 2**62, 2**80, np.nan, 1j),
    *(np.ones(shape) for shape in [(), 0, 1, 2, 3, 4, 9, (0, 2), (3, 0), (2, 3), (3, 2, 1)]),
    *(np.ones((3, 2), dtype) for dtype in ["f4", ">f8", "i1", "c16", "O", "U1", "?"]),
    *(np.full(3, index) for index in [-1, 3, 2**40]),
    READ_ONLY,
    np.ones((3, 4))[:, ::2],
    np.zeros(49, "u1")[1:].view("f8").reshape(3, 2),
    SimpleNamespace(bit_generator=SimpleNamespace(capsule=None)),
]


def valid_calls():
    vectors, kernels = _core.vectors, _core.network_kernels("float64")
    network, rng = sp.Network([2, 1, 1], unit="product"), np.random.default_rng(0)
    x, v, best = rng.random((3, 3, 2))
    low, high, fun, w = np.zeros(2), np.ones(2), np.ones(3), np.ones(5)
    rows = [network, x, np.ones((3, 1)), fun, "mse", w, 2]
    table = kernels.Table(*rows)
    genes, members = np.ones((3, 2), np.uint64), rng.random((4, 2))
    shade = _shade.Shade(low, high, 3, 2, 0.1, 0.1)
    return [
        (vectors.fill_uniform, [x, low, high, rng]),
        (vectors.clamp, [x, low, high]),
        (vectors.inside, [x, low, high]),
        (vectors.norms, [x]),
        (vectors.find_leaders, [fun, [[0], [1], [2]]]),
        (vectors.keep_better, [best, fun, x, fun]),
        (vectors.move_swarm, [x, v, best, [0, 1, 2], rng, 1, 1, 1, high, low, high, "wrap"]),
        (kernels.Table, rows),
        (kernels.predict, [network, w[None], x, 2]),
        (table.losses, [np.ones((3, 5)), fun]),
        (table.gradient, [w]),
        (lambda w: table.gauss_newton(w, True), [w]),
        (table.solve, [np.ones((3, 3))]),
        (_core.load("landscapes", sp.SIMD).evaluate, ["ackley", x, low, np.eye(2)]),
        (_genes.cross, [genes, 30, "two_point", 1.0, rng]),
        (_genes.mutate, [genes, 30, 0.5, rng]),
        (_damping.damped_step, [low, high, np.eye(2), high, 1.0, low, high]),
        (shade.select, [members, np.ones(4), shade.propose(members, 2, rng), np.zeros(4)]),
        (shade.propose, [members, 2, rng]),
        (_shade.has_collapsed, [x, fun, 0.1, high]),
        (table.epoch, [w, w * 0, [0, 1, 2], 2, 0.1, 0.5, -w, w * 2]),
    ]


@pytest.mark.parametrize("index", range(len(valid_calls())))
def test_each_argument_may_be_anything(index):
    function, arguments = valid_calls()[index]
    function(*arguments)
    for position in range(len(arguments)):
        refused = 0
        for junk in JUNK:
            try:
                function(*arguments[:position], junk, *arguments[position + 1 :])
            except (TypeError, ValueError, OverflowError, AttributeError, BufferError):
                refused += 1
        assert refused


@settings(max_examples=200)
@given(
    sizes=st.lists(st.sampled_from([-1, 0, 1, 2, 2**31, 2**62]), max_size=4),
    unit=st.sampled_from(["sum", "product"]),
)
def test_a_network_that_skipped_its_checks_is_refused(sizes, unit):
    network = SimpleNamespace(sizes=sizes, unit=unit, activation="relu", output="linear", offset="")
    with pytest.raises(ValueError, match=r"network|shape"):
        _core.network_kernels("float64").predict(network, np.ones((1, 0)), np.ones((1, 1)), 1)


def test_empty_batches(problem):
    assert problem.evaluate(np.empty((0, problem.dim))).shape == (0,)
    assert problem.network.predict(np.zeros(problem.dim), np.empty((0, 2))).shape == (0, 1)
