import base64
import csv
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from swarmprop.studies.results import prepare_folder

NAMES = ["<script>alert(1)</script>", "=cmd|' /C calc'!A0", r"_\input{x} $\frac & 5% #1 é", "[a]"]


@pytest.fixture
def folder(study, rng, tmp_path):
    problems = [
        {"function": "cubic", "name": NAMES[0]},
        {"function": "henon", "name": NAMES[1], "published": {NAMES[3]: {"test": [0.5, 0.25]}}},
        {"data": (rng.normal(size=(30, 3)), rng.normal(size=30)), "name": NAMES[2]},
        {"function": lambda x: x[0] - 9 if x[0] < 0.99 else [][0], "bounds": [(0, 1)]},
        {"function": lambda x: 0.0, "bounds": [(0, 1)], "name": "flat"},
        {"function": lambda x: float("nan"), "bounds": [(0, 1)], "name": "void"},
    ]
    methods = dict(zip(NAMES, ["pso", "de", "ga", "backprop"], strict=True))
    spec = {"title": NAMES[0], "runs": 3, "max_iter": 4, "methods": methods, "problems": problems}
    study(spec, tmp_path)
    return tmp_path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_is_whole_and_names_stay_text(folder):
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert {*NAMES, "0.5 ± 0.25"} <= {*page.texts}
    assert any(text.endswith("IndexError: list index out of range") for text in page.texts)
    assert all(link.startswith(("#", "data:image/svg+xml;base64,")) for link in page.links)
    pictures = [base64.b64decode(link.split(",")[1]) for link in page.links if link[0] != "#"]
    assert len(pictures) == 9
    for picture in pictures[:6]:
        assert set(NAMES) <= set(ElementTree.fromstring(picture).itertext())

    for path in folder.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        assert {len(row) for row in rows} == {len(header)}
        assert not [cell for row in rows for cell in row if cell.startswith("=") or cell == "nan"]
    assert f"'{NAMES[1]}" in (folder / "runs.csv").read_text(encoding="utf-8")

    latex = (folder / "tables.tex").read_text(encoding="utf-8")
    assert r"\_\textbackslash{}input\{x\} \$\textbackslash{}frac \& 5\% \#1" in latex
    assert not re.search(r"\\\\\n\[", latex)
    if shutil.which("pdflatex") and not subprocess.call(["kpsewhich", "adjustbox.sty"]):
        main = r"\documentclass{article}\usepackage{booktabs,adjustbox}"
        (folder / "main.tex").write_text(main + r"\begin{document}\input{tables}\end{document}")
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "main"]
        assert subprocess.call(command, cwd=folder, stdin=subprocess.DEVNULL) == 0


def test_an_earlier_studys_tables_do_not_linger(study, spec, tmp_path):
    spec["problems"] = spec["problems"][:1]
    study(spec, tmp_path)
    assert (tmp_path / "tests.csv").exists()
    study(spec | {"methods": {"m": "pso"}}, tmp_path)
    assert not (tmp_path / "tests.csv").exists()


def test_writing_spares_files_of_the_same_name(study, spec, tmp_path):
    (tmp_path / "sizes.csv").write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        study(spec).write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_study_knows_all_of_its_own_files(study, spec, tmp_path):
    spec["methods"]["tuned"] = {"scheme": "pso", "tune": {"size": [10**9, 5]}}
    spec["problems"] = [
        {"function": "cubic", "hidden": [1, 2]},
        {"function": "cubic", "published": {"swarm": {"test": [1, 0]}}, "name": "a"},
        {"function": "cubic", "unit": "product"},
    ]
    done = study(spec, tmp_path, runs=1)
    assert len(list(tmp_path.glob("*.csv"))) == 13
    assert {row["problems"] for row in done.tables["ranks"]} == {3}
    prepare_folder(tmp_path, [])
