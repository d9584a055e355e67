"""Which columns are learned from, and as what."""

import pytest


def table(**columns):
    columns = {
        "x": [i * 7 % 12 + 0.5 for i in range(12)],
        **columns,
        "y": [i % 5 for i in range(12)],
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(";".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("id", [3, 1, 2] * 4, "identifiers"),
        ("partID", ["a1", "12", "b2"] * 4, "identifiers"),
        ("Sample no.", range(100, 136, 3), "identifiers"),
        ("n", range(1, 13), "row numbers"),
        ("name", [f"part {c}" for c in "abcdefghijkl"], "text that rarely repeats"),
        ("when", ["2024-01-02", "2024-01-03"] * 6, "dates or times"),
        ("when", ["2.1.2024", "3.1.24 10:30"] * 6, "dates or times"),
        ("when", ["2 Jan 2024", "January 3, 2024"] * 6, "dates or times"),
        ("when", ["10:30", "11:45:10"] * 6, "dates or times"),
        ("test_date", [20240102, 20240305] * 6, "dates or times"),
        ("day", [20240102, 20240305] * 6, "dates or times"),
        ("created_at", [1700000000, 1700003600] * 6, "dates or times"),
        ("when", ["Mon 1 Mar 2024", "1. Mai 2024"] * 6, "dates or times"),
        ("ID number", [3, 1, 2] * 4, "identifiers"),
        ("customerid", range(500, 536, 3), "identifiers"),
        ("n", [*range(1, 6), *range(7, 14)], "row numbers"),
        ("notes", [""] * 12, "no values"),
    ],
)
def test_what_is_no_input_is_left_out_with_a_note(read, name, cells, reason):
    examples = read(table(**{name: cells}))
    assert (examples.encoding.columns, examples.ignored) == (("x",), {name: reason})
    assert name in examples.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("pipe_id", [0.5, 0.75] * 6),
        ("index", [1.33, 1.5] * 6),
        ("temperature", list(range(20, 32))),
        ("sales to date", [120, 75] * 6),
        ("acid", list(range(100, 1300, 100))),
        ("reynolds_number", list(range(2000, 14000, 1000))),
        ("NO", [3, 5] * 6),
        ("cycles", [10, 500, 20, 70, 90, 110, 30, 40, 55, 66, 77, 88]),
    ],
)
def test_a_measurement_with_such_a_name_is_kept(read, name, cells):
    assert read(table(**{name: cells})).X[:, 1].tolist() == cells


def test_columns_can_be_chosen(read):
    text = table(n=range(12), z=[1, 5] * 6)
    assert read(text, inputs=["N, z"]).encoding.columns == ("n", "z")
    assert read(text, ignore=["x", "z"]).encoding.columns == ("n",)
    assert read(text, ignore=["y"]).target == "z"
    with pytest.raises(ValueError, match="both the target and ignored"):
        read(text, target="z", ignore=["z"])


def test_text_is_categories_in_any_spelling(read):
    examples = read(table(metal=["steel", "Brass", "steel", "STEEL "] * 3))
    assert examples.encoding.inputs == ("x", "metal=Brass", "metal=steel")
    assert examples.encoding.categories == {"metal": {"Brass": 0.25, "steel": 0.75}}
    assert examples.X[:4, 1:].tolist() == [[0, 1], [1, 0], [0, 1], [0, 1]]
    assert "'STEEL' were merged" in examples.notes[0]
    assert read(table(gene=["AA", "Aa", "aa"] * 4), categorical=["gene"]).X.shape == (12, 4)


def test_numbers_are_categories_only_when_asked(read):
    text = table(grade=["304", "316L", "304.0"] * 4)
    with pytest.raises(ValueError, match=r"line 3, column 'grade'.*--categorical"):
        read(text)
    assert read(text, categorical=["grade"]).encoding.inputs == ("x", "grade=304", "grade=316L")
    assert read(table(), task="classify").y.levels == list("01234")


def test_none_is_a_category_and_na_is_missing(read):
    assert read(table(coat=["None", "zinc"] * 6)).X.shape == (12, 3)
    text = table(region=["EU", "NA", "AS"] * 4)
    with pytest.raises(ValueError, match="'NA' is missing"):
        read(text, missing="error")
    dropped = read(text, missing="drop")
    assert (dropped.X.shape, dropped.dropped_rows) == ((8, 3), 4)
    assert dropped.notes == ["dropped 4 of 12 rows for missing values, the first on line 3"]
    assert read(text, na=[""]).X.shape == (12, 4)


def test_a_last_column_that_is_no_target_is_not_taken_for_one(read):
    with pytest.raises(ValueError, match="has dates or times; name the one to predict"):
        read("x,y,when\n1,2,2024-01-02\n3,4,2024-01-03\n")


def test_too_many_categories(read):
    with pytest.raises(ValueError, match="'c' has 101 categories"):
        read("c,y\n" + "".join(f"c{i % 101},{i}\n" for i in range(500)))
