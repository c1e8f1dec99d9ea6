"""Reading a master notebook into questions and cells."""

import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import yaml
from msgspec import Meta, Struct
from msgspec.structs import replace

from autograder.assignment import wording
from autograder.assignment.blocks import Blocks
from autograder.assignment.markers import MarkupError, read_marker
from autograder.assignment.model import MasterCell
from autograder.assignment.settings import convert
from autograder.assignment.solutions import split_code
from autograder.assignment.source import SourceCell, read_source
from autograder.errors import AssignmentError
from autograder.notebook.code import find_bindings
from autograder.notebook.code import find_blanks
from autograder.records.limits import Positive
from autograder.records.outline import Question, RubricItem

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


class Master:
    """Reads the cells in order, keeping track of the blocks that raw cells open and close."""

    def __init__(self, path: Path, setup_cell: str) -> None:
        self.questions: list[Question] = []
        self.cells: list[MasterCell] = []
        self.cell_seconds: dict[str, float] = {}
        self._blocks = Blocks()
        self._ids: Counter[str] = Counter()
        self._place = str(path)
        self._add("code", setup_cell, setup_cell, name="setup")
        for number, cell in enumerate(read_source(path).cells, 1):
            self._cell_place = f"{path}, cell {number}"
            for piece in [] if _IGNORED_CELL.match(cell.source) else cell.unfenced():
                self._place = self._cell_place
                if self._blocks.inner:
                    self._place += f", question {self.questions[-1].name}"
                try:
                    self._read(piece)
                except MarkupError as error:
                    raise AssignmentError(f"{self._place}: {error}") from error
        if self._blocks.inner:
            raise AssignmentError(f'{self._place}: "# END {self._blocks.inner}" is missing.')
        if not self.questions:
            raise AssignmentError(f'{path} has no raw cell that starts with "# BEGIN QUESTION".')

    def _read(self, cell: SourceCell) -> None:
        source = cell.source.strip("\n").rstrip()
        if not source:
            return
        if cell.cell_type == "raw":
            self._read_boundary(source)
        elif cell.cell_type == "code":
            self._read_code(source)
        else:
            self._read_text(source, cell.attachments)

    def _read_boundary(self, source: str) -> None:
        first_line = source.partition("\n")[0]
        edge, _, block = (read_marker(first_line) or "").partition(" ")
        if block in ("TESTS", "CONFIG"):
            raise MarkupError("checks go in checks/ and settings in assignment.toml.")
        if edge not in ("BEGIN", "END") or block not in ("QUESTION", "SOLUTION", "PROMPT"):
            raise MarkupError(
                f'a raw cell must begin or end a QUESTION, SOLUTION or PROMPT, not "{first_line}".'
            )
        if edge == "END":
            if block == self._blocks.inner == "QUESTION":
                self._end_question()
            self._blocks.end(block)
        else:
            self._blocks.begin(block)
            if block == "QUESTION":
                self._begin_question(source)

    def _begin_question(self, source: str) -> None:
        try:
            asked = convert(yaml.safe_load(source) or {}, QuestionSettings, self._cell_place)
        except yaml.YAMLError as error:
            raise MarkupError(f"the question's settings are not valid YAML: {error}") from error
        if any(question.name == asked.name for question in self.questions):
            raise MarkupError(f"two questions are named {asked.name}.")
        if asked.rubric and not asked.manual:
            raise MarkupError(f"question {asked.name} has a rubric, so it needs manual: true.")
        points = (
            sum(max(item.points, 0) for item in asked.rubric)
            if asked.points is None
            else asked.points
        )
        if asked.manual and not points:
            raise MarkupError(f"the written question {asked.name} needs points or a rubric.")
        if asked.cell_seconds:
            self.cell_seconds[asked.name] = asked.cell_seconds
        self.questions.append(
            Question(
                name=asked.name,
                number=len(self.questions) + 1,
                title=asked.title or asked.name.replace("_", " ").capitalize(),
                points=points,
                written=asked.manual,
                extra_credit=asked.extra_credit,
                rubric=asked.rubric,
            )
        )
        self._add("markdown", "", "", role="heading", name=f"question-{asked.name}")

    def _end_question(self) -> None:
        question = self.questions[-1]
        own = [cell for cell in self.cells if cell.question == question.name]
        answers = [cell for cell in own if cell.role == "answer"]
        if question.written:
            text = [cell for cell in own if cell.kind == "markdown" and cell.role == "provided"]
            self.questions[-1] = replace(
                question,
                prompt="\n\n".join(cell.template or "" for cell in text),
                model_answer="\n\n".join(map(as_markdown, answers)).strip(),
            )
            if not any(cell.template for cell in answers):
                self._add("markdown", wording.WRITTEN_PLACEHOLDER, None, role="answer")
        elif answers:
            call = wording.check_call(question.name)
            self._add("code", call, call, role="check", name=f"check-{question.name}")
        else:
            raise MarkupError('nothing in this question is marked with "# SOLUTION".')

    def _read_text(self, source: str, attachments: dict[str, Any]) -> None:
        if marker := _MARKER_IN_TEXT.search(source):
            raise MarkupError(f'"{marker[0]}" is in a Markdown cell. Change the type of the cell.')
        block = self._blocks.inner
        self._add(
            "markdown",
            None if block == "SOLUTION" else source,
            None if block == "PROMPT" else source,
            role="answer" if block in ("SOLUTION", "PROMPT") else "provided",
            attachments=attachments,
        )

    def _read_code(self, source: str) -> None:
        block = self._blocks.inner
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
        question = self.questions[-1].name if self._blocks.inner else None
        name = name or hashlib.sha256(f"{question} {template}".encode()).hexdigest()[:10]
        name = re.sub(r"[^A-Za-z0-9_-]", "-", name)[:60]
        self._ids[name] += 1
        cell_id = name if self._ids[name] == 1 else f"{name}-{self._ids[name]}"
        self.cells.append(
            MasterCell(
                id=cell_id,
                kind=kind,
                template=template,
                solution=solution,
                question=question,
                place=self._place,
                **more,
            )
        )


def as_markdown(cell: MasterCell) -> str:
    if cell.solution and cell.kind == "code":
        return f"```python\n{cell.solution}\n```"
    return cell.solution or ""
