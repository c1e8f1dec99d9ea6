import json
from datetime import datetime, timedelta

import msgspec
import pytest

from autograder.platforms.extensions import Extension
from autograder.platforms.gradescope_metadata import Metadata
from autograder.records.late import LatePolicy

NOW = datetime.fromisoformat("2027-03-04T12:00:00.123456-08:00")


def ago(hours):
    return (NOW - timedelta(hours=hours)).isoformat()


def read(**fields):
    text = json.dumps({"created_at": ago(0), "assignment": {"due_date": ago(50)}, **fields})
    return msgspec.json.decode(text, type=Metadata, strict=False)


def user(due=None):
    own = {"assignment": {"due_date": due, "late_due_date": None}} if due else {}
    return {"id": 1, "name": "Generated", "email": f"{due}@example.edu", **own}


@pytest.mark.parametrize(
    ("users", "days"),
    [([], 3), ([user()], 3), ([user(ago(2))], 1), ([user(), user(ago(-1))], 0)],
)
def test_gradescopes_extensions_count(users, days):
    assert read(users=users).days_late(LatePolicy(), []) == days


def test_the_extensions_file_counts():
    extension = Extension("None@example.edu", "", NOW - timedelta(hours=30), None)
    assert read(users=[user()]).days_late(LatePolicy(), [extension]) == 2


@pytest.mark.parametrize(
    ("who", "hours", "sid", "doubt"),
    [
        ("4711", 1, None, True),
        ("4711", 1, "4712", False),
        ("4711", 49, None, False),  # it would spare no day
        ("other@example.edu", 1, None, False),
        ("Another Name", 1, None, False),
    ],
)
def test_an_extension_by_id_may_be_anyones_where_gradescope_gives_no_id(who, hours, sid, doubt):
    extension = Extension(who, "", NOW - timedelta(hours=hours), None)
    metadata = read(users=[user() | {"sid": sid}])
    assert metadata.may_have_extension(LatePolicy(), [extension]) == doubt


def earlier(hours, **more):
    return {"submission_time": ago(hours), "score": 1.0, **more}


def noted(**extra_data):
    return {"results": {"extra_data": extra_data}}


@pytest.mark.parametrize(
    ("previous", "counted"),
    [
        ([earlier(1), earlier(25), earlier(3)], 2),
        ([earlier(2, autograder_error=True), earlier(-5)], 0),
        ([earlier(2), earlier(1, score=None)], 1),
        ([earlier(3), earlier(2), earlier(1, **noted(counted=False, free=[ago(3)]))], 1),
        ([earlier(30), earlier(29), earlier(20)], 0),  # the third was itself refused
    ],
)
def test_only_graded_attempts_of_the_last_day_count(previous, counted):
    assert len(read(previous_submissions=previous).counted_attempts(per_day=2)) == counted
