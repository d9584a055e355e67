"""Starting up, reading files, and whole commands, against what a script would do in their place."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
from racing import race

from races import near
from races.estimators import make_table
from swarmprop.tables.examples import read_examples
from swarmprop.tables.layout import open_table
from swarmprop.tables.options import Notation, Roles

FIT = """
import sys, pickle, pandas, sklearn.neural_network
X = pandas.read_csv(sys.argv[1], engine="pyarrow")
y, cut = X.pop("y"), len(X) * 4 // 5
model = sklearn.neural_network.MLPRegressor(random_state=0).fit(X[:cut], y[:cut])
model.score(X[cut:], y[cut:])
pickle.dump(model, open(sys.argv[2], "wb"))
"""
PREDICT = """
import sys, pickle, pandas
model, X = pickle.load(open(sys.argv[2], "rb")), pandas.read_csv(sys.argv[1], engine="pyarrow")
pandas.Series(model.predict(X[model.feature_names_in_])).to_csv(sys.argv[3], index=False)
"""
STUDY = """
import sys, pygmo, pandas, scipy.stats, matplotlib.pyplot as pyplot
losses = {}
for name, topology in [("a", 1), ("b", 2)]:
    losses[name] = [
        pygmo.algorithm(pygmo.pso(499, neighb_type=topology, seed=run))
        .evolve(pygmo.population(pygmo.rastrigin(10), 40, seed=run)).champion_f[0]
        for run in range(int(sys.argv[2]))
    ]
scipy.stats.mannwhitneyu(*losses.values())
pandas.DataFrame(losses).to_csv(sys.argv[1] + "/peer.csv")
pyplot.boxplot(losses.values()), pyplot.savefig(sys.argv[1] + "/peer.svg")
"""
SPEC = """
max_evals = 20000
methods = { a = "pso", b = "pso(topology=ring)" }
problems = [{ function = "rastrigin" }]
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


swarmprop = partial(python, "-m", "swarmprop")


def run(rng):
    numpy = python("-c", "import numpy")
    yield (
        "import swarmprop",
        race({"ours": python("-c", "import swarmprop"), "import numpy": numpy}, 15),
    )
    yield "swarmprop --help", race({"ours": swarmprop("--help"), "import numpy": numpy}, 15)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from files(rng, folder)
        (folder / "spec.toml").write_text(SPEC)
        for runs in (30, 1000):

            def study(runs=runs):
                (folder / "study.sqlite").unlink(missing_ok=True)
                swarmprop("study", folder / "spec.toml", "--out", folder, "--runs", runs)()

            peer = python("-c", STUDY, folder, runs)
            yield f"study: {2 * runs} runs", race({"ours": study, "a pygmo script": peer}, 1)


def files(rng, folder):
    inputs, ours, theirs = near(rng, 19), folder / "model.json", folder / "model.pickle"
    for rows in (near(rng, 500), near(rng, 1_000_000)):
        X, y = make_table(rng, rows, inputs)
        names, path = [*(f"c{i}" for i in range(inputs)), "y"], folder / f"{rows}.csv"
        pl.DataFrame(np.column_stack([X, y]), names).write_csv(path, float_precision=6)
        readers = {
            "ours": lambda path=path: read_examples(open_table(path, Notation()), Roles()).X,
            "pandas": lambda path=path: pd.read_csv(path).to_numpy(),
            "Polars": lambda path=path: pl.read_csv(path).to_numpy(),
            "Arrow": lambda path=path: np.column_stack(pyarrow.csv.read_csv(path).columns),
        }
        np.testing.assert_array_equal(readers["ours"](), readers["Arrow"]()[:, :-1])
        yield f"read: {rows:,} x {inputs + 1}", race(readers, 2)
        if rows < 10_000:
            fits = {"ours": swarmprop("fit", path, "--out", ours)}
            yield (
                f"fit: {rows:,} rows",
                race(fits | {"a script": python("-c", FIT, path, theirs)}, 2),
            )
        calls = {"ours": swarmprop("predict", ours, path, "--out", folder / "out.csv")}
        calls["a script"] = python("-c", PREDICT, path, theirs, folder / "out.csv")
        yield f"predict: {rows:,} rows", race(calls, 2)
