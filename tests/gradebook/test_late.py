import tomllib
from datetime import datetime

import msgspec
import pytest

from autograder.records.late import LatePolicy

POLICY = LatePolicy(
    due=datetime(2026, 10, 31, 23, 59),
    timezone="America/New_York",
    grace_minutes=15,
    percent_per_day=10,
)


@pytest.mark.parametrize(
    ("submitted", "days"),
    [
        ("2026-10-31T23:59", 0),
        ("2026-11-01T00:14", 0),
        ("2026-11-01T00:14:01", 1),
        ("2026-11-01T04:00Z", 0),
        ("2026-11-01T05:00Z", 1),
        ("2026-11-01T23:59", 1),  # 25 hours: the clocks went back
        ("2026-11-02T00:00", 2),
    ],
)
def test_days_late(submitted, days):
    assert POLICY.days_late(datetime.fromisoformat(submitted)) == days


def test_an_extension_moves_the_due_date():
    assert POLICY.days_late(datetime(2026, 11, 4), due=datetime(2026, 11, 3, 12)) == 1


def test_the_penalty_never_exceeds_the_score():
    assert [POLICY.penalty(8, days) for days in (0, 1, 30)] == [0, 0.8, 8]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("due = 2026-03-04T23:59:00", "no time zone"),
        ('timezone = "Eastern"', "unknown timezone"),
        ('timezone = "America"', "unknown timezone"),
        ("percent_per_day = 150", "between 0 and 100"),
    ],
)
def test_a_wrong_policy_names_its_mistake(table, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(tomllib.loads(table), LatePolicy)
