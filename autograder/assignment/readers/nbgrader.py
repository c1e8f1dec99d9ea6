"""A source notebook that was written for nbgrader."""

import re
import textwrap
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.assignment.other_tool import Case, OtherTool
from autograder.assignment.readers.base import MasterReader, model_answer, provided_texts
from autograder.assignment.readers.files import files_below, is_copy_of, read_master
from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.readers.nbgrader_config import NbgraderConfig
from autograder.assignment.readers.regions import Regions, cut_regions
from autograder.assignment.settings import Settings, convert
from autograder.notebook.reading import Notebook
from autograder.records.limits import Limits
from autograder.records.results import Cell

_AUTOTEST = re.compile(r"^\s*###\s*(HASHED\s+)?AUTOTEST\b", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}#{1,6} +(.+)", re.MULTILINE)
_LONGEST_TITLE = 60


class _Flags(Struct):
    grade_id: str | None = None
    grade: bool = False
    solution: bool = False
    locked: bool = False
    task: bool = False
    points: float | str | None = None


class NbgraderReader(MasterReader):
    how_to_keep_back = (
        "Move it out of the folder, or list it in Autograde.exclude_overwriting, so that it is "
        "blanked"
    )

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self.config = NbgraderConfig(path)
        self._tests: dict[str, tuple[Case, ...]] = {}
        self._full_cells: dict[str, str] = {}
        self._tasks: list[str] = []
        self._grade_ids: set[str] = set()
        self._since_question = 0

    @staticmethod
    def recognises(notebook: Notebook) -> bool:
        flags = (cell.metadata.get("nbgrader") or {} for cell in notebook.cells)
        return any(flag.get("grade") or flag.get("solution") or flag.get("task") for flag in flags)

    def blanked(self, text: str, is_code: bool) -> str:
        _, _, scheme = self._hide(text, is_code, is_answer=False)
        return scheme.shown

    def own_markers(self) -> list[str]:
        return [
            self.config[f"begin_{kind}_delimeter"] for kind in ("solution", "test", "mark_scheme")
        ]

    def _read(self, notebook: Notebook) -> Assignment:
        for file, part in [*self._extra("header"), (self.path, notebook), *self._extra("footer")]:
            for cell in part.cells:
                self.place = f"{file}, cell {cell.number}"
                self._read_cell(cell)
        if self.settings.limits == Limits():
            seconds = max(self.config["timeout"] or 0, self.settings.limits.cell_seconds)
            self.settings = replace(self.settings, limits=Limits(cell_seconds=seconds))
        return self._assignment(self.path.stem, other_tool=self._other_tool())

    def _other_tool(self) -> OtherTool:
        root, released, kept_back = self.path.parent, [], []
        for path in files_below(root, self._is_no_support):
            name = path.relative_to(root).as_posix()
            if is_copy_of(self.path, path):
                self.notices.append(f"{path} is a copy of the notebook, so it is left out.")
            elif any(fnmatch(path.name, pattern) for pattern in self.config["include"]):
                released.append(name)
            else:
                kept_back.append(name)
        return OtherTool(
            name="nbgrader",
            tests=self._tests,
            files=tuple(released),
            grader_files=tuple(kept_back),
            students_own=tuple(self.config["exclude_overwriting"].get(root.resolve().name, ())),
            full_cells=self._full_cells,
            tasks=tuple(self._tasks),
            notices=tuple(self.notices),
        )

    def _extra(self, setting: str) -> list[tuple[Path, Notebook]]:
        if not (self.config.path and self.config[setting]):
            return []
        path = self.config.path.parent / self.config[setting]
        return [(path, read_master(path))]

    def _is_no_support(self, path: Path) -> bool:
        """Also a folder of releases or submissions, known by its copies of the notebook."""
        if any(fnmatch(path.name, pattern) for pattern in [*self.config["ignore"], "*.ipynb"]):
            return True
        ids = [f'"{grade_id}"'.encode() for grade_id in self._grade_ids]
        copies = (notebook.read_bytes() for notebook in path.rglob("*.ipynb") if notebook.is_file())
        return path.is_dir() and any(grade_id in text for text in copies for grade_id in ids)

    def _read_cell(self, cell: Cell) -> None:
        flags = convert(cell.metadata.get("nbgrader") or {}, _Flags, self.place)
        is_code, name = cell.kind == "code", self._name(flags)
        if is_code and _AUTOTEST.search(cell.source):
            raise MarkupError(
                "AUTOTEST is not supported. Give the notebook that `nbgrader "
                "generate_assignment --source_with_tests` writes."
            )
        solved, tested, scheme = self._hide(cell.source, is_code, flags.solution)
        template, is_graded = scheme.shown, flags.grade or flags.task
        is_test = flags.grade and is_code and not flags.solution
        locked = not flags.solution and (flags.grade or flags.locked)
        added = self._keep_cell(
            cell,
            template,
            solved.whole if (flags.solution or solved.hidden) and not locked else template,
            role="answer" if flags.solution else "provided",
            question=name if is_graded else None,
            locked=locked,
            metadata={"nbgrader": _released(cell)} if name else UNSET,
        )
        if locked and is_code and tested.hidden:
            self._full_cells[added.id] = tested.whole
        if is_test:
            self._add_test(name, self._points(flags), template, tested)
        elif is_graded:
            answers = [added] if flags.solution else []
            self._add_written(name, flags, model_answer(answers, *scheme.hidden))
        if is_graded:
            self._since_question = len(self.cells)

    def _name(self, flags: _Flags) -> str:
        if not (flags.grade or flags.solution or flags.locked or flags.task):
            return ""
        if not flags.grade_id and (flags.grade or flags.task):
            raise MarkupError("this graded cell needs a grade_id.")
        if flags.grade_id in self._grade_ids:
            raise MarkupError(f"two cells have the id {flags.grade_id}.")
        self._grade_ids.update(filter(None, [flags.grade_id]))
        return flags.grade_id or ""

    def _points(self, flags: _Flags) -> float:
        try:
            return max(float(flags.points or 0), 0)
        except ValueError:
            raise MarkupError(f"{flags.points!r} is not a number.") from None

    def _hide(self, text: str, is_code: bool, is_answer: bool) -> tuple[Regions, Regions, Regions]:
        """The solutions, then the hidden tests in what is left, then the mark schemes."""
        stub = self.config.code_stub if is_code else self.config["text_stub"]
        solved = self._cut(text, "solution", stub)
        tested = self._cut(stub if is_answer and not solved.hidden else solved.shown, "test")
        return solved, tested, self._cut(tested.shown, "mark_scheme")

    def _cut(self, source: str, kind: str, stub: str | None = None) -> Regions:
        begin, end = self.config[f"begin_{kind}_delimeter"], self.config[f"end_{kind}_delimeter"]
        cut = cut_regions(source, begin, end, stub)
        self.notices += [f"{self.place}: {fault}. The region is hidden." for fault in cut.faults]
        return cut

    def _add_test(self, name: str, points: float, template: str, tested: Regions) -> None:
        seen = Case(id=name, title="The test cell", style="cell", points=points, code=template)
        if tested.hidden:
            title = "The test cell with its hidden tests"
            hidden = replace(seen, title=title, hidden=True, code=tested.whole)
            public = replace(seen, id=f"{name} (visible)", points=0)
            has_code = re.search(r"^\s*[^#\s]", template, re.MULTILINE)
            self._tests[name] = (public, hidden) if has_code else (hidden,)
        else:
            self._tests[name] = (seen,)
        hidden_points = points if tested.hidden else 0
        self._add_question(name, self._title(name), points=points, hidden_points=hidden_points)

    def _add_written(self, name: str, flags: _Flags, model: str) -> None:
        texts = provided_texts(self.cells[self._since_question :])
        if not flags.solution:
            self._tasks.append(name)
        self._add_question(
            name,
            self._title(name),
            points=self._points(flags),
            written=True,
            prompt="\n\n".join(texts[-2:]),
            model_answer=model,
        )

    def _title(self, name: str) -> str:
        """An id that nbgrader made up says nothing, so the text above stands in for it."""
        if not re.fullmatch(r"cell-\w{16}", name):
            return name
        since = self.cells[self._since_question :]
        task = next((i for i, cell in enumerate(since) if cell.role == "answer"), len(since))
        texts = [cell.template or "" for cell in since[:task] if cell.kind == "markdown"]
        headings = _HEADING.findall("\n".join(texts))
        if not texts:
            return self.questions[-1].title if self.questions else name
        plain = re.sub(r"<[^>]*>|[*`#]|\A\W*\d+[.)] ", "", (headings or texts)[-1])
        return textwrap.shorten(plain, _LONGEST_TITLE, placeholder="...")


def _released(cell: Cell) -> dict[str, Any]:
    return {key: value for key, value in cell.metadata["nbgrader"].items() if key != "checksum"}
