import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from swarmprop.cli import main


@pytest.fixture
def example():
    return Path(__file__).parents[2] / "examples" / "pipe_flow.csv"


@pytest.fixture
def swarmprop(capsys, monkeypatch, tmp_path):
    """Runs the command in an empty folder. ``error`` is the line that a failure prints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["swarmprop", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err, error=exit.value.code or None)

    return run
