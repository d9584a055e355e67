"""Finding generated sums of power laws, beside log-log regression, on one core."""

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
    return exponents_of(model.fit(law.X, law.y))


def log_log(law, seed):
    import numpy as np

    design = np.column_stack([np.log(np.abs(law.X)), np.ones(len(law.X))])
    return np.linalg.lstsq(design, np.log(np.abs(law.y)))[0][None, :-1]


def tally(finder, kind, seeds):
    import numpy as np
    from generated_laws import generate, is_right

    laws = [generate(np.random.default_rng(seed), *KINDS[kind]) for seed in seeds]
    start = time.perf_counter()
    right = sum(
        is_right(finder(law, seed), law.exponents) for law, seed in zip(laws, seeds, strict=True)
    )
    return f"{right} of {len(laws)}, {(time.perf_counter() - start) / len(laws):.2g} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laws", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    use_cores(1)
    describe_machine()
    seeds = range(options.first_seed, options.first_seed + options.laws)
    tally(ours, "no noise", seeds[:1])  # loads scikit-learn
    heading("Right, and seconds a fit", "laws", "ours", "log-log")
    for kind in KINDS:
        row(kind, *(tally(finder, kind, seeds) for finder in (ours, log_log)))


if __name__ == "__main__":
    main()
