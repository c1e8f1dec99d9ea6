"""A notebook, a folder or a zip, recognised by its contents and divided among its students."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.platforms.intake import layouts
from autograder.platforms.intake.canvas_names import canvas
from autograder.platforms.intake.files import File, Reader, is_notebook, is_zip, list_folder
from autograder.platforms.intake.handin import FileUse, HandIn, Part, Sorter
from autograder.platforms.intake.layouts import Claim, Claims, Listing
from autograder.platforms.intake.nbgrader_folders import nbgrader
from autograder.platforms.matching import name_key, short_digest
from autograder.records.grades import Student

MAX_ID_BYTES = 200
NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]')
# The most particular first: a student's own file name can look like Canvas's.
LAYOUTS = (
    layouts.pulled,
    layouts.gradescope,
    layouts.moodle,
    layouts.blackboard,
    layouts.brightspace,
    canvas,
    nbgrader,
)


class Download:
    def __init__(
        self,
        source: Path,
        *,
        skip: Collection[Path] = (),
        assignment: str = "",
        zone: tzinfo | None = None,
    ) -> None:
        """Lists `source`, leaving out the folders in `skip`. Nothing is unpacked yet.

        `assignment` is the name of the assignment's folder, which nbgrader's layout repeats.
        `zone` is the late policy's, which explains an abbreviation such as EST.
        """
        self._assignment, self._zone = assignment, zone
        self.reader = Reader()
        self.strays: list[FileUse] = []  # the files that are nobody's work
        self.notices: list[str] = []
        self._parts: dict[str, list[Part]] = defaultdict(list)
        try:
            self._divide(source, self._list(source, skip))
        except BaseException:
            self.reader.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reader.close()

    @property
    def student_ids(self) -> Collection[str]:
        return self._parts.keys()

    def hand_ins(
        self, template: Sequence[str] = (), choices: Mapping[str, str] | None = None
    ) -> Iterator[HandIn]:
        """`template` is the blank notebook's code. `choices` names a student's notebook."""
        for student_id, parts in sorted(self._parts.items()):
            yield Sorter(parts, self.reader).sort(template, (choices or {}).get(student_id))

    def _list(self, source: Path, skip: Collection[Path]) -> list[File]:
        if source.is_dir():
            return list(list_folder(source.resolve(), {path.resolve() for path in skip}))
        if not source.is_file():
            raise AutograderError(f"{source} does not exist. Give a notebook, a folder or a zip.")
        if is_notebook(source.name):
            return [File(source.name, source.stat().st_size, local=source.resolve())]
        if is_zip(source.name):
            return self.reader.list_zip(File("", 0, local=source))
        raise AutograderError(f"{source} is not a notebook (.ipynb), a folder or a zip.")

    def _divide(self, source: Path, files: list[File]) -> None:
        wanted = {file.path: file for file in files if not _belongs_to_nobody(file)}
        wrapper, claims = self._recognise(source, wanted)
        if not claims and source.is_file() and is_zip(source.name) and _one_answer(wanted):
            owner = (Student(student_id=source.stem),)
            wrapper, claims = "", {path: Claim(owner, path) for path in wanted}

        parts: list[Part] = []
        for file in files:
            path = file.path.removeprefix(wrapper)
            claim = None if _belongs_to_nobody(file) else claims.get(path) or layouts.plain(path)
            if claim and claim.notice:
                self.notices.append(f"{file.label}: {claim.notice}")
            if claim is None or not claim.students:
                self._set_aside(file, Claim(()) if file.is_clutter else claim)
                continue
            if claims and path not in claims:
                self.notices.append(
                    f"{file.label} is not named like the rest of the download; "
                    f"it counts as the work of {claim.students[0].student_id!r}"
                )
            parts += [Part(student, claim.path, file) for student in claim.students]
        self._file_by_student(parts)
        if not self._parts:
            refusals = [stray.note for stray in self.strays if stray.use == "refused"]
            raise AutograderError(
                f"{source} holds no notebook (.ipynb) to grade. {' '.join(refusals[:3])}".strip()
            )

    def _file_by_student(self, parts: Sequence[Part]) -> None:
        ids = _distinct_ids({part.student for part in parts})
        for part in parts:
            student = replace(part.student, student_id=ids[part.student])
            self._parts[student.student_id].append(part._replace(student=student))
        changed = {(s.student_id, new) for s, new in ids.items() if new != safe_id(s.student_id)}
        for given, new in sorted(changed):
            self.notices.append(f"{given!r} is graded as {new!r}, since another has the same id")

    def _recognise(self, source: Path, files: dict[str, File]) -> tuple[str, Claims]:
        """The folders around the whole download, and its platform's reading of what is inside."""
        zipped = source.is_file() and is_zip(source.name)
        wrapper, folder = "", source.stem if zipped else source.resolve().name
        while True:
            listing = Listing(files, self.reader, folder, self._assignment, self._zone)
            # A student's folder can hold any number of files, so count what lies at the top.
            entries = {_top(path) for path in files if "/" in path or layouts.plain(path)}
            for layout in LAYOUTS:
                claims = layout(listing)
                if claims and 2 * len(entries & {_top(path) for path in claims}) >= len(entries):
                    return wrapper, claims
            if len({_top(path) for path in files}) != 1 or any("/" not in path for path in files):
                break
            folder = _top(next(iter(files)))
            wrapper += f"{folder}/"
            files = {path.partition("/")[2]: file for path, file in files.items()}
        # Zipping a class's folder wraps it. In a folder on disk, a lone subfolder is a student.
        is_wrapped = zipped and len(entries) > 1 and not _one_answer(files)
        return (wrapper if is_wrapped else ""), {}

    def _set_aside(self, file: File, claim: Claim | None) -> None:
        if file.refusal:
            note = f"{file.label} was refused: {file.refusal}."
            self.strays.append(FileUse(file.label, "", "refused", note))
            self.notices.append(note)
        elif claim:
            self.strays.append(FileUse(file.label, "", "ignored", claim.ignored_as))
        else:
            self.strays.append(FileUse(file.label, "", "ignored", "not a notebook or a zip"))
            self.notices.append(f"{file.label} was not graded: it is not a notebook or a zip")


def _distinct_ids(students: Collection[Student]) -> dict[Student, str]:
    """An id for each that nobody else has, even as a file's name where letter case is ignored."""
    names = defaultdict(set)
    for student in students:
        names[student.student_id].add(name_key(student.name))
    ids = {}
    for student in students:
        shared = len(names[student.student_id] - {""}) > 1 and student.name
        ids[student] = safe_id(
            f"{student.student_id}-{student.name}" if shared else student.student_id
        )

    spellings = defaultdict(set)
    for student_id in ids.values():
        spellings[student_id.casefold()].add(student_id)
    for student, student_id in ids.items():
        if len(spellings[student_id.casefold()]) > 1 and student_id != student_id.casefold():
            ids[student] = f"{student_id}-{short_digest(student_id)}"
    return ids


def safe_id(student_id: str) -> str:
    """The id itself, unless it could not be a file's name. Then one that is still its own."""
    student_id = unicodedata.normalize("NFC", student_id)
    cut = student_id.encode()[:MAX_ID_BYTES].decode(errors="ignore")
    safe = NOT_IN_FILE_NAMES.sub("_", cut)
    if safe == student_id and safe:
        return safe
    return f"{safe}-{short_digest(student_id)}"


def _belongs_to_nobody(file: File) -> bool:
    return file.is_clutter or file.path.startswith("/") or bool(re.match(r"\w:/", file.path))


def _top(path: str) -> str:
    return path.partition("/")[0]


def _one_answer(paths: Collection[str]) -> bool:
    """Whether these look like one student's notebook, with any helpers, and not like a class."""
    work = [path for path in paths if is_notebook(path) or is_zip(path)]
    return len(work) == 1 and is_notebook(work[0]) and "/" not in work[0]
