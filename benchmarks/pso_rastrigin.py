"""PSO on Rastrigin's function, against compiled evosax and pygmo, on one core."""

from racing import describe_machine, heading, race, row, use_cores


def compare(size, dim, iterations):
    import jax.numpy as jnp
    import numpy as np
    import pygmo
    from swarm_peers import INERTIA, PULL, evosax_run

    import swarmprop as sp

    def rastrigin(x):
        return jnp.sum(x**2 + 10 - 10 * jnp.cos(2 * jnp.pi * x), axis=1)

    def ours():
        result = sp.minimize(problem, method=f"pso(size={size})", max_iter=iterations, seed=0)
        assert result.nfev == size * iterations
        return result.fun

    def theirs():
        swarm = pygmo.pso(iterations - 1, INERTIA, PULL, PULL, variant=1, neighb_type=1, seed=0)
        population = pygmo.population(pygmo.rastrigin(dim), size, seed=0)
        return pygmo.algorithm(swarm).evolve(population).champion_f[0]

    problem = sp.get_function("rastrigin").problem(dim)
    evosax = evosax_run(rastrigin, [], size, dim, iterations, reach=5.12)
    x = problem.sample(1, np.random.default_rng(0))
    np.testing.assert_allclose(problem(x), pygmo.problem(pygmo.rastrigin(dim)).fitness(x[0]))
    np.testing.assert_allclose(problem(x), rastrigin(jnp.asarray(x)))
    contenders = {"ours": ours, "evosax": evosax, "pygmo": theirs}
    times = race(contenders, rounds=5)
    row(
        f"{size}, {dim}, {iterations}",
        times["ours"],
        *(f"{times[n]:.3g} = {times[n] / times['ours']:.1f}x" for n in ("evosax", "pygmo")),
        ", ".join(f"{run():.0f}" for run in contenders.values()),
    )


if __name__ == "__main__":
    use_cores(1)
    describe_machine()
    heading(
        "Seconds", "particles, variables, iterations", "ours", "evosax", "pygmo", "final values"
    )
    compare(40, 30, 1000)
    compare(100, 1000, 200)
