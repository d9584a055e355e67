"""``swarmprop minimize``."""

from __future__ import annotations

import sys
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import swarmprop as sp
from swarmprop.cli.reports import AsJson, describe_stages, print_json, summarise_stages


def minimize(
    function: Annotated[str, Argument(help="A registered test function, such as rastrigin.")],
    dim: Annotated[int | None, Option(help="The number of variables.")] = None,
    method: Annotated[str, Option(help="A scheme of optimizers.")] = "auto",
    max_evals: Annotated[int | None, Option(help="The most evaluations.")] = None,
    seed: Annotated[int, Option(min=0, help="Sets the search, and any shift or data.")] = 0,
    shift: Annotated[bool, Option("--shift", help="Move the optimum off centre.")] = False,
    rotate: Annotated[bool, Option("--rotate", help="Turn the axes about the optimum.")] = False,
    unit: Annotated[str | None, Option(help="For a curve: sum or product units.")] = None,
    hidden: Annotated[int | None, Option(help="For a curve: the hidden units.")] = None,
    as_json: AsJson = False,
) -> None:
    """Minimise a test function, or the error of a network on a test curve."""
    found = sp.get_function(function)
    problem: sp.Problem
    if isinstance(found, sp.Curve):
        if dim not in (None, len(found.ranges)) or shift or rotate:
            raise ValueError(f"{function} is a curve to fit, with no --dim, --shift or --rotate")
        unit = unit or "sum"
        sizes = [len(found.ranges), found.hidden.get(unit, 1) if hidden is None else hidden, 1]
        (data_seed,) = np.random.SeedSequence(seed).spawn(1)
        problem = sp.Training(sp.Network(sizes, unit=unit), *found.draw(data_seed).train)
    elif unit is not None or hidden is not None:
        raise ValueError(f"{function} is not a curve to fit, so it has no --unit or --hidden")
    else:
        problem = found.problem(dim, shift=shift, rotate=rotate, seed=seed)
    result = sp.minimize(
        problem, method=method, max_evals=max_evals, seed=seed, progress=sys.stderr.isatty()
    )
    report: dict[str, Any] = {"function": function, "dim": problem.dim, "x": result.x.tolist()}
    for name in ("fun", "fun_error", "nfev", "nit", "success", "status", "message", "time"):
        report[name] = getattr(result, name)
    report |= {"feasible": result.feasible, "violation": result.violation}
    report["stages"] = summarise_stages(result.stages)
    if as_json:
        print_json(report)
    else:
        print(
            f"{function} in {problem.dim} variables", *describe_stages(report["stages"]), sep="\n"
        )
        print(f"Best value {result.fun:.10g} after {result.nfev:,} evaluations. {result.message}")
        print("At", np.array2string(result.x, precision=6, threshold=20))
    if result.status == "interrupted":
        raise KeyboardInterrupt
    if not result.success:
        raise ValueError(result.message)
