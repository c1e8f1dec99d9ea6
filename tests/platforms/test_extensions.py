from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from autograder.errors import AutograderError
from autograder.platforms.extensions import apply_extensions, read_extensions
from autograder.records.grades import Student
from autograder.records.late import LatePolicy
from tests.platforms.spreadsheets import SAVED_AS, save

POLICY = LatePolicy(due=datetime(2026, 3, 4, 23, 59), timezone="America/New_York")
CLASS = [
    Student(student_id="0042", name="Ana Rivera"),
    Student(student_id="josé", name="José Núñez", email="jn@example.edu"),
    Student(student_id="17", name="Ana Rivera", platform="moodle"),
]


@pytest.fixture
def extend(tmp_path):
    def extend(content):
        (tmp_path / "extensions.csv").write_bytes(content)
        return apply_extensions(CLASS, read_extensions(tmp_path / "extensions.csv", POLICY))

    return extend


@pytest.mark.parametrize("saved", SAVED_AS)
def test_any_way_of_saving_reads_the_same(extend, saved):
    rows = [["Student ID", "Due", "Days"], ["42", "2026-03-20 12:00", ""], ["José", "", "1.5"]]
    students, notices = extend(SAVED_AS[saved](rows))
    assert [s.due for s in students] == [
        datetime(2026, 3, 20, 12),
        datetime(2026, 3, 6, 11, 59),
        None,
    ]
    assert notices == []


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-20T18:30",
        "3/20/2026 6:30 PM",
        "20/03/26 18:30",
        "20.03.2026 18:30",
        "Friday, 20 March 2026, 6:30 PM",
        "2026-03-20 18:30 EDT",
        "2026-03-20T22:30:00Z",
        "2026-03-20 23:30+01:00",
    ],
)
def test_spellings_of_a_time(extend, text):
    due = extend(save([["email", "due"], ["JN@example.edu", text]]))[0][1].due
    zone = ZoneInfo("America/New_York")
    assert (due if due.tzinfo else due.replace(tzinfo=zone)) == datetime(
        2026, 3, 20, 18, 30, tzinfo=zone
    )


def test_one_clear_date_settles_the_column_and_a_day_lasts_to_its_end(extend):
    students, _ = extend(b"id,due\n0042,6/3/2026\n17,25/3/2026\n")
    assert students[0].due == datetime(2026, 3, 6, 23, 59, 59)


def test_a_moodle_worksheet_gives_the_times(extend):
    rows = [
        ["Identifier", "Last modified (submission)"],
        ["Participant 17", "5 March 2026, 9:00 AM"],
    ]
    students, _ = extend(save([*rows, ["Participant 18", "-"]]))
    assert students[2].submitted_at == datetime(2026, 3, 5, 9)


def test_a_short_utf8_file_is_not_mistaken_for_another_encoding(extend):
    assert "咎光驳篮" in extend("id,days\n咎光驳篮,1.5\n17,1\n".encode())[1][0]


def test_a_row_for_nobody_is_reported(extend):
    assert "line 2: no submission is from 'zoe'" in extend(b"id,days\nzoe,2\n")[1][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,due\n17,6/3/2026\n", "line 2: '6/3/2026' could mean 2026-03-06 or 2026-06-03"),
        (b"id,due\n17,March 6\n", "not a date"),
        (b"id,due\n17,46087\n", "not a date"),
        (b"id,due\n17,2026-03-06 10:00 IST\n", "not a date"),
        (b"id,days\n17,two\n", "not a number of days"),
        (b"id,days\n17,1\n17,2\n", "other dates"),
        (b"name,days\nAna Rivera,1\n", "could be 0042 or 17"),
        (b"id,due\n17,March 6, 2026\n", "more cells than the header"),
        (b"who,when\n17,1\n", "no header row"),
        (b"PK\x03\x04", "CSV UTF-8"),
    ],
)
def test_doubt_stops_with_its_cause(extend, content, cause):
    with pytest.raises(AutograderError, match=cause):
        extend(content)
