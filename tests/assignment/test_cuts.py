"""A row keeps its side of a cut, whatever then happens to the source."""

import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import autograder
from autograder.assignment.data import files_to_remember_cuts, refresh_data
from autograder.assignment.load import load_assignment, load_settings
from autograder.assignment.source_table import read_source_table
from autograder.cli import main
from autograder.errors import AssignmentError
from autograder.files import write_together

TESTS = Path(__file__).parents[1]
ASSIGNMENTS = TESTS.parent / "assignments"


def people(count, seed=0):
    """The index tells a test which row is which. It is not in the file."""
    draw = np.random.default_rng(seed)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(draw.integers(0, 1500, count), "D")
    columns = {
        "height": draw.uniform(1, 2, count).round(6),
        "income": draw.integers(1000, 99_000, count),
        "born": days.strftime("%Y-%m-%d"),
        "town": draw.choice(["Ayr", "Ely", "Rye", "Wick"], count),
        "label": draw.integers(0, 2, count),
    }
    return pd.DataFrame(columns, index=range(seed * 10**7, seed * 10**7 + count))


class Course:
    def __init__(self, root, **split):
        self.root = root
        (root / "source").mkdir(parents=True, exist_ok=True)
        self.split = {"name": "trips.csv", "holdout": 0.25}
        self.set_split(**split)

    def set_split(self, **split):
        self.split |= split
        stated = ", ".join(f"{key} = {value!r}" for key, value in self.split.items())
        text = f"title = 't'\n[[data]]\npath = 'source/trips.csv'\nsplit = {{ {stated} }}\n"
        (self.root / "assignment.toml").write_text(text)

    def cut(self, table, *, hand_out=True, new_cut=False, **saving):
        """Does what a build does to the data. Returns the index of each row that is held out."""
        table.to_csv(self.root / "source/trips.csv", index=False, **saving)
        settings = load_settings(self.root)
        self.said = " ".join(refresh_data(self.root, settings, new_cut=new_cut))
        if hand_out:
            write_together(files_to_remember_cuts(self.root, settings))
        _, *rows = read_source_table(self.root / "source/trips.csv")
        _, *held = read_source_table(self.root / "holdout" / self.split["name"])
        _, *given = read_source_table(self.root / "data" / self.split["name"])
        assert sorted(given + held) == sorted(rows)
        held_rows = set(held)
        return {index for index, row in zip(table.index, rows, strict=True) if row in held_rows}


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


@pytest.fixture
def released(tmp_path):
    """The course, its table and the rows held out, as 0.2.0 cut them."""
    root = shutil.copytree(TESTS / "released/trips/assignment", tmp_path / "trips")
    lines = (root / "source/trips.csv").read_text().splitlines()[1:]
    held = set((root / "holdout/trips.csv").read_text().splitlines())
    table = pd.read_csv(root / "source/trips.csv")
    return Course(root), table, {index for index, line in enumerate(lines) if line in held}


def with_cells(table, rows, **values):
    table = table.copy()
    for column, change in values.items():
        table.loc[rows, column] = table.loc[rows, column] + change
    return table


def respelt_dates(table, form):
    return table.assign(born=pd.to_datetime(table["born"]).dt.strftime(form))


EDITS = {
    "a row deleted": lambda t: t[1:],
    "most rows deleted": lambda t: t[::5],
    "shuffled": lambda t: t.sample(frac=1, random_state=1),
    "sorted": lambda t: t.sort_values("income"),
    "a cell in many rows": lambda t: with_cells(t, t.index[:90], income=7),
    "two cells in some rows": lambda t: with_cells(t, t.index[:20], income=7, height=0.5),
    "a label corrected": lambda t: t.assign(label=1 - t["label"]),
    "a column added": lambda t: t.assign(id=range(len(t))),
    "a column dropped": lambda t: t.drop(columns="height"),
    "columns renamed and moved": lambda t: t.rename(columns=lambda c: f"my {c}").iloc[:, ::-1],
    "rounded": lambda t: t.assign(height=t["height"].round(2), income=t["income"] * 1.0),
    "other units": lambda t: t.assign(height=t["height"] * 100, income=t["income"] / 1000),
    "dates with the month first": lambda t: respelt_dates(t, "%m/%d/%y"),
    "dates in words": lambda t: respelt_dates(t, "%d %b %Y"),
    "capitals": lambda t: t.assign(town=t["town"].str.upper()).rename(columns=str.upper),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_row_keeps_its_side_through_an_edit(course, edit):
    table = people(400)
    held = course.cut(table)
    assert len(held) == 100
    edited = EDITS[edit](table).sample(frac=1, random_state=2)
    assert course.cut(edited) == held & set(edited.index)
    assert course.cut(table) == held


def test_a_table_of_dates_keeps_its_sides_when_a_spreadsheet_saves_it(course):
    table = people(300)[["born", "town"]].drop_duplicates("born").assign(rain=0.5)
    held = course.cut(table)
    assert course.cut(respelt_dates(table, "%d.%m.%Y")[::-1], sep=";", decimal=",") == held


def test_deleting_a_row_of_a_released_cut_holds_out_nothing_that_students_have(tmp_path):
    folder = shutil.copytree(TESTS / "released/trips/assignment", tmp_path / "trips")
    given = set((folder / "data/trips.csv").read_text().splitlines()[1:])
    header, deleted, *rest = (folder / "source/trips.csv").read_text().splitlines(keepends=True)
    (folder / "source/trips.csv").write_text("".join([header, *rest]))
    built = autograder.build(folder, tmp_path / "dist")
    handed_out = zipfile.ZipFile(built.student_zip).read("trips/data/trips.csv").decode()
    assert set(handed_out.splitlines()[1:]) == given - {deleted.strip()}
    assert not given & set((folder / "holdout/trips.csv").read_text().splitlines())


def test_a_released_cut_survives_edits_without_a_build_between(released):
    course, table, held = released
    assert course.cut(table[100:], hand_out=False) == held - set(range(100))
    assert course.cut(with_cells(table, range(30), distance_km=0.004)[::-1]) == held


def test_a_released_cut_is_made_again_from_its_record(released):
    course, _, _ = released
    before = (course.root / "holdout/trips.csv").read_bytes()
    course.set_split(seed=5)
    for half in ("data", "holdout"):
        (course.root / half / "trips.csv").unlink()
    load_assignment(course.root)
    assert (course.root / "holdout/trips.csv").read_bytes() == before


def test_a_released_cut_that_cannot_be_known_is_refused(released):
    course, table, _ = released
    (course.root / "data/trips.csv").unlink()
    with pytest.raises(AssignmentError, match=r"trips\.csv is gone.*Put it back"):
        course.cut(table[1:])


@pytest.mark.parametrize("lost", ["holdout/trips.csv", "holdout/.trips.csv.json"])
def test_a_released_cut_is_known_from_what_is_left(released, lost):
    course, table, held = released
    (course.root / lost).unlink()
    assert course.cut(table[::-1]) == held


@pytest.mark.parametrize("name", ["fuel-efficiency", "wealth-class"])
def test_the_assignments_keep_their_halves_when_cut_again(name, tmp_path):
    folder = shutil.copytree(ASSIGNMENTS / name, tmp_path / name)
    halves = {path: path.read_bytes() for path in folder.glob("[dh]*/[!.]*.csv")}
    for path in halves:
        path.unlink()
    refresh_data(folder, load_settings(folder))
    assert len(halves) == 2
    assert {path: path.read_bytes() for path in halves} == halves


@pytest.mark.parametrize("lost", [["data", "holdout"], ["cuts.zip"]])
def test_sides_are_remembered_in_two_places(course, lost):
    table = people(200)
    held = course.cut(table)
    for path in (course.root / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert course.cut(table[::-1]) == held


def test_a_damaged_history_is_refused(course):
    course.cut(people(20))
    (course.root / "cuts.zip").write_bytes(b"PK")
    with pytest.raises(AssignmentError, match=r"cuts\.zip is damaged"):
        course.cut(people(21))


def test_a_renamed_table_keeps_its_sides(course):
    table = people(200)
    held = course.cut(table)
    course.set_split(name="rides.csv")
    assert course.cut(table[::-1]) == held


def test_new_rows_are_shared_between_the_sides(course):
    table = people(200)
    held = course.cut(table)
    later = course.cut(pd.concat([people(400, seed=1), table]))
    assert later & set(table.index) == held
    assert len(later) == 150


def test_a_row_that_is_edited_beyond_recognition_is_not_held_out(course):
    table = people(200)
    held = course.cut(table)
    lost, rewritten = min(held), min(set(table.index) - held)
    table.loc[rewritten] = [5.5, 1, "1999-01-01", "Oban", 7]
    assert course.cut(table.drop(lost).drop(max(held))) == held - {lost, max(held)}


def test_another_table_gets_its_share_and_the_first_is_not_forgotten(course):
    table = people(400)
    held = course.cut(table)
    assert len(course.cut(people(600, seed=1))) == 150
    assert len(course.cut(people(80, seed=2).rename(columns=str.title)[["Height", "Label"]])) == 20
    assert course.cut(table[::-1]) == held


def test_equal_rows_stay_together(course):
    table = people(100)
    held = course.cut(pd.concat([table, table.set_axis(range(100, 200))]))
    assert len(held) == 50


def test_a_held_row_that_comes_to_equal_a_given_one_is_given(released):
    course, table, held = released
    table.loc[min(held)] = table.loc[min(set(table.index) - held)]
    assert course.cut(table) == held - {min(held)}


def test_equal_rows_are_separate_cases_where_a_table_has_few_values(course):
    def held_counts(table):
        course.cut(table)
        return pd.read_csv(course.root / "holdout/trips.csv").value_counts().to_dict()

    table = people(400)[["town", "label"]]
    counts = held_counts(table)
    assert (len(counts), sum(counts.values())) == (8, 100)
    assert held_counts(table[::-1]) == counts


def test_groups_that_merge_go_to_the_students(tmp_path):
    course, table = Course(tmp_path, group="home"), people(200).assign(home=np.arange(200) // 4)
    held = course.cut(table)
    held_home, given_home = min(held) // 4, min(set(table.index) - held) // 4
    table.loc[table["home"] == given_home, "home"] = held_home
    assert course.cut(table) == {index for index in held if index // 4 != held_home}


def test_new_members_join_their_group_even_if_it_was_deleted(tmp_path):
    course, table = Course(tmp_path, group="home"), people(200).assign(home=np.arange(200) // 4)
    homes = {index // 4 for index in course.cut(table)}
    others = people(200, seed=1).assign(home=np.arange(200) % 50)
    assert set(others.loc[list(course.cut(others)), "home"]) == homes


@pytest.mark.parametrize("change", [{"seed": 3}, {"holdout": 0.5}, {"holdout": 0.1}])
def test_a_changed_split_moves_no_row_that_was_handed_out(course, change):
    table = people(200)
    held = course.cut(table)
    course.set_split(**change)
    assert course.cut(table) == held
    assert "50 of 200 rows are held out" in course.said
    assert "--new-cut" in course.said


def test_a_cut_that_was_never_built_is_the_authors_to_change(course):
    table = people(200)
    first = course.cut(table, hand_out=False)
    course.set_split(seed=3, holdout=0.5)
    second = course.cut(table)
    assert len(second) == 100
    assert first - second


def test_a_new_cut_is_made_on_request_and_then_kept(scaffold_copy, tmp_path):
    course = Course(scaffold_copy, holdout=0.5)
    arguments = ["build", str(scaffold_copy), "--out", str(tmp_path / "dist"), "--new-cut"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    held = set((scaffold_copy / "holdout/trips.csv").read_text().splitlines()[1:])
    assert len(held) == 500
    course.cut(pd.read_csv(scaffold_copy / "source/trips.csv")[::-1])
    assert set((scaffold_copy / "holdout/trips.csv").read_text().splitlines()[1:]) == held


def test_a_table_with_nothing_left_to_hold_out_is_refused(course):
    table = people(200)
    held = course.cut(table)
    before = (course.root / "holdout/trips.csv").read_bytes()
    with pytest.raises(AssignmentError, match=r"Only 0 rows of source/trips\.csv can be held out"):
        course.cut(table.drop(list(held)))
    assert (course.root / "holdout/trips.csv").read_bytes() == before


STEPS = ["delete", "restore", "insert", "correct", "shuffle", "column", "seed", "lose halves"]


@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.booleans()), min_size=3, max_size=6))
def test_no_series_of_edits_moves_a_row(tmp_path_factory, steps):
    course, draw = Course(tmp_path_factory.mktemp("course")), random.Random(str(steps))
    every = people(120)
    present, columns = list(every.index), list(every)
    held = course.cut(every)
    sides = {index: index in held for index in present}
    for number, (step, hand_out) in enumerate(steps, 1):
        if step == "delete":
            present = draw.sample(present, len(present) * 4 // 5)
        elif step == "restore":
            present = list(every.index)
        elif step == "insert":
            added = people(draw.randrange(1, 40), seed=number)
            every, present = pd.concat([every, added]), [*added.index, *present]
        elif step == "correct":
            every = with_cells(every, draw.sample(present, 15), income=number)
        elif step == "shuffle":
            draw.shuffle(present)
        elif step == "column":
            columns = draw.sample(list(every), 4)
        elif step == "seed":
            course.set_split(seed=number, holdout=draw.choice([0.2, 0.4]))
        else:
            shutil.rmtree(course.root / draw.choice(["data", "holdout"]))
        held = course.cut(every.loc[present, columns], hand_out=hand_out)
        assert [i for i in present if sides.get(i, i in held) != (i in held)] == []
        if hand_out:
            sides |= {index: index in held for index in present}


def test_groups_that_are_numbered_again_keep_their_side(tmp_path):
    course = Course(tmp_path, group="household")
    table = pd.read_csv(ASSIGNMENTS / "wealth-class/source/people.csv")
    held = course.cut(table)
    rest = table[table["household"] != 3]
    later = course.cut(rest.assign(household=pd.factorize(rest["household"])[0] + 1))
    assert later <= held
    assert len(later) > 0.8 * len(held)


def test_another_table_gets_its_share_although_its_rows_look_alike(tmp_path):
    course = Course(tmp_path, group="household")
    table = pd.read_csv(ASSIGNMENTS / "wealth-class/source/people.csv")
    course.cut(table[:2500])
    assert len(course.cut(table[2500:])) / len(table[2500:]) == pytest.approx(0.25, abs=0.01)
