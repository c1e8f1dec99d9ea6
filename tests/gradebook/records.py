"""Generated outlines and results, for tests that need a gradebook and no kernel."""

from autograder.gradebook.store import Gradebook
from autograder.gradebook.stored import Enrolled, Fingerprints
from autograder.records.grades import Student
from autograder.records.outline import Outline, Question, RubricItem
from autograder.records.results import Cell, QuestionResult, SubmissionResult

RUBRIC = (RubricItem("Names the cause", 2), RubricItem("Gives evidence", 1))
OUTLINE = Outline(
    name="lab",
    title="Lab 2",
    questions=(
        Question(name="fit", number=1, title="Fit", points=7),
        Question(name="why", number=2, title="Why", points=3, written=True, rubric=RUBRIC),
        Question(name="bonus", number=3, title="Bonus", points=2, extra_credit=True),
    ),
)


def result(student_id, fit=7, why=None, bonus=0, answer="It overfits.", code="model = 1"):
    return SubmissionResult(
        student_id=student_id,
        status="needs_review" if why is None else "graded",
        questions=(
            QuestionResult(name="fit", score=fit),
            QuestionResult(name="why", score=why, answer_cells=(2,)),
            QuestionResult(name="bonus", score=bonus),
        ),
        cells=(
            Cell(number=1, kind="code", source=code, question="fit"),
            Cell(number=2, kind="markdown", source=answer, question="why"),
        ),
    )


def new_gradebook(folder, outline=OUTLINE):
    folder.mkdir(exist_ok=True)
    book = Gradebook(folder, create=True)
    book.save_outline(outline, "v1")
    return book


def hand_in(book, result, submission="first", assignment="v1", **identity):
    student = Student(student_id=result.student_id, **identity)
    book.enrol([Enrolled(student=student, submission=submission, attempt_id=submission)])
    book.save_result(result, Fingerprints(submission, assignment, "environment"))
    return book.grade(result.student_id)
