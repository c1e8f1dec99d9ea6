import json
import random
import re

import pandas as pd
import pytest

import autograder
from autograder.assignment.data import refresh_data
from autograder.assignment.load import load_assignment, load_settings
from autograder.errors import AssignmentError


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
