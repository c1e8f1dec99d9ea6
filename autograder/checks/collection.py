"""Collecting an assignment's pytest checks, and reading what their marks say."""

import contextlib
import inspect
import io
import math
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from autograder.assignment import wording
from autograder.assignment.model import HIDDEN_CHECKS, Assignment
from autograder.checks.suite import Check
from autograder.errors import AssignmentError
from autograder.records.outline import Question

MARK_HELP = "question(name, points=1, requires=(), hint=''): the question that a check belongs to"
_UNUSED_PLUGINS = [
    *("cacheprovider", "capture", "faulthandler", "junitxml", "logging", "pastebin", "doctest"),
    *("debugging", "stepwise", "threadexception", "unraisableexception", "unittest", "warnings"),
]


def collect(assignment: Assignment, plugin: object) -> list[pytest.Item]:
    """The items stay ready to run, also in forks. No setting of the machine has any effect."""
    root, faults = assignment.root, _CollectionFaults(assignment.root)
    arguments = [
        # pytest takes a [ in a path for the start of a parameter, so the root's name is left out.
        *(str(path.relative_to(root)) for path in assignment.check_files),
        *("-qq", "--import-mode=importlib", "--disable-plugin-autoload", "--color=no"),
        *(f"--config-file={os.devnull}", "--rootdir=.", f"--confcutdir={root / 'checks'}"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]
    with _leaving_no_trace(root):
        try:
            config = pytest.Config.fromdictargs({}, arguments)
            config.pluginmanager.register(plugin)
            config.pluginmanager.register(faults)
            config.addinivalue_line("markers", MARK_HELP)
            config.hook.pytest_configure.call_historic(kwargs={"config": config})
            session = pytest.Session.from_config(config)
            config.hook.pytest_sessionstart(session=session)
            session.perform_collect()
        except Exception as error:  # conftest.py is imported before there is a session to tell
            faults.note(error)
    if faults.lines:
        raise AssignmentError("\n".join([f"The checks in {root} cannot be loaded:", *faults.lines]))
    return session.items


def read_marks(items: Sequence[pytest.Item], assignment: Assignment) -> dict[pytest.Item, Check]:
    questions = [question.name for question in assignment.questions if not question.written]
    cases = Counter(map(_function_id, items))
    checks: dict[pytest.Item, Check] = {}
    seen: Counter[str] = Counter()
    for item in items:
        function = _function_id(item)
        seen[function] += 1
        try:
            name, points, requires, hint = _read_mark(item)
            if name not in questions:
                known = ", ".join(questions)
                raise ValueError(f"no autograded question is named {name!r}. There are: {known}.")
            earlier = {other: check for other, check in checks.items() if check.question == name}
            required = [id for wanted in requires for id in _named(wanted, item, earlier)]
        except (TypeError, ValueError) as error:
            place = f"checks/{item.path.name}, {function.partition('::')[2]}"
            raise AssignmentError(f"{place}: {error}") from error
        hidden = item.path.name == HIDDEN_CHECKS.name
        case = item.name.removeprefix(_function_name(item))
        if hidden and case:
            case = f"[{seen[function]}]"  # pytest names a case by its inputs
        checks[item] = Check(
            id=f"{function}{case}",
            title=f"{_title(item)} {case}".strip(),
            question=name,
            hidden=hidden,
            points=points / cases[function],
            requires=tuple(required),
            hint=hint,
        )
    return checks


def with_points(assignment: Assignment, checks: Mapping[str, Sequence[Check]]) -> Assignment:
    """Also writes the headings, which state the points."""
    if all(cell.template for cell in assignment.cells if cell.role == "heading"):
        return assignment  # from a bundle, which lacks the hidden checks and knows their points
    questions = {
        q.name: q if q.written else _with_own_points(assignment, q, checks[q.name])
        for q in assignment.questions
    }
    cells = list(assignment.cells)
    for index, cell in enumerate(cells):
        if cell.role == "heading" and cell.question:
            heading = wording.heading(questions[cell.question])
            cells[index] = replace(cell, template=heading, solution=heading)
    return replace(assignment, questions=tuple(questions.values()), cells=tuple(cells))


def _with_own_points(assignment: Assignment, question: Question, own: Sequence[Check]) -> Question:
    points = round(sum(check.points for check in own), 6)
    place = next(cell.place for cell in assignment.cells if cell.question == question.name)
    if not own:
        raise AssignmentError(
            f'{place}: question {question.name} has no check. Add one with @pytest.mark.question("'
            f'{question.name}"), or make it a written question with manual: true.'
        )
    if question.points and not math.isclose(question.points, points):
        raise AssignmentError(
            f"{place}: question {question.name} says {question.points:g} points, but its checks "
            f"add up to {points:g}. Remove the setting, or make them agree."
        )
    hidden_points = round(sum(check.points for check in own if check.hidden), 6)
    return replace(question, points=points, hidden_points=hidden_points)


def _read_mark(item: pytest.Item) -> tuple[str, float, Sequence[str], str]:
    def question(name: str, points: float = 1, requires: Any = (), hint: str = "") -> Any:
        if isinstance(points, bool) or not isinstance(points, int | float) or not points >= 0:
            raise ValueError(f"points must be a number, 0 or more, not {points!r}.")
        return name, points, [requires] if isinstance(requires, str) else list(requires), hint

    if (mark := item.get_closest_marker("question")) is None:
        raise ValueError('put @pytest.mark.question("name", points=1) above this check.')
    if any(item.get_closest_marker(name) for name in ("skip", "skipif", "xfail")):
        raise ValueError("a check that is skipped or expected to fail cannot be scored.")
    if unknown := mark.kwargs.keys() - {"name", "points", "requires", "hint"}:
        raise ValueError(f"the mark has no setting {min(unknown)!r}. It is {MARK_HELP}.")
    name, points, requires, hint = question(*mark.args, **mark.kwargs)
    return name, points, requires, hint


def _named(wanted: str, item: pytest.Item, earlier: Mapping[pytest.Item, Check]) -> list[str]:
    """The ids of the checks that `requires` means. A method of the same class comes first."""
    named = [other for other in earlier if _function_id(other).endswith(f"::{wanted}")]
    if not named:
        raise ValueError(
            f"it requires {wanted}, which is not an earlier check of the same question. "
            "Public checks come before hidden ones."
        )
    siblings = [other for other in named if other.parent is item.parent]
    in_class = isinstance(item.parent, pytest.Class)
    return [earlier[other].id for other in (siblings if in_class and siblings else named)]


def _function_name(item: pytest.Item) -> str:
    return getattr(item, "originalname", item.name)


def _function_id(item: pytest.Item) -> str:
    """Shared by the cases of a parametrized check, and by nothing else."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return "::".join([item.path.stem, *classes, _function_name(item)])


def _title(item: pytest.Item) -> str:
    docstring = inspect.getdoc(getattr(item, "function", None)) or ""
    spelt_out = _function_name(item).removeprefix("test_").replace("_", " ").capitalize()
    return docstring.partition("\n")[0].removesuffix(".") or spelt_out


class _CollectionFaults:
    def __init__(self, root: Path) -> None:
        self._folder = root / "checks"
        self.lines: list[str] = []

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self.note(call.excinfo.value)

    def note(self, error: BaseException) -> None:
        if error.__cause__ and type(error).__module__.partition(".")[0].endswith("pytest"):
            error = error.__cause__
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        text = str(error)
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
            text = error.msg
        own = [(Path(file), line) for file, line in places if Path(file).parent == self._folder]
        place = f"checks/{own[-1][0].name}, line {own[-1][1]}" if own else "checks/"
        self.lines.append(f"{place}: {type(error).__name__}: {text}")


@contextlib.contextmanager
def _leaving_no_trace(root: Path) -> Iterator[None]:
    """This may be a student's own kernel. pytest keeps writing to the stream that it finds now."""
    wrote_bytecode, finders = sys.dont_write_bytecode, list(sys.meta_path)
    sys.dont_write_bytecode = True
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.chdir(root):
            yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        added = [finder for finder in sys.meta_path if finder not in finders]
        for finder in added:
            if hasattr(finder, "mark_rewrite"):  # pytest's, which rewrites assertions
                sys.meta_path.remove(finder)
