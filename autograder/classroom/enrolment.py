"""Who is in the class after a download, with their attempts and dates. Planning changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from autograder.classroom import attempts, outputs
from autograder.classroom.attempts import Arrival
from autograder.classroom.copies import Copies
from autograder.classroom.owners import Owners
from autograder.classroom.summary import listed
from autograder.errors import AutograderError
from autograder.gradebook.likeness import is_same_assignment
from autograder.gradebook.store import FILE_NAME, Gradebook
from autograder.gradebook.stored import Attempts, Enrolled, Fingerprints
from autograder.platforms.extensions import Extension, apply_extensions
from autograder.platforms.intake.download import Download
from autograder.platforms.intake.handin import FileUse, HandIn
from autograder.records.grades import Grade
from autograder.records.holds import HoldKind
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline

NOTICES: dict[Arrival, str] = {
    "repair": "Taken as a repair of what was handed in, whose time it keeps: {}. "
    "If it is new work, give its time in the `submitted` column of the extensions file.",
    "repaired": "The repaired file stays in place of the one in these submissions: {}. "
    "--allow-older undoes that.",
    "older": "A later attempt stays in place of the one in these submissions: {}. "
    "--allow-older takes the older one.",
}
HISTORY: dict[Arrival, str] = {"newer": "another attempt", "repair": "a repaired file"}


class Wishes(NamedTuple):
    """The options of `grade` that concern whose work is graded."""

    choose: dict[str, str]
    student: str | None
    allow_older: bool
    drop_missing: bool


@dataclass
class EarlierRuns:
    """What an output folder holds before a run."""

    folder: Path
    outline: Outline | None = None
    versions: tuple[str | None, str | None] = (None, None)  # of the assignment and the software
    choices: dict[str, str] = field(default_factory=dict)
    attempts: dict[str, Attempts] = field(default_factory=dict)  # also of students who were removed
    grades: dict[str, Grade] = field(default_factory=dict)
    finished: dict[str, Fingerprints] = field(default_factory=dict)
    scores: dict[str, float | None] = field(default_factory=dict)  # when a run last finished

    @classmethod
    def read(cls, folder: Path) -> Self:
        earlier = cls(folder)
        if not (folder / FILE_NAME).is_file():
            return earlier
        with Gradebook(folder, dry_run=True) as book, book.reading():
            earlier.outline = book.setting("outline", Outline)
            earlier.versions = (book.setting("assignment", str), book.setting("environment", str))
            earlier.choices = book.setting("choices", dict[str, str]) or {}
            earlier.attempts, earlier.finished = book.attempts(), book.finished()
            earlier.grades = {g.student_id: g for g in book.grades()} if earlier.outline else {}
            scores = book.setting("scores_before", dict[str, float | None])
        if scores is None:
            scores = {id: grade.score for id, grade in earlier.grades.items()}
        earlier.scores = scores
        return earlier

    def refuse_another_assignment(self, outline: Outline) -> None:
        if self.outline and not is_same_assignment(self.outline, outline):
            raise AutograderError(
                f'{self.folder} holds the grades of {self.outline.name} ("{self.outline.title}"), '
                "whose questions or code are not this assignment's. Give another output folder. "
                "If this is the same assignment, much edited, add --same-assignment."
            )

    def waiting_for(self, *kinds: HoldKind) -> set[str]:
        grades = self.grades.items()
        return {id for id, grade in grades if any(h.kind in kinds for h in grade.open_holds)}

    def unusable(self) -> set[str]:
        """Those whose files a person may well repair."""
        unreadable = {id for id, g in self.grades.items() if g.result.status == "unreadable"}
        return unreadable | self.waiting_for("other_assignment", "missing_file")


@dataclass
class Enrolment:
    late: LatePolicy
    choices: dict[str, str]
    attempts: dict[str, Attempts]
    files: list[FileUse]
    notices: list[str]
    hand_ins: dict[str, HandIn] = field(default_factory=dict)  # those that are current attempts
    arrivals: dict[str, Arrival] = field(default_factory=dict)  # of students known before
    students: list[Enrolled] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def work_of(self, student_ids: Iterable[str], copies: Copies) -> list[HandIn]:
        """Their current attempts, as far as the download or a copy holds them."""
        found = (
            self.hand_ins.get(id) or copies.hand_in(self.attempts[id].current) for id in student_ids
        )
        return [hand_in for hand_in in found if hand_in]

    def save(self, book: Gradebook) -> None:
        book.save_setting("late", self.late)
        book.save_setting("everyone_has_own_due", all(each.student.due for each in self.students))
        book.save_setting("choices", self.choices)
        book.save_attempts(self.attempts)
        book.enrol(self.students)
        for student_id, arrival in self.arrivals.items():
            if arrival in HISTORY:
                book.log(action="attempt", student_id=student_id, after=HISTORY[arrival])
        book.remove(self.dropped)
        for student_id in self.dropped:
            outputs.feedback_path(book.folder, student_id).unlink(missing_ok=True)

    def file_table(self) -> Iterator[Sequence[str]]:
        yield FileUse._fields
        yield from sorted(self.files)


def plan(
    earlier: EarlierRuns,
    download: Download,
    copies: Copies,
    outline: Outline,
    late: LatePolicy,
    extensions: Sequence[Extension],
    wishes: Wishes,
) -> Enrolment:
    if unknown := sorted(set(wishes.choose) - set(download.student_ids)):
        raise AutograderError(f"No submission is from {listed(unknown)}, so none can be chosen.")
    enrolment = Enrolment(
        late=late,
        choices=earlier.choices | wishes.choose,
        attempts=dict(earlier.attempts),
        files=list(download.strays),
        notices=list(download.notices),
    )
    current = {student_id: earlier.attempts[student_id].current for student_id in earlier.grades}
    hand_ins = Owners(current, earlier.unusable(), outline.name).assign(
        list(download.hand_ins(outline.template_code, enrolment.choices)), wishes.student
    )
    alone = len(download.student_ids) == 1
    _take_attempts(enrolment, earlier, hand_ins, copies, alone, wishes.allow_older)

    present = [hand_in.student.student_id for hand_in in hand_ins]
    if current and (added := sorted(set(present) - current.keys())):
        enrolment.notices.append(f"New to this gradebook: {listed(added)}.")
    missing = sorted(current.keys() - set(present))
    if wishes.drop_missing:
        enrolment.dropped, missing = missing, []
    elif missing:
        enrolment.notices.append(
            f"Kept from an earlier run, and not in these submissions: {listed(missing)}. "
            "--drop-missing removes them."
        )
    _apply_dates(enrolment, [*present, *missing], extensions)
    return enrolment


def _take_attempts(
    enrolment: Enrolment,
    earlier: EarlierRuns,
    hand_ins: Sequence[HandIn],
    copies: Copies,
    alone: bool,
    allow_older: bool,
) -> None:
    unusable = earlier.unusable()
    # Another assignment's download must not shut out this one's by being the later.
    misplaced = earlier.waiting_for("other_assignment")
    for hand_in in hand_ins:
        student_id = hand_in.student.student_id
        known = earlier.attempts.get(student_id)
        if known is None:
            known = Attempts(current=attempts.attempt_of(hand_in))
        else:
            given = attempts.Circumstances(
                zone=enrolment.late.zone,
                alone=alone,
                unusable=student_id in unusable,
                gives_way=allow_older or student_id in misplaced,
            )
            arrival = attempts.classify(known, attempts.attempt_of(hand_in), given)
            if arrival == "repair" and (alone or attempts.is_by_hand(hand_in.student)):
                copies.add_helpers(hand_in, known.current)
            known = attempts.updated(known, attempts.attempt_of(hand_in), arrival, given)
            enrolment.arrivals[student_id] = arrival
        enrolment.attempts[student_id] = known
        if hand_in.fingerprint == known.current.fingerprint:
            hand_in.student = known.current.student
            enrolment.hand_ins[student_id] = hand_in
            enrolment.files += hand_in.files
            enrolment.notices += [f"{student_id}: {text}" for text in hand_in.notices]
        else:
            note = "the gradebook has another attempt or a repair"
            enrolment.files += [use._replace(use="superseded", note=note) for use in hand_in.files]

    by_arrival = defaultdict(list)
    for student_id, arrival in enrolment.arrivals.items():
        by_arrival[arrival].append(student_id)
    for arrival, notice in NOTICES.items():
        if by_arrival[arrival]:
            enrolment.notices.append(notice.format(listed(by_arrival[arrival])))


def _apply_dates(
    enrolment: Enrolment, student_ids: Sequence[str], extensions: Sequence[Extension]
) -> None:
    """Everyone's dates come afresh from what their download told and the extensions file."""
    # Without the download's times, any time that comes back is one that the file gave.
    untimed = [
        replace(enrolment.attempts[id].current.student, submitted_at=None) for id in student_ids
    ]
    extended, unused = apply_extensions(untimed, extensions)
    enrolment.notices += unused
    outdated = []
    for student in extended:
        known = enrolment.attempts[student.student_id]
        time, earlier_time = known.current.student.submitted_at, None
        if given := student.submitted_at:
            if noted := attempts.note_given_time(known, given, enrolment.late.zone):
                enrolment.attempts[student.student_id], time = noted, given
            else:
                earlier_time = given
                outdated.append(student.student_id)
        enrolled = Enrolled(
            student=replace(student, submitted_at=time),
            submission=known.current.fingerprint,
            attempt_id=known.current.id,
            seen_at=known.current.seen_at,
            earlier_time=earlier_time,
            rivals=known.rivals,
        )
        enrolment.students.append(enrolled)
    if outdated:
        enrolment.notices.append(
            f"`submitted` in the extensions file is an earlier attempt's time: {listed(outdated)}."
        )
