"""An assignment packed as JSON, and assignment.json: the part of it that students receive."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.errors import AutograderError
from autograder.notebook.code import builds_on
from autograder.records.late import LatePolicy

MANIFEST_FILE = "assignment.json"
FORMAT = 1


class PackedAssignment(Struct):
    """As it travels to a student, to Gradescope or to a cluster. Its files travel beside it."""

    format: int
    assignment: Assignment
    expected: ExpectedValues | None

    @classmethod
    def unpack(cls, content: bytes, folder: Path) -> Self:
        """`folder` is where the assignment's files are on this machine."""
        packed = msgspec.json.decode(content, type=cls)
        packed.assignment = replace(packed.assignment, folder=str(folder))
        return packed


class Manifest(PackedAssignment):
    expected: ExpectedValues
    files: dict[str, str]  # the data and checks that came with it -> their checksums
    builds_on: dict[str, list[str]] = {}  # a question -> the earlier ones that its solution uses

    def changed_files(self) -> list[str]:
        own = {file.name for file in self.assignment.file_table() if file.handed_in}
        paths = {name: self.assignment.root / name for name in self.files if name not in own}
        return [
            name
            for name, path in paths.items()
            if not path.is_file() or _checksum(path.read_bytes()) != self.files[name]
        ]


def student_manifest(
    assignment: Assignment, expected: ExpectedValues, files: Mapping[str, bytes]
) -> bytes:
    """`files` leaves out those that students change and hand in."""
    tool = assignment.without_hidden_tests().other_tool
    public = replace(
        assignment,
        folder="",
        other_tool=tool
        and replace(tool, files=tuple(name for name in tool.files if name in files)),
        settings=replace(assignment.settings, data=(), late=LatePolicy()),
        questions=tuple(replace(q, rubric=(), model_answer="") for q in assignment.questions),
        cells=tuple(
            replace(cell, solution=None, place="", attachments={})
            for cell in assignment.cells
            if cell.template is not None
        ),
    )
    values = ExpectedValues(format=expected.format, checksums={}, public=expected.public)
    checksums = {name: _checksum(content) for name, content in files.items()}
    code = [cell for cell in assignment.cells if cell.kind == "code"]
    behind = builds_on((cell.question, cell.solution or "") for cell in code)
    earlier = {question: sorted(names) for question, names in behind.items() if names}
    manifest = Manifest(FORMAT, public, values, checksums, earlier)
    return msgspec.json.format(msgspec.json.encode(manifest))


def find_manifest(start: Path) -> Manifest:
    """Looks in `start` and the folders above it."""
    folders = [start.resolve(), *start.resolve().parents]
    path = next((f / MANIFEST_FILE for f in folders if (f / MANIFEST_FILE).is_file()), None)
    if path is None:
        raise AutograderError(
            f"There is no {MANIFEST_FILE} in {start.resolve()}. "
            "Keep the notebook in the folder that student.zip unpacked to."
        )
    try:
        manifest = Manifest.unpack(path.read_bytes(), path.parent)
    except msgspec.DecodeError as error:
        raise AutograderError(f"{path} is damaged ({error}). Take it from student.zip.") from error
    if manifest.format > FORMAT:
        raise AutograderError(f"{path} needs the newer ml-autograder that came in student.zip.")
    return manifest


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()  # Git changes line ends
