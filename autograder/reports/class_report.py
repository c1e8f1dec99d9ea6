"""report.html: the whole class in one self-contained file, for staff."""

from collections.abc import Callable, Sequence
from statistics import fmean, median
from urllib.parse import quote

from autograder.records.grades import Grade
from autograder.records.outline import Outline
from autograder.reports import charts, class_statistics, pages
from autograder.reports.similarity import Pair


def feedback_link(student_id: str) -> str:
    return f"feedback/{quote(student_id, safe='')}.html"


def render(
    outline: Outline,
    grades: Sequence[Grade],
    pairs: Sequence[Pair] = (),
    link: Callable[[str], str] = feedback_link,
) -> str:
    """`link` gives the address of a student's feedback page, relative to the report."""
    return pages.render("report.html", link=link, pairs=pairs, **context(outline, grades))


def context(outline: Outline, grades: Sequence[Grade]) -> dict[str, object]:
    scores = [grade.score for grade in grades if grade.score is not None]
    timed = sorted((g for g in grades if g.result.seconds), key=lambda g: -g.result.seconds)
    seconds = [grade.result.seconds for grade in timed]
    questions = class_statistics.tally_questions(outline, grades)
    return {
        "outline": outline,
        "grades": grades,
        "students": {grade.student_id: grade.student for grade in grades},
        "scores": scores,
        "score_chart": charts.histogram(scores, 0, max([outline.max_score, *scores])),
        "questions": questions,
        "suspects": [check for tally in questions for check in tally.checks if check.suspect],
        "mistakes": class_statistics.common_mistakes(outline, grades),
        "spreads": [
            (spread, charts.metric_histogram(spread.values, spread.metric))
            for spread in class_statistics.metric_spreads(outline, grades)
        ],
        "seconds": seconds,
        "time_chart": charts.histogram(seconds, 0, max(seconds, default=1), 30),
        "slowest": timed[:5],
        "mean": fmean,
        "median": median,
    }
