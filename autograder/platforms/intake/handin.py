"""What one student handed in: the latest attempt, its notebook and the files that go with it."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from msgspec.structs import replace

from autograder.platforms.intake import choice
from autograder.platforms.intake.files import (
    BOMB,
    ESCAPE,
    MAX_NAME_BYTES,
    MAX_STUDENT_BYTES,
    MAX_STUDENT_FILES,
    MEGABYTE,
    BadFile,
    File,
    Reader,
    is_notebook,
    is_zip,
)
from autograder.records.grades import Student
from autograder.records.submission import Submission

MAX_ZIP_DEPTH = 3
MAX_ZIPS = 100
MAX_NOTEBOOKS_COMPARED = 200
# Canvas renames a file that the student has uploaded before: hw.ipynb, hw-1.ipynb, hw-<uuid>.ipynb.
CANVAS_RENAME = re.compile(r"-(?:\d{1,2}|[0-9a-f]{8}-[0-9a-f-]{27})(?=\.(?:ipynb|py|zip)$)")

Use = Literal["notebook", "helper", "unpacked", "superseded", "ignored", "refused"]
SUPERSEDED: tuple[Use, str] = ("superseded", "by a later upload")


class Part(NamedTuple):
    student: Student  # as of this file's attempt
    path: str  # as the student named it; empty for a receipt or a text entry
    file: File


class FileUse(NamedTuple):
    file: str
    student_id: str
    use: Use
    note: str = ""


@dataclass
class HandIn:
    student: Student
    notebook: File | None = None
    helpers: dict[str, File] = field(default_factory=dict)
    problem: str = ""  # why there is nothing to grade
    choices: tuple[str, ...] = ()  # the notebooks, when a person has to choose
    fingerprint: str = ""  # of the notebook and its helpers
    upload: str = ""  # a fingerprint of all the files, whichever notebook is chosen
    file_names: tuple[str, ...] = ()  # of the notebooks and zips, as the student named them
    saved_at: float | None = None  # the date of the newest file
    files: list[FileUse] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def unpack(self, reader: Reader, folder: Path) -> Submission:
        """Raises BadFile. No path from a zip becomes a path on disk."""
        if self.notebook is None:
            raise BadFile(self.problem)
        folder.mkdir()
        name = re.sub(r"[^\w .()-]", "_", posixpath.basename(self.notebook.path))[-60:]
        return Submission(
            student_id=self.student.student_id,
            notebook=str(reader.on_disk(self.notebook, folder / name)),
            helpers={
                path: str(reader.on_disk(file, folder / str(number)))
                for number, (path, file) in enumerate(self.helpers.items())
            },
        )


def fingerprint(notebook: File, helpers: Mapping[str, File], reader: Reader) -> str:
    contents = [("", notebook), *sorted(helpers.items())]
    return _digest([(path, file.size, reader.checksum(file)) for path, file in contents])


class Sorter:
    """Decides what each file of one student is for."""

    def __init__(self, parts: Sequence[Part], reader: Reader) -> None:
        self._parts = sorted(parts, key=_upload_order)
        self._reader = reader
        self._uses: dict[File, tuple[Use, str]] = {}
        self._bytes = self._files = self._zips = 0
        self._hand_in = HandIn(self._parts[-1].student)

    def sort(self, template: Sequence[str], chosen: str | None) -> HandIn:
        hand_in = self._hand_in
        self._describe_upload()
        try:
            self._sort(template, chosen)
            assert hand_in.notebook
            hand_in.fingerprint = fingerprint(hand_in.notebook, hand_in.helpers, self._reader)
        except BadFile as error:
            hand_in.notebook, hand_in.helpers = None, {}
            hand_in.problem, hand_in.fingerprint = str(error), hand_in.upload
        for part in self._parts:
            self._uses.setdefault(part.file, ("ignored", ""))
        student_id = hand_in.student.student_id
        hand_in.files = [FileUse(f.label, student_id, *use) for f, use in self._uses.items()]
        return hand_in

    def _describe_upload(self) -> None:
        work = [part for part in self._parts if part.path and not part.file.is_clutter]
        contents = []
        for part in work:
            checksum = 0
            if part.file.size <= MAX_STUDENT_BYTES:
                with suppress(BadFile):  # sorting reports it
                    checksum = self._reader.checksum(part.file)
            contents.append((part.file.size, checksum))
        names = [posixpath.basename(part.path) for part in work]
        dates = [part.file.saved_at for part in work if part.file.saved_at]
        self._hand_in.upload = _digest(sorted(contents))
        self._hand_in.file_names = tuple(n for n in names if is_notebook(n) or is_zip(n))
        self._hand_in.saved_at = max(dates, default=None)

    def _sort(self, template: Sequence[str], chosen: str | None) -> None:
        parts = self._latest(self._parts)
        notebooks = [part for part in parts if is_notebook(part.path)]
        notebook = self._choose(notebooks, template, chosen)
        self._hand_in.notebook = notebook.file
        self._uses[notebook.file] = ("notebook", "")
        others = [part for part in parts if not is_notebook(part.path)]
        self._place_helpers(others, notebook)

        # A file that came after the notebook is part of the answer, so it sets the time.
        used = [notebook, *(part for part in others if self._uses[part.file][0] == "helper")]
        last = max(used, key=_upload_order).student
        marked_late = any(part.student.marked_late for part in used)
        self._hand_in.student = replace(last, marked_late=marked_late)
        earlier = [part for part in self._parts if self._uses.get(part.file) == SUPERSEDED]
        if any(is_notebook(part.path) or is_zip(part.path) for part in earlier):
            self._hand_in.notices.append(f"resubmitted; graded the latest, {notebook.file.label}")

    def _latest(self, parts: Sequence[Part]) -> list[Part]:
        """The last attempt that has a notebook, and the last version of each other file."""
        names = {part.path for part in parts}
        kept: dict[str, list[Part]] = {}
        final: Part | None = None
        for part in reversed(parts):
            if not part.path:
                self._uses[part.file] = ("ignored", "a receipt or a text entry")
                continue
            name = part.path
            if part.student.platform == "canvas" and CANVAS_RENAME.sub("", name) in names:
                name = CANVAS_RENAME.sub("", name)
            newer = kept.get(name)
            outdated = final and _time(part) < _time(final) and (is_notebook(name) or is_zip(name))
            if outdated or (newer and _upload_order(part) < _upload_order(newer[0])):
                self._uses[part.file] = SUPERSEDED
                continue
            found = list(self._expand(part, 0))
            kept.setdefault(name, []).extend(found)
            if final is None and any(is_notebook(each.path) for each in found):
                final = part
        return [part for found in kept.values() for part in found]

    def _expand(self, part: Part, depth: int) -> Iterator[Part]:
        """The part itself, or its contents if it is a zip with a notebook in it."""
        file = part.file
        if file.refusal:
            self._refuse(file, f"{file.label} was refused: {file.refusal}.")
            return
        if file.is_clutter or File(part.path, 0).is_clutter:
            self._uses[file] = ("ignored", "left by an editor or the system")
            return
        self._count(file)
        if not is_zip(part.path):
            yield part
            return
        try:
            inside = self._list_zip(file, depth)
        except BadFile as error:
            self._refuse(file, str(error))
            return
        if not any(is_notebook(f.path) or is_zip(f.path) for f in inside):
            yield part  # data that the notebook unpacks itself
            return
        self._uses[file] = ("unpacked", "")
        for member in inside:
            inner = Part(part.student, f"{part.path}/{member.path}", member)
            yield from self._expand(inner, depth + 1)

    def _count(self, file: File) -> None:
        self._uses[file] = ("ignored", "")
        self._bytes += file.size
        self._files += 1
        self._zips += is_zip(file.path)
        if self._bytes > MAX_STUDENT_BYTES:
            raise BadFile(f"The files come to over {MAX_STUDENT_BYTES // MEGABYTE} MB.")
        if self._files > MAX_STUDENT_FILES or self._zips > MAX_ZIPS:
            raise BadFile(f"There are over {MAX_STUDENT_FILES:,} files or {MAX_ZIPS} zips.")

    def _list_zip(self, file: File, depth: int) -> list[File]:
        if depth >= MAX_ZIP_DEPTH:
            raise BadFile(f"{file.label} was refused: zips are nested over {MAX_ZIP_DEPTH} deep.")
        inside = self._reader.list_zip(file)
        for member in inside:
            if member.refusal in (ESCAPE, BOMB):
                raise BadFile(f"{file.label} was refused for {member.path}: {member.refusal}.")
        return inside

    def _refuse(self, file: File, why: str) -> None:
        self._uses[file] = ("refused", why)
        if file.refusal == ESCAPE or not file.is_clutter:
            self._hand_in.notices.append(why)

    def _choose(self, notebooks: list[Part], template: Sequence[str], chosen: str | None) -> Part:
        if not notebooks:
            refusals, self._hand_in.notices = self._hand_in.notices, []
            raise BadFile(" ".join(refusals[:3]) or "No notebook (.ipynb) was handed in.")
        if len(notebooks) > MAX_NOTEBOOKS_COMPARED:
            raise BadFile(f"Over {MAX_NOTEBOOKS_COMPARED} notebooks were handed in.")
        by_file = {part.file: part for part in sorted(notebooks, key=lambda p: len(p.path))}
        named = [f for f, part in by_file.items() if chosen in (f.label, part.path)]
        named = named or [f for f in by_file if f.label.endswith(f"/{chosen}")]
        left = named if len(named) == 1 else choice.candidates([*by_file], self._reader, template)
        if len(left) > 1:
            paths = {by_file[file].path for file in left}
            names = paths if len(paths) == len(left) else {file.label for file in left}
            self._hand_in.choices = tuple(sorted(names))
            listed = ", ".join(self._hand_in.choices)
            raise BadFile(f"Several notebooks could be the answer, so none was graded: {listed}.")
        for file in by_file:
            self._uses[file] = ("ignored", "another notebook was graded")
        if len(by_file) > 1:
            why = "as you chose" if left is named else "the others are copies, blank or unrelated"
            self._hand_in.notices.append(
                f"of {len(by_file)} notebooks, graded {left[0].label} ({why})"
            )
        return by_file[left[0]]

    def _place_helpers(self, parts: list[Part], notebook: Part) -> None:
        """Files in the notebook's folder keep their place. Those above it move down to it."""
        home = posixpath.dirname(notebook.path)
        helpers = self._hand_in.helpers
        folders: set[str] = set()

        def place(path: str, file: File) -> None:
            parents = {str(parent) for parent in PurePosixPath(path).parents}
            too_long = any(len(name.encode()) > MAX_NAME_BYTES for name in path.split("/"))
            if not (path in helpers or path in folders or parents & helpers.keys() or too_long):
                helpers[path] = file
                folders.update(parents)
                self._uses[file] = ("helper", "")

        def shared(part: Part) -> str:
            return posixpath.commonpath([home, posixpath.dirname(part.path)])

        for part in sorted(parts, key=lambda part: -len(shared(part))):
            self._uses[part.file] = ("ignored", "its name clashes with another file's")
            place(part.path.removeprefix(shared(part)).lstrip("/"), part.file)
        if notebook.student.platform == "canvas":
            for path, file in list(helpers.items()):
                place(CANVAS_RENAME.sub("", path), file)


def _digest(contents: object) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:32]


def _time(part: Part) -> float:
    time = part.student.submitted_at
    return time.timestamp() if time else 0


def _upload_order(part: Part) -> tuple[float, int]:
    attempt = part.student.attempt
    return _time(part), int(attempt) if attempt.isdecimal() else 0
