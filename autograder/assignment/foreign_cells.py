"""What the readers of both tools share: collecting cells and questions as they are found."""

import re
from typing import Any

from autograder.assignment.model import MasterCell
from autograder.assignment.source import SourceCell
from autograder.records.outline import Question


class Collected:
    def __init__(self) -> None:
        self.cells: list[MasterCell] = []
        self.questions: list[Question] = []
        self.notices: list[str] = []
        self._ids: set[str] = set()

    def add_cell(
        self, source: SourceCell, template: str | None, solution: str | None, **more: Any
    ) -> MasterCell:
        """The cell keeps its id, which the notebooks that students already have carry too."""
        cell_id = source.id if re.fullmatch(r"[\w-]{1,64}", source.id, re.ASCII) else ""
        if not cell_id or cell_id in self._ids:
            cell_id = f"cell-{len(self.cells)}-{len(self._ids)}"
        self._ids.add(cell_id)
        shown = (solution or "") if template is None else template
        cell = MasterCell(
            id=cell_id,
            kind="code" if source.cell_type == "code" else "markdown",
            template=template,
            solution=solution,
            attachments=source.attachments_in(shown),
            **more,
        )
        self.cells.append(cell)
        return cell

    def add_question(self, name: str, title: str = "", **more: Any) -> None:
        number = len(self.questions) + 1
        self.questions.append(Question(name=name, number=number, title=title or name, **more))
