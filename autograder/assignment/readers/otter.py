"""A master that was written for `otter assign`."""

import re
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from autograder.assignment import wording
from autograder.assignment.model import Assignment, MasterCell, Role
from autograder.assignment.other_tool import Case, OtherTool
from autograder.assignment.readers.base import BlockReader, model_answer, provided_texts, text_forms
from autograder.assignment.readers.files import files_below, is_copy_of, unfenced
from autograder.assignment.readers.markers import MarkupError, read_marker
from autograder.assignment.readers.otter_config import read_config
from autograder.assignment.readers.otter_tests import QuestionConfig, QuestionTests
from autograder.assignment.readers.solutions import split_code
from autograder.assignment.settings import Settings, convert
from autograder.errors import AssignmentError
from autograder.notebook.reading import Notebook
from autograder.records.results import Cell

_BOUNDARY = re.compile(
    r"\s*#+\s*(?:(BEGIN|END)[ _]+(QUESTION|SOLUTION|PROMPT|TEST)S?|ASSIGNMENT\s+CONFIG)(.*)",
    re.IGNORECASE,
)
_IGNORED_CELL = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)
_IGNORED_LINES = re.compile(
    r"^\s*# *BEGIN *IGNORE(?s:.*?)# END IGNORE[ \t]*$\n?|^.*# IGNORE[ \t]*$\n?", re.MULTILINE
)
_OLD_FORMAT = re.compile(r"^```\s*\nBEGIN (QUESTION|ASSIGNMENT)", re.MULTILINE)
_PLUGIN = re.compile(r"^\s*# BEGIN PLUGIN", re.MULTILINE | re.IGNORECASE)


class OtterReader(BlockReader):
    how_to_keep_back = (
        "Take it out of `files`, or list it in `student_files` too, so that it is blanked"
    )

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self._tests: dict[str, tuple[Case, ...]] = {}
        self._tasks: list[str] = []

    @staticmethod
    def recognises(notebook: Notebook) -> bool:
        signs = [("BEGIN", "QUESTION"), ("", "CONFIG")]
        return any(_boundary(c) in signs or _OLD_FORMAT.search(c.source) for c in _pieces(notebook))

    def blanked(self, text: str, is_code: bool) -> str:
        return split_code(text, blank="...", strict=False)[1]

    def _read(self, notebook: Notebook) -> Assignment:
        cells = [cell for cell in _pieces(notebook) if not _IGNORED_CELL.match(cell.source)]
        tables = [cell.source for cell in cells if _boundary(cell) == ("", "CONFIG")]
        self.config = read_config(tables, self.path, self.notices)
        if self.config.init_cell:
            self._add_call(f'import otter\ngrader = otter.Notebook("{self.path.name}")', "otter")
        for cell in cells:
            self.place = f"{self.path}, cell {cell.number}"
            self._read_cell(cell)
        self._require_blocks_closed()
        if self.config.check_all_cell:
            self._add_call("grader.check_all()", "check-all")
        setup = (
            f"{wording.setup_cell(self.path.stem, self.settings)}\n"
            f"from autograder.kernel.otter import stand_in\n\nstand_in(check, {list(self._tests)})"
        )
        self.cells.insert(0, MasterCell(id="setup", kind="code", template=setup, solution=setup))
        return self._assignment(self.path.stem, other_tool=self._other_tool())

    def _other_tool(self) -> OtherTool:
        config, generate = self.config, self.config.generate
        files, grader_files = self._files(config.files), self._files(config.autograder_files)
        if generate.points_possible is not None or generate.score_threshold is not None:
            self.notices.append(
                "As with Otter, points_possible and score_threshold change the total on Gradescope "
                "only. `autograder grade` adds up the questions."
            )
        return OtherTool(
            name="Otter",
            tests=self._tests,
            files=files,
            grader_files=grader_files,
            students_own=config.student_files,
            tasks=tuple(self._tasks),
            seed=config.seed.autograder_value if config.seed.variable else generate.seed,
            seed_variable=config.seed.variable or generate.seed_variable,
            points_possible=generate.points_possible,
            score_threshold=generate.score_threshold,
            notices=tuple(self.notices),
        )

    def _read_cell(self, cell: Cell) -> None:
        if _PLUGIN.search(cell.source):
            raise MarkupError('Otter plugins ("# BEGIN PLUGIN") are not supported.')
        if cell.kind == "markdown" and _OLD_FORMAT.search(cell.source):
            raise MarkupError("Otter's old v0 format is not supported. Use its raw-cell format.")
        edge, block = _boundary(cell) or ("", "")
        if edge:
            self._cross_boundary(edge, block, cell.source)
        elif block or not cell.source.strip():
            return
        elif self._block == "TESTS":
            if cell.kind != "code":
                raise MarkupError("a block of tests can hold only code cells.")
            self._cases.read(cell, self.place)
        elif cell.kind == "code":
            self._read_code(cell)
        else:
            if cell.kind == "raw" and cell.source.startswith("#"):
                read_marker(cell.source.partition("\n")[0])  # refuses a misspelt one
            self._read_text(cell)

    def _begin_question(self, settings: dict[str, Any]) -> None:
        self._asked = convert(settings, QuestionConfig, self.place)
        self._name_question(str(self._asked.name))
        self._cases = QuestionTests(self._asked, self.config)

    def _end_question(self, own: list[MasterCell]) -> None:
        name, asked, cases = self._names[-1], self._asked, self._cases.cases()
        points = round(sum(case.points for case in cases), 6)
        for function in self._cases.replaced:
            self.notices.append(f"{name}: as in Otter, only the last test named {function} counts.")
        if cases:
            self._tests[name] = cases
            hidden = round(sum(case.points for case in cases if case.hidden), 6)
            self._add_question(name, points=points, hidden_points=hidden)
        stated = asked.points if isinstance(asked.points, float) else 0
        if asked.manual and (stated > points or not points):
            self._add_written(f"{name}_manual" if cases else name, max(stated - points, 0), own)
        elif not cases:
            self.notices.append(f"{name} has no test and is not manual, so it earns nothing.")
            self.cells[self._first :] = [replace(cell, question=None) for cell in own]
        if self.config.show_question_points:
            self._state_points(max(points, stated))
        if asked.check_cell and any(not case.hidden for case in cases):
            self._add_call(f'grader.check("{name}")', f"check-{len(self.questions)}")

    def _add_written(self, name: str, points: float, own: list[MasterCell]) -> None:
        answers = [cell for cell in own if cell.role == "answer"]
        prompt, model = "\n\n".join(provided_texts(own)), model_answer(answers)
        self._add_question(name, points=points, written=True, prompt=prompt, model_answer=model)
        if not points:
            self.notices.append(f'{name} is manual and states no points. Add "points:" to it.')
        if all(cell.template == cell.solution for cell in answers):
            self._tasks.append(name)
        has_room = any(cell.kind == "markdown" and cell.template for cell in answers)
        if not has_room and any(cell.kind == "markdown" for cell in answers):
            room = Cell(number=0, kind="markdown", source=wording.OTTER_PLACEHOLDER)
            self._add(room, room.source, None, "answer")

    def _state_points(self, points: float) -> None:
        for index in reversed(range(self._first, len(self.cells))):
            if (cell := self.cells[index]).kind == "markdown" and cell.role == "provided":
                text = f"{cell.template}\n\n_Points:_ {points:g}"
                self.cells[index] = replace(cell, template=text, solution=text)
                return

    def _read_text(self, cell: Cell) -> None:
        block = self._block
        if block == "SOLUTION" and "otter_include" in cell.metadata.get("tags", ()):
            block = None
        self._add(cell, *text_forms(_IGNORED_LINES.sub("", cell.source), block))

    def _read_code(self, cell: Cell) -> None:
        block, source = self._block, _IGNORED_LINES.sub("", cell.source)
        if block != "SOLUTION":  # where Otter leaves these lines for students
            source = re.sub(r"[ \t]*# SEED[ \t]*$", "", source, flags=re.MULTILINE)
        solution, template = split_code(source, blank="...", strict=False)
        if block not in ("SOLUTION", "PROMPT") and template != solution:
            self.notices.append(f"{self.place} has a solution outside any block. It is hidden.")
        if variable := self.config.seed.variable:
            line = re.compile(rf"^([ \t]*{re.escape(variable)})[ \t]*=(?!=).*", re.MULTILINE)
            template = line.sub(rf"\1 = {self.config.seed.student_value}", template)
        is_answer = block in ("SOLUTION", "PROMPT")
        self._add(cell, template, solution, role="answer" if is_answer else "provided")

    def _add(self, cell: Cell, template: str | None, solution: str | None, role: Role) -> None:
        tags = [tag for tag in cell.metadata.get("tags", ()) if tag == "otter_ignore"]
        if cell.metadata.get("otter", {}).get("ignore"):
            tags = ["otter_ignore"]
        metadata = {"tags": tags} if tags else UNSET
        self._keep_cell(
            cell, template, solution, role=role, question=self._question, metadata=metadata
        )

    def _add_call(self, code: str, cell_id: str) -> None:
        cell = Cell(number=0, kind="code", source=code, ids=(cell_id,))
        self._add(cell, code, code, "check" if self._question else "provided")

    def _files(self, listed: tuple[str, ...]) -> tuple[str, ...]:
        root, names = self.path.parent, []
        for name in listed:
            path = root / name
            if not path.exists() or Path(name).is_absolute() or ".." in Path(name).parts:
                raise AssignmentError(f"{self.path} lists {name}, which is not in its folder.")
            for file in files_below(path) if path.is_dir() else [path]:
                if is_copy_of(self.path, file):
                    self.notices.append(f"{file} holds solutions, so it is left out.")
                else:
                    names.append(file.relative_to(root).as_posix())
        return tuple(dict.fromkeys(names))


def _pieces(notebook: Notebook) -> list[Cell]:
    return [piece for cell in notebook.cells for piece in unfenced(cell)]


def _boundary(cell: Cell) -> tuple[str, str] | None:
    """Also a cell of the wrong type that is plainly one, since it would expose its block."""
    found = _BOUNDARY.match(cell.source)
    if not found:
        return None
    edge, block = (found[1] or "").upper(), (found[2] or "CONFIG").upper()
    rest = cell.source[found.start(3) :].strip()
    is_plain = found[0].isupper() and (not rest or (block == "QUESTION" and rest[:5] == "name:"))
    if cell.kind != "raw" and not is_plain:
        return None
    return edge, "TESTS" if block == "TEST" else block
