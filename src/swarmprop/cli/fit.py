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
    """Train a model on all of a table, and measure its error on held-out rows."""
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
    settings = Settings(unit, size, method, robust=robust, progress=sys.stderr.isatty())
    settings.check("fit")
    if method != "auto":
        parse_scheme(method)
    roles = Roles(target, inputs or (), ignore or (), categorical or (), task, missing)
    form = picture_format(plot, out)
    table = open_table(file, Notation(sheet, separator, decimal, header_line, na))
    with open_output(out, file) as model_file, open_output(plot, file) as picture:
        examples = read_examples(table, roles)
        if task == "auto" and unit != "product":  # which asks for a formula
            examples = examples.with_two_values_as_classes()
        reading.tell(examples.notes)
        assessment = fit_and_assess(examples, settings, seed)
        report = summarise(examples, assessment)
        if model_file:
            write_model(assessment.saved, model_file)
        if picture:
            draw(examples, assessment, picture.buffer, form)
    if as_json:
        print_json(report)
    else:
        print(describe(report, assessment, out, verbose))
