"""Finding generated sums of power laws, beside Operon and log-log regression, on one core."""

import argparse
import time

from racing import describe_machine, heading, row, use_cores

KINDS = {
    "no noise": ("none", False),
    "1% additive": ("additive", False),
    "1% multiplicative": ("multiplicative", False),
    "both signs": ("none", True),
}


def ours(law, seed):
    from generated_laws import exponents_of

    import swarmprop as sp

    model = sp.SwarmRegressor("product", random_state=seed)
    return [exponents_of(model.fit(law.X, law.y))]


def log_log(law, seed):
    import numpy as np

    design = np.column_stack([np.log(np.abs(law.X)), np.ones(len(law.X))])
    return [np.linalg.lstsq(design, np.log(np.abs(law.y)))[0][None, :-1]]


def operon(law, seed):
    """Its whole Pareto front: it counts as right if any model on it is."""
    from power_sums import read_power_sum
    from pyoperon.sklearn import SymbolicRegressor

    search = SymbolicRegressor(
        allowed_symbols="add,mul,div,sqrt,square,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        population_size=500,
        generations=10**6,
        max_evaluations=10**9,
        max_time=4,
        random_state=seed,
    ).fit(law.X, law.y)
    texts = [search.get_model_string(model["tree"], 30) for model in search.pareto_front_]
    return [read_power_sum(text, law.X) for text in texts]


def tally(finder, kind, seeds):
    import numpy as np
    from generated_laws import generate, is_right

    laws = [generate(np.random.default_rng(seed), *KINDS[kind]) for seed in seeds]
    start = time.perf_counter()
    right = sum(
        any(is_right(found, law.exponents) for found in finder(law, seed))
        for law, seed in zip(laws, seeds, strict=True)
    )
    return f"{right} of {len(laws)}, {(time.perf_counter() - start) / len(laws):.2g} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", type=int, default=300)
    parser.add_argument("--operon-laws", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    seeds = range(options.first_seed, options.first_seed + options.laws)
    few = seeds[: options.operon_laws]
    tally(ours, "no noise", seeds[:1])  # loads scikit-learn
    heading("Right, and seconds a fit", "laws", "ours", "log-log", "ours, on Operon's", "Operon")
    for kind in KINDS:
        runs = [(ours, seeds), (log_log, seeds), (ours, few), (operon, few)]
        row(kind, *(tally(finder, kind, chosen) for finder, chosen in runs))


if __name__ == "__main__":
    main()
