import nbformat
from nbclient import NotebookClient

import autograder
from tests.local.small_course import sample_cells
from tests.notebooks import code, save


def run_in_jupyter(folder, sources):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, allow_errors=True, resources=resources).execute()
    return notebook.cells


def test_a_session_with_no_notebook_on_disk(folder):
    (folder / "small.ipynb").unlink()
    steps = {
        "setup": "".join(sample_cells()[0]["source"]),
        "earlier": "def double(x):\n    return 2 * x",
        "blank": "guess = ?",
        "unfilled": 'check("guess")',
        "wrong": 'guess = 500\nimport os; os.chdir("/")\ncheck("guess")',
        "right": 'guess = 42\ncheck("guess")',
        "folder": "print(os.getcwd())",
        "misspelt": 'check("gues")',
    }
    cells = run_in_jupyter(folder, steps.values())
    shown = dict(zip(steps, (cell.outputs for cell in cells), strict=True))
    assert shown["setup"] == []
    assert "guess is still ?" in shown["blank"][0].traceback[0]
    assert "guess in question 2 is still ?" in shown["unfilled"][0].data["text/plain"]
    (wrong,) = shown["wrong"]
    for part in ("1 of 2 points", "Expected", "500", "Think of &lt;b&gt;tens", "another 4 points"):
        assert part in wrong.data["text/html"]
    assert "2 of 2 points" in shown["right"][0].data["text/plain"]
    assert shown["folder"][0].text == "/\n"
    assert shown["misspelt"][0].traceback == [
        "No checked question is named 'gues'. There are: double, guess."
    ]


def test_work_that_passed_on_stale_state_is_pointed_out(folder):
    double, guess = "def double(x):\n    return 2 * x", "guess = tens * 10"
    sources = ["from autograder import check", double, 'check("double")', "tens = 4", guess]
    ran = run_in_jupyter(folder, [*sources, 'check("guess")'])
    ran[1].source = ran[1].source.replace("2 *", "3 *")  # edited, and never run again
    del ran[3]
    headings = [cell for cell in sample_cells() if cell["id"].startswith("question-")]
    cells = [ran[0], headings[0], *ran[1:3], headings[1], *ran[3:], code("tens = 4")]
    result = autograder.check_notebook(save(cells, folder / "small.ipynb"))
    first, second, _ = (" ".join(question.notes) for question in result.questions)
    assert "passed in your open notebook" in first
    assert "edited, deleted or run out of order" in first
    assert "Cell 6 uses tens before cell 8 sets it" in second
