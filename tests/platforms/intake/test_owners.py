"""Whose each file of a download is, and when it came."""

import json
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from autograder.errors import AutograderError
from autograder.platforms.intake.download import Download
from tests.platforms.downloads import TEMPLATE, notebook, write_folder, write_zip


@pytest.fixture
def read(tmp_path):
    def read(files, folder="class", zipped=False, assignment="ps1"):
        files = files if isinstance(files, dict) else dict.fromkeys(files, notebook())
        if zipped:
            inside = {f"{folder}/{name}": content for name, content in files.items()}
            source = write_zip(tmp_path / "download.zip", inside)
        else:
            source = write_folder(tmp_path / folder, files)
        with Download(source, assignment=assignment, zone=ZoneInfo("America/Chicago")) as download:
            read.notices = download.notices
            return {h.student.student_id: h for h in download.hand_ins(TEMPLATE)}

    return read


def export(*submissions):
    index = {
        f"submission_{n}": {":submitters": [{f":{k}": v for k, v in p.items()} for p in people]}
        for n, people in enumerate(submissions)
    }
    files = {f"{folder}/lab.ipynb": notebook(n) for n, folder in enumerate(index)}
    return files | {"submission_metadata.yml": json.dumps(index)}


@pytest.mark.parametrize("ids", [("N/A", "N/A"), ("123", "123"), ("ab1", "AB1"), ("-", "none")])
def test_gradescope_submitters_who_share_an_id_go_by_their_emails(read, ids):
    people = [{"sid": id, "email": f"{n}@example.edu", "name": "Wei W"} for n, id in enumerate(ids)]
    found = read(export(people[:1], people[1:], [{"sid": "77", "email": "c@example.edu"}]))
    assert {id: h.notebook.path for id, h in found.items()} == {
        "0@example.edu": "submission_0/lab.ipynb",
        "1@example.edu": "submission_1/lab.ipynb",
        "77": "submission_2/lab.ipynb",
    }


def test_a_stand_in_for_an_id_is_not_used_even_while_only_one_student_has_it(read):
    assert set(read(export([{"sid": "n/a", "email": "a@example.edu"}]))) == {"a@example.edu"}


def test_group_members_without_ids_stay_apart(read):
    assert len(read(export([{"name": "Ana"}, {"name": "Bo"}]))) == 2


def test_a_gradescope_export_leaves_the_due_date_unknown(read):
    assert read(export([{"sid": "7"}]))["7"].student.due_unknown


@pytest.mark.parametrize(
    "name", ["{}_7_assignsubmission_file/lab.ipynb", "7-2 - {} - Mar 3, 2026 915 PM/lab.ipynb"]
)
def test_two_people_with_one_number_are_not_merged(read, name):
    assert set(read([name.format("Ana R"), name.format("Bo N")])) == {"7-Ana R", "7-Bo N"}
    assert len(read.notices) == 2


def test_ids_that_differ_in_letter_case_get_feedback_files_of_their_own(read):
    found = read(["ana.ipynb", "Ana.ipynb", "ANA.ipynb", "Bo.ipynb"], zipped=True)
    assert len({id.casefold() for id in found}) == 4
    assert {"ana", "Bo"} < set(found)
    assert set(read(["ana.ipynb", "Ana.ipynb"], zipped=True)) < set(found)


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["04.03.2026"], datetime(2026, 3, 4, 21, 15)),
        (["04-03-2026"], None),
        (["04-03-2026", "25-02-2026"], datetime(2026, 3, 4, 21, 15)),
        (["03-04-2026", "02-25-2026"], datetime(2026, 3, 4, 21, 15)),
    ],
)
def test_a_brightspace_date_is_sure_or_unknown(read, days, first):
    found = read([f"{n}-2 - Ana R - {day} 2115/lab.ipynb" for n, day in enumerate(days)])
    assert found["0"].student.submitted_at == first


def test_an_attempt_at_an_unknown_time_is_not_taken_for_the_earlier_one(read):
    days = ["30 sept. 2026", "1 déc. 2026"]
    found = read({f"1-2 - Ana R - {day} 2115/lab.ipynb": notebook(n) for n, day in enumerate(days)})
    assert len(found["1"].choices) == 2


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2026-03-07 10:00:00.000000 UTC", datetime(2026, 3, 7, 10, tzinfo=UTC)),
        ("2026-03-07 10:00:00\n", datetime(2026, 3, 7, 10, tzinfo=UTC)),
        ("2026-03-07 04:00:00.000000 CST", datetime(2026, 3, 7, 10, tzinfo=UTC)),
        ("2026-03-07 13:00:00.000000 +03", datetime(2026, 3, 7, 10, tzinfo=UTC)),
        ("2026-03-07 10:00:00.000000 IST", None),
        ("", None),
    ],
)
def test_nbgraders_timestamp_is_the_time_and_no_helper(read, stamp, time, zipped):
    files = {
        "hw.ipynb": notebook(),
        "timestamp.txt": stamp,
        "submission_secret.txt": "",
        "u.py": "",
    }
    found = read({f"ana/ps1/{name}": data for name, data in files.items()}, zipped=zipped)
    assert (found["ana"].student.submitted_at, list(found["ana"].helpers)) == (time, ["u.py"])


@pytest.mark.parametrize(
    ("folder", "other", "stamped"),
    [("copy", "trees", True), ("submitted", "trees", False), ("copy", "ps2", False)],
)
def test_another_assignments_folder_is_not_graded(read, folder, other, stamped):
    files = {}
    for n, place in enumerate(["ana/ps1", f"ana/{other}", f"bo/{other}"]):
        files[f"{place}/problem1.ipynb"] = notebook(n)
        if stamped:
            files[f"{place}/timestamp.txt"] = f"2026-03-0{n + 1} 10:00:00.000000 UTC"
    found = read(files, folder)
    assert list(found) == ["ana"]
    assert (found["ana"].notebook.path, found["ana"].helpers) == ("ana/ps1/problem1.ipynb", {})
    assert not stamped or found["ana"].student.submitted_at.day == 1
    assert read.notices == [f"bo/{other}/problem1.ipynb: not graded; bo has no folder ps1"]


def test_nbgrader_folders_with_none_for_this_assignment_are_refused(read):
    with pytest.raises(AutograderError, match="folders for ps2, and none is for ps1"):
        read(["bo/ps2/problem1.ipynb"], "submitted")


def test_students_own_subfolders_are_not_taken_for_other_assignments(read):
    found = read(["ana/ps1/lab.ipynb", "bo/homework/lab.ipynb", "cy/ps1 (2)/lab.ipynb"])
    assert all(found[id].notebook for id in ("ana", "bo", "cy"))


OTHERS = ["bo_4712_90211_lab.ipynb", "cy_90210_90212_lab.ipynb"]


@pytest.mark.parametrize(
    ("names", "owner"),
    [
        (["ana_4711_90210_1_lab.ipynb"], "4711"),
        (["ana_55_90210_12345_lab.ipynb", *OTHERS], "55"),
        (["team_1_4711_90210_lab.ipynb", "team_1_4711_text.html", *OTHERS], "4711"),
        (["team_1_4711_90210_lab.ipynb", "team_1_4711_90213_utils.py"], "4711"),
        ([f"team_{n}_471{n}_9021{n}_lab.ipynb" for n in (1, 2, 3)], "4711"),
        ([f"s{n}x_471{n}_9021{n}_2023000{n}_lab.ipynb" for n in (1, 2, 3)], "4711"),
        (["ana_4711_90210_90333_lab.ipynb", *OTHERS], "4711-or-90210"),
        (["team_1_4711_90210_lab.ipynb"], "1-or-4711"),
        (["ana_4711_90210_x_LATE_4712_90211_lab.ipynb", *OTHERS], "4711-or-4712"),
    ],
)
def test_a_canvas_name_that_reads_two_ways_is_settled_or_nobodys(read, names, owner):
    found = read(names)
    assert found[owner].notebook.path == names[0]
    assert all(hand_in.notebook for hand_in in found.values())
    assert any("--matches" in notice for notice in read.notices) == ("-or-" in owner)


def test_numbers_in_canvas_names_never_give_work_to_another_user(read):
    chance = random.Random(0)
    files = {}
    for n, user in enumerate(chance.sample([*range(1, 200), *range(4000, 99000, 200)], 400)):
        numbers = [chance.choice(["", "", f"{chance.randrange(1, 10**k)}_"]) for k in (2, 3, 5, 8)]
        before, after = "".join(numbers[:2]), "".join(numbers[2:])
        files[f"s{n}x_{before}{user}_{90000 + n}_{after}lab.ipynb"] = str(user)
    found = read(files)
    assert len(found) == len(files)
    assert all(files[h.notebook.path] in id.split("-or-") for id, h in found.items())
    assert sum("-or-" in id for id in found) < len(files) / 2
