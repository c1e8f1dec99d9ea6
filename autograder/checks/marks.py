"""Reading the `question` mark of each collected check."""

import inspect
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from autograder.assignment.model import HIDDEN_CHECKS
from autograder.checks.outcomes import Check
from autograder.errors import AssignmentError

MARK_HELP = "question(name, points=1, requires=(), hint=''): the question that a check belongs to"


def read_checks(items: Sequence[pytest.Item], questions: Sequence[str]) -> dict[pytest.Item, Check]:
    cases = Counter((item.path, _function(item)) for item in items)
    checks: dict[pytest.Item, Check] = {}
    seen: Counter[tuple[Path, str]] = Counter()
    for item in items:
        seen[key := (item.path, _function(item))] += 1
        try:
            check = _read(item, seen[key], cases[key])
            _validate(check, list(checks.values()), questions)
        except (TypeError, ValueError) as error:
            place = f"checks/{item.path.name}, {_function(item)}"
            raise AssignmentError(f"{place}: {error}") from error
        checks[item] = check
    return checks


def _function(item: pytest.Item) -> str:
    return getattr(item, "originalname", item.name)


def _read(item: pytest.Item, number: int, cases: int) -> Check:
    def question(name: str, points: float = 1, requires: Any = (), hint: str = "") -> Check:
        if isinstance(points, bool) or not isinstance(points, int | float) or not points >= 0:
            raise ValueError(f"points must be a number, 0 or more, not {points!r}.")
        docstring = inspect.getdoc(getattr(item, "function", None)) or ""
        spelt_out = _function(item).removeprefix("test_").replace("_", " ").capitalize()
        title = docstring.partition("\n")[0].removesuffix(".") or spelt_out
        case = item.name.removeprefix(_function(item))
        hidden = item.path.name == HIDDEN_CHECKS.name
        if hidden and case:
            case = f"[{number}]"  # pytest names a case by its inputs
        return Check(
            id=f"{item.path.stem}::{_function(item)}{case}",
            function=_function(item),
            title=f"{title} {case}".strip(),
            question=name,
            hidden=hidden,
            points=points / cases,
            requires=(requires,) if isinstance(requires, str) else tuple(requires),
            hint=hint,
        )

    if (mark := item.get_closest_marker("question")) is None:
        raise ValueError('put @pytest.mark.question("name", points=1) above this check.')
    if any(item.get_closest_marker(name) for name in ("skip", "skipif", "xfail")):
        raise ValueError("a check that is skipped or expected to fail cannot be scored.")
    if unknown := mark.kwargs.keys() - {"name", "points", "requires", "hint"}:
        raise ValueError(f"the mark has no setting {min(unknown)!r}. It is {MARK_HELP}.")
    return question(*mark.args, **mark.kwargs)


def _validate(check: Check, earlier: list[Check], questions: Sequence[str]) -> None:
    if check.question not in questions:
        known = ", ".join(questions)
        raise ValueError(f"no autograded question is named {check.question!r}. There are: {known}.")
    before = {other.function for other in earlier if other.question == check.question}
    if missing := set(check.requires) - before:
        raise ValueError(
            f"it requires {min(missing)}, which is not an earlier check of question "
            f"{check.question}. Public checks come before hidden ones."
        )
