"""An Otter master's cells, read into questions, tests and the two forms of each cell."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.blocks import Blocks
from autograder.assignment.other_tool import Case, OtherTool
from autograder.assignment.foreign_cells import Collected
from autograder.assignment.markers import MarkupError, read_marker
from autograder.assignment.master import as_markdown
from autograder.assignment.otter import PLACEHOLDER
from autograder.assignment.otter.cases import QuestionConfig, Tests
from autograder.assignment.otter.config import read_config, read_table
from autograder.assignment.settings import convert
from autograder.assignment.solutions import split_code
from autograder.assignment.source import Source, SourceCell
from autograder.assignment.support import files_below, is_copy_of
from autograder.errors import AssignmentError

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


def is_otter_master(source: Source) -> bool:
    cells = [cell for _, cell in _unfenced(source)]
    signs = [("BEGIN", "QUESTION"), ("", "CONFIG")]
    return any(_boundary(cell) in signs or _OLD_FORMAT.search(cell.source) for cell in cells)


class OtterMaster(Collected):
    def __init__(self, path: Path, source: Source) -> None:
        super().__init__()
        self._path, self._place, self._blocks = path, str(path), Blocks()
        self._tests: dict[str, tuple[Case, ...]] = {}
        self._names: set[str] = set()
        self._tasks: list[str] = []
        cells = [(n, cell) for n, cell in _unfenced(source) if not _IGNORED_CELL.match(cell.source)]
        try:
            tables = [cell.source for _, cell in cells if _boundary(cell) == ("", "CONFIG")]
            self.config = read_config(tables, path, self.notices)
            if self.config.init_cell:
                self._add_call(f'import otter\ngrader = otter.Notebook("{path.name}")', "otter")
            for number, cell in cells:
                self._place = f"{path}, cell {number}"
                self._read(cell)
            if self._blocks.inner:
                raise MarkupError(f'"# END {self._blocks.inner}" is missing.')
        except MarkupError as error:
            raise AssignmentError(f"{self._place}: {error}") from error
        if self.config.check_all_cell:
            self._add_call("grader.check_all()", "check-all")

    def other_tool(self) -> OtherTool:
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

    def _read(self, cell: SourceCell) -> None:
        if _PLUGIN.search(cell.source):
            raise MarkupError('Otter plugins ("# BEGIN PLUGIN") are not supported.')
        if cell.cell_type == "markdown" and _OLD_FORMAT.search(cell.source):
            raise MarkupError("Otter's old v0 format is not supported. Use its raw-cell format.")
        edge, block = _boundary(cell) or ("", "")
        if edge == "BEGIN":
            self._blocks.begin(block)
            if block == "QUESTION":
                self._begin_question(cell.source)
        elif edge == "END":
            if block == self._blocks.inner == "QUESTION":
                self._end_question()
            self._blocks.end(block)
        elif block or not cell.source.strip():
            return
        elif self._blocks.inner == "TESTS":
            if cell.cell_type != "code":
                raise MarkupError("a block of tests can hold only code cells.")
            self._cases.read(cell, self._place)
        elif cell.cell_type == "code":
            self._read_code(cell)
        else:
            if cell.cell_type == "raw" and cell.source.startswith("#"):
                read_marker(cell.source.partition("\n")[0])  # refuses a misspelt one
            self._read_text(cell)

    def _begin_question(self, text: str) -> None:
        self._asked = convert(read_table(text), QuestionConfig, self._place)
        self._name, self._first = str(self._asked.name), len(self.cells)
        if self._name in self._names:
            raise MarkupError(f"two questions are named {self._name}.")
        self._names.add(self._name)
        self._cases = Tests(self._asked, self.config)

    def _end_question(self) -> None:
        name, asked, cases = self._name, self._asked, self._cases.cases()
        points = round(sum(case.points for case in cases), 6)
        for function in self._cases.replaced:
            self.notices.append(f"{name}: as in Otter, only the last test named {function} counts.")
        if cases:
            self._tests[name] = cases
            hidden = round(sum(case.points for case in cases if case.hidden), 6)
            self.add_question(name, points=points, hidden_points=hidden)
        stated = asked.points if isinstance(asked.points, float) else 0
        if asked.manual and (stated > points or not points):
            self._add_written(f"{name}_manual" if cases else name, max(stated - points, 0))
        elif not cases:
            self.notices.append(f"{name} has no test and is not manual, so it earns nothing.")
            self.cells[self._first :] = [
                replace(cell, question=None) for cell in self.cells[self._first :]
            ]
        if self.config.show_question_points:
            self._state_points(max(points, stated))
        if asked.check_cell and any(not case.hidden for case in cases):
            self._add_call(f'grader.check("{name}")', f"check-{len(self.questions)}", name)

    def _add_written(self, name: str, points: float) -> None:
        own = self.cells[self._first :]
        answers = [cell for cell in own if cell.role == "answer"]
        text = [c.template or "" for c in own if c.kind == "markdown" and c.role == "provided"]
        model = "\n\n".join(map(as_markdown, answers)).strip()
        prompt = "\n\n".join(text)
        self.add_question(name, points=points, written=True, prompt=prompt, model_answer=model)
        if not points:
            self.notices.append(f'{name} is manual and states no points. Add "points:" to it.')
        if all(cell.template == cell.solution for cell in answers):
            self._tasks.append(name)
        has_room = any(cell.kind == "markdown" and cell.template for cell in answers)
        if not has_room and any(cell.kind == "markdown" for cell in answers):
            self._add(SourceCell("markdown"), PLACEHOLDER, None, role="answer")

    def _state_points(self, points: float) -> None:
        for index in reversed(range(self._first, len(self.cells))):
            if (cell := self.cells[index]).kind == "markdown" and cell.role == "provided":
                text = f"{cell.template}\n\n_Points:_ {points:g}"
                self.cells[index] = replace(cell, template=text, solution=text)
                return

    def _read_text(self, cell: SourceCell) -> None:
        text, block = _IGNORED_LINES.sub("", cell.source), self._blocks.inner
        secret = block == "SOLUTION" and "otter_include" not in cell.metadata.get("tags", ())
        role = "answer" if secret or block == "PROMPT" else "provided"
        self._add(cell, None if secret else text, None if block == "PROMPT" else text, role=role)

    def _read_code(self, cell: SourceCell) -> None:
        block, source = self._blocks.inner, _IGNORED_LINES.sub("", cell.source)
        if block != "SOLUTION":  # where Otter leaves these lines for students
            source = re.sub(r"[ \t]*# SEED[ \t]*$", "", source, flags=re.MULTILINE)
        solution, template = split_code(source, blank="...", strict=False)
        if block not in ("SOLUTION", "PROMPT") and template != solution:
            self.notices.append(f"{self._place} has a solution outside any block. It is hidden.")
        if variable := self.config.seed.variable:
            line = re.compile(rf"^([ \t]*{re.escape(variable)})[ \t]*=(?!=).*", re.MULTILINE)
            template = line.sub(rf"\1 = {self.config.seed.student_value}", template)
        is_answer = block in ("SOLUTION", "PROMPT")
        self._add(cell, template, solution, role="answer" if is_answer else "provided")

    def _add(self, cell: SourceCell, template: str | None, solution: str | None, role: str) -> None:
        question = self._name if self._blocks.inner else None
        tags = [tag for tag in cell.metadata.get("tags", ()) if tag == "otter_ignore"]
        if cell.metadata.get("otter", {}).get("ignore"):
            tags = ["otter_ignore"]
        more = {"metadata": {"tags": tags}} if tags else {}
        self.add_cell(
            cell, template, solution, role=role, question=question, place=self._place, **more
        )

    def _add_call(self, code: str, cell_id: str, question: str | None = None) -> None:
        role = "check" if question else "provided"
        cell = SourceCell("code", id=cell_id)
        self.add_cell(cell, code, code, role=role, question=question, place=self._place)

    def _files(self, listed: tuple[str, ...]) -> tuple[str, ...]:
        root, names = self._path.parent, []
        for name in listed:
            path = root / name
            if not path.exists() or Path(name).is_absolute() or ".." in Path(name).parts:
                raise AssignmentError(f"{self._path} lists {name}, which is not in its folder.")
            for file in files_below(path) if path.is_dir() else [path]:
                if is_copy_of(self._path, file):
                    self.notices.append(f"{file} holds solutions, so it is left out.")
                else:
                    names.append(file.relative_to(root).as_posix())
        return tuple(dict.fromkeys(names))


def _unfenced(source: Source) -> Iterator[tuple[int, SourceCell]]:
    for number, cell in enumerate(source.cells, 1):
        yield from ((number, piece) for piece in cell.unfenced())


def _boundary(cell: SourceCell) -> tuple[str, str] | None:
    """Also a cell of the wrong type that is plainly one, since it would expose its block."""
    found = _BOUNDARY.match(cell.source)
    if not found:
        return None
    edge, block = (found[1] or "").upper(), (found[2] or "CONFIG").upper()
    rest = cell.source[found.start(3) :].strip()
    is_plain = found[0].isupper() and (not rest or (block == "QUESTION" and rest[:5] == "name:"))
    if cell.cell_type != "raw" and not is_plain:
        return None
    return edge, "TESTS" if block == "TEST" else block
