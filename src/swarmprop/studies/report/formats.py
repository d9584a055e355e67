"""Writes a study's tables and pictures. In every format, names stay text."""

from __future__ import annotations

import base64
import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any, TextIO

from jinja2 import Environment, StrictUndefined
from matplotlib import style

from swarmprop.files import as_cell
from swarmprop.studies.report.figures import figures_of
from swarmprop.studies.report.sections import Section
from swarmprop.studies.summaries import Row

PICTURES = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "swarmprop"}
LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*`"},  # after \\ or ?, these would mean something
        **dict.fromkeys([*map(chr, range(32)), "\x7f"], " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{INFINITY}": r"$\infty$",
        "\N{DAGGER}": r"\dag{}",
        "\N{EN DASH}": "--",
    }
)


def write_csv(columns: list[str], rows: Iterable[Row], file: TextIO) -> None:
    """A value that a row lacks, or that is not a number, is an empty cell."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        values = map(row.get, columns)
        writer.writerow([as_cell(v) if type(v) is str else v if v == v else "" for v in values])


def write_latex(sections: list[Section], file: TextIO) -> None:
    file.write("% swarmprop's tables need \\usepackage{booktabs,adjustbox}.\n")
    for section in sections:
        for title, header, rows, note, labels in section.sheets:
            caption = f"{section.title}: {title}. {note}".translate(LATEX).strip()
            head, *body = (
                " & ".join(cell.translate(LATEX) for cell in row) + r" \\"
                for row in (header, *rows)
            )
            lines = [
                rf"\begin{{table}}[htbp]\centering\caption{{{caption}}}",
                r"\begin{adjustbox}{max width=\linewidth}",
                rf"\begin{{tabular}}{{{'l' * labels}{'r' * (len(header) - labels)}}}\toprule",
                head + r"\midrule",
                *body,
                r"\bottomrule\end{tabular}\end{adjustbox}\end{table}",
            ]
            file.write("\n" + "\n".join(lines) + "\n")
        file.write("\\clearpage\n")  # LaTeX holds only so many floats


def write_html(layout: dict[str, Any], sections: list[Section], file: TextIO) -> None:
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = jinja.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    file.writelines(page.generate(study=layout, sections=sections, pictures_of=_pictures))


def _pictures(section: Section) -> Iterator[tuple[str, str]]:
    """Captions, and SVG images in base 64."""
    if section.outcome is None:
        return
    with style.context(["default", PICTURES]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # it is the browser that draws the text
        for caption, figure in figures_of(section.outcome):
            image = io.BytesIO()
            figure.savefig(image, format="svg", metadata={"Date": None})
            yield caption, base64.b64encode(image.getvalue()).decode()
