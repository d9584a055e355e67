"""The ``swarmprop`` command."""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
import threading
import warnings
from typing import Any

import typer

from swarmprop.cli.export import export
from swarmprop.cli.fit import fit
from swarmprop.cli.minimize import minimize
from swarmprop.cli.optimize import optimize
from swarmprop.cli.plugins import plugins
from swarmprop.cli.predict import predict
from swarmprop.cli.study import study

USAGE_ERROR: Any = typer.BadParameter.__base__  # which Typer does not export
CLOSED_PIPE = errno.EINVAL if sys.platform == "win32" else errno.EPIPE

app = typer.Typer(
    help="Train small neural networks with swarms, gradients and hybrids of the two.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fit)
app.command()(predict)
app.command()(optimize)
app.command()(export)
app.command()(minimize)
app.command()(study)
app.command()(plugins)


def main() -> None:
    """Run the command, and report a user's mistake in one line."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name may have letters that a terminal lacks
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # it stops as for Ctrl-C
    try:
        status = app(sys.argv[1:] or ["--help"], standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status)
    except typer.Abort:
        sys.exit(130)
    except USAGE_ERROR as error:
        print(f"error: {error.format_message()} See --help.", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno == CLOSED_PIPE and not error.filename:  # its reader, such as head, has left
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError as error:
        message = f"out of memory; use fewer rows, inputs or units. {error}"
    except ValueError as error:
        message = str(error)
    sys.exit(f"error: {' '.join(message.splitlines())}")
