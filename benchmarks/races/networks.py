"""Training.evaluate and Training.gradient against jitted JAX, for each kind of network."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from peers import jax_network_loss, jax_population_losses
from racing import race

import swarmprop as sp
from races import near

# hidden layers and outputs, at the large size; the network's options; the training's
KINDS = {
    "sigmoid": ([24], 1, {}, {}),
    "tanh": ([24], 1, {"activation": "tanh"}, {}),
    "ReLU": ([24], 1, {"activation": "relu"}, {}),
    "deep": ([24] * 4, 1, {"activation": "tanh"}, {}),
    "wide": ([256], 1, {"activation": "tanh"}, {}),
    "deep and wide": ([128, 128], 1, {"activation": "relu"}, {}),
    "softmax": ([24], 10, {"activation": "tanh", "output": "softmax"}, {"loss": "cross_entropy"}),
    "five outputs": ([24], 5, {}, {}),
    "product": ([12], 1, {"unit": "product"}, {}),
    "product, negative inputs": ([12], 1, {"unit": "product"}, {}),
    "float32": ([24], 1, {"activation": "tanh"}, {"dtype": "float32"}),
    "solve_output": ([24], 1, {"activation": "tanh"}, {"solve_output": True}),
}
SIZES = {"small": (30, 200, 4, 0.25), "large": (40, 6000, 16, 1)}  # candidates, rows, inputs, width


def run(rng):
    for kind, (hidden, outputs, options, training) in KINDS.items():
        for candidates, rows, inputs, share in SIZES.values():
            sizes = [near(rng, inputs), *(near(rng, share * units) for units in hidden), outputs]
            network, rows = sp.Network(sizes, **options), near(rng, rows)
            X, y = rng.uniform(-1, 1, (rows, sizes[0])), rng.normal(size=(rows, outputs))
            if network.unit == "product":
                X = np.exp(X / np.sqrt(sizes[0])) * (np.sign(X) if "negative" in kind else 1)
            if network.output == "softmax":
                y = np.eye(outputs)[y.argmax(axis=1)]
            W = rng.uniform(-1, 1, (near(rng, candidates), network.n_weights))
            shape = f"{kind}, {':'.join(map(str, sizes))}, {rows} rows"
            yield from compare(shape, sp.Training(network, X, y, **training), X, y, W)


def compare(shape, problem, X, y, W):
    loss, data = jax_network_loss(problem, X, y)
    on_device, w = jnp.asarray(W, problem.dtype), jnp.asarray(W[0], problem.dtype)
    tolerance = 1e-3 if problem.dtype == "float32" else 1e-6

    def waiting(function, weights):
        compiled = jax.jit(function)
        return lambda: jax.block_until_ready(compiled(weights, *data))

    peers = {f"JAX {n}": waiting(f, on_device) for n, f in jax_population_losses(loss).items()}
    for peer in peers.values():
        np.testing.assert_allclose(peer(), problem.evaluate(W), rtol=tolerance)
    yield f"loss: {shape}", race({"ours": partial(problem.evaluate, W), **peers}, 3, 0.03)

    peer, (_, gradient) = waiting(jax.value_and_grad(loss), w), problem.gradient(W[0])
    np.testing.assert_allclose(peer()[1], gradient, atol=tolerance * np.abs(gradient).max())
    yield (
        f"gradient: {shape}",
        race({"ours": partial(problem.gradient, W[0]), "JAX": peer}, 3, 0.03),
    )
