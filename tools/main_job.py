"""What a new user does first. Run it outside the checkout, to test an installed swarmprop."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import swarmprop as sp

assert "site-packages" in Path(sp.__file__).parts, sp.__file__
assert Path(sp.__file__).with_name("py.typed").exists()
assert Path(sp.__file__).parent.joinpath("_core", "kernels.pyi").exists()
assert sys.argv[1:] in ([], [sp.SIMD]), sp.SIMD

rng = np.random.default_rng(0)
X = rng.uniform(0.5, 5, (200, 2))
y = 1 + 2 * X[:, 0] / np.sqrt(X[:, 1])

net = sp.Network([2, 4, 1], activation="tanh")
hidden, output = net.layers(weights := rng.normal(size=net.n_weights))
expected = np.tanh(X @ hidden[:, :-1].T + hidden[:, -1]) @ output[0, :-1] + output[0, -1]
np.testing.assert_allclose(sp.Training(net, X, y).evaluate([weights]), np.mean((expected - y) ** 2))

assert sp.minimize(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3, max_evals=2000, seed=0).fun < 1e-9

with tempfile.TemporaryDirectory() as folder:
    table, model = Path(folder, "table.csv"), Path(folder, "model.json")
    np.savetxt(table, np.column_stack([X, y]), delimiter=",", header="a,b,y", comments="")
    options = ["--unit", "product", "--out", model, "--plot", Path(folder, "fit.png")]
    subprocess.run([sys.executable, "-m", "swarmprop", "fit", table, *options], check=True)
    assert sp.load(model).formula() == "1.0 + 2.0*a*b**-0.5"

    spec = {"max_iter": 99, "methods": {"a": "auto", "b": "ga"}, "problems": [{"data": table}]}
    study = sp.run_study(spec, Path(folder, "study"), runs=2)
    assert not study.failures, study.failures
    assert Path(folder, "study", "report.html").exists()
print(f"The main job works on Python {sys.version.split()[0]}, with the {sp.SIMD} build")
