import pytest

import swarmprop as sp
from swarmprop.optimizers import PSO, Backprop


def test_a_scheme_is_the_same_as_its_objects():
    expected = PSO(size=9, inertia=(0.9, 0.4), topology="ring", max_iter=5) + Backprop() + PSO()
    text = " pso(size=9, inertia=(0.9, 0.4), topology=ring, max_iter=5) +\n(backprop + pso())"
    assert sp.parse_scheme(text) == expected == sp.parse_scheme(str(expected))
    assert len(expected.stages) == 3


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ("psoo", "unknown optimizer 'psoo'; the optimizers are backprop, .*pso"),
        ("pso(sise=3)", "unknown option 'sise'; the options are size, inertia, .*max_iter"),
        ("pso(size=0)", "pso: size must be an integer of at least 1, got 0"),
        ("pso(size=True)", "size"),
        ("pso(size=3, size=4)", "twice|cannot read"),
        ("pso(topology='star')", "'global', 'ring', 'von_neumann', got 'star'"),
        ("pso(boundary=bounce)", "'reflect', 'clamp', 'wrap', 'random'"),
        ("pso(inertia=-1)", r"\[0, 2\]"),
        ("pso(constriction=True, social=1)", "above 4"),
        ("pso(max_iter=0)", "max_iter"),
        ("backprop(momentum=1)", r"momentum must be a number in \[0, 1\), got 1"),
        ("backprop(batch_size='some')", "'auto' or 'full'"),
        ("backprop(init=(2, 1))", "low <= high"),
        ("", "cannot read"),
        ("pso+", "cannot read"),
        ("pso*2", "only names"),
        ("__import__('os').getcwd()", "only names"),
        ("pso(size=len('abc'))", "plain number"),
        ("pso(**{'size': 3})", "unknown option"),
        ("pso+(" * 30 + "pso" + ")" * 30, "nest at most"),
        ("pso+" * 9000 + "pso", "at most 10,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_schemes(scheme, message):
    with pytest.raises(ValueError, match=message):
        sp.parse_scheme(scheme)
