"""Which of a student's attempts counts: the one in the gradebook, or the one that has arrived."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

from msgspec.structs import replace

from autograder.gradebook.stored import Attempt, Attempts
from autograder.platforms.intake.handin import HandIn
from autograder.records.grades import Student

# What an arrival is, beside the current attempt.
Arrival = Literal["same", "newer", "repair", "repaired", "older", "doubtful"]
# The dates of files come from several clocks, so a small difference says nothing.
FILE_DATE_SLACK_SECONDS = 600


@dataclass(frozen=True)
class Circumstances:
    zone: tzinfo | None  # of times that state none
    alone: bool  # it came as one student's work, not in a class's download
    unusable: bool  # the current attempt cannot be graded as it is
    gives_way: bool  # the current attempt may be replaced by an older one


def attempt_of(hand_in: HandIn) -> Attempt:
    return Attempt(
        id=hand_in.upload,
        student=hand_in.student,
        fingerprint=hand_in.fingerprint,
        upload=hand_in.upload,
        file_names=hand_in.file_names,
        problem=hand_in.problem,
        saved_at=hand_in.saved_at,
        seen_at=datetime.now(UTC),
    )


def is_by_hand(student: Student) -> bool:
    """No platform vouches for it: a person named the file."""
    return student.platform == "folder" and student.submitted_at is None


def classify(known: Attempts, arrived: Attempt, given: Circumstances) -> Arrival:
    current, seen = known.current, _seen_before(known, arrived)
    order = _order(arrived.student, current.student, given.zone)
    if _is_same_work(arrived, current):
        return "same"
    if seen and given.gives_way:
        return "newer"
    if seen and seen.id == current.id and not seen.is_repair:
        return "repaired"
    if order == "later":
        return "newer"
    if order == "earlier":
        return "newer" if given.gives_way else "older"
    if seen:
        # A student can go back to an earlier version, and a new download then holds it.
        is_fresh = _saved_after(arrived, current) and _saved_after(arrived, seen)
        return "doubtful" if is_fresh and not (seen.was_unusable or seen.is_repair) else "older"
    needs_repair = given.alone and (given.unusable or current.is_repair)
    if is_by_hand(arrived.student) and (needs_repair or not is_by_hand(current.student)):
        return "repair"
    from_elsewhere = is_by_hand(current.student) and arrived.student.platform != "folder"
    if (from_elsewhere or _saved_after(current, arrived)) and not given.gives_way:
        return "doubtful"
    return "repair" if order == "same" else "newer"


def updated(known: Attempts, arrived: Attempt, arrival: Arrival, given: Circumstances) -> Attempts:
    current = known.current
    if arrival == "older":
        return known
    if arrival == "doubtful":
        return replace(known, rivals=tuple(sorted({*known.rivals, arrived.upload})))
    if arrival in ("same", "repaired"):
        student = _best_known(current, arrived.student, given.zone)
        # Another notebook may have been chosen. A repair keeps the helpers that it was given.
        if arrival == "same" and (current.problem or not current.is_repair):
            current = replace(
                current,
                fingerprint=arrived.fingerprint,
                upload=arrived.upload,
                file_names=arrived.file_names,
                problem=arrived.problem,
            )
        return replace(known, current=replace(current, student=student))

    if arrival == "repair":
        arrived = replace(
            arrived,
            id=current.id,
            student=_best_known(current, arrived.student, given.zone),
            file_names=current.file_names,
            seen_at=current.seen_at,
            given_times=current.given_times,
            is_repair=True,
        )
    elif (seen := _seen_before(known, arrived)) and given.gives_way:
        student = _best_known(seen, arrived.student, given.zone)
        arrived = replace(seen, student=student, fingerprint=arrived.fingerprint)
    earlier = (*known.earlier, replace(current, was_unusable=given.unusable))
    rivals = known.rivals if arrival == "repair" else ()
    return Attempts(current=arrived, earlier=earlier, rivals=rivals)


def note_given_time(known: Attempts, time: datetime, zone: tzinfo | None) -> Attempts | None:
    """Tie a `submitted` time to the current attempt. None if it was given for an earlier one."""

    def was_given_for(attempt: Attempt) -> bool:
        return any(_instant(each, zone) == _instant(time, zone) for each in attempt.given_times)

    if was_given_for(known.current):
        return known
    if any(map(was_given_for, known.earlier)):
        return None
    times = (*known.current.given_times, time)
    return replace(known, current=replace(known.current, given_times=times))


def _is_same_work(one: Attempt, other: Attempt) -> bool:
    return one.upload == other.upload or one.fingerprint == other.fingerprint


def _seen_before(known: Attempts, arrived: Attempt) -> Attempt | None:
    return next((each for each in reversed(known.earlier) if _is_same_work(each, arrived)), None)


def _order(
    arrived: Student, current: Student, zone: tzinfo | None
) -> Literal["earlier", "same", "later"] | None:
    """By what the platform says, where it says anything and does not contradict itself."""
    leads: list[float] = []
    if arrived.submitted_at and current.submitted_at:
        leads.append(_instant(arrived.submitted_at, zone) - _instant(current.submitted_at, zone))
    ids = [student.attempt for student in (arrived, current) if student.platform == "canvas"]
    if len(ids) == 2 and all(id.isdecimal() for id in ids):
        leads.append(int(ids[0]) - int(ids[1]))  # Canvas numbers files as they are uploaded
    if not leads or min(leads) < 0 < max(leads):
        return None
    if not any(leads):
        return "same"
    return "later" if max(leads) > 0 else "earlier"


def _best_known(current: Attempt, arrived: Student, zone: tzinfo | None) -> Student:
    """Of two accounts of the same work, the one that knows who sent it and when."""
    known = current.student
    if is_by_hand(arrived):
        return known
    if not current.upload:
        return arrived  # a migrated gradebook's dates may have come from the extensions file
    if bool(arrived.submitted_at) != bool(known.submitted_at):
        return arrived if arrived.submitted_at else known
    if arrived.attempt and arrived.attempt == known.attempt:
        return arrived  # a teacher can correct an attempt's dates on the platform
    return known if _order(arrived, known, zone) == "earlier" else arrived


def _saved_after(one: Attempt, other: Attempt) -> bool:
    if one.saved_at is None or other.saved_at is None:
        return False
    return one.saved_at - other.saved_at > FILE_DATE_SLACK_SECONDS


def _instant(time: datetime, zone: tzinfo | None) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=zone or UTC)).timestamp()
