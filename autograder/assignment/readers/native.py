"""A master in our own format."""

import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from autograder.assignment import wording
from autograder.assignment.model import Assignment, MasterCell
from autograder.assignment.readers.base import BlockReader, model_answer, provided_texts, text_forms
from autograder.assignment.readers.files import unfenced
from autograder.assignment.readers.markers import MarkupError, read_marker
from autograder.assignment.readers.solutions import split_code
from autograder.assignment.settings import Settings, convert
from autograder.errors import AssignmentError
from autograder.notebook.code import find_bindings, find_blanks
from autograder.notebook.reading import Notebook
from autograder.records.limits import Positive
from autograder.records.outline import RubricItem
from autograder.records.results import Cell

_MARKER_IN_TEXT = re.compile(r"^#+ *((?:BEGIN|END)[ _]+[A-Z]+)\s*$|# *SOLUTION *$", re.MULTILINE)
_IGNORED_CELL = re.compile(r"\n*## *ignore *##", re.IGNORECASE)
_LOCKED = re.compile(r"^# *LOCKED *$", re.MULTILINE)


class QuestionSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z][\w.-]*$", max_length=50)]
    title: str = ""
    points: Annotated[float, Meta(ge=0)] | None = None
    manual: bool = False
    extra_credit: bool = False
    cell_seconds: Positive | None = None
    rubric: tuple[RubricItem, ...] = ()


class NativeReader(BlockReader):
    how_to_keep_back = "Move it out of data/, or move the code into the master"

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self._cell_seconds: dict[str, float] = {}
        self._ids: Counter[str] = Counter()

    @staticmethod
    def recognises(notebook: Notebook) -> bool:
        return False  # it is known by its folder

    def blanked(self, text: str, is_code: bool) -> str:
        return split_code(text)[1]

    def _read(self, notebook: Notebook) -> Assignment:
        name = self.path.parent.resolve().name
        setup = wording.setup_cell(name, self.settings)
        self._add("code", setup, setup, name="setup")
        for cell in notebook.cells:
            if not _IGNORED_CELL.match(cell.source):
                for piece in unfenced(cell):
                    self._read_cell(piece)
        self._require_blocks_closed()
        if not self.questions:
            raise AssignmentError(
                f'{self.path} has no raw cell that starts with "# BEGIN QUESTION".'
            )
        return self._assignment(name, cell_seconds=self._cell_seconds)

    def _read_cell(self, cell: Cell) -> None:
        self.place = f"{self.path}, cell {cell.number}"
        if self._question:
            self.place += f", question {self._question}"
        source = cell.source.strip("\n").rstrip()
        if not source:
            return
        if cell.kind == "raw":
            self._read_boundary(source)
        elif cell.kind == "code":
            self._read_code(source)
        elif marker := _MARKER_IN_TEXT.search(source):
            raise MarkupError(f'"{marker[0]}" is in a Markdown cell. Change the type of the cell.')
        else:
            template, solution, role = text_forms(source, self._block)
            self._add("markdown", template, solution, role=role, attachments=cell.attachments)

    def _read_boundary(self, source: str) -> None:
        first_line = source.partition("\n")[0]
        edge, _, block = (read_marker(first_line) or "").partition(" ")
        if block in ("TESTS", "CONFIG"):
            raise MarkupError("checks go in checks/ and settings in assignment.toml.")
        if edge not in ("BEGIN", "END") or block not in ("QUESTION", "SOLUTION", "PROMPT"):
            raise MarkupError(
                f'a raw cell must begin or end a QUESTION, SOLUTION or PROMPT, not "{first_line}".'
            )
        self._cross_boundary(edge, block, source)

    def _begin_question(self, settings: dict[str, Any]) -> None:
        asked = convert(settings, QuestionSettings, self.place)
        self._name_question(asked.name)
        if asked.rubric and not asked.manual:
            raise MarkupError(f"question {asked.name} has a rubric, so it needs manual: true.")
        points = asked.points
        if points is None:
            points = sum(max(item.points, 0) for item in asked.rubric)
        if asked.manual and not points:
            raise MarkupError(f"the written question {asked.name} needs points or a rubric.")
        if asked.cell_seconds:
            self._cell_seconds[asked.name] = asked.cell_seconds
        self._add_question(
            asked.name,
            asked.title or asked.name.replace("_", " ").capitalize(),
            points=points,
            written=asked.manual,
            extra_credit=asked.extra_credit,
            rubric=asked.rubric,
        )
        self._add("markdown", "", "", role="heading", name=f"question-{asked.name}")

    def _end_question(self, own: list[MasterCell]) -> None:
        question = self.questions[-1]
        answers = [cell for cell in own if cell.role == "answer"]
        if question.written:
            prompt = "\n\n".join(provided_texts(own))
            self.questions[-1] = replace(
                question, prompt=prompt, model_answer=model_answer(answers)
            )
            if _needs_place_to_write(answers):
                self._add("markdown", wording.WRITTEN_PLACEHOLDER, None, role="answer")
        elif answers:
            call = wording.check_call(question.name)
            self._add("code", call, call, role="check", name=f"check-{question.name}")
        else:
            raise MarkupError('nothing in this question is marked with "# SOLUTION".')

    def _read_code(self, source: str) -> None:
        block = self._block
        if block == "PROMPT":
            self._add("code", source, None, role="answer")
            return
        solution, template = split_code(source)
        if stray := find_blanks(solution):
            raise MarkupError(f'{stray[0].label} is ? in the master. Write it, with "# SOLUTION".')
        if block == "SOLUTION" and template == solution:
            template = "?"
        if find_blanks(template) and not block:
            raise MarkupError('this solution is outside any question. Add "# BEGIN QUESTION".')
        if not _LOCKED.search(source):
            role = "answer" if block and template != solution else "provided"
            self._add("code", template or None, solution or None, role=role)
        elif template != solution:
            raise MarkupError("a locked cell cannot hold a solution. Split it in two.")
        else:
            self._add_locked(solution)

    def _add_locked(self, code: str) -> None:
        # Named by what it defines, so that a rebuild cannot move a lock onto another cell.
        label = next((binding.name for binding in find_bindings(code)), "output")
        seen = self._ids[f"locked-{label}"]
        notice = wording.lock_notice(f"{label} {seen + 1}" if seen else label)
        magic, _, body = code.partition("\n") if code.startswith("%%") else ("", "", code)
        source = "\n".join(filter(None, [magic, notice, body]))
        self._add("code", source, source, locked=True, name=f"locked-{label}")

    def _add(
        self, kind: Any, template: str | None, solution: str | None, name: str = "", **more: Any
    ) -> None:
        name = name or hashlib.sha256(f"{self._question} {template}".encode()).hexdigest()[:10]
        name = re.sub(r"[^A-Za-z0-9_-]", "-", name)[:60]
        self._ids[name] += 1
        cell_id = name if self._ids[name] == 1 else f"{name}-{self._ids[name]}"
        self.cells.append(
            MasterCell(
                id=cell_id,
                kind=kind,
                template=template,
                solution=solution,
                question=self._question,
                place=self.place,
                **more,
            )
        )


def _needs_place_to_write(answers: list[MasterCell]) -> bool:
    """A prompt is such a place. Code with blanks is one only if the model answer has no text."""
    places = [cell for cell in answers if cell.template]
    if any(cell.kind == "markdown" and cell.solution for cell in answers):
        places = [cell for cell in places if cell.solution is None]
    return not places
