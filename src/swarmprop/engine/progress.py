"""A progress bar on standard error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from swarmprop.engine._gate import Gate

SECONDS_PER_UPDATE = 0.1


@contextmanager
def progress_bar() -> Iterator[Callable[[Gate, Gate, str], None]]:
    """Yield a function to call after each iteration. On a terminal the bar clears itself."""
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[state]}"),
        TimeElapsedColumn(),
        console=console,
        transient=console.is_terminal,
        redirect_stdout=False,
    )
    task = bar.add_task("starting", total=1.001, state="")  # a full bar would stop the clock
    shown = -math.inf

    def show(whole: Gate, stage: Gate, name: str) -> None:
        nonlocal shown
        if whole.elapsed - shown >= SECONDS_PER_UPDATE or stage.stop_reason():
            shown = whole.elapsed
            state = f"best {whole.best_fun:.6g} after {whole.nfev:,} evaluations"
            done = whole.progress or stage.progress
            bar.update(task, description=name, completed=done, state=state)

    with bar:
        yield show
