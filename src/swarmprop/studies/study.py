"""Runs a study."""

from __future__ import annotations

import os
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import swarmprop
from swarmprop.checks import check_integer, refuse
from swarmprop.engine.arguments import MAX_WORKERS
from swarmprop.engine.progress import progress_bar
from swarmprop.processes import usable_processes
from swarmprop.studies.dispatch import Dispatcher
from swarmprop.studies.fits import drawn_inputs, store_fit
from swarmprop.studies.plan import Plan
from swarmprop.studies.pools import Pool, dask_pool, executor_pool, local_pool
from swarmprop.studies.results import Study, prepare_folder, read_study
from swarmprop.studies.spec import Source, Spec, read_spec
from swarmprop.studies.store import FILE, Store, open_store
from swarmprop.studies.subjects import Fitted


def run_study(
    spec: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    runs: int | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    dask: str | None = None,
    progress: bool = False,
) -> Study:
    """Run every method of a spec on every problem, and compare them.

    Example::

        study = run_study("spec.toml", "results")
        print(study.tables["errors"], study.failures)

    A run that fails does not raise: it is listed in the result's ``failures``.

    Args:
        spec: A TOML file, a mapping with the same keys, or "thesis".
        out: A folder for the store, the tables and the report. Runs already in its store are
            not done again. Without it nothing is kept.
        runs: Overrides the spec's number of runs.
        jobs: The number of local processes, by default one per processor. With an executor or
            a cluster, the most batches of runs to hand over at once.
        executor: Any ``concurrent.futures`` executor, in place of local processes.
        dask: The address of a Dask scheduler, in place of local processes.
        progress: Show a progress bar on standard error.
    """
    check_integer("a study", "jobs", jobs, 1, MAX_WORKERS, optional=True)
    if executor is not None and (dask is not None or not hasattr(executor, "submit")):
        refuse("a study", "executor", "a concurrent.futures executor, without dask", executor)
    checked = read_spec(spec, runs)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        prepare_folder(folder, checked.files)
        store = stack.enter_context(open_store(folder / FILE))
        with ExitStack() as running:
            if executor is not None:
                pool = executor_pool(executor, jobs)
            else:
                pool = running.enter_context(
                    local_pool(jobs or usable_processes())
                    if dask is None
                    else dask_pool(dask, jobs)
                )
            computed, reused = _run(checked, store, pool, running if progress else None)
        study = read_study(store, computed, reused)
    if out is not None:
        study.write(out)
    return study


def load_study(folder: str | os.PathLike[str]) -> Study:
    """The last study that ran to its end in a folder, from its store alone."""
    path = Path(folder, FILE)
    path.stat()  # or SQLite would make a new file
    with open_store(path) as store:
        return read_study(store)


def _run(spec: Spec, store: Store, pool: Pool, showing: ExitStack | None) -> tuple[int, int]:
    """The numbers of runs that were computed, and that the store already had."""
    plan, computed = Plan(spec, store), 0
    show = showing.enter_context(progress_bar()) if showing else None

    def count(stored: int) -> None:
        nonlocal computed
        computed += stored
        if show:
            done = computed + plan.reused
            show(spec.title, done / plan.total, f"{done:,} of {plan.total:,} runs")

    dispatcher = Dispatcher(pool, store, count)
    for works in plan.rounds():
        dispatcher.run(works)
    for case, problem in zip(spec.cases, plan.layout["problems"], strict=True):
        if isinstance(subject := case.variant.subject, Fitted):
            problem["drawn_inputs"] = drawn_inputs(subject)
            for method in problem["methods"].values():
                store_fit(store, method["cell"], spec.runs, subject, plan.stream(case))
    store.add_layout(plan.layout | {"version": swarmprop.__version__})
    return computed, plan.reused
