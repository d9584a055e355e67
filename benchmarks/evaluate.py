"""Training.evaluate against jitted JAX: python benchmarks/evaluate.py [--cores N] [--other]"""

import argparse
from functools import partial
from statistics import geometric_mean

from racing import describe_machine, heading, race, row, use_cores


def compare(shape, unit, dtype):
    """Our time and JAX's, in ns per candidate, row and hidden unit."""
    import jax
    import numpy as np
    from peers import jax_network_loss, jax_population_losses, make_data

    import swarmprop as sp

    candidates, rows, inputs, hidden = shape
    W, X, y = make_data(shape, unit)
    network = sp.Network([inputs, hidden, 1], unit="sum" if unit == "sum" else "product")
    problem = sp.Training(network, X, y, dtype=dtype)
    contenders = {"ours": partial(problem.evaluate, W)}
    loss, data = jax_network_loss(problem, X, y)
    on_device = jax.numpy.asarray(W, dtype)
    for name, losses in jax_population_losses(loss).items():
        compiled = jax.jit(losses)
        contenders[name] = lambda compiled=compiled: compiled(on_device, *data).block_until_ready()
        tolerance = 1e-10 if dtype == "float64" else 1e-3
        np.testing.assert_allclose(contenders[name](), contenders["ours"](), rtol=tolerance)
    times = race(contenders, rounds=5)
    scale = 1e9 / (candidates * rows * hidden)
    return times.pop("ours") * scale, min(times.values()) * scale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--other", action="store_true", help="ragged, long and wide shapes")
    options = parser.parse_args()
    use_cores(options.cores)
    from peers import OTHER_SHAPES, SHAPES

    describe_machine()
    units = ("sum", "product", "signed")
    for dtype in ("float64", "float32"):
        heading(f"{dtype}: ours / JAX, in ns per candidate, row and hidden unit", "shape", *units)
        ratios = []
        for shape in OTHER_SHAPES if options.other else SHAPES:
            times = [compare(shape, unit, dtype) for unit in units]
            ratios.append([theirs / ours for ours, theirs in times])
            row(str(shape)[1:-1], *(f"{a:.2f} / {b:.2f} = {b / a:.1f}x" for a, b in times))
        row("geometric mean", *(f"{geometric_mean(c):.1f}x" for c in zip(*ratios, strict=True)))


if __name__ == "__main__":
    main()
