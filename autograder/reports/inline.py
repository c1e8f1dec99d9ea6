"""The result of `check("question")`, as a notebook shows it."""

import re
from functools import cache

import jinja2

from autograder.records.outline import Outline
from autograder.records.results import QuestionResult
from autograder.reports import wording

_PASSED = re.compile(r'data-question="([^"]+)" data-passed="true"')


def inline_result(outline: Outline, result: QuestionResult) -> dict[str, str]:
    """A MIME bundle, of the public checks alone."""
    question = next(question for question in outline.questions if question.name == result.name)
    if mend_first := result.mend_first_notice(outline):
        result = result.without_hints()
    checks = [check for check in result.checks if not check.hidden]
    fields = {
        "question": question,
        "mend_first": mend_first,
        "checks": checks,
        "passed": all(check.status == "passed" for check in checks),
        "score": wording.public_score(question, result),
        "hidden": wording.hidden_notice(question.hidden_points),
        "symbols": wording.SYMBOLS,
    }
    return {
        "text/html": _templates().get_template("inline.html").render(fields),
        "text/plain": _templates().get_template("inline.txt").render(fields).rstrip(),
    }


def passed_question(saved: object) -> str | None:
    """The question that a saved MIME bundle shows as passed, if it is one of ours."""
    found = _PASSED.search(str(saved.get("text/html"))) if isinstance(saved, dict) else None
    return found[1] if found else None


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("autograder.reports"),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
