"""Finding Feynman's equations and everyday laws, beside Operon, on two cores."""

import argparse
import time

from racing import describe_machine, heading, row, use_cores

CONDITIONS = ("clean", "1% noise", "three idle inputs", "odd units")


def case(equation, condition, seed):
    """The equation as it then is, its rows, and the generator for judging."""
    import numpy as np

    rng = np.random.default_rng([seed, *equation.name.encode()])
    if condition == "three idle inputs":
        equation = equation.with_idle_inputs(3)
    if condition == "odd units":
        equation = equation.in_units(rng)
    X, y = equation.draw(rng, 1000 if condition == "1% noise" else 500)
    return equation, X, y * (1 + 0.01 * ("noise" in condition) * rng.standard_normal(len(y))), rng


def ours(equation, condition, seed, **options):
    from equations import is_right

    import swarmprop as sp

    equation, X, y, rng = case(equation, condition, seed)
    start = time.perf_counter()
    model = sp.SwarmRegressor("product", random_state=seed, **options).fit(X, y)
    seconds = time.perf_counter() - start
    return is_right(model.formula(), equation, rng, refit="noise" in condition), seconds


def operon(equation, condition, seed, seconds):
    """It works in float32, so its numbers are always refitted. Any model on its front may count."""
    import re

    from equations import is_right
    from pyoperon.sklearn import SymbolicRegressor

    equation, X, y, rng = case(equation, condition, seed)
    start = time.perf_counter()
    search = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,square,exp,log,sin,cos,tanh,asin,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        population_size=500,
        max_length=30,
        generations=10**6,
        max_evaluations=10**9,
        max_time=seconds,
        n_threads=2,
        random_state=seed,
    ).fit(X, y)
    seconds = time.perf_counter() - start
    least = min(model["mean_squared_error"] for model in search.pareto_front_)
    for model in search.pareto_front_:
        if model["mean_squared_error"] <= 1.5 * least + 1e-9 * y.var():
            text = search.get_model_string(model["tree"], 12).replace("^", "**")
            text = re.sub(r"X(\d+)", lambda name: f"x{int(name[1]) - 1}", text)
            if is_right(text, equation, rng, refit=True, slack=3):
                return True, seconds
    return False, seconds


def summary(results):
    import numpy as np

    right, seconds = np.transpose(results)
    return f"{right.sum():.0f} of {len(right)}", np.median(seconds), seconds.max(), seconds.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feynman", nargs="?", help="a CSV file of name, formula and ranges")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--operon", action="store_true", help="also run it, for ten times as long")
    options = parser.parse_args()
    use_cores(2)
    import equations

    describe_machine()
    sets = {"Feynman": equations.feynman(options.feynman)} if options.feynman else {}
    sets["everyday"] = equations.listed(equations.EVERYDAY)
    ours(sets["everyday"][0], "clean", 0)  # loads scikit-learn
    columns = "right", "median s", "most s", "all s"
    heading(f"Seed {options.seed}", "equations", "rows", "finder", *columns)
    for name, group in sets.items():
        for condition in CONDITIONS:
            found = [ours(equation, condition, options.seed) for equation in group]
            row(name, condition, "ours", *summary(found))
            if options.operon and name == "Feynman" and condition in CONDITIONS[:2]:
                each = max(1, round(10 * summary(found)[-1] / len(group)))
                found = [operon(equation, condition, options.seed, each) for equation in group]
                row(name, condition, "Operon", *summary(found))


if __name__ == "__main__":
    main()
