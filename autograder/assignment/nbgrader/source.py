"""An nbgrader source notebook's cells, read into questions, tests and the two forms of each."""

import re
import textwrap
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from msgspec import Struct

from autograder.assignment.foreign_cells import Collected
from autograder.assignment.master import as_markdown
from autograder.assignment.nbgrader.config import Config
from autograder.assignment.nbgrader.regions import Cut, cut_regions
from autograder.assignment.other_tool import Case, OtherTool
from autograder.assignment.settings import convert
from autograder.assignment.source import Source, SourceCell, read_source
from autograder.assignment.support import files_below, is_copy_of
from autograder.errors import AssignmentError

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


def is_nbgrader_source(source: Source) -> bool:
    flags = (cell.metadata.get("nbgrader") or {} for cell in source.cells)
    return any(flag.get("grade") or flag.get("solution") or flag.get("task") for flag in flags)


class NbgraderSource(Collected):
    def __init__(self, path: Path, source: Source) -> None:
        super().__init__()
        self.config, self._path = Config(path), path
        self._tests: dict[str, tuple[Case, ...]] = {}
        self._full_cells: dict[str, str] = {}
        self._tasks: list[str] = []
        self._grade_ids: set[str] = set()
        self._since_question = 0
        for file, notebook in [*self._extra("header"), (path, source), *self._extra("footer")]:
            for number, cell in enumerate(notebook.cells, 1):
                self._place = f"{file}, cell {number}"
                self._read(cell)

    def other_tool(self) -> OtherTool:
        root, released, kept_back = self._path.parent, [], []
        for path in files_below(root, self._is_no_support):
            name = path.relative_to(root).as_posix()
            if is_copy_of(self._path, path):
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

    def _extra(self, setting: str) -> list[tuple[Path, Source]]:
        if not (self.config.path and self.config[setting]):
            return []
        path = self.config.path.parent / self.config[setting]
        return [(path, read_source(path))]

    def _is_no_support(self, path: Path) -> bool:
        """Also a folder of releases or submissions, known by its copies of the notebook."""
        if any(fnmatch(path.name, pattern) for pattern in [*self.config["ignore"], "*.ipynb"]):
            return True
        ids = [f'"{grade_id}"'.encode() for grade_id in self._grade_ids]
        copies = (notebook.read_bytes() for notebook in path.rglob("*.ipynb") if notebook.is_file())
        return path.is_dir() and any(grade_id in text for text in copies for grade_id in ids)

    def _read(self, cell: SourceCell) -> None:
        flags = convert(cell.metadata.get("nbgrader") or {}, _Flags, self._place)
        is_code, name = cell.cell_type == "code", self._name(flags)
        if is_code and _AUTOTEST.search(cell.source):
            raise AssignmentError(
                f"{self._place}: AUTOTEST is not supported. Give the notebook that `nbgrader "
                "generate_assignment --source_with_tests` writes."
            )
        stub = self.config.code_stub if is_code else self.config["text_stub"]
        solved = self._cut(cell.source, "solution", stub)
        full = stub if flags.solution and not solved.regions else solved.shown
        tested = self._cut(full, "test")
        scheme = self._cut(tested.shown, "mark_scheme")
        template, is_graded = scheme.shown, flags.grade or flags.task
        is_test = flags.grade and is_code and not flags.solution
        locked = not flags.solution and (flags.grade or flags.locked)
        added = self.add_cell(
            cell,
            template,
            solved.whole if (flags.solution or solved.regions) and not locked else template,
            role="answer" if flags.solution else "provided",
            question=name if is_graded else None,
            locked=locked,
            place=self._place,
            **({"metadata": {"nbgrader": _released(cell)}} if name else {}),
        )
        if locked and is_code and tested.regions:
            self._full_cells[added.id] = tested.whole
        if is_test:
            self._add_test(name, self._points(flags), template, tested)
        elif is_graded:
            model = "\n\n".join([as_markdown(added)] * flags.solution + scheme.regions)
            self._add_written(name, flags, model.strip())
        if is_graded:
            self._since_question = len(self.cells)

    def _name(self, flags: _Flags) -> str:
        if not (flags.grade or flags.solution or flags.locked or flags.task):
            return ""
        if not flags.grade_id and (flags.grade or flags.task):
            raise AssignmentError(f"{self._place}: this graded cell needs a grade_id.")
        if flags.grade_id in self._grade_ids:
            raise AssignmentError(f"{self._place}: two cells have the id {flags.grade_id}.")
        self._grade_ids.update(filter(None, [flags.grade_id]))
        return flags.grade_id or ""

    def _points(self, flags: _Flags) -> float:
        try:
            return max(float(flags.points or 0), 0)
        except ValueError:
            raise AssignmentError(f"{self._place}: {flags.points!r} is not a number.") from None

    def _cut(self, source: str, region: str, stub: str | None = None) -> Cut:
        begin, end = (self.config[f"{edge}_{region}_delimeter"] for edge in ("begin", "end"))
        cut = cut_regions(source, begin, end, stub)
        self.notices += [f"{self._place}: {fault}. The region is hidden." for fault in cut.faults]
        return cut

    def _add_test(self, name: str, points: float, template: str, tested: Cut) -> None:
        seen = Case(id=name, title="The test cell", style="cell", points=points, code=template)
        if tested.regions:
            title = "The test cell with its hidden tests"
            hidden = Case(
                id=name, title=title, style="cell", points=points, hidden=True, code=tested.whole
            )
            public = Case(
                id=f"{name} (visible)", title=seen.title, style="cell", points=0, code=template
            )
            has_code = re.search(r"^\s*[^#\s]", template, re.MULTILINE)
            self._tests[name] = (public, hidden) if has_code else (hidden,)
        else:
            self._tests[name] = (seen,)
        hidden_points = points if tested.regions else 0
        self.add_question(name, self._title(name), points=points, hidden_points=hidden_points)

    def _add_written(self, name: str, flags: _Flags, model_answer: str) -> None:
        before = self.cells[self._since_question :]
        texts = [c.template or "" for c in before if c.kind == "markdown" and c.role == "provided"]
        if not flags.solution:
            self._tasks.append(name)
        self.add_question(
            name,
            self._title(name),
            points=self._points(flags),
            written=True,
            prompt="\n\n".join(texts[-2:]),
            model_answer=model_answer,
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


def _released(cell: SourceCell) -> dict[str, Any]:
    return {key: value for key, value in cell.metadata["nbgrader"].items() if key != "checksum"}
