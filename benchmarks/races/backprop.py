"""An epoch of backprop through minimize, against MLPRegressor's SGD on the same network."""

import warnings

import numpy as np
from racing import race
from sklearn.neural_network import MLPRegressor

import swarmprop as sp
from races import near

EPOCHS = 4
CASES = [  # rows, inputs, hidden layers, batch
    (300, 4, [8], 1),
    (2000, 16, [32], 1),
    (300, 4, [8], 32),
    (20_000, 16, [32], 32),
    (20_000, 16, [100], 200),
    (20_000, 64, [128, 128], 32),
    (20_000, 64, [128, 128], 200),
]


def run(rng):
    warnings.simplefilter("ignore")
    for rows, inputs, hidden, batch in CASES:
        rows, sizes = near(rng, rows), [near(rng, size) for size in (inputs, *hidden)]
        X = rng.normal(size=(rows, sizes[0]))
        y, rate = np.sin(X[:, 0]) + X[:, 1], 1e-3
        network = sp.Network([*sizes, 1], activation="relu")
        method = f"backprop(batch_size={batch}, learning_rate={rate / 2}, init=(0, 0.1))"

        def ours(X=X, y=y, network=network, method=method):
            result = sp.minimize(sp.Training(network, X, y), method=method, max_iter=EPOCHS, seed=0)
            assert result.nit == EPOCHS

        options = {"alpha": 0, "nesterovs_momentum": False, "max_iter": EPOCHS, "random_state": 0}
        peer = MLPRegressor(
            hidden_layer_sizes=sizes[1:],
            solver="sgd",
            batch_size=batch,
            learning_rate_init=rate,
            **options,
        )
        times = race({"ours": ours, "MLPRegressor": lambda X=X, y=y, peer=peer: peer.fit(X, y)}, 3)
        work = f"epoch: {':'.join(map(str, network.sizes))}, {rows} rows, batches of {batch}"
        yield work, {name: seconds / EPOCHS for name, seconds in times.items()}
