import importlib
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import swarmprop as sp

pytestmark = pytest.mark.usefixtures("no_report")

PLUGIN = """
from dataclasses import dataclass
import swarmprop as sp
{imports}

@dataclass(frozen=True)
class Draw(sp.Optimizer):
    def search(self, objective, start, rng):
        while True:
            x = objective.sample(size(), rng)
            yield sp.Population(x, objective.evaluate(x))
"""


def test_only_what_is_new_is_computed(study, results, spec, tmp_path):
    assert study(spec, tmp_path).computed == 20
    assert (study(spec, tmp_path).computed, study(spec, tmp_path, runs=2).computed) == (0, 0)
    spec["methods"] = {"new": "de", "renamed": "pso( size = 20 )"}
    spec["problems"].reverse()
    grown = study(spec, tmp_path, runs=7)
    assert (grown.computed, grown.reused) == (2 * (7 + 2), 10)
    assert results(grown) == results(study(spec, runs=7)) == results(sp.load_study(tmp_path))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"max_evals": 601},
        {"levels": [3]},
        {"read_at": 5},
        {"stop_at": 0.1},
        {"methods": {"m": "pso(size=21)"}},
        {"methods": {"m": {"scheme": "pso(size=20)", "solve_output": True}}},
        {"problems": [{"function": "henon", "hidden": 2}]},
        {"problems": [{"function": "henon", "activation": "tanh"}]},
        {"problems": [{"function": "henon", "scale_targets": False}]},
        {"problems": [{"function": "surface", "hidden": 5}]},
    ],
)
def test_a_changed_setting_reuses_nothing(study, spec, tmp_path, change):
    spec |= {"methods": {"m": "pso(size=20)"}, "problems": [{"function": "henon"}]}
    study(spec, tmp_path)
    assert study(spec | change, tmp_path).reused == 0


def test_a_changed_table_reuses_nothing_and_a_moved_one_all(study, spec, tmp_path):
    def reused(name, last):
        (tmp_path / name).write_text("a,b\n" + "".join(f"{i},{i % 3}\n" for i in range(20)) + last)
        return study(spec | {"problems": [{"data": tmp_path / name}]}, tmp_path / "out").reused

    assert [reused("a.csv", "5,1"), reused("a.csv", "5,2"), reused("b.csv", "5,1")] == [0, 0, 10]


@pytest.mark.parametrize(
    "imports",
    ["def size(): return {size}", "SIZE = {size}\nclass size(int):\n  __new__ = lambda _: SIZE"],
)
def test_a_changed_class_in_a_notebook_reuses_nothing(study, spec, tmp_path, imports):
    def reused(size):
        names = {"__name__": "__main__"}
        exec(PLUGIN.format(imports=imports.format(size=size)), names)
        return study(spec | {"methods": {"m": names["Draw"]()}}, tmp_path).reused

    assert [reused(10), reused(10), reused(20)] == [0, 10, 0]


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "drawing.py").write_text(PLUGIN.format(imports="from drawing_help import size"))
    (tmp_path / "drawing_help.py").write_text("def size(): return 10")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("drawing")
    del sys.modules["drawing"], sys.modules["drawing_help"]


def test_the_users_modules_go_as_they_are_in_memory(spec, tmp_path, module):
    def iterations():
        spec["methods"] = {"m": module.Draw()}
        done = sp.run_study(spec, tmp_path / "out", jobs=1)
        return done.runs[0]["iterations"], done.reused

    assert iterations() == (60, 0)
    (tmp_path / "drawing_help.py").write_text("def size(): return 20")
    assert iterations() == (60, 10)
    module.size = importlib.reload(sys.modules["drawing_help"]).size
    assert iterations() == (30, 0)


def test_a_module_that_cannot_be_pickled_goes_by_its_files(spec, tmp_path, module):
    text = "import threading; import drawing_help\nLOCK = threading.Lock()\n"
    text += "def size():\n  with LOCK: return drawing_help.size()"
    (tmp_path / "drawing.py").write_text(PLUGIN.format(imports=text))
    spec["methods"] = {"m": importlib.reload(module).Draw()}
    with ProcessPoolExecutor(1, get_context("spawn")) as old:
        assert sp.run_study(spec, tmp_path, executor=old).runs[0]["iterations"] == 60
        (tmp_path / "drawing_help.py").write_text("def size(): return 20")
        assert "restart the worker" in sp.run_study(spec, executor=old).failures[0]["reason"]
    assert sp.run_study(spec, tmp_path, jobs=1).runs[0]["iterations"] == 30


def test_what_a_script_does_not_use_changes_nothing(tmp_path):
    script = PLUGIN.format(imports="import numpy as np\nfrom scipy.stats import poisson") + (
        "def size(): return 1 + poisson.rvs(3, random_state=0)\n"
        "sample = x = np.random.rand(3)\n"
        "spec = {'runs': 2, 'max_iter': 2, 'problems': [{'function': 'cubic'}]}\n"
        "sp.Study.write = lambda *_: None\n"
        "print(sp.run_study(spec | {'methods': {'m': Draw()}}, '.', jobs=1).reused)"
    )
    command = [sys.executable, "-c", script]
    assert [int(subprocess.check_output(command, cwd=tmp_path)) for _ in range(2)] == [0, 2]


def test_numpy_numbers_in_a_spec_are_as_good_as_pythons(study, spec, tmp_path):
    def reused(number, fraction):
        method = {"scheme": "pso(inertia=$w)+$s", "tune": {"w": [fraction], "s": ["lm", "de"]}}
        problems = [{"function": "cubic", "hidden": [number]}]
        changes = {"max_evals": 50 * number, "methods": {"m": method}, "problems": problems}
        return study(spec | changes, tmp_path).reused

    assert [reused(np.int64(2), np.float64(0.5)), reused(2, 0.5)] == [0, 15]


def test_other_files_are_never_overwritten(study, spec, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        study(spec, tmp_path)
    (tmp_path / "runs.csv").unlink()
    (tmp_path / "study.sqlite").write_text("mine too, and not a database")
    with pytest.raises(ValueError, match="is damaged, or is not a study store"):
        study(spec, tmp_path)
    assert (tmp_path / "study.sqlite").read_text() == "mine too, and not a database"


def test_a_newer_store_is_refused(study, spec, tmp_path):
    study(spec, tmp_path, runs=1)
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="upgrade swarmprop"):
        study(spec, tmp_path)


def test_a_version_1_store_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("version_1.sqlite"), tmp_path / "study.sqlite")
    done = sp.load_study(tmp_path)
    assert len(done.runs) == 8
    assert len(list(done.rows("fits"))) == 400
    assert len(done.tables["tuning"]) == 4
    assert done.tables["errors"][2]["test_median"] == pytest.approx(0.0113277209199, rel=1e-9)
    assert list(done.rows("profiles"))[-1]["median"] == pytest.approx(0.0196189956642, rel=1e-9)
