"""The genetic algorithm on a network, against PyGAD with a batched NumPy fitness, on one core."""

from racing import describe_machine, heading, race, row, use_cores

GENERATIONS = 100


def compare(shape):
    import numpy as np
    import pygad
    from peers import make_data, numpy_losses

    import swarmprop as sp

    size, _, inputs, hidden = shape
    W, X, y = make_data(shape)
    network, losses = sp.Network([inputs, hidden, 1]), numpy_losses(X, y, hidden)
    np.testing.assert_allclose(losses(W), sp.Training(network, X, y).evaluate(W), rtol=1e-10)

    def ours():
        problem = sp.Training(network, X, y)
        return sp.minimize(problem, method=f"ga(size={size})", max_iter=GENERATIONS, seed=0).fun

    def theirs(**options):
        ga = pygad.GA(
            num_generations=GENERATIONS - 1,
            num_parents_mating=size // 2,
            fitness_func=lambda ga, batch, indices: 1 / (1 + losses(np.asarray(batch))),
            fitness_batch_size=size,
            initial_population=W,
            crossover_type="two_points",
            random_seed=0,
            suppress_warnings=True,
            **options,
        )
        ga.run()
        return 1 / max(ga.best_solutions_fitness) - 1

    contenders = {"ours": ours, "default": theirs, "lean": lambda: theirs(mutation_num_genes=1)}
    times = race(contenders, rounds=3)
    row(
        str(shape)[1:-1],
        times["ours"],
        *(f"{times[n]:.3g} = {times[n] / times['ours']:.1f}x" for n in ("default", "lean")),
        ", ".join(f"{run():.2g}" for run in contenders.values()),
    )


if __name__ == "__main__":
    use_cores(1)
    from peers import SHAPES

    describe_machine()
    columns = "shape", "ours", "PyGAD", "PyGAD, one mutation a child", "final losses"
    heading(f"Seconds per {GENERATIONS} generations", *columns)
    for shape in SHAPES[:3]:
        compare(shape)
