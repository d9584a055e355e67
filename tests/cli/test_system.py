"""The command among signals, limits and other programs."""

import os
import signal
import subprocess
import sys
import time

import pytest

from swarmprop.files import replacing

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
COMMAND = [sys.executable, "-m", "swarmprop"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@posix
def test_a_terminated_fit_leaves_nothing(tmp_path, example):
    slow = ["--hidden", "200", "--members", "50", "--out", "model.json"]
    with subprocess.Popen([*COMMAND, "fit", example, *slow], cwd=tmp_path, **PIPES) as fit:
        while not any(tmp_path.iterdir()) and fit.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        fit.send_signal(signal.SIGTERM)
        _, error = fit.communicate(timeout=60)
    assert fit.returncode == 130, error
    assert not list(tmp_path.iterdir())


@posix
def test_workers_get_the_open_files_that_they_need(tmp_path):
    def few_files():
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))

    spec = (
        'runs = 12\nmax_iter = 5\nmethods = {a = "pso"}\n[[problems]]\nfunction = "sphere"\ndim = 2'
    )
    (tmp_path / "spec.toml").write_text(spec)
    command = [*COMMAND, "study", "spec.toml", "--out", "study", "--jobs", "6"]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=few_files, **PIPES)
    assert "Computed 12 runs" in done.stdout, done.stderr


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks a file that is open")
def test_an_output_that_is_open_elsewhere_is_refused_first(tmp_path):
    import _winapi as api

    (path := tmp_path / "open.csv").write_text("old")
    share_reading = 1  # as Excel does
    held = api.CreateFile(str(path), api.GENERIC_READ, share_reading, 0, api.OPEN_EXISTING, 0, 0)
    try:
        with pytest.raises(PermissionError, match=r"open\.csv"), replacing(path):
            pytest.fail("the work began")
    finally:
        api.CloseHandle(held)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "plugins"], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert not done.stderr
