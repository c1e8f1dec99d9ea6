import gzip
import random

import pytest

from autograder.assignment.source_table import read_source_table
from autograder.errors import AssignmentError

CLEAN = "town,price,rooms\nAyr,1234.5,3\nEly,-0.25,\nRye,7,12\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def read(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [list(row) for row in read_source_table(folder / name)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\x1a",
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("1234.5", "1 234,5").replace("0.", "0,"),
        CLEAN.replace("1234.5", '"1.234,5"').replace("-0.25", '"\u22120,25"'),
        CLEAN.replace("1234.5", '"1,234.5"'),
        "Prices in 1990,,\n,,\n" + CLEAN.replace("\n", "\n\n"),
        "".join(f",{line.replace(',', ' , ')},,\n" for line in CLEAN.splitlines()),
        CLEAN.replace("Rye", "town,price,rooms\nRye"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("a;b\n1.234;1\n56;2\n", "line 2: '1.234' in column a could have a decimal mark"),
        ('a,b\n5,1\n"1,234",2\n', "line 3: '1,234' in column a could have a decimal mark"),
        ("a;b\n1,5;1\n2,5;0.25\n", "line 3: '0.25' in column b is not written like"),
        ("a,b\n$5,1\n$6,2\n", "is not written like"),
        ("a,b\n1,5,1\n2,5,2\n", "line 2 has 3 values, but the header has 2"),
        ("5,6\n1,2\n3,4\n", "Add a header"),
        ("", "needs a header"),
        (CLEAN.encode("utf-16"), "Save it again as CSV UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, content, says):
    with pytest.raises(AssignmentError, match=says):
        read(tmp_path, content)


def test_codes_dates_and_sentences_stay_as_they_are(tmp_path):
    rows = [["zip", "day", "note"], ["00501", "1.2.2024", "1,5 km"], ["02134", "3.4.2024", "a, b"]]
    assert read(tmp_path, "\n".join(map(";".join, rows))) == rows


def test_columns_that_pandas_numbered_are_a_header(tmp_path):
    assert read(tmp_path, "0,1\n5,6\n7,8\n")[0] == ["0", "1"]


def test_numbers_survive_either_convention(tmp_path):
    draw = random.Random(0)
    for _ in range(30):
        values = [[round(draw.uniform(-1, 1) * 10 ** draw.randrange(8), 2) for _ in "ab"]] * 3
        text = "a;b\n" + "\n".join(";".join(f"{value:,.2f}" for value in row) for row in values)
        for spelt in (text, text.translate(str.maketrans(".,", ",."))):
            assert [list(map(float, row)) for row in read(tmp_path, spelt)[1:]] == values


def test_a_compressed_table(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "table.csv.gz") == ROWS
    with pytest.raises(AssignmentError, match="not a whole gzip file"):
        read(tmp_path, gzip.compress(CLEAN.encode())[:20], "table.csv.gz")


def test_a_workbook_is_named_as_one(tmp_path):
    with pytest.raises(AssignmentError, match="is a workbook"):
        read(tmp_path, b"PK\x03\x04\xff")
