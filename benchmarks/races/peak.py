"""The main kernel's arithmetic rate, as a share of the best that BLAS reaches on the same core."""

from functools import partial
from itertools import pairwise, product

import numpy as np
from racing import race

import swarmprop as sp

ROWS, CANDIDATES, SIDE = 4096, 32, 2000
NETWORKS = [([64, 64, 1], "relu"), ([16, 32, 1], "relu"), ([16, 32, 1], "sigmoid")]
WIDTHS = {"float64": 1, "float32": 2}  # a vector holds twice as many, so either shows the peak


def run(rng):
    yield "network", "dtype", "GFLOP/s in the matrix products", "the peak", "share"
    squares = {dtype: rng.random((SIDE, SIDE)).astype(dtype) for dtype in WIDTHS}
    products = {dtype: partial(np.matmul, square, square) for dtype, square in squares.items()}
    for dtype, (sizes, activation) in product(WIDTHS, NETWORKS):
        network = sp.Network(sizes, activation=activation)
        problem = sp.Training(network, rng.random((ROWS, sizes[0])), rng.random(ROWS), dtype=dtype)
        W = rng.normal(size=(CANDIDATES, network.n_weights))
        times = race({"ours": partial(problem.evaluate, W), **products}, 3)
        ours = 2e-9 * ROWS * CANDIDATES * sum(a * b for a, b in pairwise(sizes)) / times["ours"]
        peak = 2e-9 * SIDE**3 * WIDTHS[dtype] / min(times[d] * WIDTHS[d] for d in WIDTHS)
        yield f"{':'.join(map(str, sizes))} {activation}", dtype, ours, peak, f"{ours / peak:.0%}"
