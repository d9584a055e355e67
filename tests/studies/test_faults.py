"""Studies on real processes, which raise, die, are killed, and run out of disk."""

import csv
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing import get_context

import psutil
import pytest

import swarmprop as sp

SPEC = """
runs = 40
max_evals = 100000
methods = { swarm = "pso", evolution = "de" }
problems = [{ function = "rastrigin" }]
"""
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and resource limits")


def unlucky(fault):
    @dataclass(frozen=True)
    class Unlucky(sp.Optimizer):
        def search(self, objective, start, rng):
            if rng.random() < 0.15:
                fault()
            x = objective.sample(10, rng)
            yield sp.Population(x, objective.evaluate(x))

    return Unlucky()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda: 1 / 0, "test_faults, line"),
        (lambda: sys.exit(3), ": SystemExit: 3"),
        (lambda: os._exit(3), "its worker died"),
    ],
)
def test_a_fault_fails_its_run_alone(study, results, spec, fault, reason):
    spec |= {"runs": 20, "problems": spec["problems"][:1]}
    sound = study(spec | {"methods": {"m": unlucky(lambda: None)}})
    expected = {
        row["run"] for row in study(spec | {"methods": {"m": unlucky(lambda: 1 / 0)}}).failures
    }
    done = sp.run_study(spec | {"methods": {"m": unlucky(fault)}}, jobs=2)
    assert 0 < len(expected) < 10
    assert {row["run"] for row in done.failures} == expected
    assert [row["reason"] for row in done.failures if reason not in row["reason"]] == []
    assert [run for run, row in enumerate(results(done)) if row != results(sound)[run]] == sorted(
        expected
    )


@pytest.mark.usefixtures("no_report")
def test_a_failed_run_is_tried_again(study, spec, tmp_path):
    spec |= {"runs": 20, "methods": {"m": unlucky((tmp_path / "licence").stat)}}
    failed = len(study(spec, tmp_path).failures)
    (tmp_path / "licence").touch()
    again = study(spec, tmp_path)
    assert (again.computed, again.failures) == (failed, [])
    assert failed


def test_any_number_of_workers_gives_the_same_results(study, results, spec):
    expected = results(study(spec))
    assert len({row["loss"] for row in study(spec).runs[:5]}) == 5
    assert results(sp.run_study(spec, jobs=1)) == results(sp.run_study(spec, jobs=3)) == expected
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert results(sp.run_study(spec, executor=executor)) == expected


def test_an_executor_that_breaks_stops_the_study_and_blames_no_run(spec):
    spec |= {"runs": 20, "methods": {"m": unlucky(lambda: os._exit(3))}}
    executor = ProcessPoolExecutor(1, get_context("spawn"))
    with executor, pytest.raises(OSError, match="the executor stopped working"):
        sp.run_study(spec, executor=executor)


def test_a_functions_own_state_never_passes_between_runs(spec):
    calls = []
    problem = {"function": lambda x: calls.append(0) or len(calls), "bounds": [(0, 1)]}
    assert {row["loss"] for row in sp.run_study(spec | {"problems": [problem]}).runs} == {1}


def test_workers_have_one_thread_each(spec):
    def threads(x):
        from threadpoolctl import threadpool_info

        return max(pool["num_threads"] for pool in threadpool_info())

    spec |= {"runs": 1, "max_evals": 2, "problems": [{"function": threads, "bounds": [(0, 1)]}]}
    assert {row["loss"] for row in sp.run_study(spec, jobs=1).runs} == {1}


def stored(folder):
    with suppress(sqlite3.Error), closing(sqlite3.connect(folder / "study.sqlite")) as db:
        return db.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(folder, *options, **popen):
    (folder / "spec.toml").write_text(SPEC)
    command = [sys.executable, "-m", "swarmprop", "study", "spec.toml", "--out", ".", *options]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
    )


def losses(folder):
    with (folder / "runs.csv").open() as file:
        return [float(row["loss"]) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def undisturbed():
    import tomllib

    return [row["loss"] for row in sp.run_study(tomllib.loads(SPEC)).runs]


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL", "full disk"])
def test_a_stopped_study_carries_on(tmp_path, undisturbed, stop):
    def little_room():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    full = stop == "full disk"
    first = start(tmp_path, start_new_session=True, preexec_fn=little_room if full else None)
    if not full:
        wait_for(lambda: stored(tmp_path))
        workers = psutil.Process(first.pid).children()
        (os.killpg if stop == "SIGINT" else os.kill)(first.pid, getattr(signal, stop))
    _, error = first.communicate(timeout=60)
    assert first.returncode
    assert "Traceback" not in error
    assert stop == "SIGKILL" or "carries on" in error
    if not full:
        wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    kept = stored(tmp_path)
    assert 0 < kept < 80

    out, _ = start(tmp_path).communicate(timeout=120)
    assert f"Computed {80 - kept} runs, and reused {kept}." in out
    assert losses(tmp_path) == undisturbed


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, each in a folder of its own."""
    processes = []

    def dask(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0"]
        folder = tmp_path_factory.mktemp("dask")
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return folder

    try:
        file = dask("scheduler", "--port", "0", "--scheduler-file", "s.json") / "s.json"
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            dask("worker", address, "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_results_though_a_worker_is_killed(
    study, results, cluster, tmp_path, undisturbed, rng
):
    address, workers = cluster
    table = {"data": (rng.normal(size=(3000, 4)), rng.normal(size=3000)), "hidden": 2}
    spec = {"runs": 4, "max_iter": 3, "methods": {"m": "pso"}, "problems": [table]}
    assert results(sp.run_study(spec, dask=address)) == results(study(spec))

    running = start(tmp_path, "--dask", address)
    wait_for(lambda: stored(tmp_path) >= 5)
    workers[0].kill()
    assert stored(tmp_path) < 80
    _, error = running.communicate(timeout=120)
    assert running.returncode == 0, error
    assert losses(tmp_path) == undisturbed
