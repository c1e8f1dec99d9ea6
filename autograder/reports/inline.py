"""The result of `check("question")`, as a notebook shows it."""

from functools import cache

import jinja2

from autograder.records.outline import Question
from autograder.records.results import QuestionResult
from autograder.reports import wording


def inline_result(question: Question, result: QuestionResult) -> dict[str, str]:
    """A MIME bundle, of the public checks alone."""
    checks = [check for check in result.checks if not check.hidden]
    fields = {
        "question": question,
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


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("autograder.reports"),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
