"""Reading a formula, and the kernel that computes it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from swarmprop import _core
from swarmprop.formulas.expression import UNARY, read_formula

NAMES = vars(np) | {"erf": special.erf, "erfc": special.erfc, "max": np.maximum, "min": np.minimum}
X = np.linspace(0.05, 0.9, 300)[:, None]


@pytest.fixture
def kernels(simd):
    return _core.load("expression", simd)


def squares_of(kernels, text, values, X=X, y=None, root=None, linear=(), threads=1):
    expression = read_formula(text, ["x"])
    program = kernels.Program(expression.steps, 1, len(values))
    searched = [i for i in range(len(values)) if i not in linear]
    return kernels.Squares(kernels.Rows(program, X, y, root), values, linear, searched, threads)


def numpys(text, values, x=X[:, 0]):
    names = dict(zip(read_formula(text, ["x"]).parameters, values, strict=True))
    with np.errstate(all="ignore"):
        return eval(text.replace("^", "**"), NAMES | names | {"x": x}) + 0 * x


@pytest.mark.parametrize(
    "text",
    [
        *(f"a*{name}(b*x)" for name in UNARY),
        *("a*x^b", "a^(b*x)", "(a + x)^-2.5 - b/x", "-x^2*a + 2^-b", "(a*x)**b", "a*(b - x)^7"),
        *("max(a*x, b - x)", "min(a, b*x) + pow(x, a)", "(a + b)*(a + b) + x", "x + 0*a*b"),
    ],
)
def test_values_and_derivatives(kernels, text):
    values, y, root = np.array([0.7, 0.93]), np.cos(X[:, 0]), 1 + X[:, 0]
    squares = squares_of(kernels, text, values, y=y, root=root)
    residuals = (numpys(text, values) - y) * root
    assert_allclose(squares.predict()[0], numpys(text, values), rtol=1e-13, atol=1e-15)
    steps = 1e-6 * np.eye(2)
    J = np.array([numpys(text, values + h) - numpys(text, values - h) for h in steps]) * root / 2e-6
    loss, gradient, hessian = squares.gauss_newton(values)
    assert_allclose([loss, *squares.losses([values])], residuals @ residuals)
    assert_allclose(gradient, 2 * J @ residuals, rtol=1e-6, atol=1e-6)
    assert_allclose(hessian, 2 * J @ J.T, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "text", ["x^a", "(a/x)^b", "exp(-a/x)", "log(a*x)", "tanh(a/x)", "sqrt(a*x)", "x^(a - a + 3)"]
)
def test_zeros_negatives_and_extremes_are_as_in_numpy(kernels, text):
    x, values = np.array([0, -2, 1e-310, 1e300, 2]), [1.5, 2.0][: 1 + ("b" in text)]
    got = squares_of(kernels, text, values, x[:, None]).predict()[0]
    assert_allclose(got, numpys(text, values, x), rtol=1e-12)


def test_a_small_angle_keeps_its_digits(kernels):
    assert_allclose(squares_of(kernels, "sin(a*x)", [1e-9]).predict()[0], 1e-9 * X[:, 0], 1e-15)


@pytest.mark.parametrize("rows", [3, 256, 257, 70_000])
def test_linear_parameters_are_solved_for_alike_on_any_threads(kernels, rng, rows):
    x, y = rng.random(rows), rng.random(rows)
    found = [
        squares_of(kernels, "a + b*exp(k*x) + x", [0, 0, 0], x[:, None], y, None, (0, 1), n).solve(
            [[2.0]]
        )
        for n in (1, 3)
    ]
    wanted, (least,), *_ = np.linalg.lstsq(np.column_stack([x**0, np.exp(2 * x)]), y - x)
    assert_allclose([*found[0][0], *found[0][1][0]], [least, *wanted, 2])
    assert_array_equal(found[0][1], found[1][1])


@pytest.mark.parametrize(
    "steps",
    [[], [("input", 1, 0, 0)], [("parameter", -1, 0, 0)], [("exp", 0, 0, 0)], [("?", 0, 0, 0)]],
)
def test_a_program_that_reads_outside_itself_is_refused(kernels, steps):
    with pytest.raises(ValueError, match=r"step|not in"):
        kernels.Program(steps, 1, 1)


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a*exp(-k*x) + c", "ac"),
        ("a*b*x + c/x", "ac"),
        ("(a + b*x)/(1 + c*x)", "ab"),
        ("b + (t - b)/(1 + x/k)", "bt"),
        ("a*x + exp(a) + b^2", ""),
    ],
)
def test_linear_parameters_are_found(text, linear):
    expression = read_formula(text, ["x"])
    found = expression.linear_among(tuple(range(len(expression.parameters))))
    assert "".join(expression.parameters[i] for i in found) == linear


def test_names_are_taken_as_they_are_written():
    columns = ["flow (l/s)", "in", "\u00b5", "\u0e04\u0e48\u0e32"]
    expression = read_formula(
        f"`p 1` = lambda*`flow (l/s)` + in*\u00b5 + np.exp({columns[3]})", columns
    )
    assert (expression.target, expression.parameters) == ("p 1", ("lambda",))
    assert expression.inputs == tuple(columns)


def test_signs_pasted_from_a_document_mean_what_they_show():
    pasted = read_formula("a\u22c5x\u00b2 \u2013 k\u2081\u00d7x + 05", ["x"])
    assert pasted.write([2, 3]) == "2*x**2 - 3*x + 5"
    with pytest.raises(ValueError, match="backticks"):
        read_formula("a*x + b\u2248c", ["x"])


def test_e_is_a_number_only_before_a_power():
    assert read_formula("a*e^(k*x)*pi + pow(e, x) + np.e", ["x"]).parameters == ("a", "k")
    assert read_formula("d*x + e", ["x"]).parameters == ("d", "e")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*cnoc", "'cnoc', which is no column, and leaves out 'conc'"),
        ("a*Conc", "leaves out 'conc'"),
        ("a*flow_rate + conc", "Write `flow rate`"),
        ("a*`flow rat`", "is it 'flow rate'"),
        ("a + b", "uses no column"),
        ("conc = a*conc", "both sides"),
        ("log(y) = a*conc", "left of"),
        ("2conc", "write each"),
        ("a(conc + 1)", "not a function"),
        ("exp(conc, 2)", "takes 1 argument"),
        ("(conc", "brackets"),
        ("conc if a else b", "cannot read"),
        ("__import__('os').system('true')", "cannot read"),
        ("conc.real", "cannot read"),
        ("conc, a", "cannot read"),
        ("conc*1e999", "too large"),
        ("", "cannot read"),
        (None, "must be text"),
        ("conc" + "+1" * 6000, "10,000 characters"),
        ("conc" + "+1" * 200, "150 deep"),
        ("-" * 9000 + "conc", "cannot read|150 deep"),
        ("conc+" + "+".join(f"a{i}" for i in range(101)), "100 parameters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_formula_is_refused_with_the_reason(text, message):
    with pytest.raises(ValueError, match=message):
        read_formula(text, ["conc", "flow rate"])


def test_a_declared_parameter_is_no_misspelling():
    assert read_formula("temp0*x", ["x", "temp"], ["temp0"]).parameters == ("temp0",)


texts = st.recursive(
    st.sampled_from(["x", "a", "b", "2", "0.5", "pi"]),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from(["+", "-", "*", "/", "^", "*-"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "-", "sin", "abs", "+"]), inner)
    ),
    max_leaves=8,
)


@given(texts, st.sampled_from([-1.0, 2.0]), st.sampled_from([-3.0, 0.25]))
def test_a_written_formula_computes_what_the_kernel_does(text, a, b):
    expression = read_formula(f"x + ({text})", ["x"])
    values = [{"a": a, "b": b}[name] for name in expression.parameters]
    written = read_formula(expression.write(values), ["x"])
    got, wanted = (
        squares_of(_core.expression, each.text, given).predict()[0]
        for each, given in ((written, []), (expression, values))
    )
    assert_allclose(got, wanted, rtol=1e-6, atol=1e-9)


@given(st.text("xab12.e+-*/^(), `=\n_", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        assert read_formula(text, ["x"]).program.length
    except ValueError as error:
        assert any(word in str(error) for word in ("formula", "column"))  # noqa: PT017
