"""Files as people save them give the same values, or a message that names the cause."""

import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmprop.tables import delimited, layout

ROWS = [[1.5, -2, 3], [4, 5.25, 6e3]]


def values(examples):
    return np.column_stack([examples.X, examples.y]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a,b c,y\n1.5,-2,3\n4,5.25,6e3\n",
        "\ufeffa,b c,y\r\n1.5,-2,3\r\n4,5.25,6e3",
        "a,b c,y\r1.5,-2,3\r4,5.25,6e3",
        "a;b c;y\n1,5;-2;3\n4;5,25;6000\n",
        "sep=;\na;b c;y\n1,5;-2;3\n4;5,25;6\u00a0000\n",
        "a;b c;y\n1,5;-2;3\n4;5,25;6.000,00\n",
        'a,b c,y\n1.5,-2,3\n4,5.25,"6,000.0"\n',
        'a,b c,y\n"1,5",-2,3\n4,"5,25",6000\n',
        "a\tb c\ty\n1,5\t\N{MINUS SIGN}2\t3\n4\t5,25\t6e3\n",
        'a "b c" y\n 1.5   -2 3\n 4 5.25   6e3\n',
        ' a , b  c , y\n1.5, "-2", +3\n4, 5.25, 6e3\n',
        "Trial 7,,\n\na,b c,y,\n1.5,-2,3,\n,,\n4,5.25,6e3,\n\n",
        "a,b c,y\n1.5,-2,3\n   \n4,5.25,6e3,\n",
        "Run,7\nBy,lab\na,b c,y\n1.5,-2,3\n4,5.25,6e3\n",
        "a,b c,y\nm/s,[kg],-\n1.5,-2,3\n4,5.25,6e3\n",
        "a,b c,y\n,N·m,\n1.5,-2,3\n4,5.25,6e3\n",
        "inputs,,output\na,b c,y\n1.5,-2,3\n4,5.25,6e3\n",
        ",a,b c,y\n0,1.5,-2,3\n1,4,5.25,6e3\n",
    ],
)
def test_files_as_people_save_them(read, text):
    examples = read(text)
    assert (examples.encoding.columns, examples.target, values(examples)) == (
        ("a", "b c"),
        "y",
        ROWS,
    )


def test_a_file_without_a_header_loses_no_row(read):
    assert values(bare := read("1.5,-2,3\n4,5.25,6e3\n")) == ROWS
    assert (bare.target, "no header" in bare.notes[0]) == ("column_3", True)
    assert values(read("0,1,2\n1.5,-2,3\n4,5.25,6e3\n")) == ROWS
    assert len(read("red,1,2\nblue,3,4\nred,5,6\nblue,3,8\n").X) == 4
    assert len(read("red,yes\nblue,no\nred,no\nblue,yes\n").X) == 4
    assert len(read("colour,liked\nblue,no\nred,no\nblue,yes\n").X) == 3


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        ('a,b,y\n1.5,-2,3\n4,5.25,"6,000"\n', "thousands separator.*--decimal", {"decimal": "."}),
        ("a;b;y\n1,5;-2;3\n4;5,25;6.000\n", "thousands separator.*--decimal", {"decimal": ","}),
        (
            "a,b,y\nwidth,depth,mass\n1.5,-2,3\n4,5.25,6e3\n",
            "lines 1 and 2.*--header-line",
            {"header_line": 1},
        ),
        ("400,410,y\n1.5,-2,3\n4,5.25,6e3\n", "line 1, .*--header-line", {"header_line": 1}),
        ("a:b:y\n1.5:-2:3\n4:5.25:6e3\n", "--separator", {"separator": ":"}),
        (
            "a,b,y\n1.5,-2,3\n7,-999.0,1\n4,5.25,6e3\n",
            "line 3.*--na=-999",
            {"na": ["-999"], "missing": "drop"},
        ),
        (
            "a,b,y\n1.5,-2,3\n7,n.d.,1\n4,5.25,6e3\n",
            "line 3.*--na",
            {"na": ["N.D."], "missing": "drop"},
        ),
    ],
)
def test_an_unclear_file_names_the_option_that_settles_it(read, text, message, options):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert values(read(text, **options)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        ("a,y\n1,2\n3,x\n4,5\n", "line 3, column 'y': the value 'x' is not a number"),
        ("a,y\nx,2\n3,1\n4,5\n7,7\n", "line 2, column 'a': the value 'x' is not a number"),
        ("a,y\n1,2\ninf,3\n4,5\n", "'inf' is not a number"),
        ("a,y\n1,2\n1e999,3\n4,5\n", "too large"),
        ("a,y\n1,2\n1_0,3\n4,5\n", "'1_0' is not a number"),
        ("a,y\n1,2\n0x10,3\n4,5\n", "'0x10' is not a number"),
        ("a,y\n1 kg,2\n2 kg,3\n1 kg,5\n", "'1 kg' is not a plain number"),
        ("a,y\n1,2\n3\n4,5\n", "line 3: expected 2 values, got 1"),
        ("a,y\n1,2\n3,4,5\n4,5\n", "line 3: expected 2 values, got 3"),
        ("a,y\n1,2,\n3,4,5\n4,5,\n", "line 3: expected 2 values, got 3"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ('a,y\n"1,234",2\n987,3\n', "thousands separator"),
        ("a;y\n1.234;2\n987;3\n", "thousands separator"),
        ("a;y\n1,5;2,5\n9.8;3,5\n", "another decimal mark"),
        ('n,a,y\nx,1,2\n"open,3,4\nx,5,6\nx,7,8\n', "line 3: a quote is out of place"),
        ("id,a,y\nA,1,2\nB,3,5\nTotal,4,7\n", "line 4, column 'id': the value 'Total' marks a"),
        ("id,a,y\nA,1,2\nB,3,5\nMean,2,3.5\nStd,1,1\n", "line 4.*marks a summary"),
        ("id,a,y\nA,1,2\nSubtotal (1),1,2\n" + "B,3,5\n" * 9, "line 3.*marks a summary"),
        ("a,y\n" + "1,2\n3,1\n" * 3 + "12,9\n", "line 8 has the sums"),
        ("km\ty\n950\t1\n1.200\t2\n", "thousands separator"),
        ("km;y\n100.000;7\n120.000;8\n", "thousands separator"),
        ("a,y\n1,USD 100\n2,USD 200\n3,-$12.50\n", "not a plain number"),
        ("Pendulum,2024-03-01,lab\nL,m,t\n1,2,3\n4,5,7\n", "lines 1 and 2"),
        ("Country,2019,2020\nA,1,2\nB,3,4\nC,5,7\n", "line 1: it may be a header"),
        ("1,2,class\n" + "0.5,0.7,a\n0.1,0.2,b\n" * 5, "line 1: it may be a header"),
        ("wind,play\nwind,no\ncalm,yes\ncalm,no\n", "line 1: it may be a header"),
        ("a,y\n1,2\n".encode("utf-16"), "not UTF-8"),
        (",".join(["1"] * 10_001), "over 10,000 columns"),
        ("1" * 2**21, "a line of over"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,y\n1,2\n\n,3\n4,5\n", "line 4, column 'a': the value is missing; --missing drop"),
        ("a,y\nn/a,n/a\n1,2\n4,5\n", "line 2, column 'a': the value 'n/a' is missing"),
    ],
)
def test_gaps_can_be_refused_or_dropped(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, missing="error")
    assert values(read(text, missing="drop")) == [[1, 2], [4, 5]]


def test_gaps_in_inputs_are_kept_and_rows_with_no_target_are_counted(read):
    examples = read("a,kind,y\n1,x,2\n,x,3\n2,z,\n\n3,,5\n4,z,6\n")
    assert examples.encoding.inputs == ("a", "kind=", "kind=x", "kind=z")
    np.testing.assert_array_equal(examples.X[:, :2].T, [[1, np.nan, 3, 4], [0, 0, 1, 0]])
    assert (examples.dropped_rows, examples.lines([1, 2, 3])) == (1, [3, 6, 7])
    assert examples.notes[:2] == [
        "dropped 1 of 5 rows for no 'y', the first on line 4",
        "learned from 2 of 5 rows with gaps in 'a', 'kind', the first on line 3",
    ]


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ("  ", None),
        ("ok,1,2,", None),
        ('"two\nlines",1,2', None),
        ("ok,1,oops", "line 2502, column 'y'"),
        ('"open,1,2', "line 2502: a quote"),
        ("7,1,2", "line 2502, column 'n': the value '7' is a number among words"),
    ],
)
def test_what_comes_late_in_a_long_file_is_treated_alike(read, monkeypatch, late, message):
    monkeypatch.setattr(delimited, "BLOCK", 4096)
    lines = [f"ok,{i * i},{i}" for i in range(3000)]
    text = "\n".join(["n,a,y", *lines[:2500], late, *lines[2500:]])
    if message:
        with pytest.raises(ValueError, match=message):
            read(text)
    else:
        assert read(text).y.tolist() == [
            *range(2500),
            *[2] * bool(late.strip()),
            *range(2500, 3000),
        ]


@given(
    st.lists(st.tuples(*[st.floats(-900, 1e300)] * 3), min_size=2, max_size=8),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_every_number_is_read_exactly(read, rows, marks, end):
    rows = [(0.25, 0.5, 0.75), *rows]
    lines = [marks[0].join(repr(v).replace(".", marks[1]) for v in row) for row in rows]
    assert values(read(end.join([marks[0].join("aby"), *lines]))) == list(map(list, rows))


def test_a_table_past_the_limit_is_refused_from_its_first_rows(read, monkeypatch):
    monkeypatch.setattr(layout, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="cells, which is the limit"):
        read("a,y\n" + "1,2\n" * 2000 + "not reached")


def test_a_repeated_mark_sets_off_thousands(read):
    assert values(read("n\ta\ty\n1,234,567\t2,500\t1\n9\t3,500\t2\n", ignore=["n"])) == [
        [2500, 1],
        [3500, 2],
    ]


def test_symbols_below_group_names_are_the_header(read):
    assert read("Inputs,,Output\nm,V,t\n1,2,3\n4,5,7\n").encoding.columns == ("m", "V")


def test_a_row_may_stop_short_of_its_remarks(read):
    assert values(read("a,b,y,notes\n1.5,-2,3,odd\n4,5.25,6e3\n", ignore=["notes"])) == ROWS
    assert values(read("# a b y\n1.5 -2 3\n4 5.25 6e3\n")) == ROWS


def test_a_workbooks_real_numbers_have_no_notation(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "y"], [1.357, "0,5"], [2.468, "1,5"]]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match=r"'0,5' has another decimal mark.*--decimal"):
        read(path)
    assert values(read(path, decimal=",")) == [[1.357, 0.5], [2.468, 1.5]]


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    sheet["B2"] = "A title"
    sheet.append([])
    sheet.append([None, "when", "a", "b c", "y"])
    for row in ROWS:
        sheet.append([None, datetime.date(2024, 1, 2), *row])
    book.save(path := tmp_path / "book.XLSX")
    assert values(read(path)) == ROWS

    sheet["D6"] = "oops"
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match="'Data', 'Data Copy'; pick one with --sheet"):
        read(path)
    with pytest.raises(ValueError, match="line 6, column 'b c': the value 'oops'"):
        read(path, sheet="data")

    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="reaches XFD1048576"):
        read(path)
    path.write_text("a,y\n1,2\n")
    with pytest.raises(ValueError, match="cannot be read as a workbook"):
        read(path)
