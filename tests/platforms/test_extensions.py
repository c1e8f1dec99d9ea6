from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from autograder.errors import AutograderError
from autograder.platforms.extensions import Extension, apply_extensions, read_extensions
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
    def extend(content, policy=POLICY, students=CLASS):
        (tmp_path / "extensions.csv").write_bytes(content)
        return apply_extensions(students, read_extensions(tmp_path / "extensions.csv", policy))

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
        "2026-03-20 18:30 GMT-4",
        "2026-03-20 18:30 UTC-04:00",
        "26-03-20 18:30",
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


def test_a_mistyped_row_puts_the_due_date_of_whom_it_may_mean_in_doubt():
    students = [Student(student_id=id) for id in ("20261234", "20269876")]
    row = Extension("2026123", "line 2", datetime(2026, 3, 9), None)
    extended, _ = apply_extensions(students, [row])
    assert [(each.due, each.due_unknown) for each in extended] == [(None, True), (None, False)]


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
        (b"id,due\n17,2025-03-06\n", "line 2: '2025-03-06' is long before the due date"),
        (b"id,due\n,2026-03-06\n", "line 2 names no student"),
        (
            b"id,due,dayz\n17,2026-03-06,\n0042,,2\n",
            "line 3: '2' is under the unknown title 'dayz'",
        ),
        (b"id,due,extra\n17,2026-03-06,\n0042,,2\n", "unknown title 'extra'"),
        (b"id,days,Frist\n17,1,\n0042,,9.3.2026\n", "unknown title 'Frist'"),
        (b"id,days,submited\n17,1,March 6\n", "unknown title 'submited'"),
        (
            b"id,due,new due\n17,2026-03-04,2026-03-09\n",
            "line 2: `due` and `new due` mean the same",
        ),
        (b"who,when\n17,1\n", "no header row"),
        (b"PK\x03\x04", "CSV UTF-8"),
    ],
)
def test_doubt_stops_with_its_cause(extend, content, cause):
    with pytest.raises(AutograderError, match=cause):
        extend(content)


def test_columns_for_people_are_welcome(extend):
    content = b"id,section,days,Reason,Date requested\n17,3,2,ill for 2 days,2026-03-01\n42,4,,,\n"
    assert [s.due for s in extend(content)[0]] == [None, None, datetime(2026, 3, 6, 23, 59)]


def test_days_follow_the_wall_clock_across_a_change(extend):
    due = datetime.fromisoformat("2026-03-04T23:59-05:00")
    students, _ = extend(b"id,days\n17,7\n", LatePolicy(due=due, timezone="America/New_York"))
    assert students[2].due.isoformat() == "2026-03-11T23:59:00-04:00"


@pytest.mark.parametrize("content", [b"id,days\n17,7\n", b"id,due\n17,2026-03-11 23:59\n"])
def test_an_offset_alone_does_not_reach_across_a_change_of_the_clocks(extend, content):
    with pytest.raises(AutograderError, match=r"line 2.*change of the clocks.*timezone ="):
        extend(content, LatePolicy(due=datetime.fromisoformat("2026-03-04T23:59-05:00")))


@pytest.mark.parametrize(("due", "days"), [("2026-02-04T23:59-05:00", 7), ("2026-03-24T23:59Z", 9)])
def test_an_offset_is_enough_where_no_clock_changes(extend, due, days):
    policy = LatePolicy(due=datetime.fromisoformat(due))
    students, _ = extend(f"id,days\n17,{days}\n".encode(), policy)
    assert (students[2].due - policy.due).total_seconds() == days * 24 * 3600


def test_a_time_without_any_zone_is_not_taken_for_utc(extend):
    with pytest.raises(AutograderError, match="line 2: the time has no time zone"):
        extend(b"id,due\n17,2026-03-09 17:00\n", LatePolicy(percent_per_day=10))


def test_a_day_of_submission_serves_unless_its_time_decides(extend):
    content = b"id,submitted\n17,2026-03-04\n42,2026-03-05\n"
    students, _ = extend(content)
    assert [POLICY.days_late(students[n].submitted_at) for n in (2, 0)] == [0, 1]
    with pytest.raises(AutograderError, match="line 2: '2026-03-04' has no time of day"):
        extend(content, LatePolicy(due=datetime(2026, 3, 4, 17), timezone="America/New_York"))


def test_only_a_due_date_settles_an_unknown_one(extend):
    exported = [Student(student_id=id, due_unknown=True) for id in "abc"]
    students, _ = extend(b"id,days,submitted\na,0,\nb,,2026-03-05 10:00\n", students=exported)
    assert [s.due_unknown for s in students] == [False, True, True]


def test_two_rows_may_each_give_one_date(extend):
    students, _ = extend(b"id,days,submitted\n17,1,\n17,,2026-03-05 10:00\n")
    assert (students[2].due.day, students[2].submitted_at.hour) == (5, 10)


def test_a_row_is_found_by_its_email_before_an_id_that_may_be_anothers(extend):
    assert extend(b"student_id,email,days\n17,jn@example.edu,1\n")[0][1].due.day == 5


def test_an_id_saved_as_a_decimal_and_a_cell_marked_as_empty(extend):
    assert extend(b"id,due,days\n17.0,N/A,1\n")[0][2].due.day == 5


def test_a_row_stored_with_four_fields_opens():
    stored = b'["17", "extensions.csv", "2026-03-09T17:00:00", null]'
    assert msgspec.json.decode(stored, type=Extension).due == datetime(2026, 3, 9, 17)


WORKSHEET = ["Identifier", "Full name", "Status", "Due date", "Last modified (submission)"]
USUAL, CAME = "Wednesday, 4 March 2026, 11:59 PM", "Friday, 6 March 2026, 9:00 AM"
EXTENDED = "Submitted for grading - Extension granted until: Saturday, 7 March 2026, 3:44 PM -  - "


def from_moodle(**names):
    return [Student(student_id=id[1:], name=name, platform="moodle") for id, name in names.items()]


@pytest.mark.parametrize("has_overrides", [True, False])
def test_a_moodle_worksheet_gives_extensions_and_overrides(extend, has_overrides):
    rows = [
        WORKSHEET,
        ["Participant 1", "Ana R", EXTENDED, "Monday, 9 March 2026, 8:00 AM", CAME],
        [
            "Participant 2",
            "Bo N",
            "Submitted for grading - ",
            "Monday, 9 March 2026, 8:00 AM",
            CAME,
        ],
        ["Participant 3", "Di W", "Submitted for grading - 1 day 9 hours late - ", USUAL, CAME],
    ]
    rows = rows if has_overrides else [row[:3] + row[4:] for row in rows]
    students, _ = extend(save(rows), students=from_moodle(p1="Ana R", p2="Bo N", p3="Di W"))
    assert students[0].due == datetime(2026, 3, 7, 15, 44)
    late = [POLICY.days_late(s.submitted_at, s.due) for s in students]
    assert late == [0, 0 if has_overrides else 2, 2]


def test_a_team_has_its_members_dates_and_not_those_of_the_participant_with_its_number(extend):
    rows = [
        [*WORKSHEET, "Group"],
        ["Participant 2", "Ana R", "", USUAL, CAME, "Team A"],
        ["Participant 3", "Bo N", EXTENDED, USUAL, CAME, "Team A"],
        ["Participant 1", "Di W", "", USUAL, USUAL, "Team B"],
    ]
    teams, _ = extend(save(rows), students=from_moodle(p1="Team A", p2="Team B"))
    assert [(team.due.day, team.submitted_at.day) for team in teams] == [(7, 6), (4, 4)]


def test_a_participant_is_not_the_user_with_the_same_number(extend):
    rows = [WORKSHEET, ["Participant 1", "Ana R", EXTENDED, USUAL, CAME]]
    assert extend(save(rows), students=from_moodle(p1="Bo N"))[0][0].due is None
