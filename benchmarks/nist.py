"""NIST's 27 nonlinear regression problems: from their two starts, and with no start at all.

FOLDER has the .dat files of NIST's Statistical Reference Datasets.
"""

import argparse
import re
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from racing import describe_machine, heading, row, use_cores


class Case(NamedTuple):
    name: str
    formula: str
    columns: dict
    y: object
    starts: list
    certified: dict  # each parameter's value and standard deviation
    squares: float


def read_case(path):
    import numpy as np

    lines = path.read_text().splitlines()
    model = " ".join(lines[30:40])
    left, formula = re.search(r"(log\[y\]|y) += (.*?)\+ +e\b", model).groups()
    table = {
        m[1]: list(map(float, m[2].split())) for s in lines if (m := re.match(r" +(b\d) = (.*)", s))
    }
    y, *inputs = np.loadtxt(lines[60:]).T
    return Case(
        path.stem,
        formula.replace("[", "(").replace("]", ")"),
        dict(zip(lines[59].split()[2:], inputs, strict=True)),
        np.log(y) if left != "y" else y,
        [{name: numbers[k] for name, numbers in table.items()} for k in (0, 1)],
        {name: numbers[2:] for name, numbers in table.items()},
        float(re.search(r"Residual Sum of Squares: +(\S+)", "\n".join(lines))[1]),
    )


def ours(case, seed, start=None, method="auto"):
    import swarmprop as sp

    options = {"error": "absolute", "robust": False, "random_state": seed, "method": method}
    return sp.FormulaRegressor(case.formula, start=start, **options).fit(case.columns, case.y)


def residuals_of(case):
    """For the peers, as a NumPy function of the parameters in order."""
    import numpy as np

    model = eval(f"lambda {', '.join(case.certified)}: {case.formula}", vars(np) | case.columns)
    return lambda values: model(*values) - case.y


def curve_fit(case, seed):
    import numpy as np
    from scipy.optimize import curve_fit

    residuals, ones = residuals_of(case), np.ones(len(case.certified))
    try:
        return residuals(curve_fit(lambda _, *p: residuals(p), None, 0 * case.y, ones)[0])
    except RuntimeError:
        return case.y


def lmfit(case, seed):
    """With bounds of ten times each certified value either way, and then its own descent."""
    import lmfit

    residuals, parameters = residuals_of(case), lmfit.Parameters()
    for name, (value, _) in case.certified.items():
        parameters.add(name, 0.0, min=-10 * abs(value), max=10 * abs(value))

    def function(p):
        import numpy as np

        return np.nan_to_num(residuals(p.valuesdict().values()), nan=1e10).clip(-1e10, 1e10)

    found = lmfit.minimize(
        function, parameters, "differential_evolution", seed=seed, max_nfev=20_000
    )
    return lmfit.minimize(function, found.params).residual


def digits(got, wanted):
    import numpy as np

    return float(np.min(-np.log10(np.abs(np.divide(got, wanted) - 1) + 1e-11)))


def from_starts(cases):
    import numpy as np

    heading("From NIST's starts: the least agreeing digits", "problem", "values", "deviations")
    for case in cases:
        fits = [ours(case, 0, start).parameters_ for start in case.starts]
        got = np.array([[fit[name][:2] for name in case.certified] for fit in fits])
        wanted = np.array(list(case.certified.values()))
        row(case.name, *(digits(got[..., k], wanted[:, k]) for k in (0, 1)))


def without_start(cases, seeds, solvers):
    import numpy as np

    columns = ["solver", "runs solved", "median seconds", "slowest", "problems with a miss"]
    heading("With no start", *columns)
    for name, solver in solvers.items():
        times, misses = [], []
        for case in cases:
            for seed in range(seeds):
                start = time.perf_counter()
                residuals = solver(case, seed)
                times.append(time.perf_counter() - start)
                if not (residuals**2).sum() <= case.squares * (1 + 1e-6) + 1e-22:
                    misses.append(case.name)
        missed = ", ".join(f"{each} ({misses.count(each)})" for each in dict.fromkeys(misses))
        solved = f"{len(times) - len(misses)} of {len(times)}"
        row(name, solved, float(np.median(times)), max(times), missed)


def with_method(method):
    return lambda case, seed: ours(case, seed, method=method).predict(case.columns) - case.y


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--methods", nargs="*", default=["auto"])
    parser.add_argument("--peers", action="store_true", help="also curve_fit, and lmfit on 2 seeds")
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    cases = [read_case(path) for path in sorted(options.folder.glob("*.dat"))]
    from_starts(cases)
    without_start(cases, options.seeds, {m: with_method(m) for m in options.methods})
    with warnings.catch_warnings(action="ignore"):
        for peer, seeds in [(curve_fit, 1), (lmfit, 2)] * options.peers:
            without_start(cases, seeds, {peer.__name__: peer})
