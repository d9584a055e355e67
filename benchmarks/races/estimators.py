"""The estimators' fit and predict, against scikit-learn's networks."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from racing import race
from sklearn.neural_network import MLPClassifier, MLPRegressor

import swarmprop as sp
from races import near


def make_table(rng, rows, inputs):
    X = rng.normal(size=(rows, inputs))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + np.abs(X[:, 2]) + 0.1 * rng.normal(size=rows)
    return X, y


def run(rng):
    warnings.simplefilter("ignore")
    inputs = near(rng, 10)
    X_new, y_new = make_table(rng, 1_000_000, inputs)
    for rows in (near(rng, 500), near(rng, 20_000)):
        X, y = make_table(rng, rows, inputs)
        ours, peer = sp.SwarmRegressor(random_state=0), MLPRegressor(random_state=0)
        times = race({"ours": partial(ours.fit, X, y), "MLPRegressor": partial(peer.fit, X, y)}, 1)
        errors = [np.std(m.predict(X_new[:9999]) - y_new[:9999]) for m in (ours, peer)]
        yield "fit: {} rows, to a test RMSE of {:.3f} against {:.3f}".format(rows, *errors), times
        yield from predictions("default models", ours, peer, X_new)
        ours = sp.SwarmRegressor(stack=False, random_state=0).fit(X, y)
        yield from predictions("stack=False", ours, peer, X_new)

    X, y = X[:500], y[:500]
    ours = sp.SwarmRegressor(hidden=16, members=1, stack=False, random_state=0).fit(X, y)
    peer = MLPRegressor(hidden_layer_sizes=[16], activation="tanh", random_state=0).fit(X, y)
    yield from predictions("the same network", ours, peer, X_new)
    names = [f"c{i}" for i in range(inputs)]
    frames = [pd.DataFrame(rows, columns=names) for rows in (X, X_new)]
    yield from predictions("data frames", ours.fit(frames[0], y), peer.fit(frames[0], y), frames[1])

    labels = np.digitize(y, np.quantile(y, np.arange(1, 10) / 10))
    ours, peer = sp.SwarmClassifier(random_state=0), MLPClassifier(random_state=0)
    fits = {"ours": partial(ours.fit, X, labels), "MLPClassifier": partial(peer.fit, X, labels)}
    yield "fit: 500 rows of ten classes", race(fits, 1)
    yield from predictions("ten classes", ours, peer, X_new)


def predictions(name, ours, peer, X):
    size = f"{len(ours.model_.members)} x {ours.hidden_} units" + " and kriging" * (
        "kriging" in repr(ours)
    )
    for rows in (X[:1], X):
        calls = {
            "ours": partial(ours.predict, rows),
            type(peer).__name__: partial(peer.predict, rows),
        }
        yield f"predict: {name}, {size}, {len(rows):,} rows", race(calls, 3)
