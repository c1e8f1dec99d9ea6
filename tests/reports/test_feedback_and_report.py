import html
import math
import re

import pytest
from msgspec.structs import replace

from autograder.records.grades import Mark
from autograder.records.results import Cell, Feedback, Metric, QuestionResult, SubmissionResult
from autograder.reports import charts, class_report, class_statistics, feedback
from tests.reports.generated_class import (
    MODEL_ANSWER,
    OUTLINE,
    STAFF_DETAIL,
    check,
    save,
    submission,
    submissions,
)


def words(page):
    body = re.sub("<[^>]*>", "", page.partition("<body>")[2])
    return " ".join(html.unescape(body).split())


def page_of(book, student_id):
    return feedback.render(OUTLINE, book.grade(student_id), book.result(student_id).cells)


def with_ratio_checks(student_id, *checks):
    result = submission(student_id)
    ratio = QuestionResult(name="ratio", score=sum(c.score for c in checks), checks=checks)
    return replace(result, questions=(ratio, *result.questions[1:]))


def test_feedback_shows_results_errors_plots_and_the_marker_s_words(tmp_path):
    # This generated student's first cell raises a KeyError.
    with save(tmp_path, [submission("s0400", answer="My *answer*")]) as book:
        assert "not final" in page_of(book, "s0400")
        book.save_mark("s0400", "fairness", Mark(rubric_items=(1,), comment="Which group?"))
        page = page_of(book, "s0400")
    for expected in ("KeyError: 'room'", "Run the cell", "My answer", "Which group?", "+2"):
        assert expected in words(page)
    assert 'src="data:image/png' in page
    assert "not final" not in page


def test_feedback_holds_nothing_that_is_for_staff(tmp_path):
    result = submission("a")
    flagged = replace(result.questions[0], score=None, review_reason="KeyError: secret label")
    failed = SubmissionResult(student_id="b", status="grader_error", problem="secret path")
    with save(
        tmp_path, [replace(result, questions=(flagged, *result.questions[1:])), failed]
    ) as book:
        book.save_mark("a", "model", Mark(override=1, reason="secret suspicion"))
        pages = page_of(book, "a") + page_of(book, "b")
    for private in (STAFF_DETAIL, MODEL_ANSWER, "secret", "Explains income as a proxy"):
        assert private not in pages
    assert "not a zero" in pages


def test_a_page_can_be_written_whatever_a_cell_holds(tmp_path):
    cells = [Cell(number=1, kind=kind, source="a\ud800b") for kind in ("code", "markdown")]
    with save(tmp_path, submissions(1)) as book:
        page = feedback.render(OUTLINE, book.grade("s0000"), cells)
    assert page.encode().count("a\ufffdb".encode()) == 2


def test_the_report_counts_mistakes_once_a_student_and_points_at_a_suspect_check(tmp_path):
    inverted = Feedback("Upside down.")
    wrong = check("Values", 2, 0, inverted), check("Mean", 1, 0, inverted)
    half = check("Values", 2, 0, Feedback("Missing.")), check("Mean", 1, 1)
    results = [with_ratio_checks(f"s{n}", *(wrong if n < 4 else half)) for n in range(7)]
    with save(tmp_path, results) as book:
        grades = book.grades()
    commonest = class_statistics.common_mistakes(OUTLINE, grades)[0]
    assert commonest.summary == "Upside down."
    assert [grade.student_id for grade in commonest.grades] == ["s0", "s1", "s2", "s3"]
    report = words(class_report.render(OUTLINE, grades))
    assert "Nearly everyone fails this check" in report
    assert "Rooms per person: Values0 of 7 pass" in report
    assert "Mean 43%" in report


@pytest.mark.parametrize(
    "values", [[90], [85, 1e300, math.inf, -math.inf, math.nan], [math.inf], [-5, -5], [1e-300]]
)
@pytest.mark.parametrize(("full", "zero"), [(92, 110), (0, 0), (0.8, -math.inf)])
def test_any_metric_values_make_a_chart(tmp_path, values, full, zero):
    metrics = [Metric("RMSE", value, full, zero, False) for value in values]
    results = [
        with_ratio_checks(str(n), check("E", 3, 3, metrics=(m,))) for n, m in enumerate(metrics)
    ]
    with save(tmp_path, results) as book:
        grades = book.grades()
    assert "RMSE in 1. Rooms per person" in class_report.render(OUTLINE, grades)
    numbers = [value for value in values if not math.isnan(value)]
    chart = charts.metric_histogram(numbers, metrics[0])
    assert sum(bar.students for bar in chart.bars) == len(numbers)
    assert 0 <= chart.position(full) <= 100


def test_a_class_without_scores_has_a_report(tmp_path):
    unreadable = SubmissionResult(student_id="a#1", status="unreadable", problem="Cut short.")
    with save(tmp_path, [unreadable]) as book:
        report = class_report.render(OUTLINE, book.grades())
    assert "Cut short." in report
    assert 'href="feedback/a%231.html"' in report
    assert "Submissions0" in words(class_report.render(OUTLINE, []))


def test_feedback_says_each_thing_once_and_leaves_out_silent_provided_cells(tmp_path):
    blank = Feedback("rate is still ?")
    result = with_ratio_checks("a", check("A", 1, 0, blank), check("B", 2, 0, blank))
    ratio = replace(result.questions[0], notes=(blank.summary,))
    error = {"output_type": "error", "ename": "KeyError", "evalue": "'age'"}
    stopped = {"output_type": "error", "ename": "KeyboardInterrupt", "evalue": ""}
    drafts = [
        {"source": "check('why?')", "provided": True},
        {"source": "def model():\n    ?", "provided": True},
        {"source": "x", "outputs": [error], "problem": "It raised KeyError: 'age'"},
        {"source": "y", "outputs": [stopped], "problem": "It ran out of time."},
    ]
    cells = [Cell(number=n, kind="code", question="ratio", **d) for n, d in enumerate(drafts)]
    with save(tmp_path, [replace(result, questions=(ratio, *result.questions[1:]))]) as book:
        page = words(feedback.render(OUTLINE, book.grade("a"), cells))
    once = [blank.summary, "KeyError", "def model", "out of time"]
    assert [page.count(text) for text in [*once, "why?"]] == [1, 1, 1, 1, 0]
