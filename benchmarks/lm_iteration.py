"""Time per Jacobian of lm, against SciPy's least_squares with a NumPy Jacobian, on one core."""

from functools import partial
from statistics import geometric_mean

from racing import describe_machine, heading, race, row, use_cores

ITERATIONS = 100


def numpy_model(X, y, hidden):
    """Residuals and Jacobian with rows as the last axis. They share the hidden values."""
    import numpy as np
    from scipy.special import expit

    columns = np.vstack([X.T, np.ones(len(X))])
    first, last = hidden * len(columns), {}
    J = np.ones((first + hidden + 1, len(X)))

    def values(w):
        if last.get("w") != w.tobytes():
            last.update(w=w.tobytes(), h=expit(w[:first].reshape(hidden, -1) @ columns))
        return last["h"]

    def residuals(w):
        return w[first:-1] @ values(w) + w[-1] - y

    def jacobian(w):
        J[first:-1] = h = values(w)
        slopes = w[first:-1, None] * h * (1 - h)
        np.multiply(slopes[:, None], columns, out=J[:first].reshape(hidden, len(columns), -1))
        return J.T

    return residuals, jacobian


def compare(name):
    import numpy as np
    from scipy.optimize import least_squares

    import swarmprop as sp

    curve = sp.get_function(name)
    X, y = curve.draw(0).train
    y, hidden = (y - y.min()) / np.ptp(y), curve.hidden["sum"]
    problem = sp.Training(sp.Network([X.shape[1], hidden, 1]), X, y)
    w = problem.sample(1, np.random.default_rng(1))[0]
    residuals, jacobian = numpy_model(X, y, hidden)
    np.testing.assert_allclose(2 * residuals(w) @ jacobian(w) / len(y), problem.gradient(w)[1])

    tight = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": ITERATIONS}
    theirs = partial(least_squares, residuals, w, jacobian, **tight)
    contenders = {
        "ours": partial(sp.minimize, problem, method="lm", x0=w, max_iter=ITERATIONS),
        "lm": partial(theirs, method="lm"),
        "trf": partial(theirs, method="trf"),
    }
    times = race(contenders)
    ours = times["ours"] / contenders["ours"]().nit * 1e6
    peers = [times[method] / contenders[method]().njev * 1e6 for method in ("lm", "trf")]
    row(name, ours, *(f"{peer:.0f}" for peer in peers), f"{min(peers) / ours:.1f}x")
    return min(peers) / ours


if __name__ == "__main__":
    use_cores(1)
    from swarmprop.functions.thesis import THESIS

    describe_machine()
    heading("Microseconds per iteration", "function", "ours", "SciPy lm", "SciPy trf", "gain")
    row("geometric mean", "", "", "", f"{geometric_mean([compare(n) for n in THESIS]):.1f}x")
