"""Entry point of run_autograder and, with --prove, of the last step of setup.sh."""

import sys
import tempfile
from pathlib import Path

from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.gradescope.runner import Runner
from autograder.gradescope.source import grade_here, read_source
from autograder.grading.solution import explain
from autograder.records.submission import Submission


def main() -> None:
    root = Path(sys.argv[1])
    if "--prove" not in sys.argv:
        Runner(root).run()
    elif faults := _solution_faults(root):
        sys.exit("\n".join(["The solution loses points in this image.", *faults]))
    else:
        print("The solution earns its points in this image.")


def _solution_faults(root: Path) -> list[str]:
    """It must earn in the image what it earned in the build."""
    source = read_source(root / "source")
    solved_files = source.assignment.located(lambda file: file.handed_in)
    with tempfile.TemporaryDirectory() as scratch:
        notebook = Path(scratch, "solution.ipynb")
        notebook.write_bytes(to_notebook(solution_draft(source.assignment)))
        solution = Submission(student_id="solution", notebook=str(notebook), helpers=solved_files)
        found = {q.name: q for q in grade_here(source, solution, root).questions}
    return [
        f"{name} earns {found[name].score}, not {score}:\n{explain(found[name])}"
        for name, score in source.solution_scores.items()
        if (found[name].score or 0) < (score or 0)
    ]


if __name__ == "__main__":
    main()
