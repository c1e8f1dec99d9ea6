"""A generated class in a real gradebook, for the tests and the benchmark of pages."""

import base64
import io
import random
from functools import cache

from autograder.gradebook.store import Gradebook
from autograder.gradebook.stored import Enrolled, Fingerprints
from autograder.records.grades import Student
from autograder.records.outline import Outline, Question, RubricItem
from autograder.records.results import (
    Cell,
    CheckResult,
    Feedback,
    Metric,
    QuestionResult,
    SubmissionResult,
)
from tests.reports import generated_code as code

STAFF_DETAIL = "holdout row 17 has the value 452.6"
MODEL_ANSWER = "Income tracks race and past lending, so the model can repeat that harm."
OUTLINE = Outline(
    name="housing",
    title="Predicting house values",
    template_code=code.TEMPLATE,
    questions=(
        Question(name="ratio", number=1, title="Rooms per person", points=3, prompt="Add `rooms`."),
        Question(name="model", number=2, title="Train a model", points=5, hidden_points=4),
        Question(
            name="fairness",
            number=3,
            title="Is income a fair feature?",
            points=4,
            written=True,
            prompt="Income has $r = 0.69$ with the label. **Who could be harmed** if a lender "
            "used this model, and how would you find out?",
            rubric=(
                RubricItem("Names a group that could be harmed", 2),
                RubricItem("Explains income as a proxy", 1),
                RubricItem("Proposes a way to measure it", 1),
            ),
            model_answer=MODEL_ANSWER,
        ),
    ),
)
SENTENCES = [
    "Income is a **proxy** for race and for past lending, so the model repeats old patterns.",
    "Families in low-income blocks would get lower valuations, and so smaller loans.",
    "I would compare the error of each income group $g$:\n\n"
    "$$\\mathrm{RMSE}_g = \\sqrt{\\frac{1}{n_g}\\sum_{i \\in g}(y_i - \\hat{y}_i)^2}$$\n\n",
    "The label is capped at $500,000, which hides errors in the richest blocks.",
    "Removing the column is not enough, because `latitude` carries much of the same signal.",
    "The data is from 1990, and neighbourhoods have changed since.",
    "A block's median says little about any one household in it.",
]
TRACEBACK = [
    "\x1b[31mKeyError\x1b[39m                Traceback (most recent call last)",
    '\x1b[36mCell\x1b[39m \x1b[32mIn[2], line 1\x1b[39m\n----> 1 blocks[\x1b[33m"room"\x1b[39m]',
    "\x1b[31mKeyError\x1b[39m: 'room'",
]
RATIO_MISTAKES = [
    Feedback("The ratio is upside down.", "about 1.98", "about 0.51", "Divide rooms by people."),
    Feedback("rooms_per_person is missing from blocks.", hint="Run the cell and read its error."),
]
TABLE = "<table><thead><tr><th></th>{}</tr></thead><tbody>{}</tbody></table>".format(
    "".join(f"<th>{column}</th>" for column in code.COLUMNS),
    "".join(f"<tr><th>{i}</th>{f'<td>{i * 3.17 + 1:.2f}</td>' * 7}</tr>" for i in range(5)),
)


@cache
def plot():
    from matplotlib.figure import Figure

    figure, image = Figure(figsize=(5, 2.6), layout="tight"), io.BytesIO()
    axes = figure.subplots(subplot_kw={"xlabel": "epoch", "ylabel": "RMSE"})
    axes.plot([84 + 150 * 0.7**epoch for epoch in range(20)])
    figure.savefig(image)
    return display({"image/png": base64.b64encode(image.getvalue()).decode()})


def display(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


def check(title, points, score, feedback=None, hidden=False, **more):
    status = "passed" if score == points else "partial" if score else "failed"
    return CheckResult(
        id=title,
        title=title,
        hidden=hidden,
        points=points,
        score=score,
        status=status,
        feedback=None if status == "passed" else feedback,
        **more,
    )


def submission(student_id, answer=None, own_code=None):
    """The same for the same id. `answer` is the written one: "" leaves it untouched."""
    rng = random.Random(student_id)
    own_code = own_code or [*code.filled_blanks(rng), code.free_work(rng)]
    if answer is None:
        answer = " ".join(rng.sample(SENTENCES, 4)) + f" I checked {rng.randrange(9999)} blocks."
    mistake = rng.choices([None, *RATIO_MISTAKES], [74, 18, 8])[0]
    crashed = mistake is RATIO_MISTAKES[1]
    rmse = 83 + rng.expovariate(1 / 7)
    ramp = round(4 * min(max((110 - rmse) / 18, 0), 1), 2)
    ratio = [
        check("The new column has one value for each block.", 1, 0 if crashed else 1, mistake),
        check("The values are rooms divided by people.", 2, 0 if mistake else 2, mistake),
    ]
    model = [
        check("The function gives one prediction for each row.", 1, 1),
        check(
            "The model predicts blocks that it has never seen.",
            4,
            ramp,
            Feedback("The error is too high.", "92 or less", f"{rmse:.1f}", "Try another feature."),
            hidden=True,
            metrics=(Metric("RMSE", rmse, 92, 110, False),),
            staff_detail=STAFF_DETAIL,
        ),
    ]
    error = {"output_type": "error", "ename": "KeyError", "evalue": "", "traceback": TRACEBACK}
    drafts = [
        {"source": code.TEMPLATE[0], "provided": True, "outputs": [display({"text/html": TABLE})]},
        {"source": own_code[0], "question": "ratio", "outputs": [error] if crashed else []},
        *({"source": source, "question": "model"} for source in own_code[1:]),
        {"source": "plot_loss()", "question": "model", "provided": True, "outputs": [plot()]},
        *([{"source": answer, "question": "fairness", "kind": "markdown"}] if answer else []),
    ]
    cells = [Cell(**{"number": n, "kind": "code", **draft}) for n, draft in enumerate(drafts, 1)]
    written = QuestionResult(name="fairness", score=None, answer_cells=(len(cells),))
    return SubmissionResult(
        student_id=student_id,
        status="needs_review" if answer else "graded",
        questions=(
            QuestionResult(name="ratio", score=sum(c.score for c in ratio), checks=tuple(ratio)),
            QuestionResult(name="model", score=sum(c.score for c in model), checks=tuple(model)),
            written if answer else QuestionResult(name="fairness", score=0),
        ),
        cells=tuple(cells),
        seconds=rng.lognormvariate(0, 0.4),
    )


def submissions(count):
    return (submission(f"s{number:04}") for number in range(count))


def save(folder, results, outline=OUTLINE, name="Generated {}".format):
    """Store results as a grading run would, and return the open gradebook."""
    folder.mkdir(parents=True, exist_ok=True)
    book = Gradebook(folder, create=True)
    with book.writing():
        book.save_outline(outline, "assignment")
        for result in results:
            student = Student(student_id=result.student_id, name=name(result.student_id))
            work = str(hash(tuple(cell.source for cell in result.cells)))
            book.enrol([Enrolled(student=student, submission=work)])
            book.save_result(result, Fingerprints(work, "assignment", "environment"))
    return book
