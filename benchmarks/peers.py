"""The benchmarks' networks and data, and the same losses as the peers would write them."""

from functools import partial

import numpy as np

# candidates, rows, inputs, hidden
SHAPES = [
    (30, 50, 1, 2),
    (100, 500, 2, 9),
    (100, 1000, 8, 16),
    (100, 20000, 16, 32),
    (64, 5000, 64, 64),
]
OTHER_SHAPES = [
    (17, 131, 3, 5),
    (40, 777, 5, 7),
    (50, 3001, 13, 22),
    (24, 200000, 6, 3),
    (20, 2500, 150, 37),
]


def make_data(shape, unit="sum", seed=0):
    """Weights, inputs and targets. "product" has positive inputs, and "signed" both signs."""
    candidates, rows, inputs, hidden = shape
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, inputs))
    y = np.sin(X.sum(axis=1))
    if unit != "sum":
        X = np.exp(X / np.sqrt(inputs)) * (np.sign(X) if unit == "signed" else 1)
    return rng.uniform(-1, 1, (candidates, hidden * (inputs + 2) + 1)), X, y


def jax_loss(X, y, hidden, unit, dtype):
    """One candidate's loss, with rows as the last axis and logarithms taken in advance."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    inputs = X.shape[1]
    columns = X.T if unit == "sum" else np.log(np.abs(X.T))
    data = [jnp.asarray(np.ascontiguousarray(a), dtype) for a in (columns, X.T < 0, y)]

    def loss(w, columns, negative, y):
        first = w[: hidden * (inputs + 1)].reshape(hidden, inputs + 1)
        v, offset = first[:, :-1], first[:, -1:]
        if unit == "sum":
            h = jax.nn.sigmoid(v @ columns + offset)
        else:
            phase = v @ negative + offset if unit == "signed" else offset
            h = jnp.exp(v @ columns) * jnp.cos(jnp.pi * phase)
        return jnp.mean((w[-hidden - 1 : -1] @ h + w[-1] - y) ** 2)

    return loss, data


def jax_population_losses(loss):
    """Both ways of mapping over candidates, since either may be the faster."""
    import jax

    def mapped(W, *data):
        return jax.lax.map(lambda w: loss(w, *data), W)

    return {"vmap": jax.vmap(loss, (0, None, None, None)), "map": mapped}


def numpy_losses(X, y, hidden):
    """A sigmoid network's loss for a whole population, with rows as the last axis."""
    return partial(_numpy_losses, np.vstack([X.T, np.ones(len(X))]), y, hidden)


def _numpy_losses(columns, y, hidden, W):
    h = -W[:, : -hidden - 1].reshape(-1, len(columns)) @ columns
    with np.errstate(over="ignore"):
        np.exp(h, out=h)
    h += 1
    np.reciprocal(h, out=h)
    errors = (W[:, None, -hidden - 1 : -1] @ h.reshape(len(W), hidden, -1))[:, 0] + W[:, -1:] - y
    return np.einsum("ij,ij->i", errors, errors) / len(y)
