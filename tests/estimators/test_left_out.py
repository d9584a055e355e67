"""The closed forms for a row left out, against fits that leave it out."""

import numpy as np
from numpy.testing import assert_allclose

from swarmprop.ensembles import kriging, linear
from swarmprop.statistics.readings import Sample


def test_kriging(rng):
    X, y, weight = rng.random((15, 3)), rng.standard_normal((15, 2)), rng.uniform(0.5, 2, 15)
    tuned, mean = kriging.Hyperparameters(np.array([1, 0.2, 3]), 0.1), weight @ y / weight.sum()
    left_out = mean + kriging.solve(Sample(X, y - mean, weight), tuned)[1]
    for row in range(15):
        rest = Sample(X, y, weight)[np.arange(15) != row]
        mean = rest.weight @ rest.y / rest.weight.sum()
        model, _ = kriging.solve(Sample(rest.X, rest.y - mean, rest.weight), tuned)
        assert_allclose(left_out[row], mean + model.predict(X[[row]])[0])


def test_krigings_leaves_each_get_their_own_rows(rng, monkeypatch):
    monkeypatch.setattr(kriging, "LEAF", 20)
    X, y = np.column_stack([rng.integers(0, 2, 200), rng.random(200)]), rng.normal(size=(200, 1))
    model, _ = kriging.solve(Sample(X, y, np.ones(200)), kriging.Hyperparameters(np.ones(2), 0))
    assert len(model.nodes) > 20
    assert_allclose(model.predict(X), y, atol=1e-3)


def test_the_line(rng, monkeypatch):
    monkeypatch.setattr(linear, "RIDGES", np.array([1e-14]))
    X, y, weight = rng.random((15, 3)), rng.standard_normal((15, 2)), rng.uniform(0.5, 2, 15)
    left_out = linear.solve(Sample(X, y, weight))[1]
    for row in range(15):
        model, _ = linear.solve(Sample(X, y, weight)[np.arange(15) != row])
        assert_allclose(left_out[row], model.predict(X[[row]])[0])
