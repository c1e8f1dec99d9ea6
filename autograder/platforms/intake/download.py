"""A notebook, a folder or a zip, recognised by its contents and divided among its students."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.platforms.intake import layouts
from autograder.platforms.intake.files import File, Reader, is_notebook, is_zip, list_folder
from autograder.platforms.intake.handin import FileUse, HandIn, Part, Sorter
from autograder.platforms.intake.layouts import Claim
from autograder.records.grades import Student

MAX_ID_BYTES = 200
NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]')


class Download:
    def __init__(self, source: Path, *, skip: Collection[Path] = (), assignment: str = "") -> None:
        """Lists `source`, leaving out the folders in `skip`. Nothing is unpacked yet.

        `assignment` is the name of the assignment's folder, which nbgrader's layout repeats.
        """
        self._assignment = assignment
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
        wrapper, claims = self._recognise(wanted, zipped=source.is_file() and is_zip(source.name))
        if not claims and source.is_file() and is_zip(source.name) and _one_answer(wanted):
            owner = (Student(student_id=source.stem),)
            wrapper, claims = "", {path: Claim(owner, path) for path in wanted}

        for file in files:
            path = file.path.removeprefix(wrapper)
            claim = None if _belongs_to_nobody(file) else claims.get(path) or layouts.plain(path)
            if claim is None or not claim.students:
                self._set_aside(file, expected=claim is not None or file.is_clutter)
                continue
            if claim.doubt:
                self.notices.append(f"{file.label}: {claim.doubt}")
            if claims and path not in claims:
                self.notices.append(
                    f"{file.label} is not named like the rest of the download; "
                    f"it counts as the work of {claim.students[0].student_id!r}"
                )
            for student in claim.students:
                student = replace(student, student_id=safe_id(student.student_id))
                self._parts[student.student_id].append(Part(student, claim.path, file))
        if not self._parts:
            refusals = [stray.note for stray in self.strays if stray.use == "refused"]
            raise AutograderError(
                f"{source} holds no notebook (.ipynb) to grade. {' '.join(refusals[:3])}".strip()
            )

    def _recognise(self, files: dict[str, File], zipped: bool) -> tuple[str, layouts.Claims]:
        """The folders around the whole download, and its platform's reading of what is inside."""
        wrapper = ""
        while True:
            # A student's folder can hold any number of files, so count what lies at the top.
            entries = {_top(path) for path in files if "/" in path or layouts.plain(path)}
            for layout in layouts.LAYOUTS:
                claims = layout(files, self.reader)
                if claims and 2 * len(entries & {_top(path) for path in claims}) >= len(entries):
                    return wrapper, claims
            if len({_top(path) for path in files}) != 1 or any("/" not in path for path in files):
                break
            wrapper += _top(next(iter(files))) + "/"
            files = {path.partition("/")[2]: file for path, file in files.items()}
        # Zipping a class's folder wraps it. In a folder on disk, a lone subfolder is a student.
        return wrapper if zipped and len(entries) > 1 and not _one_answer(files) else "", {}

    def _set_aside(self, file: File, expected: bool) -> None:
        if file.refusal:
            note = f"{file.label} was refused: {file.refusal}."
            self.strays.append(FileUse(file.label, "", "refused", note))
            self.notices.append(note)
        elif expected:
            self.strays.append(FileUse(file.label, "", "ignored", "left by a program"))
        else:
            self.strays.append(FileUse(file.label, "", "ignored", "not a notebook or a zip"))
            self.notices.append(f"{file.label} was not graded: it is not a notebook or a zip")


def safe_id(student_id: str) -> str:
    """The id itself, unless it could not be a file's name. Then one that is still its own."""
    student_id = unicodedata.normalize("NFC", student_id)
    cut = student_id.encode()[:MAX_ID_BYTES].decode(errors="ignore")
    safe = NOT_IN_FILE_NAMES.sub("_", cut)
    if safe == student_id and safe:
        return safe
    return f"{safe}-{hashlib.sha256(student_id.encode()).hexdigest()[:8]}"


def _belongs_to_nobody(file: File) -> bool:
    return file.is_clutter or file.path.startswith("/") or bool(re.match(r"\w:/", file.path))


def _top(path: str) -> str:
    return path.partition("/")[0]


def _one_answer(paths: Collection[str]) -> bool:
    """Whether these look like one student's notebook, with any helpers, and not like a class."""
    work = [path for path in paths if is_notebook(path) or is_zip(path)]
    return len(work) == 1 and is_notebook(work[0]) and "/" not in work[0]
