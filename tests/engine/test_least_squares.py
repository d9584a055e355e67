import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from probes import Recorded, Scripted
from scipy.integrate import solve_ivp

import swarmprop as sp

T = np.linspace(0, 4e-3, 30)
Y = 2e6 * np.exp(-900 * T) + 1e3 * np.random.default_rng(0).standard_normal(30)
BOUNDS = [(0, 1e7), (0, 1e4)]


def residuals(p):
    return p[0] * np.exp(-p[1] * T) - Y


def jac(p):
    return np.column_stack([np.exp(-p[1] * T), -T * p[0] * np.exp(-p[1] * T)])


@pytest.mark.parametrize("method", ["auto", "pso(max_iter=5)+lm", "lm", "de+lbfgs"])
@pytest.mark.parametrize("derivatives", [None, jac])
def test_any_scheme_finds_the_least_squares(method, derivatives):
    function = Recorded(residuals)
    problem = sp.LeastSquares(function, BOUNDS, derivatives)
    result = sp.minimize(problem, method=method, max_evals=2000, seed=0)
    assert (result.success, result.nfev) == (True, len(function.points))
    assert result.fun == (residuals(result.x) ** 2).sum()
    assert np.abs(np.linalg.lstsq(jac(result.x), residuals(result.x))[0] / result.x).max() < 1e-7


@pytest.mark.parametrize(("digits", "rtol"), [(np.float64, 1e-6), (np.float32, 0.05)])
def test_differences_give_the_gauss_newton_model(digits, rtol):
    found, p = [], np.array([1e6, 500.0])
    probe = Scripted(lambda objective: found.extend(objective.gauss_newton(p / [1e6, 1e3])))
    sp.minimize(sp.LeastSquares(lambda p: digits(residuals(p)), BOUNDS), method=probe)
    J = jac(p) * [1e6, 1e3]
    assert_allclose(found[1], 2 * J.T @ residuals(p), rtol=rtol)
    assert_allclose(found[2], 2 * J.T @ J, rtol=rtol)


def test_scipys_two_lists_of_bounds_are_refused():
    with pytest.raises(ValueError, match="two lists"):
        sp.LeastSquares(residuals, ([0, 0], [1, 100]))


def test_a_differential_equation_from_a_start():
    def misfit(p):
        logistic = lambda _, n: p[0] * n * (1 - n / p[1])  # noqa: E731
        return solve_ivp(logistic, (0, 20), [10], t_eval=t, rtol=1e-6).y[0] - 900 / (
            1 + 89 * np.exp(-t / 2)
        )

    t = np.linspace(0, 20, 15)
    result = sp.minimize(
        sp.LeastSquares(misfit, [(0, None), (1, None)]), x0=[0.2, 500], max_evals=100, seed=0
    )
    assert result.x == pytest.approx([0.5, 900], rel=1e-4)


@pytest.mark.parametrize("exact", [False, True])
def test_workers_and_a_journal_give_the_same_run(tmp_path, exact):
    def run(**options):
        calls = []
        problem = sp.LeastSquares(
            lambda p: calls.append(p) or p[0] * np.exp(-p[1] * T) - Y,
            BOUNDS,
            (lambda p: (np.exp(-p[1] * T) * [T**0, -T * p[0]]).T) if exact else None,
        )
        return sp.minimize(problem, method="pso(max_iter=2)+lm", seed=0, **options), len(calls)

    (plain, _), path = run(), tmp_path / "journal"
    assert_array_equal(run(workers=2, journal=path)[0].history, plain.history)
    text = path.read_bytes()
    path.write_bytes(text[: -len(text) // 8])
    resumed, calls = run(journal=path)
    assert_array_equal(resumed.history, plain.history)
    assert 0 < calls < plain.nfev / 4
    with pytest.raises(ValueError, match="another function"):
        sp.minimize(sum, BOUNDS, method="pso(max_iter=2)+lbfgs", seed=0, journal=path)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (sp.LeastSquares(residuals), {}, "give bounds"),
        (sp.LeastSquares(residuals, BOUNDS), {"bounds": BOUNDS}, "keep one"),
        (sp.LeastSquares(residuals, BOUNDS), {"vectorized": True}, "one point at a time"),
        (sp.LeastSquares(residuals, BOUNDS, lambda p: jac(p).T), {}, r"\(residuals, 2\)"),
        (sp.LeastSquares(residuals, BOUNDS, lambda p: jac(p)[1:]), {}, "each of the 30"),
        (sp.LeastSquares(lambda p: [], BOUNDS), {}, "at least one"),
        (sum, {"bounds": BOUNDS}, "wrapped in LeastSquares"),
    ],
)
def test_what_cannot_run_is_refused(problem, options, message):
    with pytest.raises(ValueError, match=message):
        sp.minimize(problem, method="lm", **options)
