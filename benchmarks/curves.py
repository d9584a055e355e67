"""Default fits of the eight curves at the thesis's hidden sizes, with targets scaled to [0, 1]."""

import argparse
import time

import numpy as np
from racing import describe_machine, heading, row

import swarmprop as sp
from swarmprop.functions.thesis import THESIS

# The least mean test error of each curve in the thesis's tables 4.25 and 4.26.
PUBLISHED = dict(
    zip(
        THESIS,
        [3.34e-4, 1.6e-5, 1.943e-4, 7.645e-4, 5.29e-4, 4.1067e-3, 9.63e-5, 7.953e-4],
        strict=True,
    )
)
EXACT = 1e-20


def scaled_sets(curve, seed):
    train, test, _ = curve.draw(seed)
    low, span = train.y.min(), np.ptp(train.y)
    return train.X, (train.y - low) / span, test.X, (test.y - low) / span


def measure(name, unit, seeds, sized):
    """Per seed: the test error, that of predicting the mean, and the seconds."""
    curve = THESIS[name]
    for seed in seeds:
        X, y, X_test, y_test = scaled_sets(curve, seed)
        start = time.perf_counter()
        model = sp.SwarmRegressor(
            unit, curve.hidden[unit] if sized else "auto", random_state=seed
        ).fit(X, y)
        seconds = time.perf_counter() - start
        yield (
            np.mean((model.predict(X_test) - y_test) ** 2),
            np.mean((y.mean() - y_test) ** 2),
            seconds,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--units", nargs="+", default=["sum", "product"])
    parser.add_argument("--curves", nargs="+", default=list(THESIS))
    parser.add_argument("--auto", action="store_true", help="let the fit choose the size")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    describe_machine()
    columns = (
        "mean test MSE",
        "thesis / ours",
        "exact",
        "worst / predicting the mean",
        "seconds a fit",
    )
    heading(f"{options.seeds} seeds", "curve", "units", *columns)
    for name in options.curves:
        for unit in options.units:
            errors, baselines, seconds = np.transpose(
                list(measure(name, unit, seeds, not options.auto))
            )
            mean, worst = errors.mean(), (errors / baselines).max()
            row(
                name,
                unit,
                mean,
                PUBLISHED[name] / mean,
                (errors < EXACT).sum(),
                worst,
                seconds.mean(),
            )


if __name__ == "__main__":
    main()
