import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

import swarmprop as sp
from swarmprop.cli import app

matplotlib.use("agg")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", sorted(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec("\n".join(blocks(page)), names)
    assert "result" not in names or names["result"].success


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def commands(page):
    """Less those that need a plugin or a cluster, or take minutes; they have their own tests."""
    found = re.findall(r"\bswarmprop ([^#\n]*)", "\n".join(blocks(page, "sh")))
    return [command for command in found if not re.search("cem|dask|thesis", command)]


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("spec.toml").write_text("".join(blocks(page, "toml")[:1]))
    for command in commands(page):
        assert app(shlex.split(command), standalone_mode=False) is None


def test_the_tuning_spec_runs(tmp_path):
    (tmp_path / "spec.toml").write_text(blocks(ROOT / "docs" / "studies.md", "toml")[1])
    tables = sp.run_study(tmp_path / "spec.toml", runs=2).tables
    assert (len(tables["tuning"]), len(tables["sizes"]), tables["failures"]) == (15, 3, [])
