import pytest

from swarmprop.tables import open_table

ROWS = [[1.5, -2, 3], [4, 5.25, 6e3]]


def read(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    table = open_table(path)
    return table.names, table.numbers(range(len(table.names))).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a,b c,y\n1.5,-2,3\n4,5.25,6e3\n",
        "\ufeffa,b c,y\r\n1.5,-2,3\r\n4,5.25,6e3",
        "a;b c;y\n1,5;-2;3\n4;5,25;6000\n",
        'a,b c,y\n"1,5",-2,3\n4,"5,25",6000\n',
        "a\tb c\ty\n1.5\t\N{MINUS SIGN}2\t3\n4\t5.25\t6e3\n",
        'a "b c" y\n 1.5   -2 3\n 4 5.25   6e3\n',
        " a , b  c , y\n1.5, -2, 3\n4, 5.25, 6e3\n",
        "Trial 7,,\n\na,b c,y,\n1.5,-2,3,\n,,\n4,5.25,6e3,\n\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == (("a", "b c", "y"), ROWS)


def test_a_file_without_a_header_loses_no_row(tmp_path):
    names = ("column_1", "column_2", "column_3")
    assert read(tmp_path, "1.5,-2,3\n4,5.25,6e3\n") == (names, ROWS)
    assert read(tmp_path, "0,1,2\n1.5,-2,3\n4,5.25,6e3\n") == (("0", "1", "2"), ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        ("a,y\n1,2\n3,x\n4,5\n", "line 3, column 'y': the value 'x' is not a number"),
        ("a,y\n1,2\n,3\n4,5\n", "line 3, column 'a'.* is missing"),
        ("a,y\n1,2\nnan,3\n", "'nan' is not a number"),
        ("a,y\n1,2\n1_0,3\n", "'1_0' is not a number"),
        ("a,y\n1,2\n3\n4,5\n", "line 3: expected 2 values, got 1"),
        ("a,y\n1,2\n3,4,5\n4,5\n", "line 3: expected 2 values, got 3"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("a,y\nm,kg\n1,2\n", "lines 1 and 2"),
        ('a,y\n"1,234",2\n987,3\n', "thousands separator"),
        ("a;y\n1.234;2,5\n987;3\n", "thousands separator"),
        ("a,y\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
