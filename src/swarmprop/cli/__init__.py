"""The ``swarmprop`` command."""

from __future__ import annotations

import sys
import warnings

import typer

from swarmprop.cli.fit import fit
from swarmprop.cli.minimize import minimize
from swarmprop.cli.plugins import plugins
from swarmprop.cli.predict import predict
from swarmprop.cli.study import study

app = typer.Typer(
    help="Train small neural networks with swarms, gradients and hybrids of the two.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fit)
app.command()(predict)
app.command()(minimize)
app.command()(study)
app.command()(plugins)


def main() -> None:
    """Run the command, and report a user's mistake in one line."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except ValueError as error:
        sys.exit(f"error: {error}")
