"""A progress bar on standard error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from swarmprop.engine._gate import Gate

#: Takes what is being done, the share of the work that is done, and the state of things.
Show: TypeAlias = Callable[[str, float, str], None]

SECONDS_PER_UPDATE = 0.1


@contextmanager
def progress_bar() -> Iterator[Show]:
    """On a terminal the bar clears itself at the end."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[state]}", markup=False),
        TimeElapsedColumn(),
        console=console,
        transient=console.is_terminal,
        redirect_stdout=False,
    )
    task = bar.add_task("starting", total=1.001, state="")  # a full bar would stop the clock
    with bar:
        yield lambda name, done, state: bar.update(
            task, description=name, completed=done, state=state
        )


def follow_run(show: Show) -> Callable[[Gate, Gate, str], None]:
    """A function to call after each iteration of a run."""
    shown = -math.inf

    def follow(whole: Gate, stage: Gate, name: str) -> None:
        nonlocal shown
        if whole.elapsed - shown >= SECONDS_PER_UPDATE or stage.stop_reason():
            shown = whole.elapsed
            state = (
                f"best {whole.problem.shown(whole.best_fun):.6g} after {whole.nfev:,} evaluations"
            )
            show(name, whole.progress or stage.progress, state)

    return follow
