"""The last step of setup.sh: the solution must earn in the image what it earned in the build."""

import math
import tempfile
from pathlib import Path

from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.gradescope.source import read_source
from autograder.gradescope.timed import grade_in_time
from autograder.grading.shortfalls import explain
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission


def solution_faults(root: Path) -> list[str]:
    source = read_source(root / "source")
    results: list[SubmissionResult] = []
    with tempfile.TemporaryDirectory() as scratch:
        notebook = Path(scratch, "solution.ipynb")
        notebook.write_bytes(to_notebook(solution_draft(source.assignment)))
        submission = Submission(student_id="solution", notebook=str(notebook))
        grade_in_time(source, submission, root, math.inf, lambda result, _: results.append(result))
    found = {question.name: question for question in results[-1].questions}
    return [
        f"{name} earns {found[name].score}, not {score}:\n{explain(found[name])}"
        for name, score in source.solution_scores.items()
        if (found[name].score or 0) < (score or 0)
    ]
