"""Otter's test cells, and how a question's points are shared among them."""

import ast
import difflib
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.other_tool import Case
from autograder.assignment.readers.base import read_yaml
from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.readers.otter_config import OtterConfig
from autograder.assignment.settings import convert
from autograder.records.results import Cell

_HIDDEN = re.compile(r"\s*#.*\bhidden\b.*", re.IGNORECASE)
_LONE_COMMENT = re.compile(r"^[ \t]*#+ *([A-Za-z]+)(?:[ _-]*(?i:tests?))?[ \t#]*$", re.MULTILINE)
_CONFIG = re.compile(
    r"""\A\s*(?:.\s*=\s*)?["']{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG.*\n"""
    r"""((?:.*\n)*?)\s*["']{1,3};?\s*#\s*END\s*TEST\s*CONFIG.*""",
    re.IGNORECASE,
)
_LONGEST_TITLE = 100


class QuestionConfig(Struct):
    name: str | int | float
    manual: bool = False
    points: float | list[float | None] | dict[str, float] | None = None
    check_cell: bool = True
    all_or_nothing: bool = False


class _CaseConfig(Struct):
    hidden: bool | None = None
    points: float | None = None
    success_message: Any = None
    failure_message: Any = None


class QuestionTests:
    """The test cells of one question."""

    def __init__(self, question: QuestionConfig, config: OtterConfig) -> None:
        self._question, self._config = question, config
        self._cases: dict[object, tuple[Case, float | None]] = {}
        self.replaced: list[str] = []

    def read(self, cell: Cell, place: str) -> None:
        marked = _HIDDEN.match(cell.source)
        code = cell.source[marked.end() :] if marked else cell.source
        table = _CONFIG.match(code)
        settings = read_yaml(table[1]) if table else {}
        settings = {"hidden" if _is_hidden(str(k)) else k: value for k, value in settings.items()}
        asked = convert(settings, _CaseConfig, place)
        code = (code[table.end() :] if table else code).strip("\n")
        try:
            body = ast.parse(code).body
        except SyntaxError as error:
            raise MarkupError(f"this test is not plain Python: {error}") from error
        if not body:
            return
        # A marker that is misspelt or not on the first line hides its test all the same.
        is_marked = bool(marked) or any(map(_is_hidden, _LONE_COMMENT.findall(code)))
        hidden = is_marked if asked.hidden is None else asked.hidden
        shown = not hidden or self._config.generate.show_hidden
        case = Case(
            id="",
            title=" ".join(ast.unparse(body[-1]).split()),
            style="echo",
            points=0,
            hidden=hidden,
            code=code,
            output=_saved_output(cell),
            success_message=str((shown and asked.success_message) or ""),
            failure_message=str((shown and asked.failure_message) or ""),
        )
        key: object = len(self._cases)
        if not self._config.tests.ok_format:
            if len(body) > 2 or not isinstance(body[0], ast.FunctionDef):
                raise MarkupError("an exception-based test is one function, and a call of it.")
            key, code = body[0].name, ast.unparse(body[0])
            case = replace(case, style="function", title=key, code=code, output="")
            if key in self._cases:
                self.replaced.append(body[0].name)
        self._cases[key] = case, asked.points

    def cases(self) -> tuple[Case, ...]:
        if not self._cases:
            return ()
        name, read = self._question.name, list(self._cases.values())
        shares = _share(self._question.points, [points for _, points in read])
        cases = [
            replace(case, id=f"{name} - {number}", title=_title(case, number), points=share)
            for number, ((case, _), share) in enumerate(zip(read, shares, strict=True), 1)
        ]
        if not self._question.all_or_nothing:
            return tuple(cases)
        whole = Case(
            id=f"{name} - all",
            title="Every test passes",
            style="all",
            points=round(sum(shares), 6),
            hidden=any(case.hidden for case in cases),
        )
        return (*(replace(case, points=0) for case in cases), whole)


def _is_hidden(word: str) -> bool:
    word = word.lower().removesuffix("s").removesuffix("test")
    return bool(difflib.get_close_matches(word, ["hidden", "hide"], cutoff=0.8))


def _title(case: Case, number: int) -> str:
    if case.hidden:
        return f"Test {number}"
    ending = "..." if len(case.title) > _LONGEST_TITLE else ""
    return f"Test {number}: {case.title[:_LONGEST_TITLE]}{ending}"


def _saved_output(cell: Cell) -> str:
    texts = (
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for output in cell.outputs
        if output.get("name") != "stderr" and output.get("output_type") != "display_data"
    )
    return "".join("".join(text) for text in texts)


def _share(total: Any, stated: list[float | None]) -> list[float]:
    """Cases that state no points share what is left of the question's."""
    if isinstance(total, dict):
        total = total.get("each", 1) * len(stated)
    elif isinstance(total, list):
        if len(total) != len(stated):
            raise MarkupError(f"points lists {len(total)} values for {len(stated)} tests.")
        total, stated = None, total
    claimed = sum(points or 0 for points in stated)
    if total is None:
        total = claimed or 1
    if claimed > total + 1e-9:
        raise MarkupError(f"the tests claim {claimed:g} points of the question's {total:g}.")
    each = max(total - claimed, 0) / (stated.count(None) or 1)
    return [each if points is None else points for points in stated]
