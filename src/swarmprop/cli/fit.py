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


def _law(text: str) -> object:
    return Option(help=text, rich_help_panel="For --unit product")


def _network(text: str) -> object:
    return Option(help=text, rich_help_panel="For networks")


def _number(text: str) -> float | str:
    """Any other text is left for the settings to judge."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def _names(text: str) -> str | tuple[str, ...]:
    names = tuple(text.lower().replace(",", " ").split())
    return "auto" if names == ("auto",) else () if names == ("none",) else names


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
    functions: Annotated[
        str, _law("Any of power, exp, log, sin, cos, tanh and arcsin, with commas; or none.")
    ] = "auto",
    effort: Annotated[float, _law("Multiplies the work of the search.")] = 1.0,
    max_exponent: Annotated[float, _law("The bound on the size of exponents.")] = 8.0,
    entry: Annotated[int | None, _law("Use and save this entry of the short list.")] = None,
    max_hidden: Annotated[int | None, Option(help="The most units that may be chosen.")] = None,
    activation: Annotated[str, _network("Of summation units.")] = "tanh",
    penalty: Annotated[str, _network("A fixed weight decay, or auto.")] = "auto",
    members: Annotated[str, _network("How many networks to average, or auto.")] = "auto",
    stack: Annotated[bool, _network("Blend the networks with kriging and a line.")] = True,
    topology_method: Annotated[str, _network("The optimizer of a topology search.")] = "de",
    jobs: Annotated[int | None, Option(help="The most threads; by default one a core.")] = None,
    progress: Annotated[
        bool | None, Option(help="Show a progress bar; by default on a terminal.")
    ] = None,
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
    last_line: reading.LastLine = None,
    encoding: reading.Encoding = None,
) -> None:
    """Train a model on a table and measure its error on held-out rows, or fit your own formula."""
    from swarmprop.cli.formula import FormulaFit, Request
    from swarmprop.cli.summary import describe, summarise
    from swarmprop.engine.schemes import parse_scheme
    from swarmprop.ensembles.settings import Settings
    from swarmprop.estimators.assessment import fit_and_assess
    from swarmprop.estimators.storage import write_model
    from swarmprop.tables.examples import read_examples
    from swarmprop.tables.layout import open_table
    from swarmprop.tables.options import Notation, Roles

    settings = Settings(
        unit,
        int(hidden) if hidden.isdecimal() else hidden,
        method,
        activation,
        _number(penalty),
        int(members) if members.isdecimal() else members,
        max_hidden,
        topology_method,
        jobs,
        sys.stderr.isatty() if progress is None else progress,
        error,
        max_exponent,
        robust,
        stack,
        _names(functions),
        effort,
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
    for_laws = {"functions": functions != "auto", "effort": effort != 1, "entry": entry is not None}
    for name, asked in for_laws.items():
        if asked and unit != "product":
            raise ValueError(f"--{name} needs --unit product")
    for name, given in (for_formula if formula is None else for_networks).items():
        if given:
            raise ValueError(
                f"--{name} {'needs' if formula is None else 'cannot go with'} --formula"
            )
    roles = Roles(target, inputs or (), ignore or (), categorical or (), task, missing)
    form = picture_format(plot, out)
    table = open_table(
        file, Notation(sheet, separator, decimal, header_line, na, last_line, encoding)
    )
    with open_output(out, file) as model_file, open_output(plot, file) as picture:
        if formula is not None:
            request = Request(formula, start or [], bound or [], sigma, absolute_sigma)
            fitted = FormulaFit(request, table, roles, settings, seed)
            saved, report = fitted.saved, fitted.summarise()
            text = fitted.describe(report, out, verbose)
            if picture:
                fitted.draw(picture.buffer, form)
        else:
            examples = read_examples(table, roles)
            if task == "auto" and unit != "product":  # which asks for a formula
                examples = examples.with_two_values_as_classes()
            reading.tell(examples.notes)
            assessment = fit_and_assess(examples, settings, seed, entry)
            saved, report = assessment.saved, summarise(examples, assessment)
            text = describe(report, assessment, out, verbose)
            if picture:
                from swarmprop.cli.picture import draw, held_out_rows

                rows, searches = (
                    held_out_rows(examples, assessment),
                    assessment.fitted.trainer.searches,
                )
                draw(saved, rows, searches, picture.buffer, form)
        if model_file:
            write_model(saved, model_file)
    if as_json:
        print_json(report)
    else:
        print(text)
