"""``swarmprop fit``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from swarmprop.cli import reading
from swarmprop.cli.outputs import open_output, picture_format
from swarmprop.cli.reports import AsJson, print_json


def _columns(text: str) -> object:
    return Option(metavar="COLUMNS", help=text)


def fit(
    file: Annotated[Path, Argument(help="A CSV, TSV or xlsx file with a row per example.")],
    target: Annotated[str | None, Option(metavar="COLUMN", help="By default the last.")] = None,
    formula: Annotated[
        str | None, Option(metavar="TEXT", help="Fit its parameters, as in 'y = a*exp(-k*x)'.")
    ] = None,
    start: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A start for a formula's parameter.")
    ] = None,
    bound: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW:HIGH", help="Its bounds. Leave a side empty, or fix it: NAME=VALUE."
        ),
    ] = None,
    sigma: Annotated[
        str | None, Option(metavar="COLUMN", help="Each target's measurement error, for a formula.")
    ] = None,
    absolute_sigma: Annotated[
        bool, Option("--absolute-sigma", help="Take those as exact, and not as relative.")
    ] = False,
    error: Annotated[str, Option(help="The noise: absolute, relative or auto.")] = "auto",
    unit: Annotated[str, Option(help="sum, or product to find a formula.")] = "sum",
    hidden: Annotated[str, Option(help="A number of units, or auto, prune or topology.")] = "auto",
    method: Annotated[str, Option(help="A scheme of optimizers, such as pso+backprop.")] = "auto",
    seed: Annotated[int, Option(min=0, help="Sets the folds and the search.")] = 0,
    out: Annotated[Path | None, Option(help="Save the model to this JSON file.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the fit to a PNG, SVG or PDF file.")] = None,
    as_json: AsJson = False,
    verbose: Annotated[bool, Option("--verbose", help="Also say how it was trained.")] = False,
    task: Annotated[
        str, Option(help="regress or classify; auto classifies text, or two values.")
    ] = "auto",
    inputs: Annotated[list[str] | None, _columns("Learn from these alone.")] = None,
    ignore: Annotated[list[str] | None, _columns("Do not learn from these.")] = None,
    categorical: Annotated[list[str] | None, _columns("Take these as labels.")] = None,
    missing: Annotated[str, Option(help="For rows with gaps: fill, drop or error.")] = "fill",
    robust: Annotated[bool, Option(help="Leave out gross errors, and name them.")] = True,
    na: reading.Na = None,
    sheet: reading.Sheet = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    header_line: reading.HeaderLine = None,
) -> None:
    """Train a model on a table and measure its error on held-out rows, or fit your own formula."""
    from swarmprop.cli.formula import FormulaFit, Request
    from swarmprop.cli.picture import draw
    from swarmprop.cli.summary import describe, summarise
    from swarmprop.engine.schemes import parse_scheme
    from swarmprop.ensembles.settings import Settings
    from swarmprop.estimators.assessment import fit_and_assess
    from swarmprop.estimators.storage import write_model
    from swarmprop.tables.examples import read_examples
    from swarmprop.tables.layout import open_table
    from swarmprop.tables.options import Notation, Roles

    size = int(hidden) if hidden.isdecimal() else hidden
    settings = Settings(
        unit, size, method, error=error, robust=robust, progress=sys.stderr.isatty()
    )
    settings.check("fit")
    if method != "auto":
        parse_scheme(method)
    for_formula = {"start": start, "bound": bound, "sigma": sigma, "absolute-sigma": absolute_sigma}
    for_networks = {"unit": unit != "sum", "hidden": hidden != "auto", "task": task == "classify"}
    for_networks |= {
        "inputs": bool(inputs),
        "ignore": bool(ignore),
        "categorical": bool(categorical),
    }
    for name, given in (for_formula if formula is None else for_networks).items():
        if given:
            raise ValueError(
                f"--{name} {'needs' if formula is None else 'cannot go with'} --formula"
            )
    roles = Roles(target, inputs or (), ignore or (), categorical or (), task, missing)
    form = picture_format(plot, out)
    table = open_table(file, Notation(sheet, separator, decimal, header_line, na))
    with open_output(out, file) as model_file, open_output(plot, file) as picture:
        if formula is not None:
            request = Request(formula, start or [], bound or [], sigma, absolute_sigma)
            fitted = FormulaFit(request, table, roles, settings, seed)
            saved, report, text = fitted.saved, fitted.summarise(), fitted.describe(out, verbose)
            if picture:
                fitted.draw(picture.buffer, form)
        else:
            examples = read_examples(table, roles)
            if task == "auto" and unit != "product":  # which asks for a formula
                examples = examples.with_two_values_as_classes()
            reading.tell(examples.notes)
            assessment = fit_and_assess(examples, settings, seed)
            saved, report = assessment.saved, summarise(examples, assessment)
            text = describe(report, assessment, out, verbose)
            if picture:
                draw(examples, assessment, picture.buffer, form)
        if model_file:
            write_model(saved, model_file)
    if as_json:
        print_json(report)
    else:
        print(text)
