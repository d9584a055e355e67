"""500 iterations of PSO on a network, against evosax and pyswarms, on one core."""

from racing import describe_machine, heading, race, row, use_cores

ITERATIONS = 500


def compare(shape):
    import numpy as np
    from peers import jax_network_loss, jax_population_losses, make_data, numpy_losses
    from swarm_peers import evosax_run, pyswarms_run

    import swarmprop as sp

    size, _, inputs, hidden = shape
    W, X, y = make_data(shape)
    network = sp.Network([inputs, hidden, 1])
    batched = numpy_losses(X, y, hidden)
    np.testing.assert_allclose(batched(W), sp.Training(network, X, y).evaluate(W), rtol=1e-10)

    def ours():
        problem = sp.Training(network, X, y)
        result = sp.minimize(problem, method=f"pso(size={size})", max_iter=ITERATIONS, seed=0)
        assert result.nfev == size * ITERATIONS
        return result.fun

    contenders = {"ours": ours, "pyswarms": pyswarms_run(batched, size, W.shape[1], ITERATIONS)}
    loss, data = jax_network_loss(sp.Training(network, X, y), X, y)
    for name, losses in jax_population_losses(loss).items():
        contenders[name] = evosax_run(losses, data, size, W.shape[1], ITERATIONS)
    times = race(contenders, rounds=3)
    best = min("vmap", "map", key=times.get)
    row(
        str(shape)[1:-1],
        times["ours"],
        *(f"{times[n]:.3g} = {times[n] / times['ours']:.1f}x" for n in (best, "pyswarms")),
        ", ".join(f"{contenders[name]():.2g}" for name in ("ours", best, "pyswarms")),
    )


def main():
    use_cores(1)
    from peers import SHAPES

    describe_machine()
    heading("Seconds per run", "shape", "ours", "evosax", "pyswarms", "final losses")
    for shape in SHAPES[:3]:
        compare(shape)


if __name__ == "__main__":
    main()
