"""The networks and losses in plain NumPy, and random cases to compare the core on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

import swarmprop as sp

ACTIVATIONS = {
    "sigmoid": lambda z: np.exp(-np.logaddexp(0, -z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
    "step": lambda z: (z > 0) * 1.0,
    "softmax": lambda z: np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True)),
}


def product_units(network, layer, X):
    exponents, offset = layer[:, :-1], layer[:, -1]
    size = (np.abs(X)[:, None, :] ** exponents).prod(axis=2)
    phase = (X < 0) @ exponents.T
    if network.offset == "bias":
        return size * np.cos(np.pi * phase) + offset
    return size * np.cos(np.pi * (phase + offset))


@np.errstate(all="ignore")
def output_sums(network, w, X):
    h, used = X, 0
    for k, (inputs, units) in enumerate(pairwise(network.sizes)):
        layer = w[used : used + units * (inputs + 1)].reshape(units, inputs + 1)
        used += layer.size
        if k == 0 and network.unit == "product":
            h = product_units(network, layer, X)
        else:
            h = h @ layer[:, :-1].T + layer[:, -1]
            h = h if used == len(w) else ACTIVATIONS[network.activation](h)
    return h


@np.errstate(all="ignore")
def predict(network, w, X):
    return ACTIVATIONS[network.output](output_sums(network, w, X))


@np.errstate(all="ignore")
def loss(network, w, X, y, loss="mse", sample_weight=None, penalty=0.0):
    z, p = output_sums(network, w, X), predict(network, w, X)
    if loss in ("mse", "mae"):
        rows = (np.abs(p - y) ** (2 if loss == "mse" else 1)).mean(axis=1)
    elif loss == "error_rate":
        rows = (p > 0.5)[:, 0] != y[:, 0] if p.shape[1] == 1 else z.argmax(1) != y.argmax(1)
    elif network.output == "softmax":
        rows = (y * (np.logaddexp.reduce(z, axis=1, keepdims=True) - z)).sum(axis=1)
    else:
        rows = (np.logaddexp(0, z) - y * z).mean(axis=1)
    return np.average(rows, weights=sample_weight) + np.sum(penalty * w * w)


def central_differences(f, w, step=1e-6):
    return np.array([(f(w + e) - f(w - e)) / (2 * step) for e in step * np.eye(len(w))])


@dataclass
class Case:
    network: sp.Network
    W: np.ndarray
    X: np.ndarray
    y: np.ndarray
    options: dict

    def training(self, **more):
        return sp.Training(self.network, self.X, self.y, **self.options, **more)

    def loss(self, w):
        return loss(self.network, w, self.X, self.y, **self.options)


@st.composite
def cases(draw, smooth=False, losses=("mse", "mae", "cross_entropy", "error_rate")):
    """Sizes straddle the core's vectors, blocks and tiles."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    unit = draw(st.sampled_from(["sum", "product"]))
    kind = draw(st.sampled_from([k for k in losses if not smooth or k != "error_rate"]))
    output = draw(
        st.sampled_from(["sigmoid", "softmax", "linear"][: 3 - (kind == "cross_entropy")])
    )
    hidden = draw(st.lists(st.integers(1, 11), min_size=unit == "product", max_size=3))
    inputs, outputs = draw(st.integers(1, 9)), draw(st.integers(1 + (output == "softmax"), 6))
    network = sp.Network(
        [inputs, *hidden, outputs],
        unit=unit,
        activation=draw(
            st.sampled_from(["sigmoid", "tanh", "relu", "linear", "step"][: 5 - smooth])
        ),
        output=output,
        offset=draw(st.sampled_from(["distortion", "bias"])),
    )
    rows = draw(st.sampled_from([1, 2, 7, 31, 32, 33, 64, 65, 150, 600]))
    W = rng.uniform(-1, 1, (draw(st.integers(1, 4)), network.n_weights))
    signs = np.where(rng.random((rows, inputs)) < rng.choice([0, 0.5], inputs), -1, 1)
    X = rng.uniform(0.5, 1.5, (rows, inputs)) * signs
    if draw(st.booleans()):  # zeros, with positive exponents to match
        column = rng.integers(inputs)
        X[rng.random(rows) < 0.3, column] = 0
        for w in W:
            network.layers(w)[0][:, column] = rng.uniform(0.1, 1, network.sizes[1])
    y = rng.random((rows, outputs))
    if kind == "error_rate":
        y = np.eye(outputs)[y.argmax(axis=1)] if outputs > 1 else y.round()
    elif output == "softmax":
        y /= y.sum(axis=1, keepdims=True)
    options = {"loss": kind}
    if draw(st.booleans()):
        options["sample_weight"] = np.append(1.0, rng.choice([0, 0.3, 2], rows - 1))
    if draw(st.booleans()):
        options["penalty"] = rng.random(network.n_weights) / 100
    return Case(network, W, X, y, options)
