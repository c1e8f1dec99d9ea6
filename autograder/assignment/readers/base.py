"""What the readers share: collecting cells and questions, and the blocks of raw cells."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import yaml

from autograder.assignment.model import Assignment, MasterCell, Role
from autograder.assignment.readers.files import images_in
from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.settings import Settings
from autograder.errors import AssignmentError
from autograder.notebook.reading import Notebook
from autograder.records.outline import Question
from autograder.records.results import Cell


class MasterReader(ABC):
    """Reads one master, cell by cell, and knows how its format hides a solution."""

    how_to_keep_back: str  # a file with solutions that students would receive

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings
        self.place = str(path)  # of the cell that is being read
        self.cells: list[MasterCell] = []
        self.questions: list[Question] = []
        self.notices: list[str] = []
        self._kept_ids: set[str] = set()

    @staticmethod
    @abstractmethod
    def recognises(notebook: Notebook) -> bool:
        """Whether a notebook that is given by itself is in this format."""

    @abstractmethod
    def blanked(self, text: str, is_code: bool) -> str:
        """What students receive of a file that has this format's markers."""

    def own_markers(self) -> list[str]:
        """Those that open a hidden region, where a course may choose them."""
        return []

    def read(self, notebook: Notebook) -> Assignment:
        try:
            return self._read(notebook)
        except MarkupError as error:
            raise AssignmentError(f"{self.place}: {error}") from error

    @abstractmethod
    def _read(self, notebook: Notebook) -> Assignment: ...

    def _assignment(self, name: str, **more: Any) -> Assignment:
        return Assignment(
            folder=str(self.path.parent.resolve()),
            name=name,
            settings=self.settings,
            questions=tuple(self.questions),
            cells=tuple(self.cells),
            **more,
        )

    def _add_question(self, name: str, title: str = "", **more: Any) -> None:
        number = len(self.questions) + 1
        self.questions.append(Question(name=name, number=number, title=title or name, **more))

    def _keep_cell(
        self, saved: Cell, template: str | None, solution: str | None, **more: Any
    ) -> MasterCell:
        """The cell keeps its id, which the notebooks that students already have carry too."""
        has_only_colab_id = len(saved.ids) == 1 and isinstance(saved.metadata.get("id"), str)
        cell_id = saved.ids[0] if saved.ids and not has_only_colab_id else ""
        if not re.fullmatch(r"[\w-]{1,64}", cell_id, re.ASCII) or cell_id in self._kept_ids:
            cell_id = f"cell-{len(self.cells)}-{len(self._kept_ids)}"
        self._kept_ids.add(cell_id)
        shown = (solution or "") if template is None else template
        cell = MasterCell(
            id=cell_id,
            kind="code" if saved.kind == "code" else "markdown",
            template=template,
            solution=solution,
            place=self.place,
            attachments=images_in(saved, shown),
            **more,
        )
        self.cells.append(cell)
        return cell


class BlockReader(MasterReader):
    """For our format and Otter's. A question holds blocks of other kinds, and those hold none."""

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self._open_blocks: list[str] = []
        self._names: list[str] = []  # of the questions that have begun
        self._first = 0  # where the latest one's cells begin

    @property
    def _block(self) -> str | None:
        return self._open_blocks[-1] if self._open_blocks else None

    @property
    def _question(self) -> str | None:
        return self._names[-1] if self._open_blocks else None

    @abstractmethod
    def _begin_question(self, settings: dict[str, Any]) -> None: ...

    @abstractmethod
    def _end_question(self, own: list[MasterCell]) -> None: ...

    def _cross_boundary(self, edge: str, block: str, text: str) -> None:
        misplaced = f'"# {edge} {block}" is misplaced'
        if edge == "BEGIN":
            if self._block != (None if block == "QUESTION" else "QUESTION"):
                problem = (
                    f'"# END {self._block}" is missing' if self._block else "no question is open"
                )
                raise MarkupError(f"{misplaced}: {problem}.")
            self._open_blocks.append(block)
            if block == "QUESTION":
                self._first = len(self.cells)
                self._begin_question(read_yaml(text))
        elif self._block != block:
            problem = f'"# END {self._block}" must come first' if self._block else "none is open"
            raise MarkupError(f"{misplaced}: {problem}.")
        else:
            if block == "QUESTION":
                self._end_question(self.cells[self._first :])
            self._open_blocks.pop()

    def _name_question(self, name: str) -> None:
        if name in self._names:
            raise MarkupError(f"two questions are named {name}.")
        self._names.append(name)

    def _require_blocks_closed(self) -> None:
        if self._block:
            raise MarkupError(f'"# END {self._block}" is missing.')


def text_forms(text: str, block: str | None) -> tuple[str | None, str | None, Role]:
    """The template, the solution and the role of a text cell in this block."""
    if block == "SOLUTION":
        return None, text, "answer"
    if block == "PROMPT":
        return text, None, "answer"
    return text, text, "provided"


def provided_texts(cells: list[MasterCell]) -> list[str]:
    return [c.template or "" for c in cells if c.kind == "markdown" and c.role == "provided"]


def model_answer(answers: list[MasterCell], *mark_scheme: str) -> str:
    """As Markdown."""
    parts = []
    for cell in answers:
        is_code = cell.solution and cell.kind == "code"
        parts.append(f"```python\n{cell.solution}\n```" if is_code else cell.solution or "")
    return "\n\n".join([*parts, *mark_scheme]).strip()


def read_yaml(text: str) -> dict[str, Any]:
    try:
        table = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise MarkupError(f"these settings are not valid YAML: {error}") from error
    if not isinstance(table, dict):
        raise MarkupError('these settings must be lines of the form "name: value".')
    return table
