"""``swarmprop study``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import swarmprop as sp


def study(
    spec: Annotated[str, Argument(help="A TOML file, or thesis for the bundled spec.")],
    out: Annotated[Path, Option(help="A folder for the store, the tables and the report.")],
    runs: Annotated[int | None, Option(help="Overrides the spec's number of runs.")] = None,
    jobs: Annotated[int | None, Option(help="Processes; by default one per processor.")] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    ] = None,
) -> None:
    """Compare methods over many seeded runs. The same command carries on where it stopped."""
    try:
        done = sp.run_study(
            spec, out, runs=runs, jobs=jobs, dask=dask, progress=sys.stderr.isatty()
        )
    except KeyboardInterrupt:
        print(
            "Stopped. Finished runs are stored, and the same command carries on.", file=sys.stderr
        )
        raise
    print(done)
    print(f"Computed {done.computed:,} runs, and reused {done.reused:,}.", end=" ")
    print(f"The report is {out / 'report.html'}")
    if done.failures:
        first = "{method} on {problem}, {reason}".format(**done.failures[0])
        raise ValueError(f"{len(done.failures):,} runs failed; the first is {first}")
