import gzip
import json
import random
import re

import pandas as pd
import pytest

import autograder
from autograder.assignment.data import refresh_data
from autograder.assignment.load import load_assignment, load_settings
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


def other_trips(count):
    draw = random.Random(1)
    rows = []
    for _ in range(count):
        distance, weather = round(draw.uniform(1, 30), 2), draw.choice(["clear", "rain", "snow"])
        minutes = 2 * distance + {"clear": 0, "rain": 8, "snow": 20}[weather] + draw.random()
        rows.append((distance, draw.randrange(8), weather, round(minutes, 1)))
    return pd.DataFrame(rows, columns=["distance_km", "stops", "weather", "minutes"])


def test_swapping_the_file_refreshes_the_holdout_and_the_expected_values(scaffold_copy, tmp_path):
    source = scaffold_copy / "source/trips.csv"
    fewer = other_trips(200)
    fewer.to_csv(source, sep=";", decimal=",", index=False)
    autograder.build(scaffold_copy, tmp_path / "dist")
    given, held = (pd.read_csv(scaffold_copy / half / "trips.csv") for half in ("data", "holdout"))
    assert (len(given), len(held)) == (150, 50)
    assert given["minutes"].sum() + held["minutes"].sum() == pytest.approx(fewer["minutes"].sum())
    expected = json.loads((scaffold_copy / "expected.json").read_text())
    assert expected["public"]["clean_rows"] == given["minutes"].count()


def test_a_stray_word_among_numbers_stops_the_swap_and_changes_nothing(scaffold_copy):
    trips = pd.read_csv(scaffold_copy / "source/trips.csv", dtype=str)
    trips.loc[5, "stops"] = "#DIV/0!"
    trips.to_csv(scaffold_copy / "source/trips.csv", index=False)
    before = (scaffold_copy / "data/trips.csv").read_bytes()
    with pytest.raises(AssignmentError, match="column stops held numbers and now holds '#DIV/0!'"):
        refresh_data(scaffold_copy, load_settings(scaffold_copy))
    assert (scaffold_copy / "data/trips.csv").read_bytes() == before


def rewrite(path, old, new):
    path.write_text(re.sub(old, new, path.read_text()))


def held_out_rows(folder):
    return len(pd.read_csv(folder / "holdout/trips.csv"))


def test_grading_follows_a_changed_split_before_any_build(built_scaffold, tmp_path):
    folder = autograder.new(tmp_path / "trips")
    load_assignment(folder)
    rewrite(folder / "assignment.toml", "holdout = 0.25", "holdout = 0.5")
    summary = autograder.grade(
        folder, built_scaffold[1].samples / "solution.ipynb", tmp_path / "out"
    )
    assert held_out_rows(folder) == 500
    assert summary.rows[0].questions["clean"] == 2


def test_a_source_without_a_checksum_is_cut_again_when_it_changes(scaffold_copy):
    rewrite(scaffold_copy / "assignment.toml", "sha256.*", "")
    source = scaffold_copy / "source/trips.csv"
    other_trips(200).to_csv(source, index=False)
    load_assignment(scaffold_copy)
    assert held_out_rows(scaffold_copy) == 50


def test_an_edit_to_a_half_lasts_until_the_next_build(scaffold_copy):
    half = scaffold_copy / "holdout/trips.csv"
    pd.read_csv(half)[:100].to_csv(half, index=False)
    load_assignment(scaffold_copy)
    assert held_out_rows(scaffold_copy) == 100
    refresh_data(scaffold_copy, load_settings(scaffold_copy))
    assert held_out_rows(scaffold_copy) == 250


def test_a_placeholder_checksum_is_filled_in_and_nothing_else(scaffold_copy):
    before = load_settings(scaffold_copy).data
    rewrite(scaffold_copy / "assignment.toml", "title = .*", 'title = "Wait..."')
    rewrite(scaffold_copy / "assignment.toml", "sha256 = .*", 'sha256 = "..."')
    refresh_data(scaffold_copy, load_settings(scaffold_copy))
    after = load_settings(scaffold_copy)
    assert (after.title, after.data) == ("Wait...", before)
