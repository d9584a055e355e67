"""Default fits of real tables, against scikit-learn's MLPs: python benchmarks/tables.py FOLDER

Each CSV file in the folder has a header, and its target last. Five folds are grouped by
distinct input row, and the peers get standardised inputs and targets.
"""

import argparse
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

from racing import describe_machine, heading, row, use_cores


def cross_validate(make, X, y, loss):
    """Each fold's loss, and the mean seconds of a fit."""
    import numpy as np
    from sklearn.model_selection import GroupKFold

    groups = np.unique(X, axis=0, return_inverse=True)[1]
    losses, seconds = [], 0.0
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(X, groups=groups):
        start = time.perf_counter()
        model = make().fit(X[train], y[train])
        seconds += time.perf_counter() - start
        losses.append(loss(y[test], model.predict(X[test])))
    return np.array(losses), seconds / 5


def regression(folder):
    import numpy as np
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.dummy import DummyRegressor
    from sklearn.metrics import root_mean_squared_error
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import swarmprop as sp

    def mlp(*sizes, **options):
        network = make_pipeline(StandardScaler(), MLPRegressor(*sizes, random_state=0, **options))
        return TransformedTargetRegressor(network, transformer=StandardScaler())

    tuned = {"activation": "tanh", "solver": "lbfgs", "alpha": 0.1, "max_iter": 1000}
    makers = {
        "ours": lambda: sp.SwarmRegressor(random_state=0),
        "mlp": mlp,
        "tuned": lambda: mlp(hidden_layer_sizes=(16,), **tuned),
        "product": lambda: sp.SwarmRegressor("product", random_state=0),
        "mean": DummyRegressor,
    }
    columns = "ours", "MLP", "tuned MLP", "ours / the better", "seconds: ours, MLP"
    heading("Test RMSE", "table", *columns, "product units", "over the mean's: average, worst fold")
    ratios, totals = [], np.zeros(2)
    for path in sorted(folder.glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        X, y = table[:, :-1], table[:, -1]
        runs = {
            n: cross_validate(make, X, y, root_mean_squared_error) for n, make in makers.items()
        }
        ours, *peers, product, _ = (losses.mean() for losses, _ in runs.values())
        ratios.append(ours / min(peers))
        totals += (seconds := (runs["ours"][1], runs["mlp"][1]))
        shares = runs["product"][0] / runs["mean"][0]
        worst = f"{shares.mean():.2f}, {shares.max():.2f}"
        row(path.stem, ours, *peers, ratios[-1], "{:.2f}, {:.2f}".format(*seconds), product, worst)
    times = "{:.2f}, {:.2f} = {:.1f}x".format(*totals, totals[0] / totals[1])
    row("all", "", "", "", geometric_mean(ratios), times, "", "")


def classification():
    from sklearn import datasets
    from sklearn.metrics import accuracy_score
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import swarmprop as sp

    makers = [
        lambda: sp.SwarmClassifier(random_state=0),
        lambda: make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
        lambda: MLPClassifier(random_state=0),
    ]
    heading("Accuracy, and seconds", "table", "ours", "MLP, standardised", "MLP, raw")
    for name in ("wine", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        runs = [cross_validate(make, X, y, accuracy_score) for make in makers]
        row(name, *(f"{scores.mean():.1%}, {seconds:.2f}" for scores, seconds in runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cores", type=int, default=1)
    options = parser.parse_args()
    use_cores(options.cores)
    warnings.filterwarnings("ignore", module="sklearn")
    describe_machine()
    regression(options.folder)
    classification()
