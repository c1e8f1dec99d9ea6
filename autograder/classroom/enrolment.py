"""Who is in the class after a download, with their dates, and what the instructor should know."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autograder.classroom import outputs
from autograder.errors import AutograderError
from autograder.gradebook.store import Gradebook
from autograder.platforms.extensions import Extension, apply_extensions
from autograder.platforms.intake.download import Download
from autograder.platforms.intake.handin import FileUse, HandIn
from autograder.records.grades import Student
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline

IDS_SHOWN = 10


@dataclass
class Enrolment:
    hand_ins: list[HandIn]
    students: list[tuple[Student, str]]  # each with the fingerprint of their work
    dropped: list[str]
    choices: dict[str, str]
    late: LatePolicy
    strays: list[FileUse]
    notices: list[str]

    def save(self, book: Gradebook) -> None:
        book.save_setting("late", self.late)
        book.save_setting("choices", self.choices)
        book.enrol(self.students)
        book.remove(self.dropped)
        for student_id in self.dropped:
            outputs.feedback_path(book.folder, student_id).unlink(missing_ok=True)

    def file_table(self) -> Iterator[Sequence[str]]:
        yield FileUse._fields
        yield from sorted([*self.strays, *(use for each in self.hand_ins for use in each.files)])


def plan(
    book: Gradebook,
    download: Download,
    outline: Outline,
    late: LatePolicy,
    extensions: Sequence[Extension],
    choose: Mapping[str, str] | None,
    drop_missing: bool,
) -> Enrolment:
    """Changes nothing, so a refusal leaves the gradebook as it was."""
    _refuse_another_assignment(book, outline)
    if unknown := sorted(set(choose or ()) - set(download.student_ids)):
        raise AutograderError(f"No submission is from {_listed(unknown)}, so none can be chosen.")
    choices = (book.setting("choices", dict[str, str]) or {}) | dict(choose or {})
    hand_ins = list(download.hand_ins(outline.template_code, choices))
    notices = [*download.notices]
    notices += [f"{each.student.student_id}: {text}" for each in hand_ins for text in each.notices]

    everyone = [(hand_in.student, hand_in.fingerprint) for hand_in in hand_ins]
    missing = [pair for pair in book.enrolled() if pair[0].student_id not in download.student_ids]
    missing_ids = [student.student_id for student, _ in missing]
    if missing and not drop_missing:
        everyone += missing
        notices.append(
            f"Kept from an earlier run, and not in these submissions: {_listed(missing_ids)}. "
            "--drop-missing removes them."
        )

    students, unused = apply_extensions([student for student, _ in everyone], extensions)
    # Canvas marks those who were late, so its other submissions need no time.
    untimed = [s.student_id for s in students if not s.submitted_at and s.platform != "canvas"]
    if late.percent_per_day and not late.due:
        notices.append("[late] in assignment.toml has no `due`, so its penalty does not apply.")
    elif late.percent_per_day and untimed:
        notices.append(
            f"No late penalty for {_listed(untimed)}: the download does not say when they came. "
            "Give the times in the `submitted` column of the extensions file."
        )
    return Enrolment(
        hand_ins=hand_ins,
        students=[(student, pair[1]) for student, pair in zip(students, everyone, strict=True)],
        dropped=missing_ids if drop_missing else [],
        choices=choices,
        late=late,
        strays=download.strays,
        notices=notices + unused,
    )


def _refuse_another_assignment(book: Gradebook, outline: Outline) -> None:
    earlier = book.setting("outline", Outline)
    # A renamed folder or a new title alone is still the same assignment.
    if earlier and earlier.name != outline.name and earlier.template_code != outline.template_code:
        raise AutograderError(
            f"{book.folder} holds the grades of {earlier.name}, not {outline.name}. "
            "Give another output folder."
        )


def _listed(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - IDS_SHOWN} more" if len(ids) > IDS_SHOWN else ""
    return ", ".join(ids[:IDS_SHOWN]) + more
