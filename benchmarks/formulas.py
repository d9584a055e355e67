"""FormulaRegressor beside curve_fit, its kernel beside jitted JAX, and its intervals' coverage."""

import argparse
from functools import partial

from racing import describe_machine, heading, race, row, use_cores

#: Each formula in x from 0.2 to 10, with its true parameters.
FORMULAS = {
    "a*exp(-k*x) + c": {"a": 3, "k": 0.4, "c": 1},
    "v*x/(k + x)": {"v": 5, "k": 1.5},
    "a*exp(-(x - m)**2/(2*s**2)) + b": {"a": 4, "m": 4.5, "s": 1.5, "b": 1},
    "a*x**n": {"a": 1.5, "n": 0.6},
    "top/(1 + exp(-r*(x - m)))": {"top": 5, "r": 0.9, "m": 5},
    "a*exp(-d*x)*sin(w*x + p)": {"a": 4, "d": 0.15, "w": 0.9, "p": 0.5},
}


def as_function(text, library):
    return eval(f"lambda x, {', '.join(FORMULAS[text])}: {text}", dict(vars(library)))


def table(text, rows, rng, noise=0.1, relative=False):
    import numpy as np

    x = 0.2 + 9.8 * (np.arange(rows) + rng.random(rows)) / rows
    y = as_function(text, np)(x, **FORMULAS[text])
    return x, y + noise * (np.abs(y) / 3 if relative else 1) * rng.standard_normal(rows)


def geometric_mean(ratios):
    import numpy as np

    return float(np.exp(np.mean(np.log(ratios))))


def from_a_good_start():
    import numpy as np
    from scipy.optimize import curve_fit

    import swarmprop as sp

    columns = ["curve_fit, ms", "default: times as fast", "least", "plain", "least"]
    heading("From a start 10% off: geometric means over the formulas", "rows", *columns)
    for rows in (100, 1000, 10_000, 100_000, 1_000_000):
        times = []
        for text, true in FORMULAS.items():
            x, y = table(text, rows, np.random.default_rng(0))
            start = {name: 1.1 * value for name, value in true.items()}
            default = sp.FormulaRegressor(text, start=start)
            plain = sp.FormulaRegressor(text, start=start, error="absolute", robust=False)
            peer = partial(curve_fit, as_function(text, np), x, y, list(start.values()))
            fits = {each: partial(each.fit, x[:, None], y) for each in (default, plain)}
            times.append(list(race({peer: peer} | fits, 3).values()))
            assert np.allclose([p.value for p in default.parameters_.values()], peer()[0], 1e-4)
        peer, *own = np.transpose(times)
        ratios = [float(f(peer / each)) for each in own for f in (geometric_mean, min)]
        row(f"{rows:,}", 1000 * geometric_mean(peer), *ratios)


def population_loss():
    import jax
    import numpy as np

    from swarmprop._core import expression as kernels
    from swarmprop.formulas.expression import read_formula

    jax.config.update("jax_enable_x64", True)
    shapes, ratios = [(200, 50), (50, 1000), (50, 100_000)], []
    heading("A population's loss: times as fast as JAX", "candidates, rows", *map(str, shapes))
    for text, true in FORMULAS.items():
        ratios.append([])
        for candidates, rows in shapes:
            rng, function = np.random.default_rng(0), as_function(text, jax.numpy)
            x, y = table(text, rows, rng)
            W = list(true.values()) * rng.uniform(0.5, 1.5, (candidates, len(true)))
            packed = kernels.Rows(read_formula(text, ["x"]).program, x[:, None], y)
            own = partial(kernels.Squares(packed, W[0], (), range(len(true))).losses, W)

            def loss(w, x, y, function=function):
                return ((function(x, *w) - y) ** 2).sum()

            forms = [
                jax.vmap(loss, (0, None, None)),
                lambda W, x, y, loss=loss: jax.lax.map(lambda w: loss(w, x, y), W),
            ]
            given = [jax.numpy.asarray(array) for array in (W, x, y)]
            peers = [
                lambda f=jax.jit(form), given=given: f(*given).block_until_ready()  # noqa: B008
                for form in forms
            ]
            assert np.allclose(own(), peers[0]())
            seconds, *theirs = race({call: call for call in (own, *peers)}, 3).values()
            ratios[-1].append(min(theirs) / seconds)
        row(f"`{text}`", *ratios[-1])
    row("geometric mean", *map(geometric_mean, np.transpose(ratios)))


def coverage(tables):
    import numpy as np

    import swarmprop as sp

    columns = ["parameters", "least formula", "new readings", "weighted", "with a suspect"]
    heading("The share within 95% intervals, with no start", "noise", "rows", *columns)
    for relative in (False, True):
        for rows in (8, 20, 100, 500):
            rng, inside, others = np.random.default_rng(rows), [], []
            for text, true in FORMULAS.items():
                inside.append([])
                for _ in range(tables):
                    (x, y), (new, fresh) = (table(text, rows, rng, 0.1, relative) for _ in "ab")
                    fit = sp.FormulaRegressor(text, random_state=rng).fit(x[:, None], y)
                    for name, parameter in fit.parameters_.items():
                        inside[-1].append(
                            parameter.interval[0] < true[name] < parameter.interval[1]
                        )
                    low, high = fit.predict_interval(new[:, None], 0.95).T
                    held = np.mean((low < fresh) & (fresh < high))
                    others.append([held, fit.weighting_ == "noise", len(fit.suspects_) > 0])
            shares = [float(np.mean(each)) for each in inside]
            kind = "relative" if relative else "even"
            row(kind, rows, float(np.mean(shares)), min(shares), *np.mean(others, axis=0).tolist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["start", "loss", "coverage"])
    parser.add_argument("--tables", type=int, default=100, help="of each formula and size")
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    parts = {"start": from_a_good_start, "loss": population_loss}
    for part in options.parts:
        parts.get(part, partial(coverage, options.tables))()
