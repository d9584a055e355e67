"""Files with comments, preambles and workings, as instruments and spreadsheets write them."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmprop.tables import delimited

A, Y = [1.5 * k * k for k in range(1, 13)], [k / 4 for k in range(12)]
PREAMBLE = 'Report 7 of the "wet, rig\n\nOperator: lab\nGains = 1 2 3 4 5\n' * 40


def body(separator, before=""):
    return "".join(f"{before}{a}{separator}{y}\n" for a, y in zip(A, Y, strict=True))


def with_comments(separator):
    first, second, *rest = body(separator).splitlines(keepends=True)
    return "".join([first, f"#9{separator}5\n", second, "\n# a pause, for lunch\n", *rest])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a y\n" + with_comments(" "), "skipped 2 comment lines in the table, the first on line 3"),
        ("a,y\n" + with_comments(","), "skipped 2 comment lines"),
        ("a y\n#1 2\n" + body(" "), "skipped 1 "),
        ("#a y\n" + body("   "), None),
        (
            '"Logger","7","site","v2"\n"a","y"\n"Deg C","Deg C"\n"","Max"\n' + body(","),
            "2 lines of units",
        ),
        (
            "Sample:\tgel\n\nBlock:\ta\ty\n\tAveraged\t\n\t[s]\t[Pa]\n" + body("\t", "\t"),
            "2 lines of units",
        ),
        ("a,y,,\n" + body(",") + ",,,\n,Workings,,\n,0.5,0.7,0.9\n", "2 lines below the table"),
        (
            "a,y\n" + body(",") + "\nchecked by the lab\n",
            "1 line below the table, after an empty one: 15",
        ),
        (PREAMBLE.replace('"', "") + "\nData:   a    y\n" + body("   ", "  "), "120 lines above"),
        ('See "Methods", p. 4\n\na y\n' + body(" "), "1 line above"),
    ],
)
def test_the_table_is_found_and_what_is_set_aside_is_counted(read, text, note):
    examples = read(text)
    assert (examples.encoding.columns, examples.target) == (("a",), "y")
    assert (examples.X[:, 0].tolist(), examples.y.tolist()) == (A, Y)
    assert note is None or note in " ".join(examples.notes)


def test_lines_are_counted_past_comments(read):
    assert read("a y\n" + with_comments(" ")).lines([0, 1, 2]) == [2, 4, 7]


def test_a_value_that_starts_with_the_comment_mark_is_data(read):
    assert len(read("colour,y\n" + "#f00,1\n#0f0,2\nblue,3\n" * 3).X) == 9
    assert np.isnan(read("a,y\n" + body(",") + "#N/A,7\n").X[-1, 0])


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ("a,y\n" + body(",") + "```\n", "line 14: .*give --last-line 13", {"last_line": 13}),
        (
            "a,y\n" + body(",") + "\nb,z\n" + body(","),
            "tables on lines 1 to 13 and 15 to 27",
            {"header_line": 1, "last_line": 13},
        ),
        (("a,y\n" + body(",")).encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (("°C\na,y\n" + body(",")).encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}),
        ("a,y\n" + body(",") + "1e30,1\n" * 2, "--na=1e.30", {"na": ["1e30"], "missing": "drop"}),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(read, text, message, options):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **options).y.tolist() == Y


def test_workings_below_a_long_table_name_the_empty_line(read):
    text = "a,y\n" + body(",") * 200
    with pytest.raises(ValueError, match="empty line 2402, give --last-line 2401"):
        read(text + "\nsum,of,things\n")
    assert len(read(text + "\nsum,of,things\n", last_line=2401).X) == 2400


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,y\nx,2\n" + body(","), {"header_line": 1}, "'x' is not a number"),
        ("a,y\n" + body(",") + "x\n", {"last_line": 14}, "expected 2 values"),
        (b"a,y\n\x81,1\n", {"encoding": "cp1252"}, "not text in cp1252"),
        ("Data a y\n" + body(" "), {"header_line": 1}, "3 names for 2 columns"),
    ],
)
def test_no_error_advises_the_option_that_was_given(read, text, options, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read(text, **options)
    assert f"--{next(iter(options)).replace('_', '-')}" not in str(refusal.value)


@pytest.mark.parametrize("rows", [1, 500])
def test_a_misplaced_quote_is_refused_on_any_line(read, rows):
    with pytest.raises(ValueError, match=f"line {12 * rows + 2}: a quote is out of place"):
        read("a,y\n" + body(",") * rows + '"1"2,3\n' + body(","))


def test_typographic_apostrophes_and_very_long_cells(read):
    rows = f"1\u2019234.50,1,{'x' * 200_000}\n2\u2019000,2,\n3,5,\n"
    assert read("a,y,notes\n" + rows, ignore=["notes"]).X[:, 0].tolist() == [1234.5, 2000, 3]


@given(st.lists(st.lists(st.text('a1 ,"\né', max_size=5), min_size=1, max_size=4), max_size=12))
def test_text_is_split_as_the_csv_module_wrote_it(tmp_path_factory, rows):
    path, text = tmp_path_factory.getbasetemp() / "any.csv", io.StringIO()
    csv.writer(text).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 7)
        found = [cells for _, cells in delimited.Delimited(path, None, ",", None).rows()]
    assert found == [[c.replace("\n", " ") for c in row] for row in rows if "".join(row).strip()]


def test_a_quote_inside_a_bare_cell_is_text(read):
    assert list(read("pipe,y\n" + '5" steel,1\n"a, b",2\n' * 3).encoding.categories["pipe"]) == [
        '5" steel',
        "a, b",
    ]


def test_a_sheets_merged_cells_and_errors(read, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [("load", "a", "y"), *zip([10, 20, 30] * 4, A, Y, strict=True)]:
        sheet.append([None, *row])
    for first in (2, 6, 10):
        sheet.merge_cells(f"B{first}:B{first + 3}")
    book.save(path := tmp_path / "book.xlsx")
    assert read(path).X[:, 0].tolist() == [10] * 4 + [20] * 4 + [30] * 4
    sheet.append([None, *["#REF!"] * 3])
    book.save(path)
    with pytest.raises(ValueError, match="line 14, column 'load': the value '#REF!'"):
        read(path)
