"""Whole PSO runs in other libraries. Each function returns a call that gives the best value."""

import contextlib
import tempfile

import numpy as np

INERTIA, PULL = 0.7298, 1.49618


def evosax_run(losses, data, size, dim, iterations, reach=1.0):
    """The whole loop compiled inside lax.scan, in float64."""
    import jax
    from evosax.algorithms import PSO

    jax.config.update("jax_enable_x64", True)
    swarm = PSO(population_size=size, solution=jax.numpy.zeros(dim))
    params = swarm.default_params.replace(
        inertia_coeff=INERTIA, cognitive_coeff=PULL, social_coeff=PULL
    )

    @jax.jit
    def run(key, *data):
        def step(state, key):
            x, state = swarm.ask(key, state, params)
            return swarm.tell(key, x, losses(x, *data), state, params)[0], None

        x = jax.random.uniform(key, (size, dim), minval=-reach, maxval=reach)
        state = swarm.init(key, x, losses(x, *data), params)
        return jax.lax.scan(step, state, jax.random.split(key, iterations - 1))[0].best_fitness

    key = jax.random.key(0)
    return lambda: float(run(key, *data))


def pyswarms_run(losses, size, dim, iterations):
    start = np.random.default_rng(0).uniform(-1, 1, (size, dim))

    def run():
        # pyswarms writes a log into the working folder.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            from pyswarms.single import GlobalBestPSO

            options = {"w": INERTIA, "c1": PULL, "c2": PULL}
            swarm = GlobalBestPSO(size, dim, options, init_pos=start.copy())
            return swarm.optimize(losses, iterations, verbose=False)[0]

    return run
