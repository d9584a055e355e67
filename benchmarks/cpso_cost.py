"""The time per evaluation of whole cpso runs by unit, against that of the full network."""

from functools import partial

from racing import describe_machine, heading, race, row, use_cores


def compare(shape):
    from peers import make_data

    import swarmprop as sp

    W, X, y = make_data(shape)
    problem = sp.Training(sp.Network([*shape[2:], 1]), X, y)
    run = partial(sp.minimize, problem, method="cpso(groups=unit)", max_evals=10_000, seed=0)
    times = race({"full": partial(problem.evaluate, W), "cpso": run})
    full, cooperative = times["full"] / len(W) * 1e6, times["cpso"] / run().nfev * 1e6
    row(str(shape[1:])[1:-1], full, cooperative, f"{full / cooperative:.1f}x")


if __name__ == "__main__":
    use_cores(1)
    describe_machine()
    heading("Microseconds per evaluation", "rows, inputs, hidden", "full", "cpso", "gain")
    for rows, inputs in [(1000, 8), (1000, 2), (5000, 16), (200, 8)]:
        compare((100, rows, inputs, 16))
