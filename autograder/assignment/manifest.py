"""assignment.json: the part of an assignment that the student's bundle carries."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.model import Assignment
from autograder.errors import AutograderError
from autograder.records.late import LatePolicy

MANIFEST_FILE = "assignment.json"
FORMAT = 1


class Manifest(Struct):
    format: int
    assignment: Assignment
    expected: ExpectedValues
    files: dict[str, str]  # the data and checks that came with it -> their checksums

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
    public = replace(
        assignment.without_hidden_tests(),
        folder="",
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
    return msgspec.json.format(msgspec.json.encode(Manifest(FORMAT, public, values, checksums)))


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
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise AutograderError(f"{path} is damaged ({error}). Take it from student.zip.") from error
    if manifest.format > FORMAT:
        raise AutograderError(f"{path} needs the newer ml-autograder that came in student.zip.")
    manifest.assignment = replace(manifest.assignment, folder=str(path.parent))
    return manifest


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()  # Git changes line ends
