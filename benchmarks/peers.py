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


def jax_network_loss(problem, X, y):
    """One candidate's loss, with rows as the last axis and logarithms taken in advance."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    network, signed = problem.network, (X < 0).any()
    columns = np.log(np.abs(X.T)) if network.unit == "product" else X.T
    targets = y.reshape(len(y), -1).T
    data = [
        jnp.asarray(np.ascontiguousarray(a), problem.dtype) for a in (columns, X.T < 0, targets)
    ]
    activation = getattr(jax.nn, network.activation)

    def loss(w, h, negative, y):
        *hidden, last = network.layers(w)
        for k, layer in enumerate(hidden):
            v, offset = layer[:, :-1], layer[:, -1:]
            if k == 0 and network.unit == "product":
                h = jnp.exp(v @ h) * jnp.cos(jnp.pi * (v @ negative + offset if signed else offset))
            else:
                h = activation(v @ h + offset)
        if problem.solve_output:
            ones = jnp.vstack([fixed := jax.lax.stop_gradient(h), jnp.ones_like(fixed[:1])])
            factor = jax.scipy.linalg.cho_factor(ones @ ones.T)
            last = jax.scipy.linalg.cho_solve(factor, ones @ y.T).T
        # For one output, a vector product is the faster.
        z = (last[0, :-1] if len(last) == 1 else last[:, :-1]) @ h + last[:, -1:]
        if network.output == "softmax":
            return -jnp.mean(jnp.sum(y * jax.nn.log_softmax(z, axis=0), axis=0))
        return jnp.mean((z - y) ** 2)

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
