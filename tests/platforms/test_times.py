from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.platforms.times import readings, sure_times

NEW_YORK = ZoneInfo("America/New_York")
NEAR = datetime(2026, 11, 2)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def meanings(text, *others, near=NEAR):
    found = readings([text, *others], NEW_YORK, near)[text]
    return [reading.time.isoformat(" ", "minutes") for reading in found]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-11-09 17:00 GMT-4", "2026-11-09 17:00-04:00"),
        ("2026-11-09 17:00 UTC+05:30", "2026-11-09 17:00+05:30"),
        ("2026-11-09 17:00 (UTC\u221204:00)", "2026-11-09 17:00-04:00"),
        ("2026-11-09 17:00 Europe/Berlin", "2026-11-09 17:00+01:00"),
        ("Mon Nov 09 2026 17:00:00 GMT-0500 (Eastern Standard Time)", "2026-11-09 17:00-05:00"),
        ("2026-11-09 5pm ET", "2026-11-09 17:00-05:00"),
        ("2026-11-01 01:30 EDT", "2026-11-01 01:30-04:00"),
        ("2026-11-01 01:30 EST", "2026-11-01 01:30-05:00"),
        ("20261109T170000Z", "2026-11-09 17:00+00:00"),
        ("26-11-09", "2026-11-09 00:00"),
        ("09-Nov-26", "2026-11-09 00:00"),
        ("04.03.2026", "2026-03-04 00:00"),
        ("9.11.26 17.30", "2026-11-09 17:30"),
        ("9. 11. 2026 17h30", "2026-11-09 17:30"),
        ("Monday 9/11/2026", "2026-11-09 00:00"),
        ("5 p.m. on November 9th, 2026", "2026-11-09 17:00"),
        ("Nov 9, 2026 at noon", "2026-11-09 12:00"),
        ("Nov 9, 2026 12:05\u202fAM", "2026-11-09 00:05"),
        ("2026-11-09 24:00", "2026-11-10 00:00"),
    ],
)
def test_a_time_is_read_as_it_was_meant(text, meant):
    assert meanings(text) == [meant]


@pytest.mark.parametrize(
    "text",
    [
        "2026-13-11",
        "2026-02-30",
        "Tuesday, 9 November 2026",
        "November 9 17:00",
        "2026-11-09 17",
        "2026-11-09 midnight",
        "2026-11-09 13:00 AM",
        "2026-11-09 24:30",
        "2026-11-09 17:00 CST",
        "2026-11-09 17:00 Mars/Olympus",
        "2026-11-09 9:00-17:00",
        "9 août 2026",
        "46087",
    ],
)
def test_what_is_no_sure_date_has_no_reading(text):
    assert meanings(text) == []


def test_both_readings_are_given_until_something_settles_them():
    assert len(meanings("26-11-09", near=None)) == 2
    assert len(meanings("9/11/26")) == 2
    assert meanings("9/11/26", "25/11/2026") == ["2026-11-09 00:00"]
    assert meanings("11.09.2026", "11.25.2026") == ["2026-11-09 00:00"]
    assert len(meanings("9/11/2026", "25/11/2026", "11/25/2026")) == 2
    assert len(meanings("9/11/2026", "2026/11/25", "25 Nov 2026")) == 2


def test_a_day_alone_is_no_sure_time():
    assert sure_times(["2026-11-09"]) == {"2026-11-09": None}


PLAIN_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y,", "%b %d, %Y", "%A, %d %B %Y,"]
DOUBTFUL_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%m/%d/%y", "%y-%m-%d", "%d.%m.%y", "%d-%b-%y"]
CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M%p", "%H.%M"]
minutes = st.datetimes(datetime(2020, 1, 1), datetime(2035, 1, 1)).map(
    lambda time: time.replace(second=0, microsecond=0, fold=0)
)


@seeded
@given(
    minutes,
    st.sampled_from(PLAIN_DAYS),
    st.sampled_from(CLOCKS),
    st.sampled_from(["%z", " %z", " %Z", " GMT%z"]),
    st.integers(-48, 56),
)
def test_a_plainly_written_time_comes_back(time, day, clock, zone, quarters):
    time = time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    text = time.strftime(f"{day} {clock}{zone}")
    assert sure_times([text]) == {text: time}


@seeded
@given(
    minutes,
    st.lists(st.integers(-60, 60), min_size=1, max_size=4),
    st.sampled_from(DOUBTFUL_DAYS),
    st.sampled_from(CLOCKS),
)
def test_what_was_meant_is_always_among_the_readings(near, days_away, day, clock):
    times = [near + timedelta(days=days) for days in days_away]
    column = {time.strftime(f"{day} {clock}"): time for time in times}
    for text, found in readings(column, near=near).items():
        assert column[text] in [reading.time for reading in found]


PIECES = [*"0123456789:./-+, TZ²٣", "2026", "11", "09", "Nov", "Mon", "pm", "UTC", "EST", "a/b"]


@seeded
@given(st.sampled_from(["", "2026-11-09 ", "2026-11-09 17:00"]), st.lists(st.sampled_from(PIECES)))
def test_no_text_raises_or_moves_a_plain_day(start, pieces):
    text = start + "".join(pieces)
    days = {reading.time.date() for reading in readings([text], NEW_YORK, NEAR)[text]}
    assert not start or days <= {date(2026, 11, 9), date(2026, 11, 10)}
