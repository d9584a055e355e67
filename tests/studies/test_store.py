import importlib
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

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
        (tmp_path / name).write_text("".join(f"{i},{i % 3}\n" for i in range(20)) + last)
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


def test_a_change_in_a_helper_module_reuses_nothing(spec, tmp_path, module):
    spec["methods"] = {"m": module.Draw()}
    before = sp.run_study(spec, tmp_path / "out", jobs=1)
    (tmp_path / "drawing_help.py").write_text("def size(): return 20")
    after = sp.run_study(spec, tmp_path / "out", jobs=1)
    assert (before.runs[0]["iterations"], after.runs[0]["iterations"]) == (60, 30)


@pytest.mark.parametrize("name", ["drawing.py", "drawing_help.py"])
def test_a_worker_with_old_code_is_not_believed(study, spec, tmp_path, module, name):
    spec["methods"] = {"m": module.Draw()}
    assert study(spec).failures == []
    with (tmp_path / name).open("a") as file:
        file.write("\nCHANGED = True")
    assert "restart the worker" in study(spec).failures[0]["reason"]


def test_other_files_are_never_overwritten(study, spec, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(ValueError, match="is not from a study"):
        study(spec, tmp_path)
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
