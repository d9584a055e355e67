"""The main kernel's arithmetic rate, as a share of the best that BLAS reaches on the same core."""

from functools import partial
from itertools import pairwise

import numpy as np
from racing import race

import swarmprop as sp

ROWS, CANDIDATES, SIDE = 4096, 32, 2000


def run(rng):
    yield "network", "dtype", "GFLOP/s in the matrix products", "BLAS's", "share"
    for dtype in ("float64", "float32"):
        square = rng.random((SIDE, SIDE)).astype(dtype)
        for sizes, activation in [
            ([64, 64, 1], "relu"),
            ([16, 32, 1], "relu"),
            ([16, 32, 1], "sigmoid"),
        ]:
            network = sp.Network(sizes, activation=activation)
            problem = sp.Training(
                network, rng.random((ROWS, sizes[0])), rng.random(ROWS), dtype=dtype
            )
            W = rng.normal(size=(CANDIDATES, network.n_weights))
            times = race(
                {"ours": partial(problem.evaluate, W), "BLAS": partial(np.matmul, square, square)},
                3,
            )
            ours = 2e-9 * ROWS * CANDIDATES * sum(a * b for a, b in pairwise(sizes)) / times["ours"]
            peak = 2e-9 * SIDE**3 / times["BLAS"]
            yield (
                f"{':'.join(map(str, sizes))} {activation}",
                dtype,
                ours,
                peak,
                f"{ours / peak:.0%}",
            )
