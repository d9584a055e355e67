"""``optimize`` on made-up processes whose true values are known, and whose inputs are correlated.

A run is honest if the true value at the answer lies in the answer's 90% interval, and a gain if
that value is above the true value of every training row.
"""

import argparse
import time

import numpy as np
from racing import describe_machine, heading, row

KINDS = ["hill", "ridge", "saturating", "two peaks", "rising"]
SIZES = [(3, 60), (5, 150), (8, 400)]


def process(kind, inputs, rng):
    """A function of standard inputs."""
    turn, peak = np.linalg.qr(rng.normal(size=(inputs, inputs)))[0], rng.normal(0, 0.6, inputs)
    widths, slopes = rng.uniform(0.3, 1, inputs), rng.normal(size=inputs)

    def function(Z):
        U = (Z - peak) @ turn * widths
        if kind == "hill":
            return -(U**2).sum(axis=1)
        if kind == "ridge":
            return np.exp(-0.3 * (U**2).sum(axis=1))
        if kind == "saturating":
            return np.tanh(Z - peak) @ slopes - 0.15 * (U**2).sum(axis=1)
        if kind == "two peaks":
            return np.exp(-0.4 * (U**2).sum(axis=1)) + 0.7 * np.exp(-0.4 * ((Z + peak) ** 2).sum(1))
        return Z @ slopes + 0.5 * Z[:, 0] * Z[:, 1] + np.sin(2 * Z[:, 2])

    return function


def trial(kind, inputs, rows, seed):
    """The fitted model, the true function of its inputs, and the best training row's true value."""
    import swarmprop as sp

    rng = np.random.default_rng([seed, inputs, KINDS.index(kind)])
    mixing = np.hstack([rng.normal(size=(inputs, 2)), 0.6 * np.eye(inputs)])
    Z = rng.normal(size=(rows, inputs + 2)) @ (mixing.T / np.linalg.norm(mixing, axis=1))
    function, scale = process(kind, inputs, rng), 10 ** rng.uniform(-2, 3, inputs)
    truth = function(Z)
    y = truth + rng.choice([0.01, 0.05, 0.2]) * truth.std() * rng.normal(size=rows)
    model = sp.SwarmRegressor(random_state=seed, n_jobs=1).fit((Z + 5) * scale, y)
    return model, lambda x: function(np.array([x]) / scale - 5)[0], truth.max()


def judge(model, true_value, best_row):
    start = time.perf_counter()
    best = model.optimize("maximize")
    value = true_value(list(best.inputs.values()))
    honest = best.interval[0] <= value <= best.interval[1]
    return honest, value > best_row, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 120], help="from, to")
    seeds = range(*parser.parse_args().seeds)
    describe_machine()
    heading("Shares of runs", "process", "honest", "beats the best row", "median seconds")
    every = []
    for kind in KINDS:
        own = np.array([judge(*trial(kind, *size, seed)) for size in SIZES for seed in seeds])
        row(kind, *own[:, :2].mean(axis=0).tolist(), float(np.median(own[:, 2])))
        every.append(own)
    own = np.vstack(every)
    row("all", *own[:, :2].mean(axis=0).tolist(), float(np.median(own[:, 2])))
