"""An assignment, as everything after loading sees it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import replace

from autograder.assignment.other_tool import Case, OtherTool
from autograder.assignment.settings import Settings
from autograder.notebook.code import find_blanks
from autograder.records.gradescope import GradescopeSettings
from autograder.records.late import LatePolicy
from autograder.records.outline import Outline, Question

PUBLIC_CHECKS = Path("checks/public.py")
HIDDEN_CHECKS = Path("checks/hidden.py")

_SHARED_CHECKS = (PUBLIC_CHECKS.as_posix(), "checks/conftest.py")
_CLUTTER = (".", "__pycache__", "__MACOSX")

Role = Literal["provided", "heading", "answer", "check"]


class MasterCell(Struct, frozen=True, kw_only=True):
    """A cell in both of its forms. A form is None where that notebook leaves the cell out."""

    id: str
    kind: Literal["code", "markdown"]
    template: str | None
    solution: str | None
    role: Role = "provided"
    question: str | None = None
    locked: bool = False
    place: str = ""  # where the author finds it
    attachments: dict[str, Any] = {}
    metadata: dict[str, Any] | UnsetType = UNSET  # by which another tool knows the cell


class AssignmentFile(Struct, frozen=True, kw_only=True):
    """Who gets one of the instructor's files. Grading has them all."""

    name: str  # its path from the assignment's folder
    received: bool = False  # by students, in their bundle
    beside_notebook: bool = False  # when it is graded
    handed_in: bool = False  # by each student, so that the instructor's is a solution


class Assignment(Struct, frozen=True, kw_only=True):
    folder: str
    name: str
    settings: Settings
    questions: tuple[Question, ...]  # points of autograded ones are known once checks are collected
    cells: tuple[MasterCell, ...]
    cell_seconds: dict[str, float] = {}  # questions that raise the limit
    # Set for an Otter or nbgrader course.
    other_tool: OtherTool | UnsetType = field(default=UNSET, name="foreign")

    @property
    def root(self) -> Path:
        return Path(self.folder)

    @property
    def notebook_name(self) -> str:
        return f"{self.name}.ipynb"

    @property
    def tool(self) -> str:
        """The name of the other tool, or nothing for our own format."""
        return self.other_tool.name if self.other_tool else ""

    @property
    def kernel_tests(self) -> dict[str, tuple[Case, ...]]:
        """Another tool's tests, by question."""
        return self.other_tool.tests if self.other_tool else {}

    @property
    def check_files(self) -> list[Path]:
        paths = [self.root / PUBLIC_CHECKS, self.root / HIDDEN_CHECKS]
        return [path for path in paths if path.exists() and not self.other_tool]

    @property
    def outline(self) -> Outline:
        code = tuple(cell.template for cell in self.cells if cell.kind == "code" and cell.template)
        return Outline(
            name=self.name, title=self.settings.title, questions=self.questions, template_code=code
        )

    @property
    def gives_follow_through(self) -> bool:
        """A student's copy has no solution to stand in."""
        wanted = self.settings.follow_through
        is_on = not self.other_tool if wanted is UNSET else wanted
        return is_on and any(cell.solution for cell in self.cells)

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)

    def seconds_allowed(self, question: str | None) -> float:
        return self.cell_seconds.get(question or "", self.settings.limits.cell_seconds)

    def files(self, folder: str) -> dict[str, str]:
        """The files below a folder of the assignment: path from its root -> absolute path."""
        if self.other_tool:
            return {}  # such a course gives no folder a meaning
        found = {p.relative_to(self.root): p for p in sorted((self.root / folder).rglob("*"))}
        return {
            name.as_posix(): str(path)
            for name, path in found.items()
            if path.is_file() and not any(part.startswith(_CLUTTER) for part in name.parts)
        }

    def file_table(self) -> list[AssignmentFile]:
        if self.other_tool:
            given = self.other_tool.files
            own = [Path(name).as_posix() for name in self.other_tool.students_own]
            return [
                AssignmentFile(
                    name=name,
                    received=name in given,
                    beside_notebook=name not in own,
                    handed_in=name in own,
                )
                for name in dict.fromkeys([*given, *self.other_tool.grader_files, *own])
            ]
        data, holdout, checks = map(self.files, ["data", "holdout", "checks"])
        return [
            *(AssignmentFile(name=name, received=True, beside_notebook=True) for name in data),
            *(AssignmentFile(name=name) for name in holdout),
            *(AssignmentFile(name=name, received=name in _SHARED_CHECKS) for name in checks),
        ]

    def located(self, wanted: Callable[[AssignmentFile], bool] = lambda _: True) -> dict[str, str]:
        """Files of the table: name -> absolute path. One that students write may not be there."""
        paths = {file: self.root / file.name for file in self.file_table() if wanted(file)}
        return {
            file.name: str(path)
            for file, path in paths.items()
            if not file.handed_in or path.is_file()
        }

    def without_hidden_tests(self) -> "Assignment":
        return replace(self, other_tool=self.other_tool and self.other_tool.without_hidden_tests())

    def name_blank(self, label: str, question: str | None) -> str:
        """Say that a blank is unfilled. `label` comes from the kernel: only ours are repeated."""
        limit = self.question(question).number if question else len(self.questions)
        holders = []
        for cell in self.cells:
            if cell.question and cell.kind == "code":
                labels = [blank.label for blank in find_blanks(cell.template or "")]
                if label in labels:
                    holders.append(self.question(cell.question).number)
        if number := max((n for n in holders if n <= limit), default=0):
            return f"{label} in question {number} is still ?"
        return "A blank that this question needs is still ?"

    def checksums(self) -> dict[str, str]:
        """Of all that a reference run depends on."""
        sources = [cell.solution for cell in self.cells if cell.kind == "code"]
        checks = self.files("checks")
        data = self.located(lambda file: file.name not in checks)
        return {
            "master": hashlib.sha256(
                msgspec.json.encode([self.settings.seed, sources])
            ).hexdigest(),
            "data": _checksum(data),
            "checks": _checksum(checks),
        }

    def fingerprint(self) -> str:
        """Changes whenever an autograded result could."""
        cells = tuple(replace(cell, place="") for cell in self.cells)
        settings = replace(
            self.settings, late=LatePolicy(), gradescope=GradescopeSettings(), student_zip_url=""
        )
        tool = self.other_tool and replace(self.other_tool, notices=())
        timeless = replace(self, folder="", cells=cells, settings=settings, other_tool=tool)
        return hashlib.sha256(msgspec.json.encode([timeless, self.checksums()])).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(files: dict[str, str]) -> str:
    each = {name: file_checksum(Path(path)) for name, path in files.items()}
    return hashlib.sha256(msgspec.json.encode(each, order="sorted")).hexdigest()
