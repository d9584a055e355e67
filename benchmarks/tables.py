"""Default fits of real tables, against CatBoost and others: python benchmarks/tables.py FOLDER

The folder has CSV files in regression/ and classification/, each with a header and its target last.
Four folds are grouped by distinct input row. The peers get 0/1 columns for categories, and medians
in the gaps.
"""

import argparse
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

from racing import describe_machine, heading, row, use_cores

use_cores(1)

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from catboost import CatBoostClassifier, CatBoostRegressor  # noqa: E402
from sklearn.compose import TransformedTargetRegressor  # noqa: E402
from sklearn.linear_model import LinearRegression, LogisticRegression  # noqa: E402
from sklearn.metrics import log_loss, root_mean_squared_error  # noqa: E402
from sklearn.model_selection import GroupKFold  # noqa: E402
from sklearn.neural_network import MLPClassifier, MLPRegressor  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402

import swarmprop as sp  # noqa: E402

QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def read(path):
    """The inputs as they are and as numbers, the target, and the folds."""
    frame = pd.read_csv(path)
    y = frame.pop(frame.columns[-1]).to_numpy()
    numbers = pd.get_dummies(frame, dummy_na=True).astype(float)
    numbers = numbers.fillna(numbers.median()).loc[:, numbers.nunique() > 1].to_numpy()
    groups = np.unique(numbers, axis=0, return_inverse=True)[1]
    return frame, numbers, y, list(GroupKFold(4, shuffle=True, random_state=0).split(y, y, groups))


def cross_validate(model, X, y, folds, classifies):
    """The RMSE or log loss, and the mean seconds of a fit."""
    rows, outputs, seconds = getattr(X, "iloc", X), [], 0.0
    for train, test in folds:
        start = time.perf_counter()
        model.fit(rows[train], y[train])
        seconds += time.perf_counter() - start
        outputs.append((model.predict_proba if classifies else model.predict)(rows[test]))
    actual = np.concatenate([y[test] for _, test in folds])
    loss = log_loss if classifies else root_mean_squared_error
    return loss(actual, np.concatenate(outputs)), seconds / len(folds)


def peers(classifies):
    def scaled(model):
        return make_pipeline(StandardScaler(), model)

    if classifies:
        network, line = MLPClassifier(random_state=0), LogisticRegression(max_iter=2000)
        return CatBoostClassifier(**QUIET), scaled(network), scaled(line)
    network = scaled(MLPRegressor(random_state=0))
    network = TransformedTargetRegressor(network, transformer=StandardScaler())
    return CatBoostRegressor(**QUIET), network, LinearRegression()


def accuracy(folder):
    columns = "ours", "over CatBoost's", "the MLP's", "the line's", "seconds: ours, CatBoost, MLP"
    heading("RMSE or log loss", "table", *columns)
    ratios, times = [], []
    for kind in ("regression", "classification"):
        for path in sorted((folder / kind).glob("*.csv")):
            (frame, numbers, y, folds), classifies = read(path), kind == "classification"
            ours = (sp.SwarmClassifier if classifies else sp.SwarmRegressor)(random_state=0)
            runs = [cross_validate(ours, frame, y, folds, classifies)]
            runs += [cross_validate(p, numbers, y, folds, classifies) for p in peers(classifies)]
            losses, seconds = np.transpose(runs)
            ratios.append(losses[0] / losses[1:])
            times.append(seconds[:3])
            row(path.stem, losses[0], *ratios[-1], "{:.2f}, {:.2f}, {:.2f}".format(*seconds))
    seconds = "{:.2f}, {:.2f}, {:.2f}".format(*map(geometric_mean, np.transpose(times)))
    row("geometric mean", "", *map(geometric_mean, np.transpose(ratios)), seconds)


def conformal_width(X, y, rng):
    """Of split-conformal 90% intervals around CatBoost, calibrated on a quarter of the settings."""
    groups = np.unique(X, axis=0, return_inverse=True)[1]
    held = rng.permutation(groups.max() + 1)[groups] % 4 == 0
    model = CatBoostRegressor(**QUIET).fit(X[~held], y[~held])
    misses = np.sort(np.abs(model.predict(X[held]) - y[held]))
    # On under nine rows the interval is infinite. The peer is let off with its largest miss.
    return 2 * misses[min(int(np.ceil(0.9 * (len(misses) + 1))), len(misses)) - 1]


def covered(model, X, y):
    """Whether each 90% interval holds its reading, and its width."""
    low, high = model.predict_interval(X).T
    return np.column_stack([(low <= y) & (y <= high), high - low])


def trust(folder):
    columns = "90% intervals cover", "width over conformal CatBoost's", "marked as outside"
    heading("Intervals and outliers", "table", *columns, "suspects a fit", "RMSE with 2% typos")
    for path in sorted((folder / "regression").glob("*.csv")):
        (frame, numbers, y, folds), rng = read(path), np.random.default_rng(0)
        intervals, widths, outside, suspects, squares = [], [], [], 0, np.zeros(2)
        for train, test in folds:
            X, new, dirty = frame.iloc[train], frame.iloc[test], y[train].astype(float)
            dirty[rng.choice(len(train), round(0.02 * len(train)), replace=False)] *= 10
            models = [sp.SwarmRegressor(random_state=0).fit(X, t) for t in (y[train], dirty)]
            intervals += list(covered(models[0], new, y[test]))
            widths.append(conformal_width(numbers[train], y[train], rng))
            outside += list(models[0].extrapolates(new))
            suspects += len(models[0].suspects_) / len(folds)
            squares += [((model.predict(new) - y[test]) ** 2).sum() for model in models]
        rate, width = np.mean(intervals, axis=0)
        shares = f"{rate:.1%}", width / np.mean(widths), f"{np.mean(outside):.1%}"
        row(path.stem, *shares, suspects, f"{np.sqrt(squares[1] / squares[0]):.2f}x")


def generated(seeds):
    def draw(rng, rows, growing):
        X = rng.uniform(0, 1, (rows, 5))
        mean = 2 + 3 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 4 * (X[:, 2] - 0.5) ** 2 + 2 * X[:, 3]
        return X, mean + rng.standard_normal(rows) * (0.02 * mean**2 if growing else 0.5)

    columns = "even noise: cover", "width", "growing noise: cover", "width"
    heading(f"Generated tables, {seeds} seeds; widths over conformal CatBoost's", "rows", *columns)
    for rows in (20, 50, 200, 1000, 5000):
        cells = []
        for growing in (False, True):
            runs = []
            for seed in range(seeds if rows < 1000 else seeds // 4):
                X, y = draw(rng := np.random.default_rng(seed), rows, growing)
                model = sp.SwarmRegressor(random_state=seed).fit(X, y)
                rate, width = covered(model, *draw(rng, 2000, growing)).mean(axis=0)
                runs.append([rate, width, conformal_width(X, y, rng)])
            rate, width, peer = np.mean(runs, axis=0)
            cells += [f"{rate:.1%}", width / peer]
        row(f"{rows:,}", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["accuracy", "trust", "generated"])
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    describe_machine()
    if "accuracy" in options.parts:
        accuracy(options.folder)
    if "trust" in options.parts:
        trust(options.folder)
    if "generated" in options.parts:
        generated(options.seeds)
