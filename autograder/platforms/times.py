"""Dates and times as people and platforms write them. Nothing here is guessed.

dateutil's parser always settles on one reading, reverses the sign of GMT-4 and ignores a wrong
weekday, so only its English names are used.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

from dateutil.parser import parserinfo

_NAMES = parserinfo()
_LONGEST_TEXT = 120
_HALF_A_YEAR = timedelta(days=183)
_ORDERS = ("ymd", "dmy", "mdy")
_CLOCK = re.compile(
    r"""(?: (?<![\w:./+-]) | (?<=\dT) )
    (?P<hour>\d\d?)
    (?: [:h.] (?P<minute>\d\d) (?: [:.] (?P<second>\d\d) (?: [.,] (?P<fraction>\d+) )? )? )?
    (?: \s? (?P<half>[ap]) \.? m \b \.? | \s? h \b )?
    (?![\d:/]|\.\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?(?: \(\D+\))?", re.IGNORECASE)
_DATE_FIELD = re.compile(r"\d+|[^\W\d]+|[^\s,./-]")


class Reading(NamedTuple):
    time: datetime  # without a zone unless the text states one; 00:00 where it gives only a day
    has_clock: bool


class _Parsed(NamedTuple):
    style: str  # the separator of a date that is all numbers and does not begin with its year
    readings: dict[str, Reading]  # by the order of year, month and day


def readings(
    texts: Iterable[str], zone: tzinfo | None = None, near: datetime | None = None
) -> dict[str, list[Reading]]:
    """All that each text can mean: nothing if it is no date, and several if it is ambiguous.

    The texts come from one source, which writes dates one way: 25/3/2026 settles 4/3/2026.
    `zone` explains abbreviations such as EST. `near` tells which of 26-11-09 is the year.
    """
    parsed = {text: _parse(text, zone, near) for text in set(texts)}
    orders: dict[str, set[str]] = defaultdict(lambda: set(_ORDERS))
    for style, by_order in parsed.values():
        if style and by_order:
            orders[style] &= by_order.keys()
    if "dmy" in orders["."]:
        orders["."].discard("mdy")  # where dates have dots, the day comes before the month

    found = {}
    for text, (style, by_order) in parsed.items():
        agreed = {by_order[order] for order in by_order.keys() & orders[style]}
        found[text] = sorted(agreed or set(by_order.values()))
    return found


def sure_times(texts: Iterable[str], zone: tzinfo | None = None) -> dict[str, datetime | None]:
    """The time that each text gives, or None where it leaves any doubt."""
    return {
        text: found[0].time if len(found) == 1 and found[0].has_clock else None
        for text, found in readings(texts, zone).items()
    }


def clocks_may_change(start: datetime, end: datetime) -> bool:
    """Whether some place that has the offset of `start` has another at `end`."""
    offset = start.utcoffset()
    return any(end.astimezone(zone).utcoffset() != offset for zone in _zones_at(start, offset))


@cache
def _zones_at(moment: datetime, offset: timedelta | None) -> list[ZoneInfo]:
    zones = map(ZoneInfo, available_timezones())
    return [zone for zone in zones if moment.astimezone(zone).utcoffset() == offset]


def _parse(text: str, own_zone: tzinfo | None, near: datetime | None) -> _Parsed:
    text = " ".join(normalize("NFKC", text).split())
    text = re.sub("[\u2010-\u2013\u2212]", "-", text)
    if len(text) > _LONGEST_TEXT:
        return _Parsed("", {})
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1-\2-\3", text)
    text = re.sub(r"(?<=\dT)(\d\d)(\d\d)(\d\d)?", lambda m: ":".join(m.groups("00")), text)
    text = re.sub(r"(?i)\b(12(:00)? )?noon\b", "12:00", text)

    # A bare number is part of the date, and 04.03.26 is a date unless one came before it.
    clocks = [match for match in _CLOCK.finditer(text) if not match[0].isdecimal()]
    clocks = [m for m in clocks if not (_opens(m) and re.fullmatch(r"(\d+\.){2}\d+", m[0]))]
    clock = clocks[-1] if clocks else None
    try:
        if clock is None:
            day_text, since_midnight, zone = text, timedelta(), None
        else:
            day_text, zone_text = _around(clock)
            since_midnight, zone = _since_midnight(clock), _zone(zone_text, own_zone)
    except ValueError:
        return _Parsed("", {})

    found = {}
    for order, day in _days(day_text, near).items():
        moment = datetime.combine(day, time(), zone) + since_midnight
        # An hour comes twice when the clocks go back, and its abbreviation says which is meant.
        if clock and moment.tzname() != zone_text == moment.replace(fold=1).tzname():
            moment = moment.replace(fold=1)
        found[order] = Reading(moment, has_clock=clock is not None)
    numeric = re.search(r"(?<![\d./-])\d\d?([./-]) ?\d\d?\1 ?\d", day_text)
    return _Parsed(numeric[1] if numeric else "", found)


def _opens(clock: re.Match[str]) -> bool:
    """Whether no number comes before it, and so no date."""
    return not re.search(r"\d", clock.string[: clock.start()])


def _around(clock: re.Match[str]) -> tuple[str, str]:
    """The date and the zone on either side of a time of day."""
    before, after = clock.string[: clock.start()], clock.string[clock.end() :].strip(" ,")
    if _opens(clock):
        return f"{before} {after}", ""
    return re.sub(r"(?<=\d)[Tt]$", "", before), after


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hour, minute, second = (int(clock[name] or 0) for name in ("hour", "minute", "second"))
    if half := (clock["half"] or "").lower():
        if (half == "a" and hour > 12) or (half == "p" and hour == 0):
            raise ValueError(clock[0])
        if hour <= 12:
            hour = hour % 12 + (12 if half == "p" else 0)
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    since = timedelta(hours=hour, minutes=minute, seconds=second, microseconds=microsecond)
    if minute > 59 or second > 59 or since > timedelta(days=1):
        raise ValueError(clock[0])
    return since


def _zone(text: str, own: tzinfo | None) -> tzinfo | None:
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if not text:
        return None
    if text.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if match := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        if offset <= timedelta(hours=14):
            return timezone(-offset if match[1] == "-" else offset)
    if re.fullmatch(r"[A-Za-z]+(/[A-Za-z_-]+)+", text):
        with suppress(KeyError, OSError):
            return ZoneInfo(text)
    # An abbreviation such as CST or IST means several zones, so only our own are known.
    names = {datetime(2025, month, 1, tzinfo=own).tzname() or "" for month in (1, 7)}
    if text.upper() in names | {re.sub(r"^(.)[SD]T$", r"\1T", name) for name in names}:
        return own
    raise ValueError(text)


def _days(text: str, near: datetime | None) -> dict[str, date]:
    """The day under each order of year, month and day that gives one."""
    text = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b|\b(at|on|of)\b", " ", text)
    fields = _DATE_FIELD.findall(text)
    weekdays = {word: n for word in fields if (n := _NAMES.weekday(word)) is not None}
    fields = [field for field in fields if field not in weekdays]
    if len(fields) != 3:
        return {}
    days = {}
    for order in _ORDERS:
        day = _day(**dict(zip(order, fields, strict=True)))
        if day and set(weekdays.values()) <= {day.weekday()}:
            days[order] = day
    years = {day.year for day in days.values() if near and abs(day - near.date()) < _HALF_A_YEAR}
    return {order: day for order, day in days.items() if day.year in years} or days


def _day(y: str, m: str, d: str) -> date | None:
    if not (re.fullmatch(r"(19|20)?\d\d", y) and re.fullmatch(r"\d\d?", d)):
        return None
    month = int(m) if re.fullmatch(r"\d\d?", m) else _NAMES.month(m)
    try:
        return date(int(y) if len(y) == 4 else 2000 + int(y), month or 0, int(d))
    except ValueError:
        return None
